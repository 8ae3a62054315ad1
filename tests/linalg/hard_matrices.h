// Matrices with chosen spectra, at sizes on both sides of every change of method, and residuals as in LAPACK's tests.
#pragma once

#include "support/matrix.h"

enum class Form : uint8_t { General, Hermitian, Positive };

/// Each set has one matrix of every kind, or of as many as it has room for.
enum class Spectrum : uint8_t { Graded, Even, Clustered, Repeated, GradedEntries, Huge, Tiny, Deficient };

struct HardSize {
  int64_t order;
  DType dtype;
  int64_t kinds = 8;
  int64_t copies = 1;  ///< of the whole set, as a GPU gives each matrix a thread only if there are thousands
};

inline std::vector<HardSize> hard_sizes() {
  std::vector<HardSize> sizes;
  for (const DType dtype : solvable_dtypes) {
    for (int64_t order = 1; order <= 33; ++order) sizes.push_back({order, dtype});
    for (const int64_t order : {5, 6, 7, 8, 9}) sizes.push_back({order, dtype, 8, 700});
    sizes.insert(sizes.end(), {{40, dtype, 1}, {65, dtype, 1}, {100, dtype}, {70, dtype, 8, 20}});
  }
  sizes.insert(sizes.end(), {{200, DType::Float32},
                             {130, DType::Complex128},
                             {256, DType::Float32},
                             {257, DType::Float32},
                             {300, DType::Float64, 1},
                             {260, DType::Complex64, 1},
                             {1030, DType::Float32, 1}});
  return sizes;
}

inline Matrix draw_matrix(Draw& draw, int64_t rows, int64_t columns, DType dtype) {
  return {rows, columns, draw.fractions(rows * columns, dtype)};
}

/// H a, for the reflection H across the plane with this normal.
inline Matrix reflected(const Matrix& normal, const Matrix& a) {
  return a - normal * (normal.adjoint() * a) * (2 / (normal.norm() * normal.norm()));
}

inline Matrix hard_matrix(Draw& draw, int64_t rows, int64_t columns, DType dtype, Form form, Spectrum spectrum) {
  const int64_t order = std::min(rows, columns);
  const auto graded = [&](int64_t index, long double last) {
    return std::pow(last, 1.0L * index / std::max(rows, columns));
  };
  Matrix a{rows, columns};
  for (int64_t index = 0; index < order; ++index) {
    long double value = 1 + draw.fractions(1, DType::Float64)[0].real() / 2;
    if (spectrum == Spectrum::Graded) value = graded(index, std::sqrt(epsilon(dtype)));
    if (spectrum == Spectrum::Clustered) value = 1 + epsilon(dtype) * index;
    if (spectrum == Spectrum::Repeated) value = 1 + index % 2;
    if (spectrum == Spectrum::Deficient && index % 2 == 0) value = 0;
    if (spectrum == Spectrum::Huge) value *= 1e30L;
    if (spectrum == Spectrum::Tiny) value *= 1e-30L;
    a(index, index) = form == Form::Hermitian && index % 3 == 1 ? -value : value;
  }
  for (int round = 0; round < 3; ++round) {
    const Matrix left = draw_matrix(draw, rows, 1, dtype);
    a = reflected(form == Form::General ? draw_matrix(draw, columns, 1, dtype) : left, reflected(left, a).adjoint())
            .adjoint();
  }
  // Reversed rows make pivoting necessary.
  for (int64_t row = 0; row < rows / 2 && form == Form::General; ++row) {
    std::swap_ranges(&a(row, 0), &a(row, 0) + columns, &a(rows - 1 - row, 0));
  }
  for (int64_t row = 0; row < rows && spectrum == Spectrum::GradedEntries; ++row) {
    const long double row_scale = graded(row, epsilon(dtype));
    for (int64_t column = 0; column < columns; ++column) a(row, column) *= row_scale * graded(column, epsilon(dtype));
  }
  return a;
}

template <class D>
class HardSet {
 public:
  AnyTensor<D> tensor;
  std::vector<Matrix> matrices;  ///< as rounded to the dtype

  HardSet(Draw& draw, HardSize size, Form form, bool may_be_singular, int64_t rows, int64_t columns) : size_(size) {
    if (!may_be_singular) size_.kinds = std::min<int64_t>(size.kinds, 7);
    Values all;
    for (int64_t kind = 0; kind < size_.kinds; ++kind) {
      const Matrix a = hard_matrix(draw, rows, columns, size.dtype, form, static_cast<Spectrum>(kind));
      all.insert(all.end(), a.entries.begin(), a.entries.end());
    }
    const AnyTensor<> set = host_tensor(all, {size_.kinds, rows, columns}, size.dtype);
    matrices = matrices_of(set, {size_.kinds});
    tensor = set.to(D{}).expand({size.copies, -1, -1, -1});
    tolerance_ = 4 * epsilon(size.dtype) * static_cast<double>(std::max(rows, columns) + 2);
  }

  HardSet(Draw& draw, HardSize size, Form form, bool may_be_singular)
      : HardSet(draw, size, form, may_be_singular, size.order, size.order) {}

  /// The matrices of a result, for the last copy of the set. A vector becomes a column.
  template <TensorLike X>
  std::vector<Matrix> of(const X& result) const {
    REQUIRE(result.is_contiguous());
    X last = result[-1];
    while (last.ndim() < 3) last = last.unsqueeze(-1);
    return matrices_of(last, {size_.kinds});
  }

  /// Checks that a residual is a few rounding errors of its scale.
  void check_small(const Matrix& residual, long double scale) const {
    REQUIRE(static_cast<double>(residual.norm() / (scale > 0 ? scale : 1)) <= tolerance_);
  }

  /// Compares two products of factors by what they do to random vectors, which costs far less than forming them.
  void check_product(const std::vector<Matrix>& left, const std::vector<Matrix>& right, long double scale) const {
    Draw draw(1);
    const Matrix probe = draw_matrix(draw, left.back().columns, 2, DType::Complex128);
    const auto applied = [&](const std::vector<Matrix>& factors) {
      return std::accumulate(factors.rbegin(), factors.rend(), probe,
                             [](const Matrix& x, const Matrix& factor) { return factor * x; });
    };
    check_small(applied(left) - applied(right), scale * probe.norm() / std::sqrt(static_cast<long double>(probe.rows)));
  }

  void check_orthonormal(const Matrix& q) const { check_product({q.adjoint(), q}, {}, q.norm()); }

 private:
  HardSize size_;
  double tolerance_;
};

/// A matrix of this size with the vector on its diagonal.
inline Matrix diagonal_matrix(const Matrix& vector, int64_t rows, int64_t columns) {
  Matrix result{rows, columns};
  for (int64_t index = 0; index < vector.rows; ++index) result(index, index) = vector(index, 0);
  return result;
}

/// With zeros outside the diagonals from `lowest` to `highest`, where those above the main one count as positive.
inline Matrix band(Matrix a, int64_t lowest, int64_t highest) {
  for (int64_t row = 0; row < a.rows; ++row) {
    for (int64_t column = 0; column < a.columns; ++column) {
      if (column - row < lowest || column - row > highest) a(row, column) = 0;
    }
  }
  return a;
}

/// Orders that the kernels for small matrices take, and that the vendors' routines do.
inline const std::vector<int64_t> both_ways{2, 20, 170};
