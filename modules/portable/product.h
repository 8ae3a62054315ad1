// A batch of matrix products, as loops and kernels take it.
#pragma once

#include <bit>

#include "matrix.h"
#include "small/scalar.h"

namespace wick::detail {

struct ProductTerms {
  double alpha = 1;             ///< never 0
  double beta = 0;              ///< if it is 0, the product's old values are not read
  const Array* bias = nullptr;  ///< a contiguous row of the product's type
};

/// The operands of `backend::Multiply`, with its batch dimensions merged as far as they go, the fastest first.
struct Products {
  static constexpr int most_dims = Shape::max_size - 2;

  struct Operand : MatrixLayout {
    std::byte* data;
    int64_t batch_strides[most_dims];

    WICK_HOST_DEVICE int64_t row_step() const { return row_major ? leading : 1; }
    WICK_HOST_DEVICE int64_t column_step() const { return row_major ? 1 : leading; }

    /// The largest power of two, up to 256, that divides the address of each row, or of each column.
    size_t alignment(size_t element_size) const {
      uint64_t bits = leading;
      for (const int64_t stride : batch_strides) bits |= stride;
      return size_t{1} << std::countr_zero(bits * element_size | reinterpret_cast<uint64_t>(data) | 256);
    }
  };

  /// Of one product's matrices, in elements.
  struct Offsets {
    int64_t a = 0;
    int64_t b = 0;
    int64_t c = 0;
  };

  Operand a;
  Operand b;
  Operand c;  ///< always row-major
  int rows;
  int inner;
  int columns;
  int ndim;
  int64_t sizes[most_dims]{};
  int64_t count;
  double alpha;
  double beta;
  const std::byte* bias;

  Products(const Array& left, const Array& right, const Array& product, const ProductTerms& terms)
      : a{blas_layout(left).value(), left.data, {}},    // NOLINT(bugprone-unchecked-optional-access)
        b{blas_layout(right).value(), right.data, {}},  // NOLINT(bugprone-unchecked-optional-access)
        c{{true, static_cast<int>(product.shape[-2] > 1 ? product.strides[-2] : product.shape[-1])}, product.data, {}},
        rows(static_cast<int>(left.shape[-2])),
        inner(static_cast<int>(left.shape[-1])),
        columns(static_cast<int>(right.shape[-1])),
        ndim(0),
        count(1),
        alpha(terms.alpha),
        beta(terms.beta),
        bias(terms.bias != nullptr ? terms.bias->data : nullptr) {
    for (int dim = product.ndim() - 3; dim >= 0; --dim) {
      if (product.shape[dim] > 1)
        add_dim(product.shape[dim], {left.strides[dim], right.strides[dim], product.strides[dim]});
    }
    if (ndim == 0) add_dim(1, {});
  }

  WICK_HOST_DEVICE Offsets strides(int dim) const {
    return {a.batch_strides[dim], b.batch_strides[dim], c.batch_strides[dim]};
  }

  WICK_HOST_DEVICE Offsets offsets(int64_t index) const {
    Offsets total;
    const auto add = [&](int64_t position, Offsets step) {
      total = {total.a + position * step.a, total.b + position * step.b, total.c + position * step.c};
    };
    WICK_NO_UNROLL
    for (int dim = 0; dim + 1 < ndim; index /= sizes[dim++]) add(index % sizes[dim], strides(dim));
    add(index, strides(ndim - 1));
    return total;
  }

  WICK_HOST_DEVICE bool has_terms() const { return alpha != 1 || beta != 0 || bias != nullptr; }

  /// What goes to `*entry`, given the sum of its products.
  template <class T>
  WICK_HOST_DEVICE Computed<T> with_terms(Computed<T> total, const T* entry, int64_t column) const {
    using Real = RealPart<Computed<T>>;
    using small::operator+;
    using small::operator*;
    total = total * static_cast<Real>(alpha);
    if (beta != 0) total = total + convert<Computed<T>>(*entry) * static_cast<Real>(beta);
    return bias != nullptr ? total + convert<Computed<T>>(reinterpret_cast<const T*>(bias)[column]) : total;
  }

 private:
  void add_dim(int64_t size, Offsets step) {
    count *= size;
    if (ndim > 0) {
      const Offsets last = strides(ndim - 1);
      const int64_t length = sizes[ndim - 1];
      if (step.a == last.a * length && step.b == last.b * length && step.c == last.c * length) {
        sizes[ndim - 1] *= size;
        return;
      }
    }
    a.batch_strides[ndim] = step.a;
    b.batch_strides[ndim] = step.b;
    c.batch_strides[ndim] = step.c;
    sizes[ndim++] = size;
  }
};

}  // namespace wick::detail
