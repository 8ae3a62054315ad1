// Users' whole kernels, and the checks before their launch.
#include <cstring>

#include "backend/kernel.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/memory_cache.h"
#include "core/runtime.h"
#include "embedded_headers.h"
#include "jit/jit.h"
#include "parameters.h"
#include "ptx.h"
#include "runtime/context.h"

namespace wick::detail {
namespace cuda {
namespace {

using Category = KernelArgument::Category;

std::string_view describe(const KernelArgument& argument) {
  constexpr std::array<std::string_view, 4> names{"an integer", "a floating-point number", "a pointer", "a value"};
  return argument.tensor != nullptr ? "a tensor's pointer" : names.at(static_cast<size_t>(argument.category));
}

std::string_view describe(const PtxParameter& parameter) {
  if (parameter.type == 'b') return "a value";
  return parameter.type == 'f' ? "a floating-point number" : "an integer or a pointer";
}

bool matches(const KernelArgument& argument, const PtxParameter& parameter) {
  const bool types_are_known = argument.category != Category::Other && parameter.type != 'b';
  return argument.size == parameter.size &&
         (!types_are_known || (argument.category == Category::Real) == (parameter.type == 'f'));
}

class CudaKernel final : public UserKernel {
 public:
  /// The machine code, if any, is for `architecture`.
  CudaKernel(Compiled compiled, int architecture, std::string_view name)
      : compiled_(std::move(compiled)),
        architecture_(architecture),
        name_(name),
        entry_(find_entry(compiled_.ptx, compiled_.symbol)),
        declared_(parameters_of(compiled_.signature.empty() ? entry_.symbol : compiled_.signature)) {
    if (declared_.size() != entry_.parameters.size()) declared_.assign(entry_.parameters.size(), {});
    if (gpu_count() > 0 && compiled_.machine_code.empty())
      loaded_on(Gpu::any());  // so that bad PTX is reported at once
  }

  void launch(int gpu_index, const Shape& grid, const Shape& block, int64_t shared_bytes,
              std::span<const KernelArgument> arguments) override {
    const Gpu& gpu = Gpu::at(gpu_index);
    const Context context(gpu);
    const LoadedKernel& kernel = loaded_on(gpu);
    check_arguments(gpu, arguments);
    check_limits(gpu, kernel, grid, block, shared_bytes);
    if (grid.numel() == 0) return;
    std::vector<void*> addresses;
    addresses.reserve(arguments.size());
    for (const KernelArgument& argument : arguments) {
      if (argument.tensor != nullptr && argument.tensor->memory) argument.tensor->memory->record_stream();
      addresses.push_back(const_cast<void*>(argument.bytes));  // the launch only reads them
    }
    const auto as_dim3 = [](const Shape& sizes) { return dim3(sizes[0], sizes[1], sizes[2]); };
    check(cudaLaunchKernel(kernel.handle(), as_dim3(grid), as_dim3(block), addresses.data(), shared_bytes,
                           context.stream()),
          "launch a kernel");
  }

 private:
  static int dynamic_shared_limit(const Gpu& gpu, const LoadedKernel& kernel) {
    return gpu.shared_memory_limit - static_cast<int>(kernel.attributes().sharedSizeBytes);
  }

  const LoadedKernel& loaded_on(const Gpu& gpu) {
    const std::scoped_lock lock(mutex_);
    std::unique_ptr<LoadedKernel>& slot = loaded_.at(gpu.index);
    if (!slot) {
      auto kernel = std::make_unique<LoadedKernel>(
          gpu.index, gpu.architecture == architecture_ ? compiled_.image() : compiled_.ptx, entry_.symbol);
      const DeviceScope scope(gpu);
      allow_all_shared_memory(gpu, kernel->handle());
      slot = std::move(kernel);
    }
    return *slot;
  }

  void check_arguments(const Gpu& gpu, std::span<const KernelArgument> arguments) const {
    if (arguments.size() != entry_.parameters.size()) {
      throw ValueError(
          format_text("launch: {} takes {} arguments, got {}", name_, entry_.parameters.size(), arguments.size()));
    }
    for (size_t index = 0; index < arguments.size(); ++index) {
      const KernelArgument& argument = arguments[index];
      const PtxParameter& parameter = entry_.parameters[index];
      if (!matches(argument, parameter)) {
        throw ValueError(format_text("launch: argument {} is {} of {} bytes, but {} takes {} of {} bytes there", index,
                                     describe(argument), argument.size, name_, describe(parameter), parameter.size));
      }
      const Parameter& declared = declared_[index];
      if (argument.element && !declared.can_point_to(*argument.element)) {
        throw ValueError(
            format_text("launch: argument {} holds {}, but {} takes {} there; cast it, or take its bytes as void*",
                        index, name_of(*argument.element), name_, declared.type));
      }
      if ((argument.category != Category::Pointer && !declared.is_pointer) || argument.tensor != nullptr) continue;
      const void* pointer = nullptr;
      std::memcpy(static_cast<void*>(&pointer), argument.bytes, sizeof(pointer));
      if (pointer != nullptr && !gpu.can_reach(pointer)) {
        throw ValueError(format_text("launch: argument {} does not point to memory of cuda:{}", index, gpu.index));
      }
    }
  }

  void check_limits(const Gpu& gpu, const LoadedKernel& kernel, const Shape& grid, const Shape& block,
                    int64_t shared_bytes) const {
    const auto check_sizes = [](std::string_view what, const Shape& sizes, const std::array<int, 3>& largest) {
      if (std::ranges::equal(sizes, largest, std::less_equal{})) return;
      throw ValueError(format_text("launch: the {} {} is beyond this GPU's limit of {}", what, to_string(sizes),
                                   to_string(Shape(largest))));
    };
    check_sizes("grid", grid, gpu.largest_grid);
    check_sizes("block", block, gpu.largest_block);
    if (block.numel() > kernel.attributes().maxThreadsPerBlock) {
      throw ValueError(format_text("launch: a block of {} threads is beyond {}'s limit of {}", block.numel(), name_,
                                   kernel.attributes().maxThreadsPerBlock));
    }
    if (shared_bytes > dynamic_shared_limit(gpu, kernel)) {
      throw ValueError(format_text("launch: {} bytes of shared memory are beyond {}'s limit of {}", shared_bytes, name_,
                                   dynamic_shared_limit(gpu, kernel)));
    }
  }

  Compiled compiled_;
  int architecture_;
  std::string name_;
  PtxEntry entry_;
  std::vector<Parameter> declared_;
  std::mutex mutex_;
  std::array<std::unique_ptr<LoadedKernel>, Gpu::most> loaded_;
};

/// This opens no context, as the kernel may be meant for another GPU.
int current_architecture() {
  if (gpu_count() == 0) return oldest_architecture;
  const CudaCall call;
  const auto read = [](cudaDeviceAttr attribute) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, attribute, current_gpu()), "read the GPU's properties");
    return value;
  };
  return 10 * read(cudaDevAttrComputeCapabilityMajor) + read(cudaDevAttrComputeCapabilityMinor);
}

std::string with_prelude(std::string_view source) {
  return format_text("{}{}#line 1 \"source\"\n{}\n", embedded::prelude, embedded::user_prelude, source);
}

}  // namespace
}  // namespace cuda

std::string ptx_from_source(std::string_view source) {
  const int architecture = cuda::current_architecture();
  return *MemoryCache<std::string>::shared().get(Key().add(architecture).add_all(source), [&] {
    return std::make_shared<std::string>(
        cuda::compile_cached({cuda::with_prelude(source), architecture, {}, false}).ptx);
  });
}

std::shared_ptr<UserKernel> kernel_from_source(std::string_view source, std::string_view name) {
  if (name.empty()) throw CompileError("Kernel: the kernel's name is empty");
  const int architecture = cuda::current_architecture();
  return MemoryCache<UserKernel>::shared().get(Key().add(architecture).add_all(name).add_all(source), [&] {
    return std::make_shared<cuda::CudaKernel>(
        cuda::compile_cached({cuda::with_prelude(source), architecture, std::string(name)}), architecture, name);
  });
}

std::shared_ptr<UserKernel> kernel_from_ptx(std::string_view ptx, std::string_view name) {
  constexpr int no_architecture = 0;
  return MemoryCache<UserKernel>::shared().get(Key().add(no_architecture).add_all(name).add_all(ptx), [&] {
    return std::make_shared<cuda::CudaKernel>(cuda::Compiled{std::string(name), std::string(ptx), {}, {}},
                                              no_architecture, name);
  });
}

}  // namespace wick::detail
