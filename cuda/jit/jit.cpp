#include "jit.h"

#include <nvrtc.h>

#include <algorithm>
#include <sstream>
#include <utility>
#include <vector>

#include "core/error.h"
#include "core/format_text.h"
#include "disk_cache.h"
#include "runtime/graph.h"

namespace wick::detail::cuda {
namespace {

void check_nvrtc(nvrtcResult status) {
  if (status != NVRTC_SUCCESS) throw CompileError(std::string("NVRTC failed: ") + nvrtcGetErrorString(status));
}

struct ProgramDestroyer {
  void operator()(nvrtcProgram program) const { nvrtcDestroyProgram(&program); }
};

/// Reads one of a program's products, given NVRTC's pair of calls for it.
std::string product(nvrtcProgram program, nvrtcResult (*get_size)(nvrtcProgram, size_t*),
                    nvrtcResult (*get)(nvrtcProgram, char*)) {
  size_t size = 0;
  check_nvrtc(get_size(program, &size));
  std::string bytes(size, '\0');
  check_nvrtc(get(program, bytes.data()));
  return bytes;
}

/// The newest architecture that NVRTC knows and that is no newer than this one.
int supported_architecture(int architecture) {
  int count = 0;
  check_nvrtc(nvrtcGetNumSupportedArchs(&count));
  std::vector<int> ascending(count);
  check_nvrtc(nvrtcGetSupportedArchs(ascending.data()));
  const auto newer = std::ranges::upper_bound(ascending, architecture);
  if (newer == ascending.begin())
    throw DeviceError(format_text("NVRTC does not support architecture {}", architecture));
  return newer[-1];
}

constexpr const char* dialect = "-std=c++20";

/// NVRTC has no headers. What these declare is built in or in our preludes, so including them is made harmless.
constexpr std::array known_headers{"cmath",  "cstddef",  "cstdint",  "cstdio", "cuda_runtime.h",
                                   "math.h", "stddef.h", "stdint.h", "stdio.h"};

std::string serialise(const Compiled& compiled) {
  return format_text("{} {} {} {}{}{}{}", compiled.symbol.size(), compiled.ptx.size(), compiled.signature.size(),
                     compiled.symbol, compiled.ptx, compiled.signature, compiled.machine_code);
}

Compiled deserialise(const std::string& entry) {
  size_t symbol_size = 0;
  size_t ptx_size = 0;
  size_t signature_size = 0;
  std::istringstream sizes(entry);
  sizes >> symbol_size >> ptx_size >> signature_size;
  size_t start = static_cast<size_t>(sizes.tellg()) + 1;
  const auto take = [&](size_t size) { return entry.substr(std::exchange(start, start + size), size); };
  return {take(symbol_size), take(ptx_size), take(signature_size), entry.substr(start)};
}

}  // namespace

Compiled compile(const Compilation& job) {
  const CudaCall call;
  // The name of this variable has the kernel's type in it, also if the kernel is extern "C".
  const std::string source = job.source + "\ntemplate <class> __device__ char wick_signature;\n";
  const std::string signature = "&wick_signature<decltype(" + job.kernel_name + ")>";
  std::array<const char*, known_headers.size()> header_texts{};
  header_texts.fill("");
  nvrtcProgram created = nullptr;
  check_nvrtc(nvrtcCreateProgram(&created, source.c_str(), "kernel.cu", known_headers.size(), header_texts.data(),
                                 known_headers.data()));
  const std::unique_ptr<std::remove_pointer_t<nvrtcProgram>, ProgramDestroyer> program(created);
  if (!job.kernel_name.empty()) {
    for (const std::string& name : {job.kernel_name, signature})
      check_nvrtc(nvrtcAddNameExpression(created, name.c_str()));
  }

  const int architecture = supported_architecture(job.architecture);
  const bool makes_machine_code = job.wants_machine_code && architecture == job.architecture;
  const std::string target = format_text("-arch={}_{}", makes_machine_code ? "sm" : "compute", architecture);
  const std::array options{target.c_str(), dialect};
  if (const nvrtcResult status = nvrtcCompileProgram(created, options.size(), options.data());
      status != NVRTC_SUCCESS) {
    throw CompileError(format_text("the CUDA code does not compile:\n{}",
                                   product(created, nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str()));
  }

  Compiled compiled{
      .symbol = {}, .ptx = product(created, nvrtcGetPTXSize, nvrtcGetPTX), .signature = {}, .machine_code = {}};
  compiled.ptx.pop_back();  // its terminating NUL
  if (makes_machine_code) compiled.machine_code = product(created, nvrtcGetCUBINSize, nvrtcGetCUBIN);
  if (!job.kernel_name.empty()) {
    const char* symbol = nullptr;
    check_nvrtc(nvrtcGetLoweredName(created, job.kernel_name.c_str(), &symbol));
    compiled.symbol = symbol;
    check_nvrtc(nvrtcGetLoweredName(created, signature.c_str(), &symbol));
    compiled.signature = symbol;
  }
  return compiled;
}

Compiled compile_cached(const Compilation& job) {
  const CudaCall call;
  int major = 0;
  int minor = 0;
  check_nvrtc(nvrtcVersion(&major, &minor));
  const std::string key =
      format_text("format 2, NVRTC {}.{} {} {} {} {}:{}\n{}", major, minor, dialect, job.architecture,
                  job.wants_machine_code, job.kernel_name.size(), job.kernel_name, job.source);
  const DiskCache cache = DiskCache::of_user();
  if (const std::optional<std::string> entry = cache.find(key)) return deserialise(*entry);
  Compiled compiled = compile(job);
  cache.store(key, serialise(compiled));
  return compiled;
}

struct LoadedKernel::Library {
  const Gpu& gpu;
  std::string log = std::string(4096, '\0');  ///< the driver may write to it for as long as the library lives
  cudaLibrary_t handle = nullptr;

  ~Library() {
    if (handle != nullptr)
      release_after_work(gpu, [handle = handle, log = std::move(log)] { ignore(cudaLibraryUnload(handle)); });
  }
};

LoadedKernel::LoadedKernel(int gpu_index, const std::string& image, const std::string& symbol)
    : library_(std::make_shared<Library>(Gpu::at(gpu_index))) {
  std::string& log = library_->log;
  const auto check_loading = [&](cudaError_t status) {
    if (status != cudaErrorInvalidPtx && status != cudaErrorUnsupportedPtxVersion &&
        status != cudaErrorInvalidKernelImage && status != cudaErrorNoKernelImageForDevice) {
      check(status, "load a kernel");
      return;
    }
    ignore(status);
    throw CompileError(format_text("the PTX does not load: {}\n{}", cudaGetErrorString(status), log.c_str()));
  };
  const DeviceScope scope(library_->gpu);
  std::array options{cudaJitErrorLogBuffer, cudaJitErrorLogBufferSizeBytes};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): CUDA passes option values as pointers
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
  check_loading(cudaLibraryLoadData(&library_->handle, image.c_str(), options.data(), values.data(), options.size(),
                                    nullptr, nullptr, 0));
  check_loading(cudaLibraryGetKernel(&kernel_, library_->handle, symbol.c_str()));
  check_loading(cudaFuncGetAttributes(&attributes_, kernel_));  // this forces a lazy load
}

const void* LoadedKernel::handle() const {
  if (CapturedGraph* captured = StreamState::current(library_->gpu).captured_graph()) captured->keep(library_);
  return kernel_;
}

}  // namespace wick::detail::cuda
