#include "block_loops.h"
#include "core/dispatch.h"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/pointwise/cast_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wick::detail::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Uses the processor's conversion between Half and float, if it has one. Returns how many it converted.
template <class To, class From>
int64_t cast_natively([[maybe_unused]] To* to, [[maybe_unused]] const From* from, [[maybe_unused]] int64_t count) {
  int64_t done = 0;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  const hn::ScalableTag<float> floats;
  const hn::Rebind<hwy::float16_t, decltype(floats)> halves;
  const auto lanes = static_cast<int64_t>(hn::Lanes(floats));
  if constexpr (is_same<To, float> && is_same<From, Half>) {
    for (; done + lanes <= count; done += lanes) {
      const auto* source = reinterpret_cast<const hwy::float16_t*>(from + done);
      hn::StoreU(hn::PromoteTo(floats, hn::LoadU(halves, source)), floats, to + done);
    }
  } else if constexpr (is_same<To, Half> && is_same<From, float>) {
    for (; done + lanes <= count; done += lanes) {
      auto* target = reinterpret_cast<hwy::float16_t*>(to + done);
      hn::StoreU(hn::DemoteTo(halves, hn::LoadU(floats, from + done)), halves, target);
    }
  }
#endif
  return done;
}

template <class To, class From>
void cast_block(void* result, const void* const* arguments, int64_t count) {
  auto* __restrict to = static_cast<To*>(result);
  const auto* __restrict from = static_cast<const From*>(arguments[0]);
  for (int64_t index = cast_natively(to, from, count); index < count; ++index) to[index] = convert<To>(from[index]);
}

template <class To, class... Froms>
constexpr std::array<BlockLoop, dtype_count> casts_to(Types<Froms...> /*list*/) {
  return {cast_block<To, Froms>...};
}

BlockLoop find_cast(DType to, DType from) {
  static constexpr auto table = []<class... Tos>(Types<Tos...> all) {
    return std::array{casts_to<Tos>(all)...};
  }(KernelElements{});
  return table.at(static_cast<size_t>(to)).at(static_cast<size_t>(from));
}

}  // namespace
}  // namespace wick::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::detail::cpu {

HWY_EXPORT(find_cast);

BlockLoop cast_loop(DType to, DType from) { return HWY_DYNAMIC_DISPATCH(find_cast)(to, from); }

}  // namespace wick::detail::cpu
#endif
