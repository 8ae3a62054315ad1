module;

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <string_view>

#include "backend/function_id.h"
#include "backend/product.h"
#include "backend/run.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

import :matmul;
import :reduction;

namespace wick::detail {
namespace {

constexpr std::string_view operation = "scaled_dot_product_attention";

/// The shape of the result.
Shape check_operands(const Array& queries, const Array& keys, const Array& values) {
  for (const Array* operand : {&queries, &keys, &values}) {
    check_same_device(operation, queries, *operand);
    check_dtype(operation, operand->dtype, kind_of(operand->dtype) == Kind::Real, "Floating");
  }
  if (std::min({queries.ndim(), keys.ndim(), values.ndim()}) < 2 || queries.shape[-1] != keys.shape[-1] ||
      keys.shape[-2] != values.shape[-2]) {
    throw ShapeError(format_text(
        "{}: the queries, keys and values must be [..., m, d], [..., n, d] and [..., n, e], got {}, {} and {}",
        operation, queries.shape, keys.shape, values.shape));
  }
  const Shape batch = broadcast(operation, batch_shape(queries), batch_shape(keys));
  return with_matrix(broadcast(operation, batch, batch_shape(values)), queries.shape[-2], values.shape[-1]);
}

/// As numbers to add to the scores.
Array additive_mask(const Array& mask, const Array& queries, const Shape& scores, DType dtype) {
  check_same_device(operation, queries, mask);
  check_dtype(operation, mask.dtype, mask.dtype == DType::Bool || kind_of(mask.dtype) == Kind::Real,
              "bool or Floating in the mask");
  if (broadcast(operation, mask.shape, scores) != scores)
    throw ShapeError(format_text("{}: the mask {} does not broadcast to the scores {}", operation, mask.shape, scores));
  if (mask.dtype != DType::Bool) return expand(converted(mask, dtype), scores);
  return expand(evaluate_as(operation, deferred<fn::Where>(unexpanded(mask), 0.0, -HUGE_VAL), dtype), scores);
}

/// Its heads lie side by side if those of the queries do, so that joining them again takes no copy.
Array allocate_result(Shape shape, const Array& queries, DType dtype) {
  const bool interleaves = queries.ndim() > 2 && queries.shape[-3] > 1 && queries.strides[-3] > 0 &&
                           queries.strides[-3] < queries.strides[-2];
  // BLAS takes the stride of the rows as an int.
  if (!interleaves || shape[-3] > highest<int> / std::max<int64_t>(shape[-1], 1))
    return allocate(operation, shape, dtype, queries.device);
  std::swap(shape[-3], shape[-2]);
  return transpose(allocate(operation, shape, dtype, queries.device), -3, -2);
}

/// Of the queries from `first` on.
void attend_block(const backend::Attend& job, int64_t first, int64_t count) {
  const DType dtype = job.result.dtype;
  const DType computed = computed_dtype(dtype);
  const DeviceId device = job.result.device;
  const int64_t seen = job.is_causal ? std::min(job.keys.shape[-2], first + count) : job.keys.shape[-2];
  const Array products = matmul(operation, narrow(job.queries, -2, first, count),
                                transpose(narrow(job.keys, -2, 0, seen), -2, -1), computed, {});
  Expression scores = deferred<fn::Multiply>(products, job.scale);
  if (job.mask != nullptr) scores = deferred<fn::Add>(scores, narrow(narrow(*job.mask, -2, first, count), -1, 0, seen));
  if (job.is_causal) {
    const Array places = arange(0, first + count, 1, DType::Int32, device);
    const Expression is_seen =
        deferred<fn::LessEqual>(narrow(places, 0, 0, seen), unsqueeze(narrow(places, 0, first, count), 1));
    scores = deferred<fn::Where>(is_seen, scores, -HUGE_VAL);
  }
  // The weights of many keys would be subnormal as Halves.
  const double gain = dtype == DType::Float16 ? 0x1p15 : 1;
  const Exponentials found(Reduction(operation, scores, {.dims = {-1}}), scores);
  const Expression weights = deferred<fn::Multiply>(found.weights, deferred<fn::Divide>(gain, found.total));
  const Expression sees_none = deferred<fn::Equal>(found.largest, -HUGE_VAL);
  multiply_into(narrow(job.result, -2, first, count),
                evaluate_as(operation, deferred<fn::Where>(sees_none, 0, weights), dtype),
                narrow(job.values, -2, 0, seen), {.alpha = 1 / gain});
}

void attend_by_products(const backend::Attend& job) {
  constexpr int64_t most_scores = 1 << 26;
  constexpr int64_t fewest_queries = 64;  // for products at their full rate
  const int64_t queries = job.queries.shape[-2];
  const int64_t fitting = most_scores / batch_shape(job.result).numel() / job.keys.shape[-2];
  const int64_t block = std::max<int64_t>(fitting / fewest_queries, 1) * fewest_queries;
  for (int64_t first = 0; first < queries; first += block) attend_block(job, first, std::min(block, queries - first));
}

/// The result is not empty, and there are keys.
// NOLINTNEXTLINE(misc-no-recursion): once, from a narrow type to a wide one
void attend_into(const Array& result, const std::array<Array, 3>& given, const Array* mask, double scale,
                 bool is_causal) {
  std::array<Array, 3> operands;
  std::ranges::transform(given, operands.begin(), [&](const Array& x) {
    // Queries and keys of no size have the products of zeros.
    const Array sized =
        x.shape[-1] > 0 ? converted(x, result.dtype) : full(operation, {x.shape[-2], 1}, 0, result.dtype, x.device);
    return expand(blas_operand(sized), with_matrix(batch_shape(result), sized.shape[-2], sized.shape[-1]));
  });
  backend::Attend job{operands[0], operands[1], operands[2], mask, result, scale, is_causal};
  const auto widened = [&] {  // NOLINT(misc-no-recursion)
    const Array wide = allocate(operation, result.shape, computed_dtype(result.dtype), result.device);
    attend_into(wide, operands, mask, scale, is_causal);
    assign(result, wide);
  };
  const auto by_products = [&] { attend_by_products(job); };
  job.widened = widened;
  job.by_products = by_products;
  backend::run(result.device, job);
}

}  // namespace

Array attention(const Array& queries, const Array& keys, const Array& values, const Array* mask,
                const AttentionOptions& options) {
  const TraceScope traced(operation);
  const Shape shape = check_operands(queries, keys, values);
  const DType dtype = promote(promote(queries.dtype, keys.dtype), values.dtype);
  const double scale = options.scale.value_or(1 / std::sqrt(std::max<int64_t>(queries.shape[-1], 1)));
  if (!(std::abs(scale) <= (dtype == DType::Float64 ? DBL_MAX : FLT_MAX))) {
    throw ValueError(
        format_text("{}: the scale must be finite in {}, got {}", operation, computed_dtype(dtype), scale));
  }
  check_blas_size(operation, std::max({queries.shape[-2], keys.shape[-2], keys.shape[-1], values.shape[-1]}));
  const Shape batch = std::span(shape.begin(), shape.size() - 2);
  const Array added = mask != nullptr ? additive_mask(*mask, queries, with_matrix(batch, shape[-2], keys.shape[-2]),
                                                      computed_dtype(dtype))
                                      : Array{};
  Array result = allocate_result(shape, queries, dtype);
  if (result.numel() == 0 || keys.shape[-2] == 0) {
    assign(result, 0);
    return result;
  }
  attend_into(result, {queries, keys, values}, mask != nullptr ? &added : nullptr, scale, options.is_causal);
  return result;
}

}  // namespace wick::detail
