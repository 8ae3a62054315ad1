// Tensor, and the members that it shares with AnyTensor. Those that copy are defined in engine/tensor_members.inc.

export namespace wick {

using wick::View;

template <Element T, Device D = Cpu>
class Tensor;

template <Device D = Cpu>
class AnyTensor;

/// The element type of an expression whose dtype is known only at run time.
struct AnyElement;

template <class T, Device D = Cpu>
class Expr;

}  // namespace wick

namespace wick::detail {

template <class X>
inline constexpr bool is_tensor = false;
template <class T, class D>
inline constexpr bool is_tensor<Tensor<T, D>> = true;

template <class X>
inline constexpr bool is_any_tensor = false;
template <class D>
inline constexpr bool is_any_tensor<AnyTensor<D>> = true;

template <class X>
inline constexpr bool is_expr = false;
template <class T, class D>
inline constexpr bool is_expr<Expr<T, D>> = true;

}  // namespace wick::detail

export namespace wick {

struct CopyOptions {
  /// Whether a copy between devices is only queued, through pinned memory. A result on the CPU may be read once the
  /// stream has got that far, and a pinned source must stay as it is until then.
  bool non_blocking = false;
};

/// A Tensor or an AnyTensor.
template <class X>
concept TensorLike = detail::is_tensor<X> || detail::is_any_tensor<X>;

/// An Expr.
template <class X>
concept Lazy = detail::is_expr<X>;

template <class X>
concept TensorOrExpr = TensorLike<X> || Lazy<X>;

/// What Tensor and AnyTensor have in common. Views share storage with the tensor they come from.
/// A negative dimension or index counts from the end.
template <class Self, class D>
class TensorBase {
 public:
  using device_type = D;

  /// The size of each dimension.
  [[nodiscard]] Shape shape() const { return array().shape; }

  /// The distance between neighbours in each dimension, in elements. It may be zero or negative.
  [[nodiscard]] Strides strides() const { return array().strides; }

  /// The size of one dimension. Throws IndexError if there is no such.
  [[nodiscard]] int64_t size(int64_t dim) const { return detail::size_along(array(), dim); }

  /// The distance between neighbours in one dimension, in elements. Throws IndexError if there is no such.
  [[nodiscard]] int64_t stride(int64_t dim) const {
    return array().strides[detail::existing_dim("stride", array(), dim)];
  }

  /// How many dimensions it has.
  [[nodiscard]] int ndim() const { return array().ndim(); }

  /// How many elements it has: 1 if it has no dimension.
  [[nodiscard]] int64_t numel() const { return array().numel(); }

  /// Its element type.
  [[nodiscard]] DType dtype() const { return array().dtype; }

  /// Whether its elements lie side by side in row-major order.
  [[nodiscard]] bool is_contiguous() const { return detail::is_contiguous(array()); }

  /// Whether operations refuse to write to it, as to a tensor that DLPack lent as read-only.
  [[nodiscard]] bool is_read_only() const { return array().is_read_only(); }

  /// Whether it is in pinned host memory, which GPUs copy to and from while the host goes on.
  [[nodiscard]] bool is_pinned() const { return array().is_pinned(); }

  /// This tensor if it is, and otherwise a contiguous copy that is.
  [[nodiscard]] Self pin_memory() const
    requires std::same_as<D, Cpu>;

  /// Where its elements are.
  [[nodiscard]] D device() const {
    if constexpr (std::same_as<D, Cpu>) {
      return {};
    } else {
      return D{static_cast<int>(array().device)};
    }
  }

  explicit operator bool() const = delete;  // test all(x).item() or any(x).item()

  /// A contiguous copy.
  [[nodiscard]] Self clone() const;

  /// This tensor if it is contiguous, and otherwise a copy.
  [[nodiscard]] Self contiguous() const;

  /// Overwrites the elements, broadcasting and converting the source, which may be on any device.
  template <TensorOrExpr Source>
  Self assign(const Source& source) const;

  /// As `assign(source)`. A copy between devices may be non-blocking.
  template <TensorLike Source>
  Self assign(const Source& source, const CopyOptions& options) const;

  /// Sets every element. Throws ValueError for an integer that does not fit.
  Self assign(const Scalar& value) const;

  /// A view if the strides allow one, and otherwise a copy. One size may be -1.
  [[nodiscard]] Self reshape(const Shape& shape) const;

  /// As `reshape`, but throws ShapeError rather than copy.
  [[nodiscard]] Self view(const Shape& shape) const { return Self(detail::view(array(), shape)); }

  /// Repeats dimensions of size 1, and new leading ones, without a copy. A size of -1 stays as it is.
  [[nodiscard]] Self expand(const Shape& shape) const { return Self(detail::expand(array(), shape)); }

  /// A view whose dimension i is this tensor's `dims[i]`.
  [[nodiscard]] Self permute(const Dims& dims) const { return Self(detail::permute(array(), dims)); }

  void reshape(int64_t, int64_t, auto...) const = delete;  // put the sizes in braces
  void view(int64_t, int64_t, auto...) const = delete;     // put the sizes in braces
  void expand(int64_t, int64_t, auto...) const = delete;   // put the sizes in braces
  void permute(int64_t, int64_t, auto...) const = delete;  // put the dimensions in braces

  /// A view with two dimensions swapped.
  [[nodiscard]] Self transpose(int64_t dim0, int64_t dim1) const {
    return Self(detail::transpose(array(), dim0, dim1));
  }

  /// A view with each matrix transposed: the last two dimensions are swapped.
  [[nodiscard]] Self mT() const {  // NOLINT(readability-identifier-naming): as in NumPy and PyTorch
    check_has_matrices("mT", array());
    return transpose(-2, -1);
  }

  /// A view without the dimensions of size 1.
  [[nodiscard]] Self squeeze() const { return Self(detail::squeeze(array())); }

  /// A view without `dim`, if that has size 1.
  [[nodiscard]] Self squeeze(int64_t dim) const { return Self(detail::squeeze(array(), dim)); }

  /// A view with a new dimension of size 1, whose number is `dim`.
  [[nodiscard]] Self unsqueeze(int64_t dim) const { return Self(detail::unsqueeze(array(), dim)); }

  /// A view, with a negative stride.
  [[nodiscard]] Self flip(int64_t dim) const { return Self(detail::flip(array(), dim)); }

  /// A view of `length` positions along `dim`, from `start`. They must exist.
  [[nodiscard]] Self narrow(int64_t dim, int64_t start, int64_t length) const {
    return Self(detail::narrow(array(), dim, start, length));
  }

  /// A view of one position along `dim`, without that dimension.
  [[nodiscard]] Self select(int64_t dim, int64_t index) const { return Self(detail::select(array(), dim, index)); }

  /// A view of a range along `dim`, which is clamped to the positions that exist.
  [[nodiscard]] Self slice(int64_t dim, const Slice& range) const { return Self(detail::slice(array(), dim, range)); }

  /// `select` along the first dimension.
  [[nodiscard]] Self operator[](int64_t index) const { return select(0, index); }

  /// `slice` along the first dimension.
  [[nodiscard]] Self operator[](const Slice& range) const { return slice(0, range); }

  /// One subscript for each leading dimension: an integer selects and a Slice slices.
  template <class... Subscripts>
    requires((std::integral<Subscripts> || std::same_as<Subscripts, Slice>) && ...)
  [[nodiscard]] Self operator()(const Subscripts&... subscripts) const {
    const std::array<detail::Subscript, sizeof...(Subscripts)> given{
        static_cast<detail::If<std::integral<Subscripts>, int64_t, Slice>>(subscripts)...};
    return Self(detail::subscript(array(), given));
  }

  /// All windows of `size` elements along `dim`, `step` apart. A new last dimension runs through each window.
  [[nodiscard]] Self unfold(int64_t dim, int64_t size, int64_t step) const {
    return Self(detail::unfold(array(), dim, size, step));
  }

  /// Replaces two dimensions by a last one along their diagonal. A positive offset lies above the main one.
  [[nodiscard]] Self diagonal(int64_t offset = 0, int64_t dim1 = 0, int64_t dim2 = 1) const {
    return Self(detail::diagonal(array(), offset, dim1, dim2));
  }

  /// Any view within the storage. The offset counts from the storage's start, and defaults to this tensor's.
  [[nodiscard]] Self as_strided(const Shape& shape, const Strides& strides, std::optional<int64_t> offset = {}) const {
    return Self(detail::as_strided(array(), shape, strides, offset));
  }

 private:
  const detail::Array& array() const { return static_cast<const Self&>(*this).erased(); }
};

/// A strided view of shared storage. Copies alias, and `const` is shallow, as for std::span.
template <Element T, Device D>
class Tensor : public TensorBase<Tensor<T, D>, D> {
 public:
  using value_type = T;

  /// Empty, with shape [0]. So is a tensor that was moved from.
  Tensor() = default;
  Tensor(const Tensor&) = default;
  Tensor(Tensor&& other) noexcept : array_(std::exchange(other.array_, nothing())) {}
  ~Tensor() = default;

  /// Rebinds this name. To write elements, use `assign`.
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&& other) & noexcept {
    array_ = std::exchange(other.array_, nothing());
    return *this;
  }
  void operator=(const Tensor&) && = delete;  // to write the elements, call assign

  /// The element whose indices are all zero. On a GPU it may be used on the thread's current stream.
  [[nodiscard]] T* data() const {
    if (array_.memory) array_.memory->record_stream();
    return array_.as<T>();
  }

  /// The only element. It is copied to the host, which waits for the current stream.
  [[nodiscard]] T item() const;

  /// The only element, converted. Throws ValueError for an integer that does not fit, or a lost imaginary part.
  template <Element To>
  [[nodiscard]] To item() const;

  /// The element with these indices, to read or write. Throws IndexError for one out of range.
  /// This and the next two refuse a read-only tensor unless `As` is const. Their results do not keep the memory alive.
  template <detail::OneOf<T, const T> As = T>
    requires std::same_as<D, Cpu>
  [[nodiscard]] As& ref(const Shape& index) const {
    return exposed<As>("ref")[detail::offset_of("ref", array_, index)];
  }

  /// The elements of a contiguous tensor. Throws ValueError for any other.
  template <detail::OneOf<T, const T> As = T>
    requires std::same_as<D, Cpu>
  [[nodiscard]] std::span<As> span() const {
    detail::check_contiguous("span", array_);
    return {exposed<As>("span"), static_cast<size_t>(array_.numel())};
  }

  /// For a kernel of your own, which may use it as it may `data()`. Throws ShapeError unless `dims` is `ndim()`.
  template <int dims, detail::OneOf<T, const T> As = T>
    requires(dims >= 0 && dims <= Shape::max_size)
  [[nodiscard]] View<As, dims> kernel_view() const {
    detail::check_ndim("kernel_view", array_, dims);
    View<As, dims> result{exposed<As>("kernel_view"), {}, {}};
    for (int dim = 0; dim < dims; ++dim) {
      result.shape[dim] = array_.shape[dim];
      result.strides[dim] = array_.strides[dim];
    }
    return result;
  }

  /// The element with these indices, copied as by `item`. To write an element, use `ref` or `assign`.
  [[nodiscard]] detail::If<std::is_class_v<T>, const T, T> at(const Shape& index) const;

  /// The elements in row-major order, copied as by `item`.
  [[nodiscard]] std::vector<T> to_vector() const;

  /// This tensor if it is on `device`, and otherwise a contiguous copy.
  template <Device To>
  [[nodiscard]] Tensor<T, To> to(To device, const CopyOptions& options = {}) const;

  /// For wick's own use: to and from the form that operations work on.
  explicit Tensor(detail::Array array) : array_(std::move(array)) {}
  const detail::Array& erased() const { return array_; }

 private:
  template <class As>
  As* exposed(std::string_view operation) const {
    if (!std::is_const_v<As> && array_.is_read_only()) detail::refuse_read_only(operation);
    return data();
  }

  static detail::Array nothing() {
    return {.dtype = dtype_of<T>, .device = std::same_as<D, Cpu> ? detail::DeviceId::Cpu : detail::DeviceId::FirstGpu};
  }

  detail::Array array_ = nothing();
};

}  // namespace wick
