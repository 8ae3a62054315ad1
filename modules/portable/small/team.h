// What the routines for small matrices work with: a team of threads, and its scratch memory.
//
// A team has `size()` threads, each with its `rank()`. All of them call each function together, and get the same
// result. `sync()` makes what each wrote visible to all; a function expects that of its caller, and ends with it.
// Only `for_each`, `for_each_row_part` and `swap_columns` leave the last one to their caller.
#pragma once

#include <span>

#include "portable/functions/elementary.h"
#include "problem.h"
#include "scalar.h"

namespace wick::detail::small {

/// A team of one: a CPU thread, or one GPU thread for a tiny matrix.
struct SingleThread {
  static constexpr int lanes = 1;                     ///< threads that should work on different rows
  static constexpr bool has_thread_for_each = false;  ///< row and column of its matrices

  WICK_HOST_DEVICE static int size() { return 1; }
  WICK_HOST_DEVICE static int rank() { return 0; }
  WICK_HOST_DEVICE static void sync() {}

  template <class T>
  WICK_HOST_DEVICE static T sum(T own) {
    return own;
  }
  template <class T>
  WICK_HOST_DEVICE static T max(T own) {
    return own;
  }
};

/// Above this order no thread works alone.
#ifdef __CUDACC__
inline constexpr int largest_single_thread_order = 12;
#else
inline constexpr int largest_single_thread_order = 40;
#endif

/// A row-major matrix in scratch memory. A vector is one row.
template <class T>
struct MatrixRef {
  T* data;
  int rows;
  int columns;
  int pitch;

  WICK_HOST_DEVICE T& operator()(int row, int column) const { return data[row * pitch + column]; }
  WICK_HOST_DEVICE T& operator[](int column) const { return data[column]; }

  WICK_HOST_DEVICE MatrixRef from(int row, int column) const {
    return {&(*this)(row, column), rows - row, columns - column, pitch};
  }
  WICK_HOST_DEVICE MatrixRef corner(int height, int width) const { return {data, height, width, pitch}; }
};

/// A region of each team's scratch memory.
struct Region {
  int offset;  ///< in bytes
  int rows;
  int columns;
  int pitch;
  int element_size;
};

template <class T>
struct Slot : Region {
  WICK_HOST_DEVICE MatrixRef<T> in(std::byte* scratch) const {
    return {reinterpret_cast<T*>(scratch + offset), rows, columns, pitch};
  }
};

/// A routine lays its scratch out here, and names the regions that are filled before it runs and copied out after.
class ScratchLayout {
 public:
  struct Operand {
    Region region;
    bool is_integer;
  };
  static constexpr int most_operands = 3;

  /// Threads that walk down a column together need an odd pitch, to reach different banks.
  WICK_HOST_DEVICE explicit ScratchLayout(bool has_odd_pitch) : has_odd_pitch_(has_odd_pitch) {}

  WICK_HOST_DEVICE bool is_for_several_threads() const { return has_odd_pitch_; }

  template <class T>
  WICK_HOST_DEVICE Slot<T> slot(int rows, int columns) {
    constexpr int size = sizeof(T);
    const Region region{ceil_div(bytes_, size) * size, rows, columns,
                        has_odd_pitch_ && rows > 1 ? columns | 1 : columns, size};
    bytes_ = region.offset + rows * region.pitch * size;
    widest_ = larger(widest_, size);
    return {region};
  }

  template <class T>
  WICK_HOST_DEVICE Slot<T> input(int rows, int columns) {
    const Slot<T> region = slot<T>(rows, columns);
    inputs_[input_count_++] = {region, false};
    return region;
  }

  /// With `rows`, only so many.
  template <class T>
  WICK_HOST_DEVICE void output(Slot<T> region, int rows = highest<int>) {
    region.rows = smaller(region.rows, rows);
    outputs_[output_count_++] = {region, Integer<T>};
  }

  /// An odd number of elements, so that neighbouring teams start in different banks.
  int scratch_bytes() const { return (ceil_div(bytes_, widest_) | 1) * widest_; }
  std::span<const Operand> inputs() const { return {inputs_, input_count_}; }
  std::span<const Operand> outputs() const { return {outputs_, output_count_}; }

 private:
  bool has_odd_pitch_;
  int bytes_ = 0;
  int widest_ = 1;
  Operand inputs_[most_operands]{};
  Operand outputs_[most_operands]{};
  size_t input_count_ = 0;
  size_t output_count_ = 0;
};

/// Any run of these words is NaN, in single and in double precision.
inline constexpr uint32_t nan_word = 0x7ff80000;

/// Calls `action(index)` for the indices from `begin` to `end`, each in one of the team's threads.
template <class Team, class Action>
WICK_INLINES_ITS_CALLS WICK_HOST_DEVICE void for_each(Team team, int begin, int end, const Action& action) {
  if constexpr (Team::has_thread_for_each) {
    if (begin + team.rank() < end) action(begin + team.rank());
  } else if constexpr (Team::lanes == 1) {
    WICK_UNROLL_IF_CONSTANT
    for (int index = begin; index < end; ++index) action(index);
  } else {
    WICK_NO_UNROLL
    for (int index = begin + team.rank(); index < end; index += team.size()) action(index);
  }
}

/// The threads of a team that have different rows.
template <class Team>
struct OneGroup : Team {
  WICK_HOST_DEVICE static int size() { return Team::lanes; }
  WICK_HOST_DEVICE static int rank() { return Team::rank() % Team::lanes; }
};

/// Calls `action(row, first_column, end_column)` on pieces that cover a matrix of this size.
template <class Team, class Action>
WICK_HOST_DEVICE void for_each_row_part(Team team, int rows, int columns, const Action& action) {
  const unsigned groups = team.size() / Team::lanes;
  const int first = team.rank() / Team::lanes * ceil_div<unsigned>(columns, groups);
  const int end = smaller<int>(first + ceil_div<unsigned>(columns, groups), columns);
  for_each(OneGroup<Team>{}, 0, rows,
           [&](int row) { action(row, groups == 1 ? 0 : first, groups == 1 ? columns : end); });
}

/// Calls `action(row, column)` for each entry, and syncs.
template <class Team, class T, class Action>
WICK_HOST_DEVICE void for_each_entry(Team team, MatrixRef<T> matrix, const Action& action) {
  for_each_row_part(team, matrix.rows, matrix.columns, [&](int row, int first, int end) {
    for (int column = first; column < end; ++column) action(row, column);
  });
  team.sync();
}

template <class Team, class T>
WICK_HOST_DEVICE void set_identity(Team team, MatrixRef<T> matrix) {
  for_each_entry(team, matrix, [&](int row, int column) { matrix(row, column) = convert<T>(row == column ? 1 : 0); });
}

/// x times 2 to the `exponent`.
template <class T>
WICK_HOST_DEVICE T shifted(T x, int exponent) {
  return fn::Ldexp::apply(x, convert<T>(exponent));
}

template <class Team, class T>
WICK_HOST_DEVICE void multiply_entries(Team team, MatrixRef<T> matrix, RealPart<T> factor) {
  for_each_entry(team, matrix, [&](int row, int column) { matrix(row, column) = matrix(row, column) * factor; });
}

/// Of one column, by the calling thread alone.
template <class T>
WICK_HOST_DEVICE RealPart<T> squared_length(MatrixRef<T> matrix, int column) {
  RealPart<T> square = 0;
  for (int row = 0; row < matrix.rows; ++row) square += squared(matrix(row, column));
  return square;
}

/// The largest real or imaginary part, which is NaN if any is.
template <class Team, class T>
WICK_HOST_DEVICE RealPart<T> largest_entry(Team team, MatrixRef<T> matrix, Part part = Part::Whole) {
  const int strictness = is_strict(part) ? 1 : 0;
  Unsigned<sizeof(RealPart<T>)> largest = 0;
  for_each_row_part(team, matrix.rows, matrix.columns, [&](int row, int first, int end) {
    if (part == Part::Lower || part == Part::StrictlyLower) end = smaller(end, row + 1 - strictness);
    if (holds_upper(part)) first = larger(first, row + strictness);
    for (int column = first; column < end; ++column) {
      const T entry = matrix(row, column);
      largest = larger(largest, larger(magnitude_bits(real(entry)), magnitude_bits(imag(entry))));
    }
  });
  largest = team.max(largest);
  team.sync();
  return bit_cast<RealPart<T>>(largest);
}

/// The first index with the largest `measure`, which is an integer from 0 up.
template <class Team, class Measure>
WICK_HOST_DEVICE int find_largest(Team team, int begin, int end, const Measure& measure) {
  decltype(measure(begin)) best = 0;
  int where = begin;
  for_each(team, begin, end, [&](int index) {
    if (const auto candidate = measure(index); candidate > best) {
      best = candidate;
      where = index;
    }
  });
  where = -team.max(best == team.max(best) ? -where : -end);
  team.sync();
  return where;
}

/// Sorts real values by selection, and calls `swap_columns(a, b)` to move what belongs to them.
template <class Team, class Real, class SwapColumns>
WICK_HOST_DEVICE void sort_values(Team team, MatrixRef<Real> values, bool descending, const SwapColumns& swap_columns) {
  using Bits = Unsigned<sizeof(Real)>;
  constexpr Bits middle = highest<Bits> >> 1;
  for (int position = 0; position + 1 < values.columns; ++position) {
    const int next = find_largest(team, position, values.columns, [&](int index) {
      const Bits distance = magnitude_bits(values[index]);
      return (values[index] < 0) == descending ? middle - distance : middle + distance;
    });
    if (next == position) continue;
    if (team.rank() == 0) swap(values[position], values[next]);
    swap_columns(position, next);
    team.sync();
  }
}

template <class Team, class T>
WICK_HOST_DEVICE void swap_columns(Team team, MatrixRef<T> matrix, int first, int second) {
  for_each(team, 0, matrix.rows, [&](int row) { swap(matrix(row, first), matrix(row, second)); });
}

}  // namespace wick::detail::small
