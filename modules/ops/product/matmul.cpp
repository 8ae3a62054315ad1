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

bool has_contiguous_rows(const Array& matrices) { return matrices.shape[-1] == 1 || matrices.strides[-1] == 1; }

/// The operands of one product, with the same batch dimensions.
struct Operands {
  Array product;
  Array a;
  Array b;

  Operands transposed() const { return {transpose(product, -2, -1), transpose(b, -2, -1), transpose(a, -2, -1)}; }

  /// Where the matrices of a batch dimension share one b, they are one taller product.
  void fold_into_rows() {
    while (product.ndim() > 2 && (b.shape[-3] == 1 || b.strides[-3] == 0)) {
      const std::optional<Array> tall_a = stacked(a);
      const std::optional<Array> tall_product = stacked(product);
      if (!tall_a || !tall_product) return;
      *this = {*tall_product, *tall_a, select(b, -3, 0)};
    }
  }

 private:
  static std::optional<Array> stacked(const Array& matrices) {
    Shape shape = matrices.shape;
    shape[-2] *= shape[-3];
    shape.erase(shape.size() - 3);
    if (shape[-2] > std::numeric_limits<int>::max()) return {};
    std::optional<Array> tall = try_view("matmul", matrices, shape);
    return tall && blas_layout(*tall) ? tall : std::nullopt;
  }
};

/// Factors of one dtype that the backend multiplies.
Array product_of(const Array& a, const Array& b, DType dtype, Precision precision = Precision::Full) {
  const Shape batch = broadcast("matmul", batch_shape(a), batch_shape(b));
  Array product = allocate("matmul", with_matrix(batch, a.shape[-2], b.shape[-1]), dtype, a.device);
  if (a.numel() == 0 || b.numel() == 0) {
    assign(product, 0);
  } else {
    multiply_into(product, a, b, {}, precision);
  }
  return product;
}

constexpr int64_t shortest_part = 1024;

/// The dtype that the backend multiplies such factors in, for a product of `dtype`.
DType working_dtype(DType a, DType b, DType dtype) {
  if (kind_of(dtype) <= Kind::Integer) {
    if (size_of(dtype) == 8) return DType::Int64;
    return a == DType::Int8 && b == DType::Int8 ? DType::Int8 : DType::Int32;
  }
  const DType factors = promote(a, b);
  const DType widest = promote(factors, dtype);
  if (is_short_real(factors)) return widest == DType::Float32 && a == b ? factors : widest;
  return computed_dtype(widest);
}

/// The dtype of the sums of such factors.
DType widened_dtype(DType factors) { return factors == DType::Int8 ? DType::Int32 : computed_dtype(factors); }

}  // namespace

Array converted(const Array& x, DType dtype) {
  return x.dtype == dtype ? x : expand(cast(unexpanded(x), dtype), x.shape);
}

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
  // The parts' products take less memory than the factors.
  const int64_t part = std::max(shortest_part, 8 * std::min(a.shape[-2], b.shape[-1]));
  const bool has_room_for_parts = std::max(a.ndim(), b.ndim()) < Shape::max_size;
  return has_room_for_parts ? multiply_in_parts(a, b, part) : product_of(a, b, a.dtype);
}

// NOLINTNEXTLINE(misc-no-recursion): once, from a narrow type to a wide one
void multiply_into(const Array& product, const Array& a, const Array& b, const ProductTerms& terms,
                   Precision precision) {
  check_blas_size("matmul", std::max({a.shape[-2], a.shape[-1], b.shape[-1]}));
  const auto factor = [batch = batch_shape(product)](const Array& matrices) {
    return expand(blas_operand(matrices), with_matrix(batch, matrices.shape[-2], matrices.shape[-1]));
  };
  Operands operands{product, factor(a), factor(b)};
  // A matrix that many columns share is the second factor of their transposes.
  const bool shares_a = product.ndim() > 2 && product.shape[-1] == 1 && product.shape[-3] > 1 &&
                        operands.a.strides[-3] == 0 && product.strides[-2] == 1 && terms.bias == nullptr;
  if (shares_a || !has_contiguous_rows(product)) operands = operands.transposed();
  operands.fold_into_rows();

  const auto widened = [&] {  // NOLINT(misc-no-recursion)
    const DType dtype = widened_dtype(a.dtype);
    const bool is_wide = product.dtype == dtype;
    const Array wide =
        is_wide || terms.beta != 0 ? cast(product, dtype) : allocate("matmul", product.shape, dtype, product.device);
    const Array bias = terms.bias != nullptr ? cast(*terms.bias, dtype) : Array{};
    multiply_into(wide, converted(a, dtype), converted(b, dtype),
                  {terms.alpha, terms.beta, terms.bias != nullptr ? &bias : nullptr});
    if (!is_wide) assign(product, wide);
  };
  backend::run(product.device, backend::Multiply{operands.a, operands.b, operands.product, terms, precision, widened});
}

void subtract_product(const Array& target, const Array& a, const Array& b) {
  multiply_into(target, a, b, {.alpha = -1, .beta = 1});
}

Shape product_shape(std::string_view operation, const Array& a, const Array& b) {
  if (a.ndim() == 0 || b.ndim() == 0)
    throw ShapeError(format_text("{}: a 0-d tensor is not a matrix; scale with *", operation));
  check_same_device(operation, a, b);
  check_inner_sizes(operation, a.shape, b.shape);
  const auto batch_of = [](const Array& factor) { return factor.ndim() > 1 ? batch_shape(factor) : Shape{}; };
  Shape shape = broadcast(operation, batch_of(a), batch_of(b));
  if (a.ndim() > 1) shape.push_back(a.shape[-2]);
  if (b.ndim() > 1) shape.push_back(b.shape[-1]);
  return shape;
}

bool has_long_sums(const Array& a, const Array& b) {
  // Parts give a long dot product the accuracy of a pairwise sum, and give a small product enough threads.
  const int64_t entries = a.shape[-2] * b.shape[-1];
  const bool is_very_long = a.shape[-1] >= 64 * shortest_part && !is_short_real(a.dtype);
  const int64_t most_entries = kind_of(a.dtype) == Kind::Integer ? 1 << 16 : (is_very_long ? 64 : 1);
  return a.shape[-1] >= 2 * shortest_part && entries <= most_entries;
}

Array matmul(std::string_view operation, const Array& a, const Array& b, DType dtype, const MatmulOptions& options) {
  const TraceScope traced(operation);
  const Shape shape = product_shape(operation, a, b);
  const DType factors = promote(a.dtype, b.dtype);
  if (kind_of(dtype) < kind_of(factors)) {
    throw DTypeError(format_text("{}: a product of {} is of a higher kind than {}; cast it if you mean that", operation,
                                 factors, dtype));
  }
  const DType working = working_dtype(a.dtype, b.dtype, dtype);
  const Array left = converted(a.ndim() == 1 ? unsqueeze(a, 0) : a, working);
  const Array right = converted(b.ndim() == 1 ? unsqueeze(b, 1) : b, working);
  const DType computed = widened_dtype(working);
  if (has_long_sums(left, right) && left.shape[-2] == 1 && right.shape[-1] == 1) {
    const Array sums = sum_of_products(operation, select(left, -2, 0), select(right, -1, 0), {-1}, computed);
    return cast(view(sums, shape), dtype);
  }
  const Array product =
      has_long_sums(left, right)
          ? multiply_in_parts(converted(left, computed), converted(right, computed))
          : product_of(left, right, is_short_real(working) && dtype == working ? working : computed, options.precision);
  return cast(view(product, shape), dtype);
}

Array matmul(const Array& a, const Array& b) { return matmul("matmul", a, b, promote(a.dtype, b.dtype), {}); }

}  // namespace wick::detail
