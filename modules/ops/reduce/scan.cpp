module;

#include <utility>

#include "backend/reduce.h"
#include "core/trace.h"

module wick;

import :reduction;

namespace wick::detail {

Array cumsum(const Expression& x, const LineOptions& options) {
  const TraceScope traced("cumsum");
  return scan("cumsum", scanner_id<reducers::Sum>, x, options.dim, sum_dtype(x.dtype())).first;
}

Array cumprod(const Expression& x, const LineOptions& options) {
  const TraceScope traced("cumprod");
  return scan("cumprod", scanner_id<reducers::Product>, x, options.dim, sum_dtype(x.dtype())).first;
}

std::pair<Array, Array> running_extreme(End end, const Expression& x, const LineOptions& options) {
  const std::string_view operation = end == End::Largest ? "cummax" : "cummin";
  const TraceScope traced(operation);
  check_ordered(operation, x.dtype());
  return scan(operation, end == End::Largest ? scanner_id<reducers::LastLargest> : scanner_id<reducers::LastSmallest>,
              x, options.dim, x.dtype());
}

}  // namespace wick::detail
