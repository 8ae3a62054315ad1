module;

#include <algorithm>
#include <format>
#include <optional>

#include "backend/backend.h"

module wick;

import :matrices;

namespace wick::detail {
namespace {

/// The matrices in `dtype`, copied only if BLAS cannot address them as they lie.
Array blas_operand(const Array& matrices, DType dtype) {
  const bool steps_forwards = std::ranges::none_of(matrices.strides, [](int64_t stride) { return stride < 0; });
  if (matrices.dtype == dtype && steps_forwards && blas_layout(matrices)) return matrices;
  Shape distinct = unexpanded(matrices).shape;
  distinct[-2] = matrices.shape[-2];
  distinct[-1] = matrices.shape[-1];
  const Array copy = allocate("matmul", distinct, dtype, matrices.device);
  assign(copy, unexpanded(matrices));
  return expand(copy, matrices.shape);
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
    backend_of(product.device)
        .linear_algebra()
        .multiply(part(a, loop.operands[1]), part(b, loop.operands[2]), part(product, loop.operands[0]));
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

}  // namespace

Array matmul(const Array& a, const Array& b) {
  for (const Array* factor : {&a, &b}) {
    check_dtype("matmul", factor->dtype, kind_of(factor->dtype) >= Kind::Real, "Inexact");
    if (factor->ndim() == 0) throw ShapeError("matmul: a 0-d tensor is not a matrix; scale with *");
  }
  check_same_device("matmul", a, b);
  const Array left = a.ndim() == 1 ? unsqueeze(a, 0) : a;
  const Array right = b.ndim() == 1 ? unsqueeze(b, 1) : b;
  if (left.shape[-1] != right.shape[-2]) {
    throw ShapeError(std::format("matmul: cannot multiply {} by {}: the inner sizes {} and {} differ", a.shape, b.shape,
                                 left.shape[-1], right.shape[-2]));
  }
  check_blas_size("matmul", std::max({left.shape[-2], left.shape[-1], right.shape[-1]}));
  const Shape batch = broadcast("matmul", batch_shape(left), batch_shape(right));
  const DType dtype = promote(a.dtype, b.dtype);
  const DType working = a.device == DeviceId::Cpu ? computed_dtype(dtype) : dtype;

  Array product = allocate("matmul", with_matrix(batch, left.shape[-2], right.shape[-1]), working, a.device);
  if (left.numel() == 0 || right.numel() == 0) {
    assign(product, 0);
  } else {
    multiply(blas_operand(left, working), blas_operand(right, working), product);
  }
  if (a.ndim() == 1) product = squeeze(std::move(product), -2);
  if (b.ndim() == 1) product = squeeze(std::move(product), -1);
  return cast(product, dtype);
}

}  // namespace wick::detail
