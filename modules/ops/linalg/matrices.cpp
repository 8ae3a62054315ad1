module;

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>
#include <span>
#include <vector>

#include "backend/array.h"
#include "backend/function_id.h"

module wick;

import :matrices;

namespace wick::detail {
namespace {

double to_number(const Array& single) {
  return to_vector<double>(cast(to_device(single, DeviceId::Cpu), DType::Float64)).front();
}

}  // namespace

void check_blas_size(std::string_view operation, int64_t size) {
  constexpr int limit = std::numeric_limits<int>::max();
  if (size > limit)
    throw ShapeError(std::format("{}: a size of {} is above BLAS's limit of {}", operation, size, limit));
}

void check_matrices(std::string_view operation, const Array& array) {
  check_dtype(operation, array.dtype, array.dtype >= DType::Float32, "Solvable (float32, float64 or complex)");
  if (array.ndim() < 2) {
    throw ShapeError(std::format("{}: a matrix needs 2 dimensions or more, got the shape {}", operation, array.shape));
  }
  check_blas_size(operation, std::max(array.shape[-2], array.shape[-1]));
}

void check_square(std::string_view operation, const Array& array) {
  check_matrices(operation, array);
  if (array.shape[-2] != array.shape[-1]) {
    throw ShapeError(std::format("{}: the matrix must be square, got the shape {}", operation, array.shape));
  }
}

Shape batch_shape(const Array& matrices) { return std::span(matrices.shape.begin(), matrices.ndim() - 2); }

Shape with_matrix(Shape batch, int64_t rows, int64_t columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

Array allocate_column_major(std::string_view operation, const Shape& shape, DType dtype, DeviceId device) {
  Shape stored = shape;
  std::swap(stored[-2], stored[-1]);
  return transpose(allocate(operation, stored, dtype, device), -2, -1);
}

Array copy_column_major(std::string_view operation, const Array& matrices, DType dtype) {
  Array copy = allocate_column_major(operation, matrices.shape, dtype, matrices.device);
  assign(copy, matrices);
  return copy;
}

Array flat_batch(const Array& matrices) {
  return view(matrices, {batch_shape(matrices).numel(), matrices.shape[-2], matrices.shape[-1]});
}

Array adjoint(const Array& matrices) {
  return transpose(kind_of(matrices.dtype) == Kind::Complex ? compute<fn::Conj>(matrices) : matrices, -2, -1);
}

Array triangle_mask(Triangle triangle, int64_t order, DeviceId device) {
  // One line of falses and trues, which each row sees from one element further on.
  const Array line = full("triangle", {2 * order}, false, DType::Bool, device);
  assign(narrow(line, 0, order, order), true);
  return as_strided(line, {order, order}, triangle == Triangle::Lower ? Strides{1, -1} : Strides{-1, 1}, order);
}

Array Screen::require_finite(const Array& matrices, std::string_view name) {
  if (check_ && std::isfinite(to_number(largest_magnitude(matrices, {})))) return matrices;
  const Array largest = largest_magnitude(matrices, {.dims = {-2, -1}, .keepdim = true});
  const Array is_finite = compute<fn::Isfinite>(largest);
  keep_only(is_finite, batch_shape(matrices), name, "contains NaN or infinity");
  return compute<fn::Where>(is_finite, matrices, 0);
}

void Screen::require_success(const Array& status, std::string_view name, std::string_view failure) {
  if (check_ && to_number(sum(status, {})) == 0) return;
  keep_only(compute<fn::Equal>(view(status, with_matrix(status.shape, 1, 1)), 0), status.shape, name, failure);
}

Array Screen::finish(const Array& result, DType dtype) const {
  if (!passed_ && result.dtype == dtype) return contiguous(result);
  Array finished = allocate(operation_, result.shape, dtype, result.device);
  if (passed_) {
    compute_into<fn::Where>(finished, *passed_, result, std::numeric_limits<double>::quiet_NaN());
  } else {
    assign(finished, result);
  }
  return finished;
}

void Screen::keep_only(const Array& passed, const Shape& batch, std::string_view name, std::string_view failure) {
  if (check_) {
    const std::vector<bool> verdicts = to_vector<bool>(passed);
    const int64_t index = std::ranges::find(verdicts, false) - verdicts.begin();
    const std::string subject = batch.empty() ? std::string(name) : std::format("matrix {} of {}", index, name);
    throw LinalgError(std::format("{}: {} {}", operation_, subject, failure), index);
  }
  passed_ = passed_ ? compute<fn::LogicalAnd>(*passed_, passed) : passed;
}

Systems::Systems(std::string_view operation, const Array& a, const Array& b)
    : operation_(operation),
      b_is_vector_(b.ndim() == 1),
      b_(b_is_vector_ ? unsqueeze(b, 1) : b),
      dtype_(promote(a.dtype, b.dtype)) {
  check_matrices(operation, a);
  check_matrices(operation, b_);
  check_same_device(operation, a, b);
  if (a.shape[-2] != b_.shape[-2]) {
    throw ShapeError(std::format("{}: a {} has {} rows but b {} has {}{}", operation, a.shape, a.shape[-2], b.shape,
                                 b_.shape[-2],
                                 b.shape[-1] == a.shape[-2] ? "; for a batch of vectors, unsqueeze(-1) b" : ""));
  }
  const Shape own = batch_shape(a);
  batch_ = broadcast(operation, own, batch_shape(b_));
  check_shape(operation, with_matrix(batch_, b_.shape[-2], b_.shape[-1]), dtype_);
  const auto is_own = [&](int dim) { return batch_.size() - dim <= own.size() && own[dim - batch_.size()] != 1; };
  for (const bool owned : {true, false}) {
    for (int dim = 0; dim < batch_.size(); ++dim) {
      if (is_own(dim) != owned) continue;
      order_.push_back(dim);
      (owned ? count_ : columns_) *= batch_[dim];
    }
  }
  order_ = with_matrix(order_, batch_.size() + 1, batch_.size());
  columns_ *= b_.shape[-1];
  check_blas_size(operation, columns_);
}

Array Systems::fold(const Array& b, DType dtype) const {
  const Array source = permute(expand(b, with_matrix(batch_, b.shape[-2], b.shape[-1])), order_);
  const Array copy = allocate(operation_, source.shape, dtype, b.device);
  assign(copy, source);
  return transpose(view(copy, {count_, columns_, b.shape[-2]}), 1, 2);
}

Array Systems::unfold(const Array& folded) const {
  const Shape shape = with_matrix(batch_, folded.shape[1], b_.shape[-1]);
  Shape permuted = shape;
  Dims inverse = order_;
  for (int position = 0; position < order_.size(); ++position) {
    permuted[position] = shape[order_[position]];
    inverse[order_[position]] = position;
  }
  return permute(reshape(transpose(folded, 1, 2), permuted), inverse);
}

}  // namespace wick::detail
