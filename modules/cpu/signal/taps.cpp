#include "taps.h"

#include "core/dispatch.h"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/signal/taps.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wick::detail::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class Lane>
void add_taps_of(const TapLoop& loop) {
  const hn::CappedTag<Lane, group_bytes / 4 / sizeof(Lane)> tag;
  const int64_t lanes = hn::Lanes(tag);
  for (int64_t start = 0; start < loop.count; start += 4 * lanes) {
    auto first = hn::Zero(tag);
    auto second = first;
    auto third = first;
    auto fourth = first;
    const auto* taps = static_cast<const Lane*>(loop.taps);
    for (int64_t row = 0; row < loop.rows; ++row) {
      const Lane* window = static_cast<const Lane*>(loop.windows) + row * loop.pitch + start;
      for (int column = 0; column < loop.columns; ++column, window += loop.step, taps += loop.step) {
        const auto tap = hn::Set(tag, *taps);
        first = hn::MulAdd(hn::LoadU(tag, window), tap, first);
        second = hn::MulAdd(hn::LoadU(tag, window + lanes), tap, second);
        third = hn::MulAdd(hn::LoadU(tag, window + 2 * lanes), tap, third);
        fourth = hn::MulAdd(hn::LoadU(tag, window + 3 * lanes), tap, fourth);
      }
    }
    Lane* const totals = static_cast<Lane*>(loop.totals) + start;
    hn::StoreU(hn::Add(hn::LoadU(tag, totals), first), tag, totals);
    hn::StoreU(hn::Add(hn::LoadU(tag, totals + lanes), second), tag, totals + lanes);
    hn::StoreU(hn::Add(hn::LoadU(tag, totals + 2 * lanes), third), tag, totals + 2 * lanes);
    hn::StoreU(hn::Add(hn::LoadU(tag, totals + 3 * lanes), fourth), tag, totals + 3 * lanes);
  }
}

AddTaps find_add_taps(DType lane) {
  if (kind_of(lane) == Kind::Real) return lane == DType::Float32 ? add_taps_of<float> : add_taps_of<double>;
  return lane == DType::UInt32 ? add_taps_of<uint32_t> : add_taps_of<uint64_t>;
}

}  // namespace
}  // namespace wick::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::detail::cpu {

HWY_EXPORT(find_add_taps);

AddTaps add_taps(DType lane) { return HWY_DYNAMIC_DISPATCH(find_add_taps)(lane); }

}  // namespace wick::detail::cpu
#endif
