#include <future>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

#include "support/testing.h"
//
#include "support/mixed_work.h"

DEVICE_TEST("eight threads run mixed operations at once") {
  Generator shared{78};
  std::array<std::future<bool>, 8> verdicts;
  for (int64_t thread = 0; thread < 8; ++thread) {
    verdicts.at(thread) = std::async(std::launch::async, [&shared, thread] {
      std::optional<StreamGuard> guard;
      if constexpr (std::same_as<D, Cuda>) guard.emplace(Stream{});
      return does_mixed_work<D>(thread, shared) && does_mixed_work<D>(9 * thread, shared);
    });
  }
  for (auto& verdict : verdicts) CHECK(verdict.get());
}

GPU_TEST("threads launch one kernel with different amounts of shared memory") {
  std::array<std::future<bool>, 4> verdicts;
  for (int64_t thread = 0; thread < 4; ++thread) {
    verdicts.at(thread) = std::async(std::launch::async, [thread] {
      const auto a = eye<double>(90 + 10 * thread, Cuda{}) * 2;
      for (int round = 0; round < 200; ++round) (void)solve(a, a[0], {.check = false});
      return sum(solve(a, a[0])).item() == 1;
    });
  }
  for (auto& verdict : verdicts) CHECK(verdict.get());
}

HOST_TEST("the thread count can be set, and changes no result") {
  const int most = Cpu::thread_count();
  const auto compute = [] {
    Generator generator{79};
    const auto x = randn<float>({1 << 21}, generator);
    return stack({sum(x), cumsum(x)[-1], sorted(x)[1000]});
  };
  const Values expected = values(compute());
  Cpu::set_thread_count(1);
  CHECK(Cpu::thread_count() == 1);
  CHECK(values(compute()) == expected);
  std::mutex mutex;
  std::set<std::thread::id> workers;
  apply1(zeros<int>({1 << 20}), [&](int&) {
    const std::scoped_lock lock(mutex);
    workers.insert(std::this_thread::get_id());
  });
  CHECK((workers == std::set{std::this_thread::get_id()}));
  CHECK_FAILS(Cpu::set_thread_count(0), ValueError, "got 0");
  Cpu::set_thread_count(1 << 20);
  CHECK(Cpu::thread_count() == most);
  Cpu{}.release_memory();
  CHECK(values(compute()) == expected);
}
