// What the signal kernels work on. NVRTC reads the headers of this folder too.
#pragma once

#include "portable/small/scalar.h"

namespace wick::detail::dsp {

using small::is_finite;
using small::larger;
using small::smaller;
using small::operator+;
using small::operator*;

/// Sizes, strides or a position, in a batch and three dimensions.
struct Extents {
  static constexpr int count = 4;
  int64_t values[count];

  Extents() = default;
  WICK_HOST_DEVICE Extents(int64_t batch, int64_t plane, int64_t row, int64_t column)
      : values{batch, plane, row, column} {}

  WICK_HOST_DEVICE int64_t operator[](int dim) const { return values[dim]; }
  WICK_HOST_DEVICE int64_t& operator[](int dim) { return values[dim]; }
  WICK_HOST_DEVICE int64_t volume() const { return values[0] * values[1] * values[2] * values[3]; }
};

/// Divides `number` by `size`, and returns the remainder.
WICK_HOST_DEVICE int64_t take_index(uint64_t& number, uint64_t size) {
  if (size == 1) return 0;
  const uint64_t quotient = number / size;
  const uint64_t index = number - quotient * size;
  number = quotient;
  return static_cast<int64_t>(index);
}

/// An array of four dimensions. A *row* lies along the last.
struct Volumes {
  void* data;
  Extents sizes;
  Extents strides;

  WICK_HOST_DEVICE int64_t offset(const Extents& at) const {
    return at[0] * strides[0] + at[1] * strides[1] + at[2] * strides[2] + at[3] * strides[3];
  }

  template <class T>
  WICK_HOST_DEVICE T* address(const Extents& at) const {
    return static_cast<T*>(data) + offset(at);
  }

  WICK_HOST_DEVICE Extents start_of_row(uint64_t row) const {
    const int64_t third = take_index(row, sizes[2]);
    const int64_t second = take_index(row, sizes[1]);
    return {static_cast<int64_t>(row), second, third, 0};
  }

  WICK_HOST_DEVICE bool has_row(const Extents& at) const {
    return at[0] >= 0 && at[0] < sizes[0] && at[1] >= 0 && at[1] < sizes[1] && at[2] >= 0 && at[2] < sizes[2];
  }
};

/// A rectangle in one plane.
struct Rectangle {
  Extents start;
  int rows;
  int columns;

  WICK_HOST_DEVICE Extents sizes() const { return {1, 1, rows, columns}; }
};

/// Of a work on pieces. The first may hold any type, `Stored`, and the second the type `T` that the work computes in.
struct Operands {
  Volumes first;
  Volumes second;
  Volumes third;
};

/// How the rows are cut that a work covers.
struct Pieces {
  int64_t rows;
  int64_t columns;
  int64_t length = 1024;

  WICK_HOST_DEVICE int64_t in_row() const { return ceil_div(columns, length); }
};

/// What one team of threads does. `Team::for_each(count, action)` shares out indices; given a `read` and a `write`
/// instead, it may read several before it writes. `Team::raise(most, value)` makes `most` at least as large as a
/// value that the threads agree on, such as their `Team::max`, atomically.
struct Piece {
  int64_t row;
  int64_t number;  ///< in its row
  int64_t begin;
  int count;

  WICK_HOST_DEVICE static Piece of(const Pieces& pieces, int64_t row, int64_t number) {
    const int64_t begin = number * pieces.length;
    return {row, number, begin, static_cast<int>(smaller(pieces.length, pieces.columns - begin))};
  }
};

WICK_HOST_DEVICE int round_up(int count, int unit) { return ceil_div(count, unit) * unit; }

WICK_HOST_DEVICE int clamped(int64_t position, int count) {
  return static_cast<int>(smaller<int64_t>(larger<int64_t>(position, 0), count));
}

/// On a GPU, complex numbers are aligned to their size, and as one of these they take one access.
template <class T>
#ifdef __CUDA_ARCH__
struct alignas(sizeof(T)) Whole {
#else
struct Whole {
#endif
  T value;
};

template <class T>
WICK_HOST_DEVICE T load(const T* address) {
  const Whole<T> whole = *reinterpret_cast<const Whole<T>*>(address);
  return whole.value;
}

template <class T>
WICK_HOST_DEVICE void store(T* address, T value) {
  *reinterpret_cast<Whole<T>*>(address) = {value};
}

/// The larger of the parts' sizes. It is not finite unless both are.
template <class T>
WICK_HOST_DEVICE RealPart<T> largest_part(T x) {
  return bit_cast<RealPart<T>>(larger(small::magnitude_bits(small::real(x)), small::magnitude_bits(small::imag(x))));
}

}  // namespace wick::detail::dsp
