// A counting sort of segments by the bit width of their length: one launch counts each class, and a second lists its
// members. Each segment that has elements is in exactly one list.
#include <bit>
#include <cuda/std/bit>

#include "segment_classes.h"

namespace wick::detail::cuda {
namespace {

constexpr int threads = 1024;
constexpr int long_class = std::bit_width<unsigned>(tuning::largest_tile);
constexpr int classes = long_class + 1;

using Count = unsigned long long;  // as atomicAdd spells it

struct Lists {
  Count* sizes;
  ShortSegment* of_class[long_class];
  Segment* of_long;
};

/// Counts each class, and fills the lists that are not null. Their order is arbitrary, and changes no result.
__global__ void __launch_bounds__(threads)
    classify_kernel(const int64_t* offsets, int64_t segments, int longest_short, const __grid_constant__ Lists lists) {
  __shared__ uint32_t sizes[classes];
  __shared__ Count starts[classes];
  if (threadIdx.x < classes) sizes[threadIdx.x] = 0;
  const int64_t number = int64_t{blockIdx.x} * threads + threadIdx.x;
  const Segment segment =
      number < segments ? Segment{offsets[number], offsets[number + 1] - offsets[number]} : Segment{};
  const int own_class =
      segment.length > longest_short
          ? long_class
          : ::cuda::std::bit_width<uint32_t>(max(static_cast<int>(segment.length), tuning::shortest_segment_class) - 1);
  __syncthreads();
  const uint32_t place = segment.length > 0 ? atomicAdd(&sizes[own_class], 1) : 0;
  __syncthreads();
  if (threadIdx.x < classes) starts[threadIdx.x] = atomicAdd(&lists.sizes[threadIdx.x], sizes[threadIdx.x]);
  __syncthreads();
  if (segment.length == 0) return;
  if (own_class == long_class) {
    if (lists.of_long != nullptr) lists.of_long[starts[own_class] + place] = segment;
  } else if (lists.of_class[own_class] != nullptr) {
    lists.of_class[own_class][starts[own_class] + place] = ShortSegment(segment);
  }
}

}  // namespace

SegmentClasses classify_segments(Context& context, const Array& offsets, int64_t elements, int longest_short) {
  const int64_t segments = offsets.numel() - 1;
  const auto run = [&](Lists& lists) {
    lists.sizes = context.zeros<Count>(classes);
    context.launch(classify_kernel, ceil_div(segments, threads), threads, 0, offsets.as<int64_t>(), segments,
                   longest_short, lists);
  };
  Lists counted{.of_long = context.scratch<Segment>(elements / longest_short)};
  run(counted);
  const std::vector<Count> sizes = context.download(counted.sizes, classes);

  SegmentClasses classified;
  if (sizes[long_class] > 0) classified.long_segments = context.download(counted.of_long, sizes[long_class]);
  Lists filled{};
  for (int number = 0; number < long_class; ++number) {
    if (sizes[number] == 0) continue;
    filled.of_class[number] = context.scratch<ShortSegment>(sizes[number]);
    classified.short_classes.push_back({filled.of_class[number], static_cast<int64_t>(sizes[number]), 1 << number});
  }
  if (!classified.short_classes.empty()) run(filled);
  return classified;
}

}  // namespace wick::detail::cuda
