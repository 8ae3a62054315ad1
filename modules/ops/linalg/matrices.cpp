module;

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "backend/function_id.h"
#include "backend/linalg.h"
#include "backend/run.h"
#include "core/error.h"
#include "core/format_text.h"

module wick;

import :matmul;
import :matrices;

namespace wick::detail {
double to_number(const Array& single) {
  return item_of<double>(cast(to_device(single, DeviceId::Cpu), DType::Float64));
}

bool is_finite(const Array& array) { return std::isfinite(to_number(largest_magnitude(array, {}))); }

double epsilon_of(DType dtype) {
  return real_dtype(dtype) == DType::Float32 ? std::numeric_limits<float>::epsilon()
                                             : std::numeric_limits<double>::epsilon();
}

/// It covers the rounding of a factorisation in double precision, and that of the data, which does not grow with the
/// longer side.
double default_cutoff(const Shape& shape, DType dtype) {
  const auto [fewer, more] = std::minmax({static_cast<double>(shape[-2]), static_cast<double>(shape[-1])});
  return std::max(epsilon_of(DType::Float64) * more, epsilon_of(dtype) * std::max(fewer, 16.0));
}

void check_matrices(std::string_view operation, const Array& array) {
  check_dtype(operation, array.dtype, array.dtype >= DType::Float32, "Solvable (float32, float64 or complex)");
  check_has_matrices(operation, array);
  check_blas_size(operation, std::max(array.shape[-2], array.shape[-1]));
}

void check_square(std::string_view operation, const Array& array) {
  check_matrices(operation, array);
  if (array.shape[-2] != array.shape[-1]) {
    throw ShapeError(format_text("{}: the matrix must be square, got the shape {}", operation, array.shape));
  }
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

Array part_mask(Part part, const Array& matrices) {
  const int64_t diagonal = is_strict(part) ? (holds_upper(part) ? 1 : -1) : 0;
  if (matrices.strides[-1] == 1)
    return triangle_mask(holds_upper(part), diagonal, matrix_shape(matrices), matrices.device);
  return transpose(
      triangle_mask(!holds_upper(part), -diagonal, {matrices.shape[-1], matrices.shape[-2]}, matrices.device), 0, 1);
}

Array copy_triangle(std::string_view operation, const Array& matrices, Part part, DType dtype) {
  Array copy = allocate_column_major(operation, matrices.shape, dtype, matrices.device);
  compute_into<fn::Where>(copy, part_mask(part, copy), matrices, 0);
  return copy;
}

Array scale_into(const Array& target, const Array& matrices, const Dims& dims) {
  Array scales = compute<fn::Binade>(largest_magnitude(matrices, {.dims = dims, .keepdim = true}));
  compute_into<fn::Divide>(target, matrices, scales);
  return scales;
}

Array identities(std::string_view operation, const Shape& shape, const Array& like) {
  Array matrices = full(operation, shape, 0, like.dtype, like.device);
  assign(diagonal(matrices, 0, -2, -1), 1);
  return matrices;
}

Array fixed_draws(const DistributionSpec& spec, const Shape& shape, const Array& like) {
  Generator generator;
  return draw(spec, shape, generator, like.dtype, like.device);
}

void solve_triangular_in_place(const Array& t, Part part, const Array& b) {
  backend::run(b.device, backend::SolveTriangular{t, part, b});
}

Array new_status(std::string_view operation, const Array& matrices) {
  return full(operation, batch_shape(matrices), 0, DType::Int32, matrices.device);
}

Array flat_batch(const Array& matrices) {
  return reshape(matrices, {batch_shape(matrices).numel(), matrices.shape[-2], matrices.shape[-1]});
}

Array adjoint(const Array& matrices) {
  return transpose(kind_of(matrices.dtype) == Kind::Complex ? compute<fn::Conj>(matrices) : matrices, -2, -1);
}

Array adjoint_of_right_side(std::string_view operation, const Array& a, const Array& b) {
  if (b.ndim() > 0 && b.shape[-1] != a.shape[-1]) {
    throw ShapeError(
        format_text("{}: a {} has {} columns but b {} has {}", operation, a.shape, a.shape[-1], b.shape, b.shape[-1]));
  }
  if (b.ndim() >= 2) return adjoint(b);
  return kind_of(b.dtype) == Kind::Complex ? compute<fn::Conj>(b) : b;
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
    throw ShapeError(format_text("{}: a {} has {} rows but b {} has {}{}", operation, a.shape, a.shape[-2], b.shape,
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
}

Array Systems::shaped_as_b(const Array& result, bool as_adjoint) const {
  if (!as_adjoint) return b_is_vector_ ? squeeze(result, -1) : result;
  return contiguous(b_is_vector_ ? squeeze(adjoint(result), -2) : adjoint(result));
}

Array Systems::to_columns(const Array& b, DType dtype) const {
  check_blas_size(operation_, columns_);
  const Array source = permute(expand(b, with_matrix(batch_, b.shape[-2], b.shape[-1])), order_);
  const Array copy = allocate(operation_, source.shape, dtype, b.device);
  assign(copy, source);
  return transpose(view(copy, {count_, columns_, b.shape[-2]}), 1, 2);
}

Array Systems::from_columns(const Array& folded) const {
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
