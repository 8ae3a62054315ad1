// The primitives of wick::signal, whose library defines their backends.
#pragma once

#include "portable/signal/correlation.h"
#include "portable/signal/filter.h"
#include "portable/signal/frames.h"
#include "primitive.h"

namespace wick::detail {

namespace dsp {

/// Of up to four sizes or strides, which are the last.
inline Extents extents_of(const Shape& shape, int64_t filler) {
  Extents extents{filler, filler, filler, filler};
  for (int dim = 1; dim <= shape.size(); ++dim) extents[Extents::count - dim] = shape[-dim];
  return extents;
}

inline Volumes volumes_of(const Array& array) {
  return {array.data, extents_of(array.shape, 1), extents_of(array.strides, 0)};
}

/// The dtype of `Total`.
constexpr DType total_dtype(DType result) {
  if (kind_of(result) >= Kind::Real) return computed_dtype(result);
  return size_of(result) == 8 ? DType::UInt64 : DType::UInt32;
}

/// The dtype in which blocks are transformed.
constexpr DType block_dtype(DType result) {
  return kind_of(result) >= Kind::Real ? computed_dtype(result) : DType::Float64;
}

/// How much more a direct term costs beside an element of a block than it does for floats.
constexpr double cost_beside_blocks(DType result) {
  if (kind_of(result) >= Kind::Real) return kind_of(result) == Kind::Complex ? 2 : 1;
  return size_of(result) == 8 ? 2 : 0.7;
}

}  // namespace dsp

namespace backend {

/// Transforms the last 1 to 3 dimensions, in float or double. If one side is real, the other has only the frequencies
/// from 0 up along the last. The output is contiguous, but that its rows may be further apart.
struct Fft {
  const Array& input;
  const Array& output;
  int rank;
  bool is_inverse;
  double scale;
  /// Copies the input, scaled, and transforms the copy. It is null for that: then the scale is 1, the input may be
  /// overwritten or lie under the output, it is laid out likewise, and it is Hermitian if the output is real.
  Decomposition from_copy;

  /// The sizes of the transform.
  Shape sizes() const {
    const Shape& shape = kind_of(input.dtype) == Kind::Real ? input.shape : output.shape;
    Shape last;
    for (int dim = -rank; dim < 0; ++dim) last.push_back(shape[dim]);
    return last;
  }
};

/// How many bytes of a long job several primitives should work on at once.
struct FindPartSize {
  bool takes_scratch;  ///< whether a part needs memory of its own
  int64_t& bytes;
};

/// Runs a work of portable/signal on each piece. The arrays are its `Operands`.
template <class Work>
struct RunOnPieces {
  Work work;
  dsp::Pieces pieces;
  const Array& first;
  const Array& second;
  const Array& third;

  dsp::Operands operands() const { return {dsp::volumes_of(first), dsp::volumes_of(second), dsp::volumes_of(third)}; }
};

/// What overlap-save costs a backend, in a unit of its own.
struct BlockCosts {
  double call;
  double row;             ///< of each block, along its last transformed dimension
  double element;         ///< of each block, and half as much again for each further dimension
  double level;           ///< more for an element, for each doubling of a block's side beyond
  int64_t longest_cheap;  ///< this one
};

/// A `dsp::Correlation` of arrays with four dimensions and any dtypes. The output is contiguous.
struct Correlate {
  /// Overlap-save has written the output, and only what its guard names is to be done.
  struct Repairs {
    dsp::BlockGuard guard;
    const Array& exponents;
  };

  const Array& input;
  const Array& kernel;
  const Array& output;
  dsp::Extents origin;
  const Repairs* repairs;
  /// Takes overlap-save and returns true, if that costs less than the first argument. It is null with `repairs`.
  FunctionRef<bool(double, const BlockCosts&)> try_blocks;

  dsp::Correlation correlation() const {
    return {dsp::volumes_of(input), dsp::volumes_of(kernel), dsp::volumes_of(output), origin};
  }
};

}  // namespace backend
}  // namespace wick::detail
