#include "jit.h"

#include <nvrtc.h>

#include <algorithm>
#include <format>
#include <vector>

#include "backend/error.h"
#include "disk_cache.h"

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

std::string architecture_option(int architecture) {
  int count = 0;
  check_nvrtc(nvrtcGetNumSupportedArchs(&count));
  std::vector<int> ascending(count);
  check_nvrtc(nvrtcGetSupportedArchs(ascending.data()));
  const auto newer = std::ranges::upper_bound(ascending, architecture);
  if (newer == ascending.begin())
    throw DeviceError(std::format("NVRTC does not support architecture {}", architecture));
  return std::format("-arch={}_{}", newer[-1] == architecture ? "sm" : "compute", newer[-1]);
}

constexpr const char* dialect = "-std=c++20";

}  // namespace

std::string compile(const std::string& source, int architecture) {
  nvrtcProgram created = nullptr;
  check_nvrtc(nvrtcCreateProgram(&created, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
  const std::unique_ptr<std::remove_pointer_t<nvrtcProgram>, ProgramDestroyer> program(created);
  const std::string target = architecture_option(architecture);
  const std::array options{target.c_str(), dialect};
  if (const nvrtcResult status = nvrtcCompileProgram(created, options.size(), options.data());
      status != NVRTC_SUCCESS) {
    throw CompileError(std::format("{}\n{}", nvrtcGetErrorString(status),
                                   product(created, nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str()));
  }
  return target.starts_with("-arch=sm") ? product(created, nvrtcGetCUBINSize, nvrtcGetCUBIN)
                                        : product(created, nvrtcGetPTXSize, nvrtcGetPTX);
}

std::string compile_cached(const std::string& source, int architecture) {
  int major = 0;
  int minor = 0;
  check_nvrtc(nvrtcVersion(&major, &minor));
  const std::string key = std::format("NVRTC {}.{} {} {}\n{}", major, minor, architecture, dialect, source);
  const DiskCache cache = DiskCache::of_user();
  if (std::optional<std::string> image = cache.find(key)) return *std::move(image);
  std::string image = compile(source, architecture);
  cache.store(key, image);
  return image;
}

LoadedKernel::LoadedKernel(const std::string& image, const char* name) {
  cudaLibrary_t library = nullptr;
  check(cudaLibraryLoadData(&library, image.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0), "load a kernel");
  library_.reset(library);
  check(cudaLibraryGetKernel(&kernel_, library, name), "find a kernel");
}

}  // namespace wick::detail::cuda
