#include "reducer_loops.h"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/reduce/reducer_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wick::detail::cpu::HWY_NAMESPACE {
namespace {

/// Several rows at once spare loads and stores of the totals.
template <class Reducer, class T, int rows>
void add_rows(typename Reducer::Total* __restrict totals, const LaneValues values, int64_t first_row) {
  const T* __restrict data = reinterpret_cast<const T*>(values.data) + first_row * values.row_stride;
  const int64_t* __restrict positions = values.lane_positions;
  for (int64_t lane = 0; lane < values.lanes; ++lane) {
    auto total = totals[lane];
#pragma GCC unroll 8
    for (int row = 0; row < rows; ++row) {
      total = Reducer::add(total, data[row * values.row_stride + lane],
                           values.first_position + (first_row + row) * values.row_step + positions[lane]);
    }
    totals[lane] = total;
  }
}

template <class Reducer, class T>
void add(void* totals, const LaneValues& values) {
  constexpr int together = 8;
  auto* typed = static_cast<Reducer::Total*>(totals);
  int64_t row = 0;
  for (; row + together <= values.rows; row += together) add_rows<Reducer, T, together>(typed, values, row);
  for (; row < values.rows; ++row) add_rows<Reducer, T, 1>(typed, values, row);
}

template <class Reducer>
void merge(void* totals, const void* others, int64_t count) {
  auto* __restrict own = static_cast<Reducer::Total*>(totals);
  const auto* __restrict other = static_cast<const Reducer::Total*>(others);
  for (int64_t lane = 0; lane < count; ++lane) own[lane] = Reducer::combine(own[lane], other[lane]);
}

template <class Reducer>
void finish(Results results, const void* totals, int64_t count, const Epilogue& shared_epilogue) {
  const Epilogue epilogue = shared_epilogue;  // a copy that the stores cannot alias
  for (int64_t lane = 0; lane < count; ++lane)
    put<Reducer>(results, lane, static_cast<const Reducer::Total*>(totals)[lane], epilogue);
}

ReducerLoops find_loops(ReducerId reducer, DType dtype) {
  return visit_reducer(reducer, dtype, []<class T, class Typed>(Tag<T>, Typed) {
    return ReducerLoops{ErasedReducer::of<Typed>(), add<Typed, T>, merge<Typed>, finish<Typed>};
  });
}

}  // namespace
}  // namespace wick::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::detail::cpu {

HWY_EXPORT(find_loops);

ReducerLoops reducer_loops(ReducerId reducer, DType dtype) { return HWY_DYNAMIC_DISPATCH(find_loops)(reducer, dtype); }

}  // namespace wick::detail::cpu
#endif
