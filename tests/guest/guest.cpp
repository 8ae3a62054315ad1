// wick as a guest in an application's process. Each scene, named by the first argument, ends the process in its own way
// or changes all of it, and so runs by itself. The status is 0 if it went well, and 77 if it needs a GPU and has none.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <functional>
#include <latch>
#include <map>
#include <source_location>
#include <string>
#include <thread>
#include <vector>

import wick.signal;
using namespace wick;

#include "support/mixed_work.h"

namespace {

void require(bool holds, std::source_location place = std::source_location::current()) {
  if (holds) return;
  std::fprintf(stderr, "line %u failed\n", place.line());
  _exit(1);
}

/// Mixed work with known answers, and each of the vendors' libraries.
template <Device D>
void compute(int64_t round) {
  require(does_mixed_work<D>(round, default_generator()));
  const auto a = ones<float>({300, 300}, D{});
  require(matmul(a, a).at({299, 299}) == 300);
  require(std::abs(rfft(a, {.n = 256 + round}).at({299, 0}).real() - std::min<float>(256 + round, 300)) < 0.01);
}

/// Computes as it is destroyed, if it has been given work.
struct Late {
  std::function<void()> work;

  ~Late() {
    if (work) work();
  }
};

Late before_main;

template <Device D>
void in_destructors() {
  const auto leave_work = [](Late& late, int64_t round) {
    late.work = [round, kept = arange<int>(10, D{})] {
      require(index_select(kept, 0, tensor<int>({7}, D{})).item() == 7);
      require(std::abs(tanh(kept * round).at({9}) - 1) < 1e-6);
      compute<D>(round);
      if constexpr (std::same_as<D, Cuda>) {
        // The driver loads a library of its own to compile PTX.
        const std::string source = "extern \"C\" __global__ void set(int* x) { *x = " + std::to_string(round) + "; }";
        launch_ptx(compile_ptx(source), "set", {}, kept);
        require(kept.at({0}) == round);
      }
    };
  };
  const auto with_thread_local = [&] {
    thread_local Late of_thread;
    leave_work(of_thread, 60);
    compute<D>(61);
  };
  static Late in_main;
  leave_work(before_main, 62);
  leave_work(in_main, 63);
  std::thread(with_thread_local).join();
  with_thread_local();
}

template <Device D>
void exit_beside_calls() {
  static std::latch started(3);
  const auto repeat = [](const std::function<void()>& work) {
    std::thread([work] {
      work();
      started.count_down();
      while (true) work();
    }).detach();
  };
  repeat([a = ones<float>({700, 700}, D{})] { require(matmul(a, a).at({0, 0}) == 700); });
  repeat([a = randn<double>({300, 300}, D{})] { require(eigh(a).values.numel() == 300); });
  repeat([] { compute<D>(50); });
  started.wait();
}

void thousand_threads() {
  const auto a = ones<float>({200, 200});
  std::latch ready(1000);
  std::vector<std::jthread> threads(1000);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      ready.arrive_and_wait();
      for (int round = 0; round < 3; ++round) require(matmul(a, a).at({199, 0}) == 200);
    });
  }
}

void one_pool() {
  const auto a = randn<double>({600, 600});
  require(eigh(matmul(a, solve(a, a))).values.numel() == 600);
  const std::filesystem::directory_iterator threads("/proc/self/task");
  require(std::distance(begin(threads), end(threads)) <= Cpu::thread_count());
}

void little_address_space() {
  const auto a = ones<float>({600, 600});
  int refusals = 0;
  for (rlim_t spare = 1 << 20;; spare *= 2) {
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const rlimit limit{pages * getpagesize() + spare, RLIM_INFINITY};
    require(setrlimit(RLIMIT_AS, &limit) == 0);
    try {
      require(matmul(a, a).at({599, 599}) == 600);
      break;
    } catch (const OutOfMemory&) {
      ++refusals;
    }
  }
  require(refusals > 0);
}

/// The child has ten seconds.
void in_child(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(10);
    work();
    _exit(0);
  }
  int status = 0;
  require(waitpid(child, &status, 0) == child && status == 0);
}

void fork_beside_calls() {
  std::vector<std::jthread> threads;
  for (const int64_t size : {300, 1 << 20}) {
    threads.emplace_back([size](const std::stop_token& token) {
      for (int64_t round = 0; !token.stop_requested(); ++round) {
        require(rand<float>({size}).numel() == size);
        compute<Cpu>(round);
      }
    });
  }
  for (int round = 0; round < 100; ++round) {
    in_child([&] {
      require(sum(ones<float>({1 << 21}) + 1).item() == 1 << 22);
      compute<Cpu>(round);
    });
  }
}

void fork_after_gpu() {
  auto x = ones<float>({1 << 20}, Cuda{});
  const auto pinned = x.to(Cpu{}, {.non_blocking = true});
  Cuda{}.synchronize();
  in_child([&] {
    require(!Cuda::available() && sum(pinned).item() == 1 << 20);
    try {
      static_cast<void>(x + 1);
      require(false);
    } catch (const DeviceError& error) {
      require(std::string(error.what()).find("fork") != std::string::npos);
    }
    x = {};
    std::exit(0);
  });
  require(equal(pinned.to(Cuda{}, {.non_blocking = true}), x));
}

/// Other software may have set this variable. With TF32, the relative errors are about 3e-4.
void without_tf32() {
  require(setenv("NVIDIA_TF32_OVERRIDE", "1", 1) == 0);
  bool is_exact = true;
  const auto check = [&](const char* routine, const auto& product, const auto& expected) {
    const double error = dist(product, expected).item() / norm(expected).item();
    std::printf("%s of order %ld: %.2g\n", routine, product.size(-1), error);
    is_exact &= error < 2e-5;
  };
  const auto times = [](const auto& a, const auto& b) { return matmul(cast<double>(a), cast<double>(b)); };
  for (const Shape& shape : {Shape{4, 200, 200}, Shape{600, 600}, Shape{2100, 2100}}) {
    const auto x = randn<float>(shape, Cuda{});
    const auto identity = eye<float>(shape[-1], Cuda{}).expand(shape);
    const auto a = (x + x.transpose(-2, -1)) / std::sqrt(shape[-1]) + identity * 4;
    check("matmul", matmul(x, a), times(x, a));
    check("solve", times(a, solve(a, x)), x);
    const auto factor = cholesky(a);
    check("cholesky", times(factor, factor.transpose(-2, -1)), a);
    const auto [q, r] = qr(x);
    check("qr", times(q, r), x);
    const auto [w, v] = eigh(a);
    check("eigh", times(a, v), v * w.unsqueeze(-2));
    if (shape[-1] > 1000) continue;
    const auto [u, s, vh] = svd(x);
    check("svd", times(u * s.unsqueeze(-2), vh), x);
    const auto [values, vectors] = eig(x);
    check("eig", matmul(cast<double>(x), vectors), vectors * values.unsqueeze(-2));
  }
  std::fflush(stdout);
  require(is_exact);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, void (*)()> scenes{{"cpu/destructors", in_destructors<Cpu>},
                                                 {"cpu/exit", exit_beside_calls<Cpu>},
                                                 {"cpu/threads", thousand_threads},
                                                 {"cpu/pool", one_pool},
                                                 {"cpu/address-space", little_address_space},
                                                 {"cpu/fork", fork_beside_calls},
                                                 {"cuda/destructors", in_destructors<Cuda>},
                                                 {"cuda/exit", exit_beside_calls<Cuda>},
                                                 {"cuda/fork", fork_after_gpu},
                                                 {"cuda/tf32", without_tf32}};
  if (argc != 2) {
    for (const auto& [name, scene] : scenes) std::puts(name.c_str());
    return 0;
  }
  const std::string name = argv[1];
  if (name.starts_with("cuda") && !Cuda::available()) return std::getenv("WICK_REQUIRE_GPU") != nullptr ? 1 : 77;
  scenes.at(name)();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
