#include "support/gate.h"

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
  (void)run(a *= 1).item();  // loads the kernels, which waits for the GPU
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

GATED_TEST("events and streams make a stream wait, but not the host") {
  for (const bool uses_event : {false, true}) {
    const Stream first;
    const Stream second;
    const Event event;
    const auto x = zeros<float>({1000}, Cuda{});
    const auto y = zeros_like(x) += x;
    Cuda{}.synchronize();
    CHECK(event.query());
    {
      const Gate gate(first);
      const StreamGuard on_first{first};
      x.assign(1);
      event.record();
      uses_event ? second.wait(event) : second.wait(first);
      const StreamGuard on_second{second};
      y += x;
      CHECK_FALSE(event.query());
      CHECK_FALSE(second.query());
    }
    second.synchronize();
    CHECK(event.query());
    CHECK(second.query());
    CHECK(sum(y).item() == 1000);
  }
}

GPU_TEST("events measure time as CUDA does") {
  const Event start;
  const Event end;
  start.record();
  CHECK_FAILS(start.elapsed_time(end), ValueError, "both events must have been recorded");
  (void)sorted(arange<float>(100000, Cuda{}));
  end.record();
  const double elapsed = start.elapsed_time(end);
  float expected = 0;
  REQUIRE(cudaEventElapsedTime(&expected, start.native_handle(), end.native_handle()) == cudaSuccess);
  CHECK(elapsed == expected);
}

GATED_TEST("a thread drops a tensor that its stream has yet to read, and another allocates and writes") {
  const Stream slow;
  const auto result = zeros<float>({1 << 20}, Cuda{});
  auto x = ones_like(result) += result;
  Cuda{}.synchronize();
  {
    const Gate gate(slow);
    std::thread([&] {
      const StreamGuard guard{slow};
      result += std::exchange(x, {});
    }).join();
    const Stream fast;
    const StreamGuard guard{fast};
    for (int round = 0; round < 4; ++round) (void)full<float>({1 << 20}, 9, Cuda{});
    fast.synchronize();
  }
  CHECK(sum(result).item() == 1 << 20);
}

GPU_TEST("the properties and the guard of a device agree with CUDA") {
  cudaDeviceProp expected{};
  const int last = Cuda::count() - 1;
  REQUIRE(cudaGetDeviceProperties(&expected, last) == cudaSuccess);
  {
    const DeviceGuard guard{Cuda{last}};
    const DeviceProperties found = Cuda{}.properties();
    CHECK(found.name == std::string(expected.name));
    CHECK(found.architecture == 10 * expected.major + expected.minor);
    CHECK(found.multiprocessors == expected.multiProcessorCount);
    CHECK(found.total_memory == expected.totalGlobalMem);
    CHECK(ones<int>({1}, Cuda{}).device().index() == last);
  }
  CHECK(Cuda{}.index() == 0);
  CHECK_FAILS(DeviceGuard{Cuda{last + 1}}, DeviceError, "there is no GPU");
}

TEST_CASE("tensors go from one GPU to another" * doctest::test_suite("cuda") * doctest::skip(Cuda::count() < 2)) {
  const auto x = arange<int>(6, Cuda{0}).view({2, 3});
  const auto y = x.transpose(0, 1).to(Cuda{1});
  CHECK(y.device() == Cuda{1});
  CHECK(values(y * 2) == Values{0, 6, 2, 8, 4, 10});
  CHECK_FAILS(x[0][0] + y, DeviceError, "cuda:1");
}
