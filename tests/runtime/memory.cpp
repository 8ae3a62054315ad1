#include "support/gate.h"

namespace {

constexpr int64_t mebibyte = 1 << 20;

Tensor<uint8_t, Cuda> bytes(int64_t count) { return empty<uint8_t>({count}, Cuda{}); }

class MemoryLimit {
 public:
  explicit MemoryLimit(int64_t room) { Cuda{}.set_memory_limit(Cuda{}.memory_stats().allocated + room); }
  MemoryLimit(const MemoryLimit&) = delete;
  MemoryLimit& operator=(const MemoryLimit&) = delete;
  ~MemoryLimit() { Cuda{}.set_memory_limit({}); }
};

}  // namespace

GPU_TEST("the allocator counts, and gives its cache back") {
  const Cuda gpu;
  gpu.release_memory();
  gpu.reset_peak_memory();
  const MemoryStats before = gpu.memory_stats();
  {
    const auto kept = bytes(200 * mebibyte);
    bytes(100 * mebibyte);
    const MemoryStats during = gpu.memory_stats();
    CHECK(during.allocated - before.allocated == 200 * mebibyte);
    CHECK(during.peak_allocated - before.allocated == 300 * mebibyte);
    CHECK(during.allocation_count - before.allocation_count == 2);
  }
  gpu.synchronize();
  CHECK(gpu.memory_stats().allocated == before.allocated);
  CHECK(gpu.memory_stats().reserved >= 300 * mebibyte);
  gpu.release_memory();
  CHECK(gpu.memory_stats().reserved <= before.reserved);
}

GPU_TEST("an allocation past the limit fails, and the library goes on") {
  const auto x = arange<float>(4 * mebibyte, Cuda{}).flip(0);
  const int64_t before = Cuda{}.memory_stats().allocated;
  {
    const MemoryLimit limit(50 * mebibyte);
    CHECK_FAILS(bytes(51 * mebibyte), OutOfMemory, "the limit is");
    CHECK_FAILS(sort(x), OutOfMemory, "the limit is");
    CHECK(Cuda{}.memory_stats().allocated == before);
    CHECK(bytes(50 * mebibyte).numel() == 50 * mebibyte);
  }
  CHECK(sort(x).indices.at({0}) == x.numel() - 1);
  CHECK_FAILS(Cuda{}.set_memory_limit(-1), ValueError, "-1");
}

GPU_TEST("with no memory for a fast method, products and solvers take the plain one") {
  const auto a = randn<float>({4096, 4096}, Cuda{});
  const auto b = a.narrow(1, 0, 1).contiguous();
  const auto plain = matmul(a, a, {.precision = Precision::Plain});
  const auto limited = [](int64_t room, const auto& work) {
    const MemoryLimit limit(room * mebibyte);
    return work();
  };
  for (const int64_t room : {120, 140, 200}) CHECK(equal(limited(room, [&] { return matmul(a, a); }), plain));
  CHECK(amax(abs(matmul(a, limited(230, [&] { return solve(a, b); })) - b)).item() < 0.1);
}

GPU_TEST("alone: running out of memory frees the cache first, and the library goes on") {
  const int64_t available = Cuda{}.memory_stats().available;
  {
    const StreamGuard guard{Stream{}};
    bytes(available / 10 * 6);
  }
  const auto large = bytes(available / 10 * 7);
  CHECK_FAILS(bytes(available / 2), OutOfMemory, "do not fit on cuda:0");
  CHECK(sum(large.narrow(0, 0, 100).assign(2)).item() == 200);
}

GPU_TEST("a long row is swept where there is no room to sample it") {
  constexpr int64_t count = 32 * mebibyte;
  const auto falling = -arange<int>(count, Cuda{}) * 31;
  const auto order = [&] {
    const MemoryLimit limit(17 * count);
    return argsort(falling);
  }();
  CHECK(equal(order, arange<int64_t>(count, Cuda{}).flip(0)));
}

GPU_TEST("pinned memory") {
  const auto x = arange<int>(6).view({2, 3}).transpose(0, 1);
  const auto pinned = x.pin_memory();
  cudaPointerAttributes attributes{};
  REQUIRE(cudaPointerGetAttributes(&attributes, pinned.data()) == cudaSuccess);
  CHECK(attributes.type == cudaMemoryTypeHost);
  CHECK(pinned[1].is_pinned());
  CHECK_FALSE(x.is_pinned());
  CHECK(pinned.pin_memory().data() == pinned.data());
  CHECK(values(pinned + 0) == values(x));
  CHECK(empty_pinned<float>({0, 2}).numel() == 0);
  CHECK_FAILS(x.assign(x.to(Cuda{}), {.non_blocking = true}), ValueError, "needs a target from empty_pinned");
}

GATED_TEST("non-blocking copies do not wait, and their host memory is kept until they are done") {
  const Stream stream;
  const StreamGuard guard{stream};
  const auto into = empty_pinned<double>({2, 1000});
  Tensor<int> back;
  const auto copy_around = [&] {
    const auto x = arange<int>(1000).pin_memory().to(Cuda{}, {.non_blocking = true});
    x += ones<int>({1000}).to(Cuda{}, {.non_blocking = true});
    empty_pinned<int>({1000}).assign(-1);
    into.assign(x, {.non_blocking = true});
    back = x.flip(0).to(Cpu{}, {.non_blocking = true});
  };
  {
    const std::array spares{empty_pinned<int>({1000}), empty_pinned<int>({1000}), empty_pinned<int>({1000}),
                            empty_pinned<int>({1000})};
    copy_around();  // loads the kernels, which may wait for the GPU, as pinning may
    stream.synchronize();
  }
  into.assign(0);
  {
    const Gate gate(stream);
    copy_around();
    CHECK_FALSE(stream.query());
  }
  CHECK(back.is_pinned());
  CHECK(values(back.flip(0)) == values(arange<int>(1, 1001)));
  CHECK(sum(into).item() == 2 * 500500);
}

GPU_TEST("non-blocking copies of strided pinned tensors follow the stream's order") {
  const auto batch = empty_pinned<int>({3, 4});
  const auto result = empty_pinned<float>({2, 3}).assign(0);
  const Graph graph = Graph::capture([&] {
    result.select(0, 1).flip(0).assign(batch.select(1, 2).to(Cuda{}, {.non_blocking = true}), {.non_blocking = true});
  });
  batch.assign(arange<int>(12).view({3, 4}));
  graph.replay();
  Stream::current().synchronize();
  CHECK(values(result) == Values{0, 0, 0, 10, 6, 2});
}

GPU_TEST("a stream that is borrowed again and again has one cache") {
  cudaStream_t native = nullptr;
  REQUIRE(cudaStreamCreate(&native) == cudaSuccess);
  const auto block_of_next = [&] {
    const StreamGuard guard{Stream::borrow(native)};
    return std::pair(bytes(1), bytes(5000).data());
  };
  const auto [kept, address] = block_of_next();
  CHECK(block_of_next().second == address);
  CHECK(cudaStreamDestroy(native) == cudaSuccess);
}

GPU_TEST("from_pointer takes only memory that the GPU can reach") {
  int on_host = 0;
  CHECK_FAILS(from_pointer(&on_host, {}, {}, Cuda{}), ValueError,
              "from_pointer: the pointer is not to memory of cuda:0");
}
