#include <cuda_runtime_api.h>

#include <chrono>
#include <future>
#include <thread>

#include "support/testing.h"

namespace {

/// Holds up a stream until it is opened, so that tests need no timing. It gives way in the end rather than hang one.
class Gate {
 public:
  explicit Gate(const Stream& stream) : stream_(stream) {
    const auto wait = [](void* opened) { static_cast<std::future<void>*>(opened)->wait_for(std::chrono::seconds(10)); };
    REQUIRE(cudaLaunchHostFunc(stream.native_handle(), wait, &opened_) == cudaSuccess);
  }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() {
    opening_.set_value();
    cudaStreamSynchronize(stream_.native_handle());
  }

 private:
  Stream stream_;
  std::promise<void> opening_;
  std::future<void> opened_ = opening_.get_future();
};

/// Calls that block until the GPU is idle would wait at a Gate.
bool launches_block() { return environment("CUDA_LAUNCH_BLOCKING") == "1" || under_compute_sanitizer(); }

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GATED_TEST(name) \
  TEST_CASE(name* doctest::test_suite("cuda") * doctest::skip(!Cuda::available() || launches_block()))
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace

GPU_TEST("guards nest, and each thread has its own current stream") {
  const Stream outer;
  const Stream inner;
  {
    const StreamGuard first{outer};
    {
      const StreamGuard second{inner};
      CHECK(Stream::current().native_handle() == inner.native_handle());
      CHECK(std::async(std::launch::async, [] { return Stream::current().native_handle(); }).get() == nullptr);
    }
    CHECK(Stream::current().native_handle() == outer.native_handle());
  }
  CHECK(Stream::current().native_handle() == nullptr);
}

GATED_TEST("memory is not reused while another stream still reads it") {
  for (const int64_t count : {100, 1 << 20}) {
    const Stream writer;
    const Stream reader;
    const StreamGuard on_writer{writer};
    auto x = ones<float>({count}, Cuda{});
    const auto result = zeros_like(x);
    result += x;  // loads the kernel, which may wait for the GPU
    writer.synchronize();
    {
      const Gate gate(reader);
      {
        const StreamGuard on_reader{reader};
        result += x;
      }
      const float* address = x.data();
      x = {};
      const auto other = full<float>({count}, 9, Cuda{});
      CHECK(other.data() != address);
      writer.synchronize();
    }
    CHECK(sum(result).item() == 2 * count);
  }
}

GATED_TEST("work goes to the current stream, and nothing waits for it") {
  const Stream stream;
  const StreamGuard guard{stream};
  const auto run = [](const Tensor<float, Cuda>& a) {
    const auto b = sorted(matmul(a, a)[0] + arange<float>(64, Cuda{}), {.descending = true});
    return sum(solve(a.expand({2, 64, 64}), b, {.check = false})) + sum(solve(a, b, {.check = false}));
  };
  const auto a = eye<float>(64, Cuda{});
  run(a *= 1).item();  // loads the kernels, which waits for the GPU
  Tensor<float, Cuda> total;
  {
    const Gate gate(stream);
    a *= 2;
    total = run(a);
    CHECK(cudaStreamQuery(stream.native_handle()) == cudaErrorNotReady);
  }
  CHECK(total.item() == 3 * (2016 + 4) / 2);
}

GPU_TEST("a stream reuses what was freed on it") {
  const float* address = empty<float>({1000}, Cuda{}).data();
  CHECK(empty<float>({999}, Cuda{}).data() == address);
}

GPU_TEST("tensors outlive a borrowed stream") {
  cudaStream_t native = nullptr;
  REQUIRE(cudaStreamCreateWithFlags(&native, cudaStreamNonBlocking) == cudaSuccess);
  Tensor<double, Cuda> small;
  Tensor<double, Cuda> large;
  {
    const StreamGuard guard{Stream::borrow(native)};
    large = full<double>({1 << 20}, 3, Cuda{});
    small = solve(eye<double>(2, Cuda{}) * 2, large.narrow(0, 0, 2));
  }
  REQUIRE(cudaStreamSynchronize(native) == cudaSuccess);
  REQUIRE(cudaStreamDestroy(native) == cudaSuccess);
  CHECK(values(small) == Values{1.5, 1.5});
  small = {};
  large = {};
  CHECK(sum(ones<int>({3}, Cuda{})).item() == 3);
}

GATED_TEST("unchecked linear algebra does not wait") {
  const Stream stream;
  const StreamGuard guard{stream};
  for (const int64_t order : {3, 20, 300, 1100}) {
    const auto a = eye<double>(order, Cuda{}) * 4;
    const auto work = [&] {
      const auto [lu, pivots] = lu_factor(a, {.check = false});
      auto total = trace(inv(a, {.check = false}) * 4 + lu_solve(lu, pivots, a, {.check = false}) +
                         cholesky_solve(a, cholesky(a, {.check = false}), {.check = false})) *
                   slogdet(a, {.check = false}).sign;
      total += sum(lstsq(a.narrow(1, 0, 2).expand({9, -1, -1}).reshape({-1, 2}), zeros<double>({9 * order}, Cuda{}),
                         {.check = false})
                       .residuals);
      if (order > 64) return total;
      return total + sum(eigvalsh(a, {.check = false}) - svdvals(a, {.check = false})) +
             sum(lstsq(a, a, {.check = false}).residuals);
    };
    auto total = work();  // loads the kernels, which may wait for the GPU
    stream.synchronize();
    {
      const Gate gate(stream);
      total = work();
      CHECK(cudaStreamQuery(stream.native_handle()) == cudaErrorNotReady);
    }
    CHECK(total.item() == 3 * order);
  }
}

GATED_TEST("sorting and selecting do not wait") {
  const Stream stream;
  const StreamGuard guard{stream};
  for (const int64_t length : {500, 40000}) {
    const auto x = arange<float>(length, Cuda{}).flip(0);
    const auto work = [&] {
      return sum(topk(x, 2).values) + topk(x, 300).values[299] + median(x).values + mode(x).values + quantile(x, 1) +
             searchsorted(sort_by_key(x, x).values, 7);
    };
    auto total = work();  // loads the kernels, which may wait for the GPU
    stream.synchronize();
    {
      const Gate gate(stream);
      total = work();
      CHECK(cudaStreamQuery(stream.native_handle()) == cudaErrorNotReady);
    }
    CHECK(total.item() == (2 * length - 3) + (length - 300) + (length - 1) / 2 + (length - 1) + 7);
  }
}

GPU_TEST("threads work at once, on streams of their own or the default one") {
  std::vector<std::future<double>> totals;
  totals.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    totals.push_back(std::async(std::launch::async, [thread] {
      const StreamGuard guard{thread % 2 == 0 ? Stream{} : Stream::current()};
      double total = 0;
      for (int round = 0; round < 20; ++round) {
        const auto x = sorted(-arange<double>(1, 9, Cuda{}));
        total += sum(solve(eye<double>(8, Cuda{}) / (1 << thread), x)).item();
      }
      return total;
    }));
  }
  for (int thread = 0; thread < 4; ++thread) CHECK(totals[thread].get() == -720 * (1 << thread));
}

GPU_TEST("a static tensor may live until the program ends") {
  static const auto kept = ones<float>({1 << 20}, Cuda{});
  CHECK(sum(kept).item() == 1 << 20);
}
