// Transcendental functions on SLEEF's x86 vector routines, each good to one ulp.
// The build compiles this file whole for each instruction set, WICK_ISA. Target attributes on functions would not do:
// under them Clang passes wide vectors on the stack, where SLEEF expects them in registers.
#include <hwy/highway.h>
#include <sleef.h>

#include <algorithm>
#include <numbers>

#include "block_loops.h"

// SLEEF puts the lane count and the instruction set into each name, so only a macro can form them.
#ifdef __AVX512F__
#define WICK_SLEEF(name, ulps) Sleef_##name##f16_##ulps##avx512f, Sleef_##name##d8_##ulps##avx512f
#else
#define WICK_SLEEF(name, ulps) Sleef_##name##f8_##ulps##avx2, Sleef_##name##d4_##ulps##avx2
#endif

namespace wick::detail::cpu::WICK_ISA {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class Scalar, auto for_floats, auto for_doubles>
struct Sleef {
  using Function = Scalar;

  template <class V, class... Others>
  static V apply(V first, Others... others) {
    if constexpr (is_same<hn::TFromV<V>, float>) {
      return V{for_floats(first.raw, others.raw...)};
    } else {
      return V{for_doubles(first.raw, others.raw...)};
    }
  }
};

/// For floats this is written out, as inlining makes it over twice as fast as SLEEF's call.
struct Exp {
  using Function = fn::Exp;

  template <class V>
  static HWY_INLINE V apply(V x) {
    if constexpr (is_same<hn::TFromV<V>, double>) {
      return Sleef<fn::Exp, WICK_SLEEF(exp, u10)>::apply(x);
    } else {
      const hn::DFromV<V> tag;
      const hn::RebindToSigned<decltype(tag)> integers;
      const auto all = [&](float value) { return hn::Set(tag, value); };
      // Arithmetic that underflows is slow, and masks make it common, so a result of 0 is not computed.
      const auto is_zero = hn::Lt(x, all(-104));
      // Beyond the clamp the result is infinite. Given a NaN, x86's minimum returns its second operand.
      const V clamped = hn::IfThenZeroElse(is_zero, hn::Min(all(105), x));
      // x = twos ln 2 + rest, with ln 2 in two parts.
      const V twos = hn::Round(hn::Mul(clamped, all(std::numbers::log2e_v<float>)));
      const V rest = hn::NegMulAdd(twos, all(-0x1.05c610p-29F), hn::NegMulAdd(twos, all(0x1.62e430p-1F), clamped));
      // Taylor's series, in pairs of terms so that fewer operations wait for each other. The sixth term is a
      // little larger, and so makes up for the missing eighth.
      const V square = hn::Mul(rest, rest);
      const auto pair = [&](float factorial, float next) {
        return hn::MulAdd(rest, all(1 / next), all(1 / factorial));
      };
      const V tail = hn::MulAdd(hn::MulAdd(pair(718.5F, 5040), square, pair(24, 120)), square, pair(2, 6));
      const V series = hn::Add(hn::MulAdd(tail, square, rest), all(1));
      // Scaling in two halves reaches subnormal results and overflow with one rounding. A NaN's half shifts to 0.
      const auto times_power = [&](V value, auto exponent) {
        return hn::BitCast(tag, hn::Add(hn::BitCast(integers, value), hn::ShiftLeft<23>(exponent)));
      };
      const auto whole = hn::ConvertInRangeTo(integers, twos);
      const auto half = hn::ShiftRight<1>(whole);
      return hn::IfThenZeroElse(is_zero, hn::Mul(times_power(series, half), times_power(all(1), hn::Sub(whole, half))));
    }
  }
};

struct Sigmoid {
  using Function = fn::Sigmoid;

  template <class V>
  static HWY_INLINE V apply(V x) {
    const V one = hn::Set(hn::DFromV<V>{}, 1);
    const V small = Exp::apply(hn::Neg(hn::Abs(x)));
    return hn::Div(hn::IfNegativeThenElse(x, small, one), hn::Add(one, small));
  }
};

/// As fn::gated.
template <class V>
HWY_INLINE V gated(V x, V share) {
  return hn::IfThenElse(hn::Eq(share, hn::Zero(hn::DFromV<V>{})), hn::Neg(share), hn::Mul(x, share));
}

struct Gelu {
  using Function = fn::Gelu;

  template <class V>
  static HWY_INLINE V apply(V x) {
    const auto all = [](hn::TFromV<V> value) { return hn::Set(hn::DFromV<V>{}, value); };
    if constexpr (is_same<hn::TFromV<V>, double>) {
      const V scaled = hn::Mul(x, all(-Function::root_of_half));
      return gated(x, hn::Mul(Sleef<Function, WICK_SLEEF(erfc, u15)>::apply(scaled), all(0.5)));
    } else {
      const V u = hn::Div(all(1), hn::MulAdd(hn::Abs(x), all(0.375F), all(1)));
      V polynomial = all(Function::tail_coefficient(0));
      for (int term = 1; term < Function::tail_terms; ++term)
        polynomial = hn::MulAdd(polynomial, u, all(Function::tail_coefficient(term)));
      const V tail = hn::Mul(hn::Mul(polynomial, u), Exp::apply(hn::Mul(hn::Mul(x, all(-0.5F)), x)));
      return gated(x, hn::IfNegativeThenElse(x, tail, hn::Sub(all(1), tail)));
    }
  }
};

struct Silu {
  using Function = fn::Silu;

  template <class V>
  static HWY_INLINE V apply(V x) {
    return gated(x, Sigmoid::apply(x));
  }
};

struct Pow {
  using Function = fn::Pow;

  template <class V>
  static V apply(V base, V exponent) {
    const hn::DFromV<V> tag;
    const auto squares = hn::Eq(exponent, hn::Set(tag, 2));
    const V square = hn::Mul(base, base);
    if (hn::AllTrue(tag, squares)) return square;
    return hn::IfThenElse(squares, square, Sleef<fn::Pow, WICK_SLEEF(pow, u10)>::apply(base, exponent));
  }
};

using Routines = Types<Exp, Sigmoid, Gelu, Silu, Pow, Sleef<fn::Expm1, WICK_SLEEF(expm1, u10)>,
                       Sleef<fn::Log, WICK_SLEEF(log, u10)>, Sleef<fn::Log1p, WICK_SLEEF(log1p, u10)>,
                       Sleef<fn::Log2, WICK_SLEEF(log2, u10)>, Sleef<fn::Log10, WICK_SLEEF(log10, u10)>,
                       Sleef<fn::Sin, WICK_SLEEF(sin, u10)>, Sleef<fn::Cos, WICK_SLEEF(cos, u10)>,
                       Sleef<fn::Tan, WICK_SLEEF(tan, u10)>, Sleef<fn::Asin, WICK_SLEEF(asin, u10)>,
                       Sleef<fn::Acos, WICK_SLEEF(acos, u10)>, Sleef<fn::Atan, WICK_SLEEF(atan, u10)>,
                       Sleef<fn::Sinh, WICK_SLEEF(sinh, u10)>, Sleef<fn::Cosh, WICK_SLEEF(cosh, u10)>,
                       Sleef<fn::Tanh, WICK_SLEEF(tanh, u10)>, Sleef<fn::Asinh, WICK_SLEEF(asinh, u10)>,
                       Sleef<fn::Acosh, WICK_SLEEF(acosh, u10)>, Sleef<fn::Atanh, WICK_SLEEF(atanh, u10)>,
                       Sleef<fn::Erf, WICK_SLEEF(erf, u10)>, Sleef<fn::Lgamma, WICK_SLEEF(lgamma, u10)>,
                       Sleef<fn::Atan2, WICK_SLEEF(atan2, u10)>, Sleef<fn::Hypot, WICK_SLEEF(hypot, u05)>>;

template <class Routine, class T, class... Pointers>
HWY_INLINE void apply_to_vector(T* results, size_t count, Pointers... arguments) {
  const hn::ScalableTag<T> tag;
  const bool is_whole = count == hn::Lanes(tag);
  auto values = Routine::apply((is_whole ? hn::LoadU(tag, arguments) : hn::LoadN(tag, arguments, count))...);
  // Near the top of the range some routines overflow early, so the scalar function has the last word on infinity.
  if (!OneOf<Routine, Exp, Sigmoid, Gelu, Silu> && !hn::AllFalse(tag, hn::IsInf(values))) [[unlikely]] {
    std::array<T, hn::MaxLanes(tag)> lanes;
    hn::StoreU(values, tag, lanes.data());
    for (size_t lane = 0; lane < count; ++lane) {
      if (fn::Isinf::apply(lanes[lane])) lanes[lane] = Routine::Function::apply(arguments[lane]...);
    }
    values = hn::LoadU(tag, lanes.data());
  }
  if (is_whole) {
    hn::StoreU(values, tag, results);
  } else {
    hn::StoreN(values, tag, results, count);
  }
}

template <class Routine, class T>
void math_block(void* result, const void* const* arguments, int64_t count) {
  const auto lanes = static_cast<int64_t>(hn::Lanes(hn::ScalableTag<T>{}));
  T* results = static_cast<T*>(result);
  const T* first = static_cast<const T*>(arguments[0]);
  const auto apply = [&](int64_t start, size_t part) __attribute__((always_inline)) {
    if constexpr (Routine::Function::signature.arity == 1) {
      apply_to_vector<Routine>(results + start, part, first + start);
    } else {
      apply_to_vector<Routine>(results + start, part, first + start, static_cast<const T*>(arguments[1]) + start);
    }
  };
  int64_t done = 0;
  for (; done + lanes <= count; done += lanes) apply(done, lanes);
  if (done < count) apply(done, count - done);
}

template <class T, class... All>
constexpr auto loops_of(Types<All...> /*routines*/) {
  std::array<BlockLoop, Functions::size> loops{};
  ((loops[static_cast<size_t>(id_of<typename All::Function>)] = math_block<All, T>), ...);
  return loops;
}

}  // namespace

BlockLoop math_loop(FunctionId function, DType dtype) {
  static constexpr std::array tables{loops_of<float>(Routines{}), loops_of<double>(Routines{})};
  if (dtype != DType::Float32 && dtype != DType::Float64) return nullptr;
  return tables.at(dtype == DType::Float32 ? 0 : 1).at(static_cast<size_t>(function));
}

}  // namespace wick::detail::cpu::WICK_ISA
