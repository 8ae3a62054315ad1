module;

#include <utility>

#include "backend/reduction.h"
#include "backend/trace.h"

module wick;

import :lines;

namespace wick::detail {

Array cumsum(const Expression& x, const LineOptions& options) {
  const Traced traced("cumsum");
  return scan("cumsum", Reducer::Sum, x, options.dim, sum_dtype(x.dtype())).first;
}

Array cumprod(const Expression& x, const LineOptions& options) {
  const Traced traced("cumprod");
  return scan("cumprod", Reducer::Product, x, options.dim, sum_dtype(x.dtype())).first;
}

std::pair<Array, Array> running_extreme(End end, const Expression& x, const LineOptions& options) {
  const std::string_view operation = end == End::Largest ? "cummax" : "cummin";
  const Traced traced(operation);
  check_ordered(operation, x.dtype());
  return scan(operation, end == End::Largest ? Reducer::LastLargest : Reducer::LastSmallest, x, options.dim, x.dtype());
}

}  // namespace wick::detail
