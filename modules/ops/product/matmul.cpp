module;

#include <algorithm>
#include <limits>
#include <optional>
#include <span>

#include "backend/function_id.h"
#include "backend/product.h"
#include "backend/run.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

import :matmul;

namespace wick::detail {
namespace {

/// The matrices, copied only if BLAS cannot address them as they lie.
Array blas_operand(const Array& matrices) {
  const bool steps_forwards = std::ranges::none_of(matrices.strides, [](int64_t stride) { return stride < 0; });
  if (steps_forwards && blas_layout(matrices)) return matrices;
  Shape distinct = unexpanded(matrices).shape;
  distinct[-2] = matrices.shape[-2];
  distinct[-1] = matrices.shape[-1];
  const Array copy = allocate("matmul", distinct, matrices.dtype, matrices.device);
  assign(copy, unexpanded(matrices));
  return expand(copy, matrices.shape);
}

/// Converts each distinct element once.
Array converted(const Array& matrices, DType dtype) {
  return expand(cast(unexpanded(matrices), dtype), matrices.shape);
}

Array product_of(const Array& a, const Array& b, DType dtype);

// NOLINTBEGIN(misc-no-recursion): once, from half types to float
void multiply_batch(const Array& a, const Array& b, const Array& product) {
  const auto in_float = [&] {
    assign(product, product_of(converted(a, DType::Float32), converted(b, DType::Float32), DType::Float32));
  };
  backend::run(product.device, backend::Multiply{a, b, product, in_float});
}

/// Calls the backend once for each run of evenly spaced matrices.
void multiply_batches(const Array& a, const Array& b, const Array& product) {
  const Shape batch = batch_shape(product);
  const auto first_elements = [&](const Array& matrices) {
    return LoopOperand(select(select(matrices, -1, 0), -1, 0), batch);
  };
  const Loop loop(batch, {first_elements(product), first_elements(a), first_elements(b)});
  for (int64_t run = 0; run < batch.numel() / loop.sizes[0]; ++run) {
    const auto part = [&](Array matrices, const LoopOperand& operand) {
      matrices.data = operand.data + loop.offset(operand, run, 1) * operand.element_size;
      matrices.shape = {loop.sizes[0], matrices.shape[-2], matrices.shape[-1]};
      matrices.strides = {operand.strides[0], matrices.strides[-2], matrices.strides[-1]};
      return matrices;
    };
    multiply_batch(part(a, loop.operands[1]), part(b, loop.operands[2]), part(product, loop.operands[0]));
  }
}

void multiply(const Array& a, const Array& b, const Array& product) {
  // A batch times one matrix is one tall product.
  const int64_t all_rows = a.numel() / a.shape[-1];
  if (a.ndim() > 2 && batch_shape(b).numel() == 1 && all_rows <= std::numeric_limits<int>::max()) {
    const std::optional<Array> tall = try_view("matmul", a, {all_rows, a.shape[-1]});
    if (tall && blas_layout(*tall)) {
      multiply_batches(*tall, view(b, {b.shape[-2], b.shape[-1]}), view(product, {all_rows, b.shape[-1]}));
      return;
    }
  }
  multiply_batches(a, b, product);
}

/// Factors of one dtype that the backend multiplies.
Array product_of(const Array& a, const Array& b, DType dtype) {
  check_blas_size("matmul", std::max({a.shape[-2], a.shape[-1], b.shape[-1]}));
  const Shape batch = broadcast("matmul", batch_shape(a), batch_shape(b));
  Array product = allocate("matmul", with_matrix(batch, a.shape[-2], b.shape[-1]), dtype, a.device);
  if (a.numel() == 0 || b.numel() == 0) {
    assign(product, 0);
  } else {
    multiply(blas_operand(a), blas_operand(b), product);
  }
  return product;
}

// NOLINTEND(misc-no-recursion)

constexpr int64_t shortest_part = 1024;

}  // namespace

void check_blas_size(std::string_view operation, int64_t size) {
  constexpr int limit = std::numeric_limits<int>::max();
  if (size > limit)
    throw ShapeError(format_text("{}: a size of {} is above BLAS's limit of {}", operation, size, limit));
}

Shape batch_shape(const Array& matrices) { return std::span(matrices.shape.begin(), matrices.ndim() - 2); }

Shape matrix_shape(const Array& matrices) { return {matrices.shape[-2], matrices.shape[-1]}; }

Shape with_matrix(Shape batch, int64_t rows, int64_t columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

Array multiply_in_parts(const Array& a, const Array& b, int64_t part) {
  const int64_t parts = a.shape[-1] / part;
  if (parts < 2) return product_of(a, b, a.dtype);
  const Array products =
      product_of(transpose(unfold(a, -1, part, part), -3, -2), transpose(unfold(b, -2, part, part), -2, -1), a.dtype);
  const Array total = sum(products, {.dims = {-3}});
  if (const Slice rest{.start = parts * part}; parts * part < a.shape[-1]) {
    compute_into<fn::Add>(total, total, product_of(slice(a, -1, rest), slice(b, -2, rest), a.dtype));
  }
  return cast(total, a.dtype);
}

Array multiply_in_parts(const Array& a, const Array& b) {
  if (batch_shape(a).numel() * batch_shape(b).numel() != 1) return product_of(a, b, a.dtype);
  // The parts' products take less memory than the factors.
  const int64_t part = std::max(shortest_part, 8 * std::min(a.shape[-2], b.shape[-1]));
  return view(multiply_in_parts(view(a, matrix_shape(a)), view(b, matrix_shape(b)), part),
              with_matrix(broadcast("matmul", batch_shape(a), batch_shape(b)), a.shape[-2], b.shape[-1]));
}

Array matmul(std::string_view operation, const Array& a, const Array& b, bool stays_computed) {
  const TraceScope traced(operation);
  if (a.ndim() == 0 || b.ndim() == 0)
    throw ShapeError(format_text("{}: a 0-d tensor is not a matrix; scale with *", operation));
  check_same_device(operation, a, b);
  const Array left = a.ndim() == 1 ? unsqueeze(a, 0) : a;
  const Array right = b.ndim() == 1 ? unsqueeze(b, 1) : b;
  check_inner_sizes(operation, a.shape, b.shape);
  broadcast(operation, batch_shape(left), batch_shape(right));
  const DType dtype = promote(a.dtype, b.dtype);
  const bool is_whole = kind_of(dtype) <= Kind::Integer;
  const int64_t entries = left.shape[-2] * right.shape[-1];
  // Parts give a long dot product the accuracy of a pairwise sum, and give a small integer product enough threads.
  const bool is_in_parts = left.shape[-1] >= 2 * shortest_part && entries <= (is_whole ? 1 << 16 : 1);
  DType working = is_in_parts ? computed_dtype(dtype) : dtype;
  if (is_whole) working = size_of(dtype) == 8 ? DType::Int64 : DType::Int32;

  const auto factor = [&](const Array& matrices) {
    return converted(is_whole ? matrices : converted(matrices, dtype), working);
  };
  Array product = is_in_parts
                      ? multiply_in_parts(factor(left), factor(right))
                      : product_of(factor(left), factor(right), stays_computed ? computed_dtype(working) : working);
  if (a.ndim() == 1) product = squeeze(std::move(product), -2);
  if (b.ndim() == 1) product = squeeze(std::move(product), -1);
  return cast(product, stays_computed ? computed_dtype(dtype) : dtype);
}

Array matmul(const Array& a, const Array& b) { return matmul("matmul", a, b, false); }

}  // namespace wick::detail
