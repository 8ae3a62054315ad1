// Users' whole kernels, from CUDA C++ or PTX.

export namespace wick {

struct LaunchOptions {
  Shape grid{1};   ///< blocks along x, y and z; a size of 0 launches nothing
  Shape block{1};  ///< threads along x, y and z
  int64_t shared_bytes = 0;
};

/// A contiguous GPU tensor, which arrives as a pointer, or a number, pointer or struct, which arrives as it is.
template <class T>
concept KernelOperand = CudaTensor<T> || (std::is_trivially_copyable_v<T> && !std::is_array_v<T>);

/// PTX for the current GPU, or with none for the oldest that NVRTC knows. Throws CompileError.
[[nodiscard]] inline std::string compile_ptx(std::string_view source) { return detail::ptx_from_source(source); }

/// Copies refer to the same kernel.
class Kernel {
 public:
  /// `name` may be qualified, and have template arguments. Throws CompileError.
  [[nodiscard]] static Kernel from_source(std::string_view source, std::string_view name) {
    return Kernel(detail::kernel_from_source(source, name));
  }

  /// `name` is an entry's own, or the C++ name that it was mangled from. Throws CompileError.
  [[nodiscard]] static Kernel from_ptx(std::string_view ptx, std::string_view name) {
    return Kernel(detail::kernel_from_ptx(ptx, name));
  }

  Kernel(const Kernel&) = default;
  Kernel& operator=(const Kernel&) = default;

  /// Queues it on the current stream of the tensors' GPU, after checking the arguments and the launch limits.
  template <KernelOperand... Arguments>
  void launch(const LaunchOptions& options, const Arguments&... arguments) const {
    launch_erased(options, {erase(arguments)...});
  }

 private:
  explicit Kernel(std::shared_ptr<detail::UserKernel> kernel) : kernel_(std::move(kernel)) {}

  template <class T>
  static detail::KernelArgument erase(const T& argument) {
    using Category = detail::KernelArgument::Category;
    if constexpr (TensorLike<T>) {
      return {static_cast<const void*>(&argument.erased().data), sizeof(void*), Category::Pointer, &argument.erased(),
              argument.dtype()};
    } else if constexpr (std::is_pointer_v<T> && Element<std::remove_cv_t<std::remove_pointer_t<T>>>) {
      return {static_cast<const void*>(&argument), sizeof(void*), Category::Pointer, nullptr,
              dtype_of<std::remove_cv_t<std::remove_pointer_t<T>>>};
    } else if constexpr (std::is_pointer_v<T>) {
      return {static_cast<const void*>(&argument), sizeof(void*), Category::Pointer};
    } else if constexpr (std::is_arithmetic_v<T>) {
      return {&argument, sizeof(T), std::integral<T> ? Category::Integer : Category::Real};
    } else {
      return {&argument, sizeof(T), Category::Other};
    }
  }

  void launch_erased(const LaunchOptions& options, std::initializer_list<detail::KernelArgument> arguments) const;

  std::shared_ptr<detail::UserKernel> kernel_;
};

/// `Kernel::from_ptx(ptx, name).launch(...)`. The loaded kernel is cached.
template <KernelOperand... Arguments>
void launch_ptx(std::string_view ptx, std::string_view name, const LaunchOptions& options,
                const Arguments&... arguments) {
  Kernel::from_ptx(ptx, name).launch(options, arguments...);
}

}  // namespace wick
