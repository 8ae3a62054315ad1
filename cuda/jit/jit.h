// Compiles CUDA C++ at run time, and loads the result.
#pragma once

#include <memory>
#include <string>

#include "runtime/status.h"

namespace wick::detail::cuda {

/// Machine code for an architecture such as 90, or PTX if NVRTC is older than that GPU. It needs no GPU.
/// Throws CompileError with the compiler's messages.
std::string compile(const std::string& source, int architecture);

/// As `compile`, through the cache on disk.
std::string compile_cached(const std::string& source, int architecture);

class LoadedKernel {
 public:
  /// `name` is that of an `extern "C"` kernel in the image.
  LoadedKernel(const std::string& image, const char* name);

  /// What cudaLaunchKernel takes.
  const void* handle() const { return kernel_; }

 private:
  struct Unloader {
    void operator()(cudaLibrary_t library) const { ignore(cudaLibraryUnload(library)); }
  };

  std::unique_ptr<CUlib_st, Unloader> library_;
  cudaKernel_t kernel_ = nullptr;
};

}  // namespace wick::detail::cuda
