// wick beside the application's own use of CUDA.
#include <cuda.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "runtime/gpu.h"
//
#include "support/gate.h"
//
#include "support/mixed_work.h"

namespace {

/// A stream that the application captures in the global mode, which forbids other threads the most.
class OwnCapture {
 public:
  explicit OwnCapture(unsigned flags) { REQUIRE(cudaStreamCreateWithFlags(&stream, flags) == cudaSuccess); }
  OwnCapture(const OwnCapture&) = delete;
  OwnCapture& operator=(const OwnCapture&) = delete;
  ~OwnCapture() { cudaStreamDestroy(stream); }

  void begin() const { REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess); }

  bool ends_well() const {
    cudaGraph_t graph = nullptr;
    return cudaStreamEndCapture(stream, &graph) == cudaSuccess && cudaGraphDestroy(graph) == cudaSuccess;
  }

  /// Ends the capture, launches the graph twice after calling `between`, and destroys it with no wait.
  template <class Between>
  void launch_twice(const Between& between) const {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    REQUIRE(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
    REQUIRE(cudaGraphInstantiate(&executable, graph) == cudaSuccess);
    REQUIRE(cudaGraphDestroy(graph) == cudaSuccess);
    between();
    for (int launch = 0; launch < 2; ++launch) REQUIRE(cudaGraphLaunch(executable, stream) == cudaSuccess);
    REQUIRE(cudaGraphExecDestroy(executable) == cudaSuccess);
  }

  cudaStream_t stream = nullptr;
};

template <class Function>
Function* from_driver(const char* name) {
  void* function = nullptr;
  REQUIRE(cudaGetDriverEntryPointByVersion(name, &function, CUDA_VERSION, cudaEnableDefault) == cudaSuccess);
  return reinterpret_cast<Function*>(function);
}

void work_on_own_stream(int64_t round) {
  const StreamGuard guard{Stream{}};
  Generator generator(round);
  CHECK(does_mixed_work<Cuda>(round, generator));
}

}  // namespace

GPU_TEST("the application's capture survives a borrowing of its stream") {
  for (const unsigned flags : {cudaStreamDefault, cudaStreamNonBlocking}) {
    const OwnCapture capture(flags);
    const Event event;
    capture.begin();
    const auto refuses = [&](const auto& use) {
      CHECK_FAILS(use(Stream::borrow(capture.stream)), ValueError, "the application is capturing");
    };
    refuses([](const Stream& stream) { stream.synchronize(); });
    refuses([](const Stream& stream) { return stream.query(); });
    refuses([&](const Stream& stream) { stream.wait(event); });
    refuses([&](const Stream& stream) { event.record(stream); });
    CHECK(capture.ends_well());
  }
}

GPU_TEST("calls go into the application's capture, whose graph keeps their memory") {
  for (const unsigned flags : {cudaStreamDefault, cudaStreamNonBlocking}) {
    for (const bool borrows_first : {true, false}) {
      const OwnCapture capture(flags);
      const int64_t before = Cuda{}.memory_stats().allocated;
      {
        const auto total = zeros<float>({300, 300}, Cuda{});
        auto step = full<float>({300, 300}, 2, Cuda{});
        Cuda{}.synchronize();
        if (!borrows_first) capture.begin();
        const StreamGuard guard{Stream::borrow(capture.stream)};
        if (borrows_first) capture.begin();
        total += matmul(sorted(step + 1), step) + sum(lazy(step) * step, {.dim = 0});
        const auto result = total / 3000;
        step = {};
        std::vector<Tensor<float, Cuda>> others;
        capture.launch_twice([&] {
          while (others.size() < 40) others.push_back(full<float>({300, 300}, -1, Cuda{}));
        });
        CHECK(all(result == 2).item());
        CHECK(all(stack(others) == -1).item());
      }
      // CUDA gives the graph's objects back from a thread of its own.
      Cuda{}.synchronize();
      for (int wait = 0; wait < 1000 && Cuda{}.memory_stats().allocated > before; ++wait)
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
      CHECK(Cuda{}.memory_stats().allocated == before);
    }
  }
}

GPU_TEST("a graph that the application has destroyed no longer counts towards the limit") {
  const OwnCapture capture(cudaStreamNonBlocking);
  const StreamGuard guard{Stream::borrow(capture.stream)};
  const auto fits = [] {
    try {
      return empty<float>({1 << 24}, Cuda{}).numel() > 0;
    } catch (const OutOfMemory&) {
      return false;
    }
  };
  Cuda{}.set_memory_limit(Cuda{}.memory_stats().allocated + (100 << 20));
  capture.begin();
  static_cast<void>(ones<float>({1 << 24}, Cuda{}));
  capture.launch_twice([&] { CHECK_FALSE(fits()); });
  Stream::current().synchronize();
  for (int wait = 0; wait < 1000 && !fits(); ++wait) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  CHECK(fits());
  Cuda{}.set_memory_limit({});
}

GPU_TEST("streams that the application's capture forks do not reuse each other's memory") {
  const OwnCapture capture(cudaStreamNonBlocking);
  const OwnCapture branch(cudaStreamNonBlocking);
  const Event event;
  const auto follow = [&](cudaStream_t later, cudaStream_t earlier) {
    REQUIRE(cudaEventRecord(event.native_handle(), earlier) == cudaSuccess);
    REQUIRE(cudaStreamWaitEvent(later, event.native_handle()) == cudaSuccess);
  };
  const StreamGuard guard{Stream::borrow(capture.stream)};
  capture.begin();
  auto shared = ones<int>({1 << 20}, Cuda{});
  const int* address = shared.data();
  follow(branch.stream, capture.stream);
  const auto doubled = [&] {
    const StreamGuard aside{Stream::borrow(branch.stream)};
    return shared * 2;
  }();
  shared = {};
  const auto later = zeros<int>({1 << 20}, Cuda{});
  CHECK(later.data() != address);
  follow(capture.stream, branch.stream);
  capture.launch_twice([] {});
  CHECK(all(doubled == 2).item());
}

GPU_TEST("what the application's graph cannot hold is refused, and the capture goes on") {
  const OwnCapture capture(cudaStreamNonBlocking);
  const StreamGuard guard{Stream::borrow(capture.stream)};
  const auto x = ones<float>({1 << 22}, Cuda{});
  capture.begin();
  CHECK_FAILS(sum(x).item(), ValueError, "item: a graph cannot capture this call");
  CHECK_FAILS(x.to(Cpu{}), ValueError, "the application is capturing");
  CHECK_FAILS(nonzero(x), ValueError, "a graph cannot capture this call");
  CHECK_FAILS(randn_like(x), ValueError, "draws random numbers");
  CHECK_FAILS(Graph::capture([] {}), ValueError, "starts another capture");
  x += 1;
  capture.launch_twice([] {});
  CHECK(all(x == 3).item());
}

GPU_TEST("the application's capture survives work on other streams, and dropped tensors") {
  for (const unsigned flags : {cudaStreamDefault, cudaStreamNonBlocking}) {
    const OwnCapture capture(flags);
    std::vector<AnyTensor<Cuda>> dropped{ones<float>({1 << 22}, Cuda{}), ones<float>({9}, Cuda{})};
    Cuda{}.synchronize();
    const int64_t reserved = [&] {
      const StreamGuard guard{Stream::borrow(capture.stream)};
      dropped.emplace_back(dropped[0] + 1);
      capture.begin();
      return Cuda{}.memory_stats().reserved;
    }();
    dropped.clear();
    std::thread(work_on_own_stream, 60).join();
    work_on_own_stream(61);
    if (flags == cudaStreamDefault) CHECK_FAILS(ones<float>({9}, Cuda{}), ValueError, "the default stream waits for");
    Cuda{}.release_memory();
    CHECK(capture.ends_well());
    Cuda{}.synchronize();
    Cuda{}.release_memory();
    CHECK(Cuda{}.memory_stats().reserved < reserved);
  }
}

GPU_TEST("a graph's capture survives the end of threads that used the libraries") {
  const auto x = zeros<float>({9}, Cuda{});
  const Graph graph = Graph::capture([&] {
    x += 1;
    std::thread(work_on_own_stream, 62).join();
    x += 1;
  });
  graph.replay();
  CHECK(x.at({8}) == 2);
}

GPU_TEST("a call leaves the thread with the context that it had") {
  const auto current_context = [get = from_driver<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent")] {
    CUcontext context = nullptr;
    REQUIRE(get(&context) == CUDA_SUCCESS);
    return context;
  };
  std::thread([&] {
    CUcontext own = nullptr;
    REQUIRE(from_driver<decltype(cuCtxCreate)>("cuCtxCreate")(&own, nullptr, 0, 0) == CUDA_SUCCESS);
    {
      const DeviceGuard guard{Cuda{0}};
      CHECK(current_context() != own);
    }
    work_on_own_stream(63);
    const auto x = ones<float>({1 << 22}, Cuda{0});
    const Event event;
    event.record();
    CHECK(event.elapsed_time(event) == 0);
    Graph::capture([&] { x += 1; }).replay();
    Kernel::from_source("__global__ void clear(float* x) { *x = 0; }", "clear").launch({}, x);
    CHECK(from_pointer(x.data(), {2}, {1}, Cuda{0}).to_vector() == std::vector<float>{0, 2});
    CHECK(Cuda{0}.properties().multiprocessors > 0);
    Cuda{0}.release_memory();
    CHECK(current_context() == own);
  }).join();
}

GPU_TEST("the longest fused rows work on a stream that has only a part of the GPU") {
  const auto x = randn<float>({6, 1000000}, Cuda{});
  const auto expected = x - amax(x, {.dims = {1}, .keepdim = true});
  Cuda{}.synchronize();
  CUdevResource whole{};
  CUdevResource part{};
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  CUstream stream = nullptr;
  unsigned parts = 1;
  REQUIRE(from_driver<decltype(cuDeviceGetDevResource)>("cuDeviceGetDevResource")(0, &whole, CU_DEV_RESOURCE_TYPE_SM) ==
          CUDA_SUCCESS);
  REQUIRE(from_driver<decltype(cuDevSmResourceSplitByCount)>("cuDevSmResourceSplitByCount")(
              &part, &parts, &whole, nullptr, 0, 8) == CUDA_SUCCESS);
  REQUIRE(from_driver<decltype(cuDevResourceGenerateDesc)>("cuDevResourceGenerateDesc")(&description, &part, 1) ==
          CUDA_SUCCESS);
  REQUIRE(from_driver<decltype(cuGreenCtxCreate)>("cuGreenCtxCreate")(&green, description, 0,
                                                                      CU_GREEN_CTX_DEFAULT_STREAM) == CUDA_SUCCESS);
  REQUIRE(from_driver<decltype(cuGreenCtxStreamCreate)>("cuGreenCtxStreamCreate")(
              &stream, green, CU_STREAM_NON_BLOCKING, 0) == CUDA_SUCCESS);
  {
    const StreamGuard guard{Stream::borrow(stream)};
    CHECK(equal(eval(lazy(x) - lazy(x).amax(1)), expected));
  }
  Cuda{}.release_memory();
  CHECK(cudaStreamDestroy(stream) == cudaSuccess);
  CHECK(from_driver<decltype(cuGreenCtxDestroy)>("cuGreenCtxDestroy")(green) == CUDA_SUCCESS);
}

GPU_TEST("a GPU works with no memory pools, and with none of the host's pages registered") {
  detail::cuda::Gpu& gpu = detail::cuda::Gpu::at(Cuda{}.index());
  Cuda{}.release_memory();
  cudaMemPool_t pool = std::exchange(gpu.pool, nullptr);
  const bool can_pin = std::exchange(gpu.can_pin_own_pages, false);
  {
    for (const int64_t round : {3, 64}) work_on_own_stream(round);
    const auto x = ones<float>({1 << 22}, Cuda{});
    Graph::capture([&] { x.assign(sorted(x * 2)); }).replay();
    CHECK(sum(x).item() == 1 << 23);
    CHECK(Cuda{}.memory_stats().reserved >= 1 << 24);
    CHECK_FAILS(empty<uint8_t>({Cuda{}.properties().total_memory - (1 << 26)}, Cuda{}), OutOfMemory, "do not fit");
  }
  Cuda{}.release_memory();
  gpu.pool = pool;
  gpu.can_pin_own_pages = can_pin;
}

GPU_TEST("the cache of pinned memory keeps its limit") {
  Cuda{}.release_memory();
  const int64_t before = Cuda{}.memory_stats().pinned;
  for (int64_t megabytes = 8; megabytes <= 256; megabytes += 8) {
    const auto copy = empty<uint8_t>({megabytes << 20}, Cuda{}).to(Cpu{}, {.non_blocking = true});
    Cuda{}.synchronize();
    CHECK(Cuda{}.memory_stats().pinned - before <= (512 + megabytes) << 20);
  }
  Cuda{}.release_memory();
  CHECK(Cuda{}.memory_stats().pinned == before);
}
