#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <iostream>

#include "testing.h"

namespace {

unsigned tests_run = 0;

/// Listens for nothing but the number of tests that ran.
struct Counter : doctest::IReporter {
  explicit Counter(const doctest::ContextOptions& /*options*/) {}
  void test_run_end(const doctest::TestRunStats& stats) override { tests_run = stats.numTestCasesPassingFilters; }
  void report_query(const doctest::QueryData& /*query*/) override { tests_run = 1; }
  void test_run_start() override {}
  void test_case_start(const doctest::TestCaseData& /*test*/) override {}
  void test_case_reenter(const doctest::TestCaseData& /*test*/) override {}
  void test_case_end(const doctest::CurrentTestCaseStats& /*stats*/) override {}
  void test_case_exception(const doctest::TestCaseException& /*exception*/) override {}
  void subcase_start(const doctest::SubcaseSignature& /*subcase*/) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData& /*assertion*/) override {}
  void log_message(const doctest::MessageData& /*message*/) override {}
  void test_case_skipped(const doctest::TestCaseData& /*test*/) override {}
};

}  // namespace

REGISTER_LISTENER("counter", 1, Counter);

int main(int argc, char** argv) {
  if (!wick::Cuda::available() && environment("WICK_REQUIRE_GPU") == "1") {
    std::cerr << "WICK_REQUIRE_GPU=1, but there is no GPU\n";
    return 1;
  }
  if (!wick::Cuda::available()) std::cout << "Skipping the CUDA cases: there is no GPU\n";
  if (!has_data()) std::cout << "Skipping the cases on real files: WICK_TEST_DATA is not set\n";
  constexpr int skipped = 77;  // as CTest is told
  const int status = doctest::Context(argc, argv).run();
  return status == 0 && tests_run == 0 ? skipped : status;
}
