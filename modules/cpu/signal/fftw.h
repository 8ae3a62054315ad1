// Transforms of contiguous lines, by any library with FFTW3's interface.
#pragma once

#include <memory>

#include "core/dtype.h"

namespace wick::detail::cpu {

struct LineTransform {
  int64_t length;  ///< of the signal
  int64_t lines;   ///< which follow each other with no gap
  DType from;
  DType to;
  bool is_inverse;

  /// The elements in a line of that side.
  int64_t width(DType side) const { return from != to && kind_of(side) == Kind::Complex ? length / 2 + 1 : length; }
};

/// Threads may share one.
class LinePlan {
 public:
  /// From a cache. Plans are estimated and not timed, so that results repeat.
  static std::shared_ptr<LinePlan> of(const LineTransform& transform);

  /// Whether `run` takes lines at this address.
  static bool is_aligned(std::byte* address);

  virtual ~LinePlan() = default;

  /// The two must not overlap. A transform to real numbers destroys its input.
  virtual void run(std::byte* input, std::byte* output) const = 0;
};

}  // namespace wick::detail::cpu
