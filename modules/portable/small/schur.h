// Schur's form of a general matrix, by the steps of LAPACK's geev: balancing, Hessenberg's form, and Francis's QR steps
// with two shifts. A real matrix stays real. Each step is a similarity, which is also applied to the columns of a
// basis.
#pragma once

#include "householder.h"

namespace wick::detail::small {

/// The eigenvalues of [[a, b], [c, d]], where c is not 0.
template <class T>
struct BlockSpectrum {
  using Real = RealPart<T>;
  using Complex = ComplexOf<Real>;

  Complex first;
  Complex second;  ///< the nearer to d
  Complex gap;     ///< first - d, without cancellation
  bool is_conjugate_pair = false;

  WICK_HOST_DEVICE explicit BlockSpectrum(MatrixRef<T> block) {
    const T half = (block(0, 0) - block(1, 1)) * Real{0.5};
    const Real scale = fn::Binade::apply(
        larger(rough_magnitude(half), larger(rough_magnitude(block(0, 1)), rough_magnitude(block(1, 0)))));
    const Real inverse_scale = 1 / scale;
    const T p = half * inverse_scale;
    const T coupling = block(0, 1) * inverse_scale * (block(1, 0) * inverse_scale);
    const T discriminant = p * p + coupling;
    if (!ComplexNumber<T> && real(discriminant) < 0) {
      is_conjugate_pair = true;
      gap = {real(half), ::sqrt(-real(discriminant)) * scale};
      first = {real(block(0, 0) + block(1, 1)) / 2, gap.imag};
      second = conj(first);
      return;
    }
    const T root = fn::Sqrt::apply(discriminant);
    const T sum = real(conj(p) * root) < 0 ? p - root : p + root;
    const T shift = rough_magnitude(sum) == 0 ? T{} : coupling / sum * scale;
    gap = convert<Complex>(sum * scale);
    first = convert<Complex>(block(0, 0) + shift);
    second = convert<Complex>(block(1, 1) - shift);
  }
};

/// Leaves the matrix upper triangular but for 2 x 2 blocks on its diagonal. If the basis has no rows, only those blocks
/// and the diagonal are kept right.
template <class T>
class Schur {
 public:
  using Real = RealPart<T>;
  using Complex = ComplexOf<Real>;

  /// No entry is far above 1. `scales` is scratch for one row.
  WICK_HOST_DEVICE Schur(MatrixRef<T> matrix, MatrixRef<T> basis, MatrixRef<Real> scales)
      : a_(matrix), basis_(basis), scales_(scales) {}

  /// Returns whether it has converged.
  template <class Team>
  WICK_HOST_DEVICE bool run(Team team) const {
    set_identity(team, basis_);
    if (team.rank() == 0) balance();
    team.sync();
    reduce_to_hessenberg(team);
    const Real noise = 2 * rounding<Real> * largest_entry(team, a_);
    for (int last = a_.rows - 1, steps = 0; last > 0; ++steps) {
      // In steeply graded matrices the shifts may underflow on their way down.
      const Real floor = steps < 2 * steps_for_shift ? tiny : larger(tiny, noise);
      int first = last;
      while (first > 0 && !is_negligible(first, floor)) --first;
      team.sync();
      if (first > 0 && team.rank() == 0) a_(first, first - 1) = T{};
      if (last - first < 2) {
        last = first - 1;
        steps = 0;
      } else if (steps < 30 * larger(a_.rows, 10)) {
        chase_bulge(team, first, last, steps > 0 && steps % steps_for_shift == 0);
      } else {
        return false;
      }
    }
    team.sync();
    return true;
  }

  /// Below this, products lose digits to underflow.
  static constexpr Real tiny = static_cast<Real>(is_same<Real, float> ? 0x1p-102 : 0x1p-969);

 private:
  /// After so many steps with no new eigenvalue, another shift breaks any cycle.
  static constexpr int steps_for_shift = 10;

  /// The size of a row or a column within the indices from `begin` to `end`, but for the diagonal.
  WICK_HOST_DEVICE Real weight(int index, int begin, int end, bool of_row) const {
    Real total = 0;
    for (int other = begin; other < end; ++other)
      total += other == index ? 0 : rough_magnitude(of_row ? a_(index, other) : a_(other, index));
    return total;
  }

  WICK_HOST_DEVICE void exchange(int first, int second) const {
    swap_columns(SingleThread{}, a_, first, second);
    swap_columns(SingleThread{}, basis_, first, second);
    for (int column = 0; column < a_.columns; ++column) swap(a_(first, column), a_(second, column));
  }

  /// Moves the eigenvalues that can be read off to the ends, so that those of triangular matrices are exact. Then
  /// powers of two even out the sizes of the other rows and columns.
  WICK_HOST_DEVICE void balance() const {
    int begin = 0;
    int end = a_.rows;
    for (int index = end - 1; index >= begin; --index) {
      const bool has_zero_row = weight(index, begin, end, true) == 0;
      if (!has_zero_row && weight(index, begin, end, false) > 0) continue;
      exchange(index, has_zero_row ? --end : begin++);
      index = end;
    }
    for (int index = begin; index < end; ++index) scales_[index] = 1;
    for (bool has_changed = true; has_changed;) {
      has_changed = false;
      for (int index = begin; index < end; ++index) has_changed |= even_out(index, begin, end);
    }
  }

  /// Counting the diagonal keeps it from scaling a nearly triangular matrix so far that the vectors suffer.
  WICK_HOST_DEVICE bool even_out(int index, int begin, int end) const {
    const Real row = weight(index, begin, end, true) + rough_magnitude(a_(index, index));
    const Real column = weight(index, begin, end, false) + rough_magnitude(a_(index, index));
    if (smaller(row, column) < tiny) return false;
    const Real factor = fn::Binade::apply(::sqrt(2 * row) / ::sqrt(column));
    if (column * factor + row / factor >= Real{0.95} * (column + row) || !is_safe_size(scales_[index] * factor))
      return false;
    scales_[index] *= factor;
    for (int other = 0; other < a_.rows; ++other) {
      if (other < basis_.rows) basis_(other, index) = basis_(other, index) * factor;
      if (other == index) continue;
      a_(other, index) = a_(other, index) * factor;
      a_(index, other) = a_(index, other) / factor;
    }
    return true;
  }

  /// Calls `action(entries)` for the rows of the matrix from `begin` to `end`, and for those of the basis.
  template <class Team, class Action>
  WICK_HOST_DEVICE void for_each_row(Team team, int begin, int end, const Action& action) const {
    for_each(team, begin, end, [&](int row) { action(&a_(row, 0)); });
    for_each(team, 0, basis_.rows, [&](int row) { action(&basis_(row, 0)); });
  }

  template <class Team>
  WICK_HOST_DEVICE void reduce_to_hessenberg(Team team) const {
    for (int next = 1; next + 1 < a_.rows; ++next) {
      const MatrixRef<T> v = a_.from(next, next - 1);
      const T tau = make_reflector(team, v);
      reflect(team, v, conj(tau), a_.from(next, next));
      for_each_row(team, 0, a_.rows, [&](T* entries) {
        T weight = entries[next];
        for (int step = 1; step < v.rows; ++step) weight = weight + entries[next + step] * v(step, 0);
        weight = weight * tau;
        entries[next] = entries[next] - weight;
        for (int step = 1; step < v.rows; ++step)
          entries[next + step] = entries[next + step] - weight * conj(v(step, 0));
      });
      team.sync();
      for_each(team, 1, v.rows, [&](int row) { v(row, 0) = T{}; });
    }
    team.sync();
  }

  /// Of the entry left of the diagonal, by the test of Ahues and Tisseur, which keeps the digits of small eigenvalues.
  WICK_HOST_DEVICE bool is_negligible(int row, Real floor) const {
    const Real below = rough_magnitude(a_(row, row - 1));
    if (below <= floor) return true;
    const Real diagonal = rough_magnitude(a_(row, row));
    if (below > 2 * rounding<Real> * (diagonal + rough_magnitude(a_(row - 1, row - 1)))) return false;
    const Real above = rough_magnitude(a_(row - 1, row));
    const Real gap = rough_magnitude(a_(row - 1, row - 1) - a_(row, row));
    const Real scale = larger(larger(below, above), larger(diagonal, gap));
    return below * (above / scale) <= larger(tiny, 2 * rounding<Real> * gap * (diagonal / scale));
  }

  /// The direction of the first column of (H - s1) (H - s2), for the unreduced block H.
  WICK_HOST_DEVICE void start_bulge(T (&v)[3], int first, int last, bool breaks_cycle) const {
    const BlockSpectrum<T> corner(a_.from(last - 1, last - 1));
    Complex shift = corner.second;
    if (breaks_cycle) {
      const Real size = rough_magnitude(a_(last, last - 1)) + rough_magnitude(a_(last - 1, last - 2));
      shift = convert<Complex>(a_(last, last)) + Complex{Real{0.75}, Real{0.66}} * size;
    }
    const Complex other_shift = ComplexNumber<T> ? shift : conj(shift);
    const MatrixRef<T> h = a_.from(first, first);
    const Complex head = convert<Complex>(h(0, 0));
    const Real scale = rough_magnitude(head - shift) + rough_magnitude(h(1, 0));
    const T below = h(1, 0) / scale;
    v[0] = below * h(0, 1) + convert<T>((head - other_shift) * ((head - shift) / scale));
    v[1] = below * convert<T>(head - shift + (convert<Complex>(h(1, 1)) - other_shift));
    v[2] = below * h(2, 1);
  }

  /// One QR step on the block from `first` to `last`. Every thread finds each reflector for itself.
  template <class Team>
  WICK_HOST_DEVICE void chase_bulge(Team team, int first, int last, bool breaks_cycle) const {
    const bool keeps_all = basis_.rows > 0;
    T v[3];
    start_bulge(v, first, last, breaks_cycle);
    team.sync();
    for (int top = first; top < last; ++top) {
      const bool has_third = top + 2 <= last;
      if (top > first) {
        v[0] = a_(top, top - 1);
        v[1] = a_(top + 1, top - 1);
        v[2] = has_third ? a_(top + 2, top - 1) : T{};
      }
      const T tau = make_reflector(SingleThread{}, MatrixRef<T>{v, 3, 1, 1});
      const auto reflect_three = [&](T* x, int step, T factor, T second, T third) {
        const T weight = factor * (x[0] + conj(second) * x[step] + (has_third ? conj(third) * x[2 * step] : T{}));
        x[0] = x[0] - weight;
        x[step] = x[step] - weight * second;
        if (has_third) x[2 * step] = x[2 * step] - weight * third;
      };
      for_each(team, top, keeps_all ? a_.columns : last + 1,
               [&](int column) { reflect_three(&a_(top, column), a_.pitch, conj(tau), v[1], v[2]); });
      team.sync();
      for_each_row(team, keeps_all ? 0 : first, smaller(top + 3, last) + 1,
                   [&](T* entries) { reflect_three(entries + top, 1, tau, conj(v[1]), conj(v[2])); });
      if (top > first && team.rank() == 0) {
        a_(top, top - 1) = v[0];
        a_(top + 1, top - 1) = T{};
        if (has_third) a_(top + 2, top - 1) = T{};
      }
      team.sync();
    }
  }

  MatrixRef<T> a_;
  MatrixRef<T> basis_;
  MatrixRef<Real> scales_;
};

}  // namespace wick::detail::small
