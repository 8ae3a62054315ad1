// The general eigenproblem. Once the matrix has Schur's form, each eigenvalue and its vector are one thread's work.
#pragma once

#include "schur.h"

namespace wick::detail::small {

/// Back substitution for one eigenvector of a matrix in Schur's form. A pivot that is only rounding error is replaced
/// by one of that size, and the vector is scaled down so that no entry passes a few units.
template <class T>
class SchurVector {
 public:
  using Real = RealPart<T>;
  using Complex = ComplexOf<Real>;

  /// `x` is a column, which is known from the row `known` on.
  WICK_HOST_DEVICE SchurVector(MatrixRef<T> form, Complex value, MatrixRef<Complex> x)
      : form_(form),
        value_(value),
        x_(x),
        least_pivot_(larger(2 * rounding<Real> * rough_magnitude(value), Schur<T>::tiny)) {}

  WICK_HOST_DEVICE void solve_above(int known) const {
    while (known > 0) {
      const bool is_block = known > 1 && rough_magnitude(form_(known - 1, known - 2)) != 0;
      is_block ? solve_two(known - 2) : solve_one(known - 1);
      known -= is_block ? 2 : 1;
    }
  }

 private:
  WICK_HOST_DEVICE Complex entry(int row, int column) const {
    return convert<Complex>(form_(row, column)) - (row == column ? value_ : Complex{});
  }

  WICK_HOST_DEVICE Complex right_side(int row, int known) const {
    Complex total{};
    for (int column = known; column < x_.rows; ++column) total = total - x_(column, 0) * form_(row, column);
    return total;
  }

  WICK_HOST_DEVICE Complex usable(Complex pivot) const {
    return rough_magnitude(pivot) < least_pivot_ ? Complex{least_pivot_, 0} : pivot;
  }

  /// Scales what is known so that `size` over the pivot is at most 1, and returns the factor.
  WICK_HOST_DEVICE Real make_room(int known, Real size, Complex pivot) const {
    if (size <= rough_magnitude(pivot)) return 1;
    const Real factor = rough_magnitude(pivot) / size;
    for (int row = known; row < x_.rows; ++row) x_(row, 0) = x_(row, 0) * factor;
    return factor;
  }

  WICK_HOST_DEVICE void solve_one(int row) const {
    const Complex pivot = usable(entry(row, row));
    const Complex rest = right_side(row, row + 1);
    make_room(row + 1, rough_magnitude(rest), pivot);
    x_(row, 0) = rest / with_room(rough_magnitude(rest), pivot);
  }

  /// With complete pivoting.
  WICK_HOST_DEVICE void solve_two(int top) const {
    int row = top;
    int column = top;
    for (int place = 1; place < 4; ++place) {
      if (rough_magnitude(entry(top + place / 2, top + place % 2)) <= rough_magnitude(entry(row, column))) continue;
      row = top + place / 2;
      column = top + place % 2;
    }
    const int other_row = 2 * top + 1 - row;
    const int other_column = 2 * top + 1 - column;
    const Complex pivot = usable(entry(row, column));
    const Complex multiplier = entry(other_row, column) / pivot;
    const Complex second_pivot = usable(entry(other_row, other_column) - multiplier * entry(row, other_column));
    const Complex rest = right_side(row, top + 2);
    const Complex second_rest = right_side(other_row, top + 2) - multiplier * rest;
    const Real size = larger(rough_magnitude(rest), rough_magnitude(second_rest));
    const Real factor = make_room(top + 2, size, second_pivot);
    x_(other_column, 0) = second_rest / with_room(size, second_pivot);
    x_(column, 0) = (rest * factor - entry(row, other_column) * x_(other_column, 0)) / pivot;
  }

  /// The pivot over the factor of `make_room`, which may underflow.
  WICK_HOST_DEVICE static Complex with_room(Real size, Complex pivot) {
    return size <= rough_magnitude(pivot) ? pivot : pivot / rough_magnitude(pivot) * size;
  }

  MatrixRef<T> form_;
  Complex value_;
  MatrixRef<Complex> x_;
  Real least_pivot_;
};

template <class T>
class EigRoutine {
 public:
  using Real = RealPart<T>;
  using Complex = ComplexOf<Real>;

  EigRoutine(const SmallProblem& problem, ScratchLayout& layout)
      : matrix_(layout.input<T>(problem.rows, problem.rows)),
        basis_(layout.slot<T>(problem.basis_columns, problem.rows)),
        scales_(layout.slot<Real>(1, problem.rows)),
        values_(layout.slot<Complex>(1, problem.rows)),
        weights_(layout.slot<Complex>(problem.basis_columns, problem.rows)),
        vectors_(layout.slot<Complex>(problem.basis_columns, problem.rows)) {
    layout.output(values_);
    if (problem.basis_columns > 0) layout.output(vectors_);
  }

  template <class Team>
  WICK_HOST_DEVICE MatrixStatus operator()(Team team, std::byte* scratch) const {
    const MatrixRef<T> a = matrix_.in(scratch);
    const Real largest = largest_entry(team, a);
    if (!is_finite(largest)) return MatrixStatus::NonFiniteA;
    const Real scale = fn::Binade::apply(largest);
    multiply_entries(team, a, 1 / scale);
    if (!Schur<T>(a, basis_.in(scratch), scales_.in(scratch)).run(team)) return MatrixStatus::NotConverged;
    for_each(team, 0, a.rows, [&](int index) { values_.in(scratch)[index] = find_pair(scratch, index) * scale; });
    return MatrixStatus::Ok;
  }

 private:
  /// Returns the value. The second of a conjugate pair repeats the first one's steps, so that the two match exactly.
  WICK_HOST_DEVICE Complex find_pair(std::byte* scratch, int index) const {
    const MatrixRef<T> a = matrix_.in(scratch);
    const int top = index > 0 && rough_magnitude(a(index, index - 1)) != 0 ? index - 1 : index;
    const bool is_block = top + 1 < a.rows && rough_magnitude(a(top + 1, top)) != 0;
    Complex value = convert<Complex>(a(top, top));
    Complex upper{1, 0};
    Complex lower{};
    bool conjugates = false;
    if (is_block) {
      const BlockSpectrum<T> block(a.from(top, top));
      conjugates = index > top && block.is_conjugate_pair;
      const bool is_second = index > top && !conjugates && rough_magnitude(block.gap) != 0;
      value = is_second ? block.second : block.first;
      upper = is_second ? convert<Complex>(a(top, top + 1)) : block.gap;
      lower = is_second ? Complex{} - block.gap : convert<Complex>(a(top + 1, top));
    }
    if (basis_.rows > 0) {
      const MatrixRef<Complex> x = weights_.in(scratch).from(0, index).corner(top + (is_block ? 2 : 1), 1);
      const Real size = larger(rough_magnitude(upper), rough_magnitude(lower));
      x(top, 0) = upper / size;
      if (is_block) x(top + 1, 0) = lower / size;
      SchurVector<T>(a, value, x).solve_above(top);
      form_vector(basis_.in(scratch), x, vectors_.in(scratch).from(0, index).corner(a.rows, 1), conjugates);
    }
    return conjugates ? conj(value) : value;
  }

  /// Of length 1, and with its largest entry real.
  WICK_HOST_DEVICE static void form_vector(MatrixRef<T> basis, MatrixRef<Complex> x, MatrixRef<Complex> vector,
                                           bool conjugates) {
    for (int row = 0; row < vector.rows; ++row) {
      Complex total{};
      for (int column = 0; column < x.rows; ++column) total = total + x(column, 0) * basis(row, column);
      vector(row, 0) = total;
    }
    multiply_entries(SingleThread{}, vector, 1 / fn::Binade::apply(largest_entry(SingleThread{}, vector)));
    const int largest =
        find_largest(SingleThread{}, 0, vector.rows, [&](int row) { return pivot_size(squared(vector(row, 0))); });
    const Complex factor = conj(vector(largest, 0)) / ::sqrt(squared(vector(largest, 0)) * squared_length(vector, 0));
    for (int row = 0; row < vector.rows; ++row) {
      const Complex entry = vector(row, 0) * factor;
      vector(row, 0) = {entry.real, row == largest ? 0 : (conjugates ? -entry.imag : entry.imag)};
    }
  }

  Slot<T> matrix_;
  Slot<T> basis_;
  Slot<Real> scales_;
  Slot<Complex> values_;
  Slot<Complex> weights_;  ///< of the basis's columns, for each vector
  Slot<Complex> vectors_;
};

}  // namespace wick::detail::small
