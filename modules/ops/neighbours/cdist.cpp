module;

#include <algorithm>
#include <optional>
#include <string_view>

#include "backend/function_id.h"
#include "backend/neighbours.h"
#include "backend/run.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

import :matmul;
import :points;

namespace wick::detail {
namespace {

constexpr std::string_view operation = "cdist";
constexpr int64_t fewest_points_for_products = 16;
constexpr int64_t most_products_at_once = int64_t{1} << 22;

/// Float distances from |a|^2 + |b|^2 - 2 a b, and -1 where that has lost digits that a float would keep.
void estimate_by_products(const Array& distances, const Array& a, const Array& b) {
  // An operand that the batch shares is centred once.
  const bool is_shared = a.strides[0] == 0 || b.strides[0] == 0;
  const Array others = unexpanded(b);
  const Array totals = sum(others, {.dims = is_shared ? Dims{0, 1} : Dims{1}, .keepdim = true});
  const Array centre = compute<fn::Divide>(totals, others.numel() / totals.numel());
  const Array rows = compute<fn::Subtract>(unexpanded(a), centre);
  const Array columns = transpose(compute<fn::Subtract>(others, centre), 1, 2);
  const Array row_squares = sum(deferred<fn::SquaredMagnitude>(rows), {.dims = {2}, .keepdim = true});
  const Array column_squares = sum(deferred<fn::SquaredMagnitude>(columns), {.dims = {1}, .keepdim = true});
  const double least_share = static_cast<double>(a.shape[2] + 8) * 0x1p-24;
  const int64_t height = std::max(fewest_points_for_products, most_products_at_once / (b.shape[0] * b.shape[1]));
  for (int64_t first = 0; first < a.shape[1]; first += height) {
    const auto part_of = [&](const Array& whole) { return slice(whole, 1, {first, first + height}); };
    const Expression sizes = deferred<fn::Add>(part_of(row_squares), column_squares);
    const Expression squares = deferred<fn::Subtract>(sizes, deferred<fn::Multiply>(matmul(part_of(rows), columns), 2));
    const Expression is_accurate = deferred<fn::Greater>(squares, deferred<fn::Multiply>(sizes, least_share));
    assign(part_of(distances), deferred<fn::Where>(is_accurate, deferred<fn::Sqrt>(squares), -1));
  }
}

/// For operands with the batch of the distances. Where that cannot be seen as one dimension, it is taken apart.
// NOLINTNEXTLINE(misc-no-recursion): each level has a dimension less
void write_distances(const Array& distances, const Array& a, const Array& b, double p) {
  const int64_t count = batch_shape(distances).numel();
  const auto flat = [&](const Array& x) { return try_view(operation, x, {count, x.shape[-2], x.shape[-1]}); };
  const std::optional<Array> first = flat(a);
  const std::optional<Array> second = flat(b);
  if (!first || !second) {
    for (int64_t index = 0; index < distances.shape[0]; ++index)
      write_distances(select(distances, 0, index), select(a, 0, index), select(b, 0, index), p);
    return;
  }
  const Array matrices = view(distances, {count, a.shape[-2], b.shape[-2]});
  const bool suits_products =
      p == 2 && distances.dtype == DType::Float32 && std::min(a.shape[-2], b.shape[-2]) >= fewest_points_for_products;
  const auto estimate = [&] { estimate_by_products(matrices, *first, *second); };
  const Decomposition by_products = estimate;
  backend::run(a.device,
               backend::Distances{*first, *second, matrices, p, false, suits_products ? &by_products : nullptr});
}

}  // namespace

Array cdist(const Array& a, const Array& b, const CdistOptions& options) {
  const TraceScope traced("cdist");
  for (const DType dtype : {a.dtype, b.dtype}) check_ordered(operation, dtype);
  check_same_device(operation, a, b);
  if (a.ndim() < 2 || b.ndim() < 2) {
    throw ShapeError(
        format_text("cdist: the shapes must be [..., n, d] and [..., m, d], got {} and {}", a.shape, b.shape));
  }
  check_dimensions(operation, a, b);
  if (!(options.p >= 0)) throw ValueError(format_text("cdist: p must be 0 or more, got {}", options.p));
  const Shape batch = broadcast(operation, batch_shape(a), batch_shape(b));
  const Shape shape = with_matrix(batch, a.shape[-2], b.shape[-2]);
  const DType dtype = mean_dtype(promote(a.dtype, b.dtype));
  if (shape.numel() == 0 || a.shape[-1] == 0) return full(operation, shape, 0, dtype, a.device);

  const auto widened = [&](std::string_view name, const Array& given) {
    const Array points = contiguous(cast(given, DType::Float64));
    if (options.check) largest_coordinate(operation, name, points);
    return expand(points, with_matrix(batch, points.shape[-2], points.shape[-1]));
  };
  const Array first = widened("a", a);
  const Array distances = allocate(operation, shape, computed_dtype(dtype), a.device);
  write_distances(distances, first, widened("b", b), options.p);
  return cast(distances, dtype);
}

}  // namespace wick::detail
