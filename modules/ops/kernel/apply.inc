// Users' own code for each element. It may assign x, y and z, and sees Half and BFloat16 as float.
// y and z broadcast to the shape of x, and an operand that repeats its elements cannot be assigned.

export namespace wick {

/// A number that the code can read by name, with the type that it has here. Its value is not compiled in.
struct NamedScalar {
  std::string name;
  Scalar value;
  DType dtype;

  template <Number T>
  NamedScalar(std::string_view scalar_name, T number) : name(scalar_name), value(number), dtype(nearest_dtype<T>()) {}

 private:
  template <class T>
  static constexpr DType nearest_dtype() {
    if constexpr (Element<T>) return dtype_of<T>;
    if (std::floating_point<T>) return DType::Float64;
    return std::signed_integral<T> ? DType::Int64 : DType::UInt64;
  }
};

using NamedScalars = std::vector<NamedScalar>;

/// A Tensor or an AnyTensor on a GPU.
template <class X>
concept CudaTensor = TensorLike<X> && detail::On<X, Cuda>;

/// Callable with a reference to an element of each type, or to a float for Half and BFloat16. It returns nothing.
template <class Callable, class... Ts>
concept ElementCallable = requires(Callable& callable, detail::Computed<Ts>&... elements) {
  { callable(elements...) } -> std::same_as<void>;  // assign to the elements
};

}  // namespace wick

namespace wick::detail {

void apply_code(std::initializer_list<const Array*> operands, std::string_view statements, const NamedScalars& scalars);
void apply_callable(std::initializer_list<const Array*> operands, const BlockCallable& callable);

/// Lends an element out as the type that it is computed in, until the end of the statement.
template <class T>
struct ComputedElement {
  T& element;
  Computed<T> value = element;

  ~ComputedElement() {
    if (bit_cast<uint32_t>(value) != bit_cast<uint32_t>(float{element})) element = value;
  }
  Computed<T>& get() { return value; }
};

template <class T>
  requires(!ShortReal<T>)
struct ComputedElement<T> {
  T& element;

  T& get() { return element; }
};

template <class Callable, class... Ts>
void apply_callable(Callable callable, const Tensor<Ts, Cpu>&... tensors) {
  const auto run = [](void* erased, void* const* blocks, int64_t count) {
    [&]<size_t... operand>(std::index_sequence<operand...>) {
      for (int64_t index = 0; index < count; ++index) {
        (*static_cast<Callable*>(erased))(ComputedElement<Ts>{static_cast<Ts*>(blocks[operand])[index]}.get()...);
      }
    }(std::index_sequence_for<Ts...>{});
  };
  apply_callable({&tensors.erased()...}, {run, &callable, ElementCallable<const Callable, Ts...>});
}

}  // namespace wick::detail

export namespace wick {

/// Runs CUDA C++ statements on each element x. They are compiled once and cached; bad code throws CompileError.
template <CudaTensor X>
void apply1(const X& x, std::string_view code, const NamedScalars& scalars = {}) {
  detail::apply_code({&x.erased()}, code, scalars);
}

/// As `apply1`, on x and y, which broadcasts to x. The statements may assign both, but not a y that is broadcast.
template <CudaTensor X, CudaTensor Y>
void apply2(const X& x, const Y& y, std::string_view code, const NamedScalars& scalars = {}) {
  detail::apply_code({&x.erased(), &y.erased()}, code, scalars);
}

/// As `apply1`, on x, y and z, which broadcast to x. The statements may assign each that is not broadcast.
template <CudaTensor X, CudaTensor Y, CudaTensor Z>
void apply3(const X& x, const Y& y, const Z& z, std::string_view code, const NamedScalars& scalars = {}) {
  detail::apply_code({&x.erased(), &y.erased(), &z.erased()}, code, scalars);
}

/// Calls `callable(x)` with a reference to each element: in any order, and on several threads unless it is mutable.
template <class X, ElementCallable<X> Callable>
void apply1(const Tensor<X, Cpu>& x, Callable callable) {
  detail::apply_callable(std::move(callable), x);
}

/// As `apply1`, with `callable(x, y)`. y broadcasts to x.
template <class X, class Y, ElementCallable<X, Y> Callable>
void apply2(const Tensor<X, Cpu>& x, const Tensor<Y, Cpu>& y, Callable callable) {
  detail::apply_callable(std::move(callable), x, y);
}

/// As `apply1`, with `callable(x, y, z)`. y and z broadcast to x.
template <class X, class Y, class Z, ElementCallable<X, Y, Z> Callable>
void apply3(const Tensor<X, Cpu>& x, const Tensor<Y, Cpu>& y, const Tensor<Z, Cpu>& z, Callable callable) {
  detail::apply_callable(std::move(callable), x, y, z);
}

}  // namespace wick
