// New tensors. Each factory's last argument is the device, and its result is contiguous.

export namespace wick::detail {

using Release = std::function<void(void*)>;

/// Takes ownership of the callable. Under GCC, a file that includes nothing cannot make a std::function itself.
Release own_release(void* callable, void (*run)(void* callable, void* data), void (*destroy)(void* callable));

}  // namespace wick::detail

export namespace wick {

/// A number, or a list of Literals in braces. It refers to the list, and so is meant only as a parameter.
class Literal {
 public:
  template <Number T>
  Literal(T number) : number_(number), is_list_(false) {}
  Literal(std::initializer_list<Literal> items) : items_(std::data(items)), count_(items.size()) {}

  /// Whether it is a list, and not a number.
  [[nodiscard]] bool is_list() const { return is_list_; }

  /// Its value, if it is a number.
  [[nodiscard]] const Scalar& number() const { return number_; }

  /// Its members, if it is a list.
  [[nodiscard]] std::span<const Literal> items() const { return {items_, count_}; }

 private:
  Scalar number_ = false;
  const Literal* items_ = nullptr;
  size_t count_ = 0;
  bool is_list_ = true;
};

/// What `from_pointer` calls to give memory back: nothing, or a callable that takes the pointer or no argument.
template <class T>
class OnRelease {
 public:
  OnRelease() = default;

  template <class Callable>
    requires std::invocable<Callable&, T*> || std::invocable<Callable&>
  OnRelease(Callable callable)
      : erased_(detail::own_release(new Callable(std::move(callable)), run<Callable>, destroy<Callable>)) {}

  /// For wick's own use.
  const detail::Release& erased() const { return erased_; }

 private:
  template <class Callable>
  static void run(void* callable, [[maybe_unused]] void* data) {
    if constexpr (std::invocable<Callable&, T*>) {
      (*static_cast<Callable*>(callable))(static_cast<T*>(data));
    } else {
      (*static_cast<Callable*>(callable))();
    }
  }

  template <class Callable>
  static void destroy(void* callable) {
    delete static_cast<Callable*>(callable);
  }

  detail::Release erased_;
};

}  // namespace wick

export namespace wick::detail {

Array full(std::string_view operation, const Shape& shape, const Scalar& value, DType dtype, DeviceId device);
Array eye(int64_t rows, int64_t columns, DType dtype, DeviceId device);
Array arange(const Scalar& start, const Scalar& stop, const Scalar& step, DType dtype, DeviceId device);
Array linspace(const Scalar& start, const Scalar& stop, int64_t steps, DType dtype, DeviceId device);
Array logspace(double start, double stop, int64_t steps, double base, DType dtype, DeviceId device);
Array from_literal(const Literal& literal, DType dtype, DeviceId device);
Array from_elements(const void* elements, int64_t count, DType dtype, DeviceId device);
Array from_pointer(std::string_view operation, void* data, const Shape& shape, const Strides& strides, DType dtype,
                   DeviceId device, const Release& on_release);

/// Converts a number to an element of `dtype`, with the checks of `to_constant`.
void write_element(void* element, const Scalar& number, DType dtype);

}  // namespace wick::detail

export namespace wick {

/// Uninitialised.
template <Element T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> empty(const Shape& shape, D device = {}) {
  return Tensor<T, D>(detail::allocate("empty", shape, dtype_of<T>, detail::device_id(device)));
}

/// Every element is `value`. Throws ValueError for an integer that T does not hold.
template <Element T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> full(const Shape& shape, const Scalar& value, D device = {}) {
  return Tensor<T, D>(detail::full("full", shape, value, dtype_of<T>, detail::device_id(device)));
}

/// Every element is 0.
template <Element T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> zeros(const Shape& shape, D device = {}) {
  return Tensor<T, D>(detail::full("zeros", shape, 0, dtype_of<T>, detail::device_id(device)));
}

/// Every element is 1.
template <Element T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> ones(const Shape& shape, D device = {}) {
  return Tensor<T, D>(detail::full("ones", shape, 1, dtype_of<T>, detail::device_id(device)));
}

/// Uninitialised and contiguous, with the shape, dtype and device of x.
template <TensorOrExpr X>
[[nodiscard]] detail::Evaluated<X> empty_like(const X& x) {
  return detail::Evaluated<X>(detail::allocate("empty_like", x.shape(), x.dtype(), detail::device_of(x)));
}

/// As `full`, with the shape, dtype and device of x.
template <TensorOrExpr X>
[[nodiscard]] detail::Evaluated<X> full_like(const X& x, const Scalar& value) {
  return detail::Evaluated<X>(detail::full("full_like", x.shape(), value, x.dtype(), detail::device_of(x)));
}

/// Zeros, with the shape, dtype and device of x.
template <TensorOrExpr X>
[[nodiscard]] detail::Evaluated<X> zeros_like(const X& x) {
  return full_like(x, 0);
}

/// Ones, with the shape, dtype and device of x.
template <TensorOrExpr X>
[[nodiscard]] detail::Evaluated<X> ones_like(const X& x) {
  return full_like(x, 1);
}

/// A matrix with ones on its main diagonal, and zeros elsewhere.
template <Element T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> eye(int64_t rows, int64_t columns, D device = {}) {
  return Tensor<T, D>(detail::eye(rows, columns, dtype_of<T>, detail::device_id(device)));
}

/// The identity matrix.
template <Element T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> eye(int64_t order, D device = {}) {
  return eye<T>(order, order, device);
}

/// start, start + step, ..., up to but without `stop`.
template <class T, Device D = Cpu>
  requires Integral<T> || Floating<T>
[[nodiscard]] Tensor<T, D> arange(const Scalar& start, const Scalar& stop, const Scalar& step, D device = {}) {
  return Tensor<T, D>(detail::arange(start, stop, step, dtype_of<T>, detail::device_id(device)));
}

/// In steps of 1, up to but without `stop`.
template <class T, Device D = Cpu>
  requires Integral<T> || Floating<T>
[[nodiscard]] Tensor<T, D> arange(const Scalar& start, const Scalar& stop, D device = {}) {
  return arange<T>(start, stop, 1, device);
}

/// 0, 1, ..., up to but without `stop`.
template <class T, Device D = Cpu>
  requires Integral<T> || Floating<T>
[[nodiscard]] Tensor<T, D> arange(const Scalar& stop, D device = {}) {
  return arange<T>(0, stop, 1, device);
}

/// `steps` evenly spaced values, with both ends among them. Integers are rounded towards 0, and the ends must fit T.
template <Element T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> linspace(const Scalar& start, const Scalar& stop, int64_t steps, D device = {}) {
  return Tensor<T, D>(detail::linspace(start, stop, steps, dtype_of<T>, detail::device_id(device)));
}

/// `base` to the powers `linspace(start, stop, steps)`.
template <Element T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> logspace(double start, double stop, int64_t steps, double base, D device = {}) {
  return Tensor<T, D>(detail::logspace(start, stop, steps, base, dtype_of<T>, detail::device_id(device)));
}

/// 10 to the powers `linspace(start, stop, steps)`.
template <Element T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> logspace(double start, double stop, int64_t steps, D device = {}) {
  return logspace<T>(start, stop, steps, 10, device);
}

/// From a number, or from lists in braces nested to any depth: `tensor<float>({{1, 2}, {3, 4}})`.
template <Element T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> tensor(const Literal& values, D device = {}) {
  return Tensor<T, D>(detail::from_literal(values, dtype_of<T>, detail::device_id(device)));
}

/// A 1-D copy of a range of numbers.
template <Element T, std::ranges::input_range Range, Device D = Cpu>
  requires Number<std::ranges::range_value_t<Range>>
[[nodiscard]] Tensor<T, D> tensor(Range&& values, D device = {}) {
  using Source = std::ranges::range_value_t<Range>;
  if constexpr (std::ranges::contiguous_range<Range> && std::same_as<Source, T>) {
    return Tensor<T, D>(detail::from_elements(std::ranges::data(values), std::ranges::ssize(values), dtype_of<T>,
                                              detail::device_id(device)));
  } else {
    std::vector<detail::Opaque<sizeof(T)>> elements;
    for (const Source number : values) detail::write_element(&elements.emplace_back(), number, dtype_of<T>);
    return Tensor<T, D>(
        detail::from_elements(elements.data(), std::ranges::ssize(elements), dtype_of<T>, detail::device_id(device)));
  }
}

/// Uninitialised, in pinned host memory.
template <Element T>
[[nodiscard]] Tensor<T> empty_pinned(const Shape& shape) {
  return Tensor<T>(detail::allocate_pinned("empty_pinned", shape, dtype_of<T>));
}

/// A view of memory that the caller owns, which is read-only if T is const. `on_release` runs after the last view has
/// gone and the device has finished with it. If this throws, `on_release` is not called.
template <class T, Device D = Cpu>
  requires Element<std::remove_const_t<T>>
[[nodiscard]] auto from_pointer(T* data, const Shape& shape, const Strides& strides, D device = {},
                                const std::type_identity_t<OnRelease<T>>& on_release = {}) {
  using Value = std::remove_const_t<T>;
  detail::Array array = detail::from_pointer("from_pointer", const_cast<Value*>(data), shape, strides, dtype_of<Value>,
                                             detail::device_id(device), on_release.erased());
  if (std::is_const_v<T>) array.memory->make_read_only();
  return Tensor<Value, D>(std::move(array));
}

/// The same, of contiguous elements.
template <class T, Device D>
  requires Element<std::remove_const_t<T>>
[[nodiscard]] auto from_pointer(T* data, const Shape& shape, D device,
                                const std::type_identity_t<OnRelease<T>>& on_release = {}) {
  detail::check_shape("from_pointer", shape, dtype_of<std::remove_const_t<T>>);
  return from_pointer(data, shape, detail::contiguous_strides(shape), device, on_release);
}

/// The same, of contiguous elements on the CPU.
template <class T>
  requires Element<std::remove_const_t<T>>
[[nodiscard]] auto from_pointer(T* data, const Shape& shape) {
  return from_pointer(data, shape, Cpu{});
}

}  // namespace wick
