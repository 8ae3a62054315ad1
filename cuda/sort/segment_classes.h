// Groups ragged segments by length, so that each group can go to the method that suits it.
#pragma once

#include <vector>

#include "sort.h"

namespace wick::detail::cuda {

struct SegmentClasses {
  /// Segments that fill more than half of `longest`, or in the first class any less. The list is on the GPU.
  struct Class {
    const ShortSegment* segments;
    int64_t count;
    int longest;
  };

  std::vector<Class> short_classes;
  std::vector<Segment> long_segments;
};

/// Leaves out empty segments and classes. `longest_short` is a power of two. This waits for the stream.
SegmentClasses classify_segments(Context& context, const Array& offsets, int64_t elements, int longest_short);

}  // namespace wick::detail::cuda
