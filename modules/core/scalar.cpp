module;

#include <cmath>
#include <utility>

#include "core/array.h"
#include "core/dispatch.h"
#include "core/format_text.h"

module wick;

namespace wick {

Scalar::Value Scalar::hold(bool number) { return number; }
Scalar::Value Scalar::hold(int64_t number) { return number; }
Scalar::Value Scalar::hold(uint64_t number) { return number; }
Scalar::Value Scalar::hold(double number) { return number; }
Scalar::Value Scalar::hold(detail::ComplexOf<double> number) { return number; }

namespace detail {
namespace {

/// Whether `holds(part, rounded)` for the real and the imaginary part. A long double has the digits of any of them.
template <class Test>
bool each_part(const Scalar& scalar, DType dtype, const Test& holds) {
  const auto test = [&](auto part) {
    return visit_dtype(real_dtype(dtype), [&]<class T>(Tag<T>) {
      return holds(static_cast<long double>(part), static_cast<long double>(convert<RealPart<T>>(part)));
    });
  };
  return std::visit(
      [&]<class T>(T value) {
        if constexpr (ComplexNumber<T>) {
          return test(value.real) && test(value.imag);
        } else {
          return test(value);
        }
      },
      scalar.value());
}

}  // namespace

bool is_exact_in(const Scalar& scalar, DType dtype) {
  return each_part(scalar, dtype, [](long double part, long double rounded) {
    return part == rounded || (part != part && rounded != rounded);
  });
}

bool has_counterpart_in(const Scalar& scalar, DType dtype) {
  if (kind_of(scalar) < Kind::Real || kind_of(dtype) < Kind::Real) return is_exact_in(scalar, dtype);
  return each_part(scalar, dtype, [](long double part, long double rounded) {
    return std::isinf(part) == std::isinf(rounded) && (part == 0) == (rounded == 0);
  });
}

DType dtype_for_scalar(const Scalar& scalar, DType computed) {
  if (real_dtype(computed) != DType::Float32 || kind_of(scalar) < Kind::Real) return computed;
  const auto fits = [](double part) {
    const auto rounded = static_cast<float>(part);
    return std::isnormal(rounded) || rounded == part || part != part;
  };
  const auto* complex = std::get_if<ComplexOf<double>>(&scalar.value());
  return fits(to_double(scalar)) && (complex == nullptr || fits(complex->imag)) ? computed
                                                                                : promote(computed, DType::Float64);
}

Kind kind_of(const Scalar& scalar) {
  return std::visit([]<class T>(T) { return kind_of(kernel_dtype<T>); }, scalar.value());
}

double to_double(const Scalar& scalar) {
  return std::visit([](auto value) { return convert<double>(value); }, scalar.value());
}

int out_of_range(const Scalar& scalar, DType dtype) {
  if (kind_of(dtype) != Kind::Integer) return 0;
  const uint64_t most = highest<uint64_t> >> (64 - digits_of(dtype));
  const int64_t least = is_signed_integer(dtype) ? -static_cast<int64_t>(most) - 1 : 0;
  return std::visit(
      [&]<class T>(T value) {
        if constexpr (Integer<T>) {
          if (std::cmp_greater(value, most)) return 1;
          if (std::cmp_less(value, least)) return -1;
        }
        return 0;
      },
      scalar.value());
}

void check_option(std::string_view operation, const Scalar& option, DType dtype) {
  const double value = to_double(option);
  if (kind_of(dtype) < Kind::Real && value != std::trunc(value)) {
    throw ValueError(format_text("{}: the scalar {} does not fit in {}", operation, value, dtype));
  }
}

Constant to_constant(std::string_view operation, const Scalar& scalar, DType dtype) {
  return std::visit(
      [&]<class From>(From value) {
        if constexpr (Integer<From>) {
          if (out_of_range(scalar, dtype) != 0) {
            throw ValueError(format_text("{}: the scalar {} does not fit in {}", operation, value, dtype));
          }
        } else if constexpr (ComplexNumber<From>) {
          if (value.imag != 0 && kind_of(dtype) != Kind::Complex) {
            throw ValueError(
                format_text("{}: the scalar {}{:+}i does not fit in {}", operation, value.real, value.imag, dtype));
          }
        }
        return visit_dtype(dtype, [&]<class To>(Tag<To>) { return Constant::of(convert<To>(value)); });
      },
      scalar.value());
}

}  // namespace detail
}  // namespace wick
