// wick inside an application's oneTBB tasks.
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <atomic>

#include "support/files.h"

namespace {

bool computes_large_results() {
  const auto a = eye<double>(400) * 400 + 1;  // each row sums to 800
  return sum(ones<float>({1 << 21}) + 1).item() == 1 << 22 && sorted(arange<int>(1 << 20).flip(0)).at({777}) == 777 &&
         std::abs(solve(a, matmul(a, a)).at({0, 0}) - 401) < 1e-9 && std::abs(eigvalsh(a).at({-1}) - 800) < 1e-9;
}

}  // namespace

HOST_TEST("calls in a cancelled task do all their work") {
  const TemporaryDirectory directory;
  const auto x = arange<float>(1 << 21).reshape({1 << 10, -1}).transpose(0, 1);
  bool has_computed = false;
  tbb::task_group group;
  group.run_and_wait([&] {
    group.cancel();
    has_computed = computes_large_results();
    save_npy(directory / "x.npy", x);
  });
  CHECK(has_computed);
  CHECK(equal(load_npy(directory / "x.npy"), x));
}

HOST_TEST("a thread that waits in a call starts no other task of the application's") {
  for (const int threads : {1, 2, 4}) {
    std::atomic<int> faults = 0;
    tbb::task_arena(threads).execute([&] {
      tbb::parallel_for(0, 8, [&](int) {
        thread_local bool is_in_call = false;
        faults += std::exchange(is_in_call, true) || !computes_large_results() ? 1 : 0;
        is_in_call = false;
      });
    });
    CHECK(faults == 0);
  }
}
