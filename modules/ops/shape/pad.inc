// Borders around a tensor.

export namespace wick {

/// What lies beyond the ends of `a b c`, as in NumPy.
enum class PadMode : uint8_t {
  Constant,   ///< `0 0 a b c 0 0`
  Reflect,    ///< `c b a b c b a`
  Edge,       ///< `a a a b c c c`
  Wrap,       ///< `b c a b c a b`
  Symmetric,  ///< `b a a b c c b`
};

/// The widths are those of the last dimensions, in their order. Either list may be left out.
struct PadOptions {
  Shape before{};
  Shape after{};
  PadMode mode = PadMode::Constant;
  Scalar value = 0;  ///< for PadMode::Constant
};

}  // namespace wick

namespace wick::detail {

Array pad(const Array& x, const PadOptions& options);

}  // namespace wick::detail

export namespace wick {

/// A contiguous copy with borders, which may be wider than x.
template <TensorOrExpr X>
[[nodiscard]] detail::Evaluated<X> pad(const X& x, const PadOptions& options) {
  return detail::Evaluated<X>(detail::pad(detail::stored(x), options));
}

}  // namespace wick
