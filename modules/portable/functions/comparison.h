// Comparisons, logic, and functions that choose by them.
#pragma once

#include "arithmetic.h"

namespace wick::detail::fn {

struct Equal {
  static constexpr Signature signature{"equal", 2, Kind::Boolean, Kind::Complex, Input::Compared, Output::Bool};
  template <class T>
  WICK_HOST_DEVICE static bool apply(T a, T b) {
    if constexpr (ComplexNumber<T>) {
      return a.real == b.real && a.imag == b.imag;
    } else {
      return a == b;
    }
  }
};

struct NotEqual {
  static constexpr Signature signature{"not_equal", 2, Kind::Boolean, Kind::Complex, Input::Compared, Output::Bool};
  template <class T>
  WICK_HOST_DEVICE static bool apply(T a, T b) {
    return !Equal::apply(a, b);
  }
};

struct Less {
  static constexpr Signature signature{"less", 2, Kind::Boolean, Kind::Real, Input::Compared, Output::Bool};
  template <class T>
  WICK_HOST_DEVICE static bool apply(T a, T b) {
    return a < b;
  }
};

struct LessEqual {
  static constexpr Signature signature{"less_equal", 2, Kind::Boolean, Kind::Real, Input::Compared, Output::Bool};
  template <class T>
  WICK_HOST_DEVICE static bool apply(T a, T b) {
    return a <= b;
  }
};

struct Greater {
  static constexpr Signature signature{"greater", 2, Kind::Boolean, Kind::Real, Input::Compared, Output::Bool};
  template <class T>
  WICK_HOST_DEVICE static bool apply(T a, T b) {
    return a > b;
  }
};

struct GreaterEqual {
  static constexpr Signature signature{"greater_equal", 2, Kind::Boolean, Kind::Real, Input::Compared, Output::Bool};
  template <class T>
  WICK_HOST_DEVICE static bool apply(T a, T b) {
    return a >= b;
  }
};

struct LogicalAnd {
  static constexpr Signature signature{"logical_and", 2, Kind::Boolean, Kind::Boolean, Input::Truth, Output::Bool};
  WICK_HOST_DEVICE static bool apply(bool a, bool b) { return a && b; }
};

struct LogicalOr {
  static constexpr Signature signature{"logical_or", 2, Kind::Boolean, Kind::Boolean, Input::Truth, Output::Bool};
  WICK_HOST_DEVICE static bool apply(bool a, bool b) { return a || b; }
};

struct LogicalXor {
  static constexpr Signature signature{"logical_xor", 2, Kind::Boolean, Kind::Boolean, Input::Truth, Output::Bool};
  WICK_HOST_DEVICE static bool apply(bool a, bool b) { return a != b; }
};

struct LogicalNot {
  static constexpr Signature signature{"logical_not", 1, Kind::Boolean, Kind::Boolean, Input::Truth, Output::Bool};
  WICK_HOST_DEVICE static bool apply(bool x) { return !x; }
};

struct Where {
  static constexpr Signature signature{"where", 3, Kind::Boolean, Kind::Complex, Input::Selection};
  template <class T>
  WICK_HOST_DEVICE static T apply(bool condition, T a, T b) {
    return condition ? a : b;
  }
};

struct Isnan {
  static constexpr Signature signature{"isnan", 1, Kind::Boolean, Kind::Complex, Input::Promoted, Output::Bool};
  template <class T>
  WICK_HOST_DEVICE static bool apply(T x) {
    return NotEqual::apply(x, x);
  }
};

struct Isinf {
  static constexpr Signature signature{"isinf", 1, Kind::Boolean, Kind::Complex, Input::Promoted, Output::Bool};
  template <class T>
  WICK_HOST_DEVICE static bool apply(T x) {
    if constexpr (ComplexNumber<T>) {
      return apply(x.real) || apply(x.imag);
    } else if constexpr (NativeReal<T>) {
      return ::fabs(x) == infinity<T>();
    } else {
      return false;
    }
  }
};

struct Isfinite {
  static constexpr Signature signature{"isfinite", 1, Kind::Boolean, Kind::Complex, Input::Promoted, Output::Bool};
  template <class T>
  WICK_HOST_DEVICE static bool apply(T x) {
    return !Isnan::apply(x) && !Isinf::apply(x);
  }
};

/// NaN if either is.
struct Minimum {
  static constexpr Signature signature{"minimum", 2, Kind::Boolean, Kind::Real};
  template <class T>
  WICK_HOST_DEVICE static T apply(T a, T b) {
    return a < b || Isnan::apply(a) ? a : b;
  }
};

struct Maximum {
  static constexpr Signature signature{"maximum", 2, Kind::Boolean, Kind::Real};
  template <class T>
  WICK_HOST_DEVICE static T apply(T a, T b) {
    return a > b || Isnan::apply(a) ? a : b;
  }
};

struct Clamp {
  static constexpr Signature signature{"clamp", 3, Kind::Boolean, Kind::Real};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x, T low, T high) {
    return Minimum::apply(high, Maximum::apply(low, x));
  }
};

struct NanToNum {
  static constexpr Signature signature{"nan_to_num", 4, Kind::Boolean, Kind::Complex, Input::Promoted, Output::Same, 3};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x, T for_nan, T for_positive, T for_negative) {
    if constexpr (ComplexNumber<T>) {
      return {apply(x.real, for_nan.real, for_positive.real, for_negative.real),
              apply(x.imag, for_nan.real, for_positive.real, for_negative.real)};
    } else {
      if (Isinf::apply(x)) return is_negative(x) ? for_negative : for_positive;
      return Isnan::apply(x) ? for_nan : x;
    }
  }
};

struct Abs {
  static constexpr Signature signature{"abs", 1, Kind::Boolean, Kind::Complex, Input::Promoted, Output::Real};
  template <Whole T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (Integer<T>) {
      return is_negative(x) ? Negate::apply(x) : x;
    } else {
      return x;
    }
  }
  template <NativeReal T>
  WICK_HOST_DEVICE static T apply(T x) {
    return ::fabs(x);
  }
  template <ComplexNumber T>
  WICK_HOST_DEVICE static RealPart<T> apply(T x) {
    return hypotenuse(x.real, x.imag);
  }
};

/// 0 for a real NaN, as in PyTorch.
struct Sign {
  static constexpr Signature signature{"sign", 1, Kind::Boolean, Kind::Complex};
  template <class T>
  WICK_HOST_DEVICE static T apply(T x) {
    if constexpr (ComplexNumber<T>) {
      const RealPart<T> length = Abs::apply(x);
      return length == 0 ? T{} : T{x.real / length, x.imag / length};
    } else {
      return static_cast<T>((x > T{0} ? 1 : 0) - (is_negative(x) ? 1 : 0));
    }
  }
};

struct Isclose {
  static constexpr Signature signature{"isclose", 5, Kind::Real, Kind::Complex, Input::Precise, Output::Bool, 3};
  template <class T>
  WICK_HOST_DEVICE static bool apply(T a, T b, T relative, T absolute, T nans_are_equal) {
    using Length = RealPart<T>;
    const Length gap = Abs::apply(Subtract::apply(a, b));
    return Equal::apply(a, b) || (convert<bool>(nans_are_equal) && Isnan::apply(a) && Isnan::apply(b)) ||
           (Isfinite::apply(gap) && gap <= convert<Length>(absolute) + convert<Length>(relative) * Abs::apply(b));
  }
};

using Comparisons =
    Types<Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual, LogicalAnd, LogicalOr, LogicalXor, LogicalNot, Where,
          Isnan, Isinf, Isfinite, Minimum, Maximum, Clamp, NanToNum, Abs, Sign, Isclose>;

}  // namespace wick::detail::fn
