// Compiles CUDA C++ at run time, and loads the result.
#pragma once

#include <memory>
#include <string>

#include "runtime/status.h"

namespace wick::detail::cuda {

/// The oldest architecture that NVRTC knows, whose PTX runs on every GPU that CUDA supports.
inline constexpr int oldest_architecture = 75;

struct Compilation {
  std::string source;
  int architecture;         ///< such as 90
  std::string kernel_name;  ///< in C++, if its symbol is wanted
  bool wants_machine_code = true;
};

struct Compiled {
  std::string symbol;
  std::string ptx;
  std::string machine_code;  ///< empty if the GPU is newer than NVRTC

  const std::string& image() const { return machine_code.empty() ? ptx : machine_code; }
};

/// Needs no GPU. Throws CompileError with the compiler's messages.
Compiled compile(const Compilation& job);

/// As `compile`, through the cache on disk.
Compiled compile_cached(const Compilation& job);

/// A kernel, loaded for one GPU.
class LoadedKernel {
 public:
  /// The image is machine code or PTX. Throws CompileError if the driver cannot use it.
  LoadedKernel(int gpu_index, const std::string& image, const std::string& symbol);
  LoadedKernel(const LoadedKernel&) = delete;
  LoadedKernel& operator=(const LoadedKernel&) = delete;
  ~LoadedKernel();

  /// What cudaLaunchKernel takes.
  const void* handle() const { return kernel_; }
  const cudaFuncAttributes& attributes() const { return attributes_; }

 private:
  struct Unloader {
    void operator()(cudaLibrary_t library) const { ignore(cudaLibraryUnload(library)); }
  };

  int gpu_index_;
  std::string log_;  ///< the driver may write to it for as long as the library lives
  std::unique_ptr<CUlib_st, Unloader> library_;
  cudaKernel_t kernel_ = nullptr;
  cudaFuncAttributes attributes_{};
};

}  // namespace wick::detail::cuda
