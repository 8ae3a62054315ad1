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
  std::string signature;     ///< a mangled name with the types of the kernel's parameters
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

  /// What cudaLaunchKernel takes. A graph that the thread is capturing then keeps the kernel loaded.
  const void* handle() const;
  const cudaFuncAttributes& attributes() const { return attributes_; }

 private:
  struct Library;

  std::shared_ptr<Library> library_;
  cudaKernel_t kernel_ = nullptr;
  cudaFuncAttributes attributes_{};
};

}  // namespace wick::detail::cuda
