// What reductions and scans compute, written once for both devices. A reducer of Ts has
//   Total, and its identity();
//   add(total, value, position), for positions that ascend;
//   combine(a, b), for totals in any order;
//   finish(total, Epilogue), which gives the result; and perhaps second(total), a further one.
// The lists at the end make it known to operations and to both backends.
#pragma once

#include "portable/functions/comparison.h"

namespace wick::detail {

/// What turns a total into a mean, a variance or a deviation.
struct Epilogue {
  double divisor = 1;
  double count = 0;
  bool takes_root = false;
};

template <class Reducer>
concept HasSecond = requires(typename Reducer::Total total) { Reducer::second(total); };

template <class Reducer>
concept GivesPosition = HasSecond<Reducer> && is_same<decltype(Reducer::second({})), int64_t>;

}  // namespace wick::detail

namespace wick::detail::reducers {

/// Floats are added as doubles, so that they neither overflow nor cancel on the way.
template <class T>
struct Sum {
  using Total = If<is_same<T, float>, double, T>;

  WICK_HOST_DEVICE static Total identity() { return 0; }
  WICK_HOST_DEVICE static Total add(Total total, T value, int64_t /*position*/) { return combine(total, value); }
  WICK_HOST_DEVICE static Total combine(Total a, Total b) { return fn::Add::apply(a, b); }
  WICK_HOST_DEVICE static Total finish(Total total, const Epilogue& epilogue) {
    if constexpr (is_same<T, float>) {
      if (epilogue.divisor != 1) total /= epilogue.divisor;
    }
    return total;
  }
};

/// Doubles carry their rounding errors along, and a shrunken sum for when the true one overflows.
template <>
struct Sum<double> {
  struct Total {
    double sum;
    double error;
    double shrunken;
  };
  static constexpr double shrinking = 0x1p-64;

  WICK_HOST_DEVICE static Total identity() { return {}; }

  WICK_HOST_DEVICE static Total add(Total total, double value, int64_t /*position*/) {
    return {total.sum + value, total.error + fn::ErrorOfSum::apply(total.sum, value),
            total.shrunken + value * shrinking};
  }

  WICK_HOST_DEVICE static Total combine(Total a, Total b) {
    return {a.sum + b.sum, a.error + b.error + fn::ErrorOfSum::apply(a.sum, b.sum), a.shrunken + b.shrunken};
  }

  WICK_HOST_DEVICE static double finish(Total total, const Epilogue& epilogue) {
    const double sum = total.sum + total.error;
    const bool fits = sum - sum == 0;
    return Sum<float>::finish(fits ? sum : total.shrunken, epilogue) * (fits ? 1 : 1 / shrinking);
  }
};

template <class Real>
struct Sum<ComplexOf<Real>> {
  using Part = Sum<Real>;
  using Total = ComplexOf<typename Part::Total>;

  WICK_HOST_DEVICE static Total identity() { return {}; }
  WICK_HOST_DEVICE static Total add(Total total, ComplexOf<Real> value, int64_t position) {
    return {Part::add(total.real, value.real, position), Part::add(total.imag, value.imag, position)};
  }
  WICK_HOST_DEVICE static Total combine(Total a, Total b) {
    return {Part::combine(a.real, b.real), Part::combine(a.imag, b.imag)};
  }
  WICK_HOST_DEVICE static ComplexOf<double> finish(Total total, const Epilogue& epilogue) {
    return {Part::finish(total.real, epilogue), Part::finish(total.imag, epilogue)};
  }
};

/// Whole powers of two are moved out of the way, so that the product neither overflows nor underflows before its end.
template <class T>
struct Product {
  using Wide = Widened<T>;
  struct Total {
    Wide rest;
    double exponent;
  };
  static constexpr double largest_rest = 0x1p250;  ///< and its reciprocal is the smallest

  WICK_HOST_DEVICE static Total identity() { return {convert<Wide>(1), 0}; }

  WICK_HOST_DEVICE static Total add(Total total, T value, int64_t /*position*/) {
#ifdef __CUDA_ARCH__
    return times(total, value);
#else
    return combine(total, as_total(value));  // with no branch, for SIMD
#endif
  }

  /// A product seldom needs rescaling, and a branch keeps that out of the chain of multiplications.
  template <OneOf<T, Wide> Factor>
  WICK_HOST_DEVICE static Total times(Total total, Factor factor) {
    const Wide rest = fn::Multiply::apply(total.rest, convert<Wide>(factor));
    if (is_moderate(rest)) [[likely]]
      return {rest, total.exponent};
    return combine(total, as_total(factor));
  }

  WICK_HOST_DEVICE static Total combine(Total a, Total b) {
    return normalised({fn::Multiply::apply(a.rest, b.rest), a.exponent + b.exponent});
  }

  WICK_HOST_DEVICE static Wide finish(Total total, const Epilogue& /*epilogue*/) {
    if (total.exponent == 0) [[likely]]
      return total.rest;
    const auto exponent = static_cast<int>(fn::Clamp::apply(total.exponent, -3000.0, 3000.0));
    return each_part(total.rest, [exponent](double part) { return ::ldexp(part, exponent); });
  }

 private:
  template <class Change>
  WICK_HOST_DEVICE static Wide each_part(Wide x, const Change& change) {
    if constexpr (ComplexNumber<T>) {
      return {change(x.real), change(x.imag)};
    } else {
      return change(x);
    }
  }

  WICK_HOST_DEVICE static double size_of(Wide x) {
    double size = ::fabs(convert<double>(x));
    if constexpr (ComplexNumber<T>) size += ::fabs(x.imag);
    return size;
  }

  WICK_HOST_DEVICE static bool is_moderate(Wide x) {
    return size_of(x) >= 1 / largest_rest && size_of(x) <= largest_rest;
  }

  template <class Factor>
  WICK_HOST_DEVICE static Total as_total(Factor factor) {
    const Total total{convert<Wide>(factor), 0};
    return is_same<Factor, Wide> ? normalised(normalised(total)) : total;
  }

  /// Moves a power of two into the exponent, so that products of such rests stay far from the ends of the range.
  WICK_HOST_DEVICE static Total normalised(Total total) {
    const double size = size_of(total.rest);
    const bool is_large = size > largest_rest;
    const bool is_small = size < 1 / largest_rest;
    const double factor = is_large ? 0x1p-500 : (is_small ? 0x1p500 : 1);
    return {each_part(total.rest, [factor](double part) { return part * factor; }),
            total.exponent + (is_large ? 500.0 : (is_small ? -500.0 : 0.0))};
  }
};

template <>
struct Product<int64_t> {
  using Total = int64_t;

  WICK_HOST_DEVICE static Total identity() { return 1; }
  WICK_HOST_DEVICE static Total add(Total total, Total value, int64_t /*position*/) { return combine(total, value); }
  WICK_HOST_DEVICE static Total combine(Total a, Total b) { return fn::Multiply::apply(a, b); }
  WICK_HOST_DEVICE static Total finish(Total total, const Epilogue& /*epilogue*/) { return total; }
};

/// The largest or the smallest value, or NaN if there is one.
template <class T, bool is_largest>
struct Extreme {
  using Total = T;

  WICK_HOST_DEVICE static T identity() {
    if constexpr (Integer<T>) {
      return is_largest ? lowest<T> : highest<T>;
    } else {
      return is_largest ? -infinity<T>() : infinity<T>();
    }
  }
  WICK_HOST_DEVICE static T add(T total, T value, int64_t /*position*/) { return combine(total, value); }
  WICK_HOST_DEVICE static T combine(T a, T b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    // One instruction in place of three.
    if constexpr (is_same<T, float>) {
      if constexpr (is_largest) asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
      if constexpr (!is_largest) asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
      return a;
    }
#endif
    return If<is_largest, fn::Maximum, fn::Minimum>::apply(a, b);
  }
  WICK_HOST_DEVICE static T finish(T total, const Epilogue& /*epilogue*/) { return total; }
};

/// As Extreme, with its first or last position as the second result.
template <class T, bool is_largest, bool is_first>
struct ArgExtreme {
  using WithoutPosition = Extreme<T, is_largest>;
  struct Total {
    T value;
    int64_t position;
  };

  WICK_HOST_DEVICE static Total identity() { return {WithoutPosition::identity(), 0}; }

  WICK_HOST_DEVICE static Total add(Total total, T value, int64_t position) {
    const bool wins = is_first ? beats(value, total.value) : !beats(total.value, value);
    return {wins ? value : total.value, wins ? position : total.position};
  }

  WICK_HOST_DEVICE static Total combine(Total a, Total b) {
    const bool wins_tie = is_first ? b.position < a.position : b.position > a.position;
    return beats(b.value, a.value) || (wins_tie && !beats(a.value, b.value)) ? b : a;
  }

  WICK_HOST_DEVICE static T finish(Total total, const Epilogue& /*epilogue*/) { return total.value; }
  WICK_HOST_DEVICE static int64_t second(Total total) { return total.position; }

 private:
  /// NaN beats every number.
  WICK_HOST_DEVICE static bool beats(T a, T b) { return !(is_largest ? a <= b : a >= b) && !fn::Isnan::apply(b); }
};

template <class T>
struct Largest : Extreme<T, true> {};
template <class T>
struct Smallest : Extreme<T, false> {};
template <class T>
struct FirstLargest : ArgExtreme<T, true, true> {};
template <class T>
struct FirstSmallest : ArgExtreme<T, false, true> {};
template <class T>
struct LastLargest : ArgExtreme<T, true, false> {};
template <class T>
struct LastSmallest : ArgExtreme<T, false, false> {};

/// The smallest value, and as the second result the largest.
template <class T>
struct Range {
  struct Total {
    T smallest;
    T largest;
  };

  WICK_HOST_DEVICE static Total identity() { return {Smallest<T>::identity(), Largest<T>::identity()}; }
  WICK_HOST_DEVICE static Total add(Total total, T value, int64_t /*position*/) {
    return combine(total, {value, value});
  }
  WICK_HOST_DEVICE static Total combine(Total a, Total b) {
    return {Smallest<T>::combine(a.smallest, b.smallest), Largest<T>::combine(a.largest, b.largest)};
  }
  WICK_HOST_DEVICE static T finish(Total total, const Epilogue& /*epilogue*/) { return total.smallest; }
  WICK_HOST_DEVICE static T second(Total total) { return total.largest; }
};

/// A sum of squares of numbers that were first divided by `unit`.
struct Squares {
  double sum;
  double unit;
};

/// The root of the sum of the squares, over the divisor.
template <class T>
struct Norm {
  using Total = double;

  WICK_HOST_DEVICE static Total identity() { return 0; }
  WICK_HOST_DEVICE static Total add(Total total, double value, int64_t /*position*/) { return total + value * value; }
  WICK_HOST_DEVICE static Total combine(Total a, Total b) { return a + b; }
  WICK_HOST_DEVICE static Squares squares(Total total) { return {total, 1}; }
  WICK_HOST_DEVICE static double finish(Total total, const Epilogue& epilogue) {
    return ::sqrt(Sum<float>::finish(total, epilogue));
  }
};

/// Blue's method: the largest and the smallest doubles are also summed in units of their own.
template <>
struct Norm<double> {
  struct Total {
    double plain;
    double large;
    double small;
  };
  static constexpr double far_unit = 0x1p600;

  WICK_HOST_DEVICE static Total identity() { return {}; }

  WICK_HOST_DEVICE static Total add(Total total, double value, int64_t /*position*/) {
    const double large = (::fabs(value) > 0x1p400 ? value : 0) / far_unit;
    const double small = (::fabs(value) < 0x1p-400 ? value : 0) * far_unit;
    return combine(total, {value * value, large * large, small * small});
  }

  WICK_HOST_DEVICE static Total combine(Total a, Total b) {
    return {a.plain + b.plain, a.large + b.large, a.small + b.small};
  }

  /// Near overflow only elements above 2^400 matter, and near underflow all are below 2^-400.
  WICK_HOST_DEVICE static Squares squares(Total total) {
    if (total.plain > 0x1p1000) return {total.large, far_unit};
    return total.plain < 0x1p-900 ? Squares{total.small, 1 / far_unit} : Squares{total.plain, 1};
  }

  WICK_HOST_DEVICE static double finish(Total total, const Epilogue& epilogue) {
    const Squares found = squares(total);
    return Norm<float>::finish(found.sum, epilogue) * found.unit;
  }
};

/// The squared distances from the mean, summed. It cancels unless the mean is small beside the largest distance.
template <class T>
struct Variance {
  struct Total {
    typename Sum<T>::Total sum;
    typename Norm<T>::Total squares;
  };

  WICK_HOST_DEVICE static Total identity() { return {}; }
  WICK_HOST_DEVICE static Total add(Total total, T value, int64_t position) {
    return {Sum<T>::add(total.sum, value, position), Norm<T>::add(total.squares, value, position)};
  }
  WICK_HOST_DEVICE static Total combine(Total a, Total b) {
    return {Sum<T>::combine(a.sum, b.sum), Norm<T>::combine(a.squares, b.squares)};
  }

  WICK_HOST_DEVICE static double finish(Total total, const Epilogue& epilogue) {
    const Squares found = Norm<T>::squares(total.squares);
    const double mean = Sum<T>::finish(total.sum, {epilogue.count}) / found.unit;
    const double variance = fn::Maximum::apply(found.sum - mean * mean * epilogue.count, 0.0) / epilogue.divisor;
    return (epilogue.takes_root ? ::sqrt(variance) : variance * found.unit) * found.unit;
  }
};

/// The largest value, and as the second result the sum of exp(value - largest).
template <class T>
struct SumExp {
  struct Total {
    T largest;
    T sum;
  };

  WICK_HOST_DEVICE static Total identity() { return {-infinity<T>(), 0}; }
  WICK_HOST_DEVICE static Total add(Total total, T value, int64_t /*position*/) { return combine(total, {value, 1}); }

  WICK_HOST_DEVICE static Total combine(Total a, Total b) {
    const T weight = ::exp(a.largest == b.largest ? 0 : -::fabs(a.largest - b.largest));
    const bool rises = b.largest > a.largest;
    return {rises ? b.largest : a.largest, (rises ? b.sum : a.sum) + (rises ? a.sum : b.sum) * weight};
  }

  WICK_HOST_DEVICE static T finish(Total total, const Epilogue& /*epilogue*/) { return total.largest; }
  WICK_HOST_DEVICE static T second(Total total) { return total.sum; }
};

/// Takes ascending keys for positions, and reduces only the values with the last key.
template <class Reducer>
struct Keyed {
  struct Total {
    typename Reducer::Total of_key;
    int64_t key;
  };

  WICK_HOST_DEVICE static Total identity() { return {Reducer::identity(), lowest<int64_t>}; }

  template <class T>
  WICK_HOST_DEVICE static Total add(Total total, T value, int64_t key) {
    return {Reducer::add(key == total.key ? total.of_key : Reducer::identity(), value, 0), key};
  }

  WICK_HOST_DEVICE static Total combine(Total a, Total b) {
    if (a.key == b.key) return {Reducer::combine(a.of_key, b.of_key), a.key};
    return a.key > b.key ? a : b;
  }

  WICK_HOST_DEVICE static auto finish(Total total, const Epilogue& epilogue) {
    return Reducer::finish(total.of_key, epilogue);
  }
};

}  // namespace wick::detail::reducers

namespace wick::detail {

/// A reducer, and the types in which it takes its values, by ascending kind and size. Few types keep the kernels few.
template <template <class> class Reducer, class ValueTypes>
struct Listed {
  template <class T>
  using For = Reducer<T>;
  using Values = ValueTypes;
};

using RealValues = Types<float, double>;
using ComparedValues = Types<int32_t, int64_t, uint64_t, float, double>;
using SummedValues = Types<int64_t, float, double, ComplexOf<float>, ComplexOf<double>>;

// clang-format off
using Reducers = Types<
    Listed<reducers::Sum, SummedValues>,
    Listed<reducers::Product, SummedValues>,
    Listed<reducers::Largest, ComparedValues>,
    Listed<reducers::Smallest, ComparedValues>,
    Listed<reducers::FirstLargest, ComparedValues>,
    Listed<reducers::FirstSmallest, ComparedValues>,
    Listed<reducers::Range, RealValues>,
    Listed<reducers::Norm, RealValues>,
    Listed<reducers::Variance, RealValues>,
    Listed<reducers::SumExp, RealValues>>;

using Scanners = Types<
    Listed<reducers::Sum, SummedValues>,
    Listed<reducers::Product, SummedValues>,
    Listed<reducers::Largest, ComparedValues>,
    Listed<reducers::Smallest, ComparedValues>,
    Listed<reducers::LastLargest, ComparedValues>,
    Listed<reducers::LastSmallest, ComparedValues>>;
// clang-format on

}  // namespace wick::detail
