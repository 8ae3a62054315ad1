module;

#include <algorithm>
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
constexpr int64_t fewest_coordinates_for_products = 8;
constexpr int64_t fewest_points_for_products = 16;
constexpr int64_t most_products_at_once = int64_t{1} << 22;

/// Float distances from |a|^2 + |b|^2 - 2 a b, and -1 where that has lost digits that a float would keep.
void estimate_by_products(const Array& distances, const Array& a, const Array& b) {
  const Array centre = compute<fn::Divide>(sum(b, {.dims = {1}, .keepdim = true}), b.shape[1]);
  const Array rows = compute<fn::Subtract>(a, centre);
  const Array columns = transpose(compute<fn::Subtract>(b, centre), 1, 2);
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

  const auto flat = [&](std::string_view name, const Array& given) {
    const Array points = contiguous(cast(given, DType::Float64));
    if (options.check) largest_coordinate(operation, name, points);
    return reshape(expand(points, with_matrix(batch, points.shape[-2], points.shape[-1])),
                   {-1, points.shape[-2], points.shape[-1]});
  };
  const Array first = flat("a", a);
  const Array second = flat("b", b);
  const Array distances = allocate(operation, {batch.numel(), shape[-2], shape[-1]}, computed_dtype(dtype), a.device);
  const bool estimates = options.p == 2 && dtype != DType::Float64 && a.shape[-1] >= fewest_coordinates_for_products &&
                         std::min(shape[-2], shape[-1]) >= fewest_points_for_products;
  if (estimates) estimate_by_products(distances, first, second);
  backend::run(a.device, backend::Distances{first, second, distances, options.p, false, estimates});
  return cast(view(distances, shape), dtype);
}

}  // namespace wick::detail
