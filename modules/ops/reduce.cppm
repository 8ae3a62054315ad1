// Reductions over any set of dimensions. Results are contiguous, and repeat bit for bit on one device.
module;

#include "../backend/array.h"

export module wick:reduce;

import :types;
import :tensor;
import :any_tensor;
import :pointwise;

export namespace wick {

struct ReduceOptions {
  Dims dims{};           ///< none means all
  bool keepdim = false;  ///< whether the reduced dimensions stay, with size 1
};

}  // namespace wick

namespace wick::detail {

constexpr DType sum_dtype(DType dtype) {
  if (kind_of(dtype) >= Kind::Real) return dtype;
  return dtype >= DType::UInt16 ? DType::UInt64 : DType::Int64;
}

constexpr DType mean_dtype(DType dtype) { return kind_of(dtype) >= Kind::Real ? dtype : DType::Float64; }

Array sum(const Array& array, const ReduceOptions& options);
Array mean(const Array& array, const ReduceOptions& options);

/// The largest absolute real or imaginary part of Solvable elements: NaN if there is one, and 0 of none.
Array largest_magnitude(const Array& array, const ReduceOptions& options);

}  // namespace wick::detail

export namespace wick {

/// Bools and integers sum to int64_t, wrapping; uint16_t and wider unsigned types to uint64_t.
template <TensorLike X>
auto sum(const X& x, const ReduceOptions& options = {}) {
  return detail::Result<detail::sum_dtype(detail::static_dtype<X>), X>(detail::sum(x.erased(), options));
}

/// Bools and integers give double. The mean of nothing is NaN.
template <TensorLike X>
auto mean(const X& x, const ReduceOptions& options = {}) {
  return detail::Result<detail::mean_dtype(detail::static_dtype<X>), X>(detail::mean(x.erased(), options));
}

template <Lazy E>
auto sum(const E& expression, const ReduceOptions& options = {}) {
  return sum(eval(expression), options);
}

template <Lazy E>
auto mean(const E& expression, const ReduceOptions& options = {}) {
  return mean(eval(expression), options);
}

}  // namespace wick
