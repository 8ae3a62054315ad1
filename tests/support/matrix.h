// Plain matrices in long double, to check linear algebra against.
#pragma once

#include "testing.h"

struct Matrix {
  int64_t rows;
  int64_t columns;
  Values entries = Values(rows * columns);

  Wide& operator()(int64_t row, int64_t column) { return entries[row * columns + column]; }
  Wide operator()(int64_t row, int64_t column) const { return entries[row * columns + column]; }

  static Matrix identity(int64_t order) {
    Matrix result{order, order};
    for (int64_t index = 0; index < order; ++index) result(index, index) = 1;
    return result;
  }

  Matrix operator*(const Matrix& other) const {
    Matrix product{rows, other.columns};
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t inner = 0; inner < columns; ++inner) {
        for (int64_t column = 0; column < other.columns; ++column)
          product(row, column) += (*this)(row, inner) * other(inner, column);
      }
    }
    return product;
  }

  Matrix operator*(long double factor) const {
    Matrix result = *this;
    for (Wide& entry : result.entries) entry *= factor;
    return result;
  }

  Matrix operator-(const Matrix& other) const {
    REQUIRE(Shape{rows, columns} == Shape{other.rows, other.columns});
    Matrix result = *this;
    for (size_t index = 0; index < entries.size(); ++index) result.entries[index] -= other.entries[index];
    return result;
  }

  Matrix top_rows(int64_t count) const {
    return {count, columns, Values(entries.begin(), entries.begin() + count * columns)};
  }

  /// Frobenius's.
  long double norm() const {
    long double square = 0;
    for (const Wide entry : entries) square += std::norm(entry);
    return std::sqrt(square);
  }

  Matrix adjoint() const {
    Matrix result{columns, rows};
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column) result(column, row) = std::conj((*this)(row, column));
    }
    return result;
  }

  /// The largest magnitude of an entry.
  double size() const { return distance(entries, Values(entries.size())); }
};

inline double distance(const Matrix& a, const Matrix& b) { return distance(a.entries, b.entries); }

/// The matrices of `x`, broadcast to `batch`.
template <TensorLike X>
std::vector<Matrix> matrices_of(const X& x, Shape batch) {
  const int64_t count = batch.numel();
  const int64_t entries = x.size(-2) * x.size(-1);
  batch.push_back(x.size(-2));
  batch.push_back(x.size(-1));
  const Values all = broadcast_values(x.to(Cpu{}), batch);
  std::vector<Matrix> matrices;
  matrices.reserve(count);
  for (int64_t index = 0; index < count; ++index) {
    matrices.push_back(
        {x.size(-2), x.size(-1), Values(all.begin() + index * entries, all.begin() + (index + 1) * entries)});
  }
  return matrices;
}

/// Random matrices with random strides.
inline AnyTensor<> draw_matrices(Draw& draw, Shape batch, int64_t rows, int64_t columns, DType dtype) {
  batch.push_back(rows);
  batch.push_back(columns);
  return draw.strided(draw.fractions(batch.numel(), dtype), batch, dtype);
}

/// Pairs of batch shapes that broadcast in each way.
inline const std::vector<std::pair<Shape, Shape>> batch_pairs{
    {{}, {}}, {{}, {}}, {{3}, {3}}, {{}, {2, 3}}, {{4}, {}}, {{2, 1}, {1, 3}}, {{1, 2}, {3, 2, 2}}, {{0}, {1}}};

/// The batch index of the LinalgError that `call` throws, or -1.
int64_t failing_matrix(const auto& call) {
  try {
    call();
  } catch (const LinalgError& error) {
    return error.batch_index();
  }
  return -1;
}
