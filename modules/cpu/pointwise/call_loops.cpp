#include "block_loops.h"
#include "core/dispatch.h"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/pointwise/call_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wick::detail::cpu::HWY_NAMESPACE {
namespace {

template <class Function, class... Arguments>
void apply_to_each(void* result, int64_t count, const Arguments*... arguments) {
  auto* results = static_cast<decltype(Function::apply(*arguments...))*>(result);
#pragma omp simd
  for (int64_t index = 0; index < count; ++index) results[index] = Function::apply(arguments[index]...);
}

template <class Function, class T, size_t... positions>
void call_with(void* result, const void* const* arguments, int64_t count, std::index_sequence<positions...> /*all*/) {
  constexpr bool selects = Function::signature.input == Input::Selection;
  apply_to_each<Function>(result, count,
                          static_cast<const If<selects && positions == 0, bool, T>*>(arguments[positions])...);
}

template <class Function, class T>
void call_block(void* result, const void* const* arguments, int64_t count) {
  call_with<Function, T>(result, arguments, count, std::make_index_sequence<Function::signature.arity>{});
}

template <class Function, class T>
constexpr BlockLoop call_if_defined() {
  if constexpr (!ShortReal<T> && takes(Function::signature, kernel_dtype<T>)) {
    return call_block<Function, T>;
  } else {
    return nullptr;
  }
}

template <class Function, class... Ts>
constexpr std::array<BlockLoop, dtype_count> calls_of(Types<Ts...> /*list*/) {
  return {call_if_defined<Function, Ts>()...};
}

BlockLoop find_call(FunctionId function, DType dtype) {
#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX2
  constexpr auto math_loop = HWY_TARGET == HWY_AVX2 ? avx2::math_loop : avx512::math_loop;
  if (const BlockLoop vectorised = math_loop(function, dtype)) return vectorised;
#endif
  static constexpr auto table = []<class... Fs>(Types<Fs...>) {
    return std::array{calls_of<Fs>(KernelElements{})...};
  }(Functions{});
  return table.at(static_cast<size_t>(function)).at(static_cast<size_t>(dtype));
}

}  // namespace
}  // namespace wick::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::detail::cpu {

HWY_EXPORT(find_call);

BlockLoop call_loop(FunctionId function, DType dtype) { return HWY_DYNAMIC_DISPATCH(find_call)(function, dtype); }

}  // namespace wick::detail::cpu
#endif
