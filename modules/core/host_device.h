// The base of the headers that the host compiler, nvcc and NVRTC all read.
// NVRTC has no standard library, so those headers use only what is declared here.
#pragma once

#ifdef __CUDACC_RTC__
using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long;
#else
#include <math.h>  // NOLINT(modernize-deprecated-headers): global overloads, as in device code

#include <cstdint>
#endif

// For both devices: inlined, or called where the code is too long to repeat.
#ifdef __CUDACC__
#define WICK_HOST_DEVICE __host__ __device__ __forceinline__
#define WICK_HOST_DEVICE_CALLED __host__ __device__ __noinline__ inline
#define WICK_INLINES_ITS_CALLS
#else
#define WICK_HOST_DEVICE [[gnu::always_inline]] inline
#define WICK_HOST_DEVICE_CALLED [[gnu::noinline]] inline
#define WICK_INLINES_ITS_CALLS [[gnu::flatten]]  // or a long lambda does not see its caller's constants
#endif

#ifdef __CUDA_ARCH__
#define WICK_UNROLL_IF_CONSTANT _Pragma("unroll")
#define WICK_NO_UNROLL _Pragma("unroll 1")
#else
#define WICK_UNROLL_IF_CONSTANT
#define WICK_NO_UNROLL
#endif

namespace wick::detail {

template <class... Ts>
struct Types {
  static constexpr int size = sizeof...(Ts);
};

template <class... As, class... Bs>
WICK_HOST_DEVICE Types<As..., Bs...> operator+(Types<As...> /*first*/, Types<Bs...> /*second*/) {
  return {};
}

template <int index, class List>
struct Nth;
template <int index, class First, class... Rest>
struct Nth<index, Types<First, Rest...>> : Nth<index - 1, Types<Rest...>> {};
template <class First, class... Rest>
struct Nth<0, Types<First, Rest...>> {
  using Type = First;
};
template <int index, class List>
using TypeAt = typename Nth<index, List>::Type;

template <class A, class B>
inline constexpr bool is_same = false;
template <class A>
inline constexpr bool is_same<A, A> = true;

template <class T, class... Candidates>
concept OneOf = (is_same<T, Candidates> || ...);

template <bool condition, class Then, class Else>
struct Choice {
  using Type = Then;
};
template <class Then, class Else>
struct Choice<false, Then, Else> {
  using Type = Else;
};
template <bool condition, class Then, class Else>
using If = typename Choice<condition, Then, Else>::Type;

template <int bytes>
using Unsigned = If<bytes == 1, uint8_t, If<bytes == 2, uint16_t, If<bytes == 4, uint32_t, uint64_t>>>;

template <class To, class From>
WICK_HOST_DEVICE constexpr To bit_cast(const From& from) {
  return __builtin_bit_cast(To, from);
}

template <class Count>
WICK_HOST_DEVICE constexpr Count ceil_div(Count count, If<true, Count, void> group) {
  return (count + group - 1) / group;
}

/// The size of the fewest parts of at most `most`, if they are as equal as can be.
WICK_HOST_DEVICE constexpr int64_t even_part(int64_t count, int64_t most) {
  return ceil_div(count, ceil_div(count, most));
}

}  // namespace wick::detail
