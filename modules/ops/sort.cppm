// Sorting. Every sort is stable, also descending. NaN of either sign is the largest value, -0.0 ties with 0.0,
// and values keep their bits, so both devices give the same result. Results are contiguous.
module;

#include <utility>

#include "../backend/array.h"

export module wick:sort;

import :tensor;
import :any_tensor;

export namespace wick {

struct SortOptions {
  int64_t dim = -1;
  bool descending = false;
};

template <class X>
struct ValuesAndIndices {
  X values;
  detail::Indices<X> indices;  ///< where along the dimension each value came from
};

}  // namespace wick

namespace wick::detail {

std::pair<Array, Array> sort(const Array& array, const SortOptions& options);
Array sorted(const Array& array, const SortOptions& options);
Array argsort(const Array& array, const SortOptions& options);

}  // namespace wick::detail

export namespace wick {

template <OrderedTensor X>
ValuesAndIndices<X> sort(const X& x, const SortOptions& options = {}) {
  auto [values, indices] = detail::sort(x.erased(), options);
  return {X(std::move(values)), detail::Indices<X>(std::move(indices))};
}

/// The values of `sort`.
template <OrderedTensor X>
X sorted(const X& x, const SortOptions& options = {}) {
  return X(detail::sorted(x.erased(), options));
}

/// The indices of `sort`.
template <OrderedTensor X>
detail::Indices<X> argsort(const X& x, const SortOptions& options = {}) {
  return detail::Indices<X>(detail::argsort(x.erased(), options));
}

}  // namespace wick
