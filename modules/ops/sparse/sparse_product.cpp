// The product of two sparse matrices. Each entry of a is listed once for each entry in the row of b that it meets, and
// the terms are coalesced. The rows of a go in groups, as the terms may far outnumber the product's entries.
module;

#include <algorithm>
#include <vector>

#include "backend/function_id.h"
#include "backend/sparse.h"
#include "core/trace.h"

module wick;

import :indices;

namespace wick::detail {
namespace {

constexpr std::string_view operation = "matmul";
constexpr int64_t terms_in_group = int64_t{1} << 22;

Array at(const Array& vector, const Array& indices) {
  return gather_along(operation, vector, 0, cast(indices, DType::Int64));
}

}  // namespace

SparseArray matmul(const CompressedRows& a, const CompressedRows& b) {
  const TraceScope traced(operation);
  check_same_device(operation, a.values, b.values);
  check_inner_sizes(operation, a.shape, b.shape);
  const Shape shape{a.shape[0], b.shape[1]};
  check_sparse_shape(operation, shape);
  const DeviceId device = a.values.device;
  const DType dtype = promote(a.values.dtype, b.values.dtype);
  const Array left = cast(cast(a.values, dtype), computed_dtype(dtype));
  const Array right = cast(cast(b.values, dtype), left.dtype);

  // The terms are numbered in the order of a's entries.
  const Array partners = at(b.starts, a.columns);
  const Array firsts = full(operation, {left.numel() + 1}, 0, DType::Int64, device);
  assign(slice(firsts, 0, {.start = 1}),
         cumsum(deferred<fn::Subtract>(at(slice(b.starts, 0, {.start = 1}), a.columns), partners), {}));
  const Array shifts = compute<fn::Subtract>(partners, slice(firsts, 0, {.stop = -1}));
  const Array row_starts = compute<fn::Multiply>(coordinates(to_coo(a), 0), shape[1]);
  const Array row_firsts = at(firsts, a.starts);
  const auto total = item_of<int64_t>(select(firsts, 0, -1));
  if (total == 0)
    return {shape, allocate(operation, {0}, DType::Int64, device), allocate(operation, {0}, dtype, device), true};
  const Array cuts = searchsorted(row_firsts, arange(0, total, terms_in_group, DType::Int64, device), {});
  std::vector<int64_t> bounds = to_vector<int64_t>(at(row_firsts, cuts));
  bounds.push_back(total);

  Arrays positions;
  Arrays values;
  for (size_t group = 0; group + 1 < bounds.size(); ++group) {
    const Array terms = arange(bounds[group], bounds[group + 1], 1, DType::Int64, device);
    const Array in_a = searchsorted(slice(firsts, 0, {.start = 1}), terms, {.right = true});
    const Array in_b = compute<fn::Add>(terms, at(shifts, in_a));
    const SparseArray part = coalesce({shape, compute<fn::Add>(at(row_starts, in_a), at(b.columns, in_b)),
                                       compute<fn::Multiply>(at(left, in_a), at(right, in_b)), false});
    positions.add(part.positions);
    values.add(cast(part.values, dtype));
  }
  return {shape, cat(positions, {}), cat(values, {}), true};
}

}  // namespace wick::detail
