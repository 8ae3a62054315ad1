#include <future>

#include "support/testing.h"

namespace {

constexpr const char* source = R"(
#include <cstdint>
struct Affine { float scale; double shift; };

extern "C" __global__ void scale(float* x, float factor, int64_t count) {
  const int64_t index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) x[index] *= factor;
}

namespace mine {
__global__ void transform(const wick::Half* x, double* y, Affine affine, bool negate) {
  y[threadIdx.x] = (negate ? -1 : 1) * (x[threadIdx.x] * affine.scale + affine.shift);
}
}

template <class T>
__global__ void number(T* x) {
  const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const int index = ((block * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  x[index] = index;
}

extern "C" __global__ void __launch_bounds__(128) reverse(int* x, int count) {
  extern __shared__ int held[];
  for (int index = threadIdx.x; index < count; index += blockDim.x) held[index] = x[index];
  __syncthreads();
  for (int index = threadIdx.x; index < count; index += blockDim.x) x[index] = held[count - 1 - index];
}
)";

struct Affine {
  float scale;
  double shift;
};

}  // namespace

HOST_TEST("kernels compile without a GPU, and errors have the user's line numbers") {
  const std::string ptx = compile_ptx(source);
  CHECK(ptx.find(".entry scale") != std::string::npos);
  CHECK_NOTHROW((void)Kernel::from_ptx(ptx, "mine::transform"));
  CHECK_FAILS(Kernel::from_ptx(ptx, "missing"), CompileError, "no kernel called 'missing'; its entries are: scale");
  CHECK_FAILS(Kernel::from_source(source, "missing"), CompileError, "missing");
  CHECK_FAILS(compile_ptx("\n\n__global__ void k() { oops; }"), CompileError, "source(3): error: identifier \"oops\"");
  CHECK_NOTHROW((void)Kernel::from_source(source, "number<short>"));
}

GPU_TEST("kernels take tensors, numbers, pointers and structs") {
  const auto x = arange<float>(1000, Cuda{});
  const std::string ptx = compile_ptx(source);
  launch_ptx(ptx, "scale", {.grid = {4}, .block = {256}}, x, 2.0F, x.numel());
  Kernel::from_source(source, "scale").launch({.block = {2}}, x.data() + 998, -1.0F, int64_t{2});
  CHECK(values(x[Slice{.start = 997}]) == Values{1994, -1996, -1998});

  const AnyTensor<Cuda> y = empty<double>({2}, Cuda{});
  launch_ptx(ptx, "mine::transform", {.block = {2}}, tensor<Half>({1, 2}, Cuda{}), y, Affine{3, 0.5}, true);
  CHECK(values(y) == Values{-3.5, -6.5});
  launch_ptx(ptx, "scale", {.grid = {0}}, empty<float>({0}, Cuda{}), 1.0F, int64_t{0});
}

GPU_TEST("grids and blocks of three dimensions, and much shared memory") {
  const auto x = zeros<int>({2 * 3 * 4 * 5 * 6 * 7}, Cuda{});
  Kernel::from_source(source, "number<int>").launch({.grid = {2, 3, 4}, .block = {5, 6, 7}}, x);
  CHECK(values(x) == values(arange<int>(x.numel())));
  const auto many = arange<int>(15000, Cuda{});
  Kernel::from_source(source, "reverse").launch({.block = {128}, .shared_bytes = 60000}, many, 15000);
  CHECK(values(many) == values(arange<int>(15000).flip(0)));
}

GPU_TEST("PTX from nvcc runs") {
  const std::string ptx =
#include "from_nvcc.ptx.inc"
      ;
  const auto x = ones<double>({3}, Cuda{});
  launch_ptx(ptx, "add_to_each", {.block = {3}}, x, 0.5);
  CHECK(values(x) == Values{1.5, 1.5, 1.5});
  if (under_compute_sanitizer()) return;  // it counts the refusal below as an error
  std::string broken = ptx;
  broken.insert(broken.rfind("ret;"), "nonsense;");
  CHECK_FAILS(Kernel::from_ptx(broken, "add_to_each"), CompileError, "the PTX does not load");
  CHECK(sum(x).item() == 4.5);
}

GPU_TEST("a launch is checked first") {
  const Kernel scale = Kernel::from_source(source, "scale");
  const auto x = ones<float>({2, 2}, Cuda{});
  const int64_t count = 4;
  const LaunchOptions four{.block = {4}};
  CHECK_FAILS(scale.launch(four, x, 2.5, count), ValueError,
              "argument 1 is a floating-point number of 8 bytes, but scale takes a floating-point number of 4 bytes");
  CHECK_FAILS(scale.launch(four, x, 2, count), ValueError, "argument 1 is an integer of 4 bytes");
  CHECK_FAILS(scale.launch(four, x, 2.0F), ValueError, "scale takes 3 arguments, got 2");
  CHECK_FAILS(scale.launch(four, x.transpose(0, 1), 2.0F, count), ValueError, "call contiguous()");
  float on_host = 0;
  CHECK_FAILS(scale.launch(four, &on_host, 2.0F, count), ValueError, "argument 0 does not point to memory of cuda:0");
  CHECK_FAILS(scale.launch({.grid = {1, 65536}}, x, 2.0F, count), ValueError, "the grid [1, 65536, 1] is beyond");
  CHECK_FAILS(scale.launch({.grid = {1, 1, 1, 1}}, x, 2.0F, count), ValueError, "needs 1 to 3 sizes");
  CHECK_FAILS(scale.launch({.block = {0}}, x, 2.0F, count), ValueError, "the block needs 1 to 3 sizes of at least 1");
  CHECK_FAILS(scale.launch({.block = {64, 32}}, x, 2.0F, count), ValueError, "a block of 2048 threads");
  CHECK_FAILS(scale.launch({.shared_bytes = 1 << 20}, x, 2.0F, count), ValueError, "bytes of shared memory are beyond");
  CHECK_FAILS(Kernel::from_source(source, "reverse").launch({.block = {256}}, cast<int>(x), 0), ValueError,
              "limit of 128");
  CHECK(sum(x).item() == 4);
}

GPU_TEST("threads compile and run the same new kernel at once") {
  std::vector<std::future<float>> results;
  results.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    results.push_back(std::async(std::launch::async, [thread] {
      const auto x = full<float>({1}, thread, Cuda{});
      apply1(x, "x += 100");
      return eval(lazy(x) * 2 + x).item();
    }));
  }
  for (int thread = 0; thread < 4; ++thread) CHECK(results[thread].get() == 300 + 3 * thread);
}

GPU_TEST("a pointer's element type must be the tensor's") {
  const std::string pointers = R"(
    __global__ void floats(const float* __restrict__ x) {}
    extern "C" __global__ void plain(float* x) {}
    template <class T> __global__ void of(T* x) {}
    struct Pair { float a, b; };
  )";
  const auto takes = [&](const char* name, const auto& argument) {
    try {
      Kernel::from_source(pointers, name).launch({}, argument);
      return true;
    } catch (const ValueError& error) {
      CHECK(std::string(error.what()).find("argument 0") != std::string::npos);
      return false;
    }
  };
  const auto doubles = zeros<double>({4}, Cuda{});
  for (const char* name : {"floats", "plain", "of<float>", "of<float4>"}) {
    CAPTURE(name);
    CHECK(takes(name, zeros<float>({4}, Cuda{})));
    CHECK(takes(name, zeros<std::complex<float>>({4}, Cuda{})));
    CHECK(!takes(name, doubles));
    CHECK(!takes(name, doubles.data()));
    CHECK(!takes(name, zeros<Half>({4}, Cuda{})));
    CHECK(!takes(name, zeros<int>({4}, Cuda{})));
    CHECK(!takes(name, doubles.numel()));
  }
  for (const char* name : {"of<void>", "of<unsigned char>", "of<char>", "of<Pair>", "of<double>"})
    CHECK(takes(name, doubles));
  CHECK(takes("of<unsigned long long>", zeros<int64_t>({4}, Cuda{})));
  CHECK(takes("of<wick::Half>", zeros<Half>({4}, Cuda{})));
  CHECK(!takes("of<wick::Half>", zeros<BFloat16>({4}, Cuda{})));
  CHECK_FAILS(launch_ptx(compile_ptx(pointers), "floats", {}, doubles), ValueError,
              "holds float64, but floats takes float const*");
}

GPU_TEST("element code with no effect does not compile") {
  CHECK_FAILS(apply1(zeros<float>({4}, Cuda{}), "x * 2"), CompileError, "no effect");
}
