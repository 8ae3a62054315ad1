module;

#include <cmath>
#include <format>
#include <utility>

#include "backend/dispatch.h"

module wick;

namespace wick {

Scalar::Value Scalar::hold(bool number) { return number; }
Scalar::Value Scalar::hold(int64_t number) { return number; }
Scalar::Value Scalar::hold(uint64_t number) { return number; }
Scalar::Value Scalar::hold(double number) { return number; }
Scalar::Value Scalar::hold(detail::ComplexOf<double> number) { return number; }

namespace detail {

Kind kind_of(const Scalar& scalar) {
  return std::visit([]<class T>(T) { return kind_of(kernel_dtype<T>); }, scalar.value());
}

double to_double(const Scalar& scalar) {
  return std::visit([](auto value) { return convert<double>(value); }, scalar.value());
}

int out_of_range(const Scalar& scalar, DType dtype) {
  if (kind_of(dtype) != Kind::Integer) return 0;
  const int64_t value_bits = 8 * size_of(dtype) - (is_signed_integer(dtype) ? 1 : 0);
  const uint64_t most = highest<uint64_t> >> (64 - value_bits);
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
    throw ValueError(std::format("{}: the scalar {} does not fit in {}", operation, value, dtype));
  }
}

Constant to_constant(std::string_view operation, const Scalar& scalar, DType dtype) {
  return std::visit(
      [&]<class From>(From value) {
        if constexpr (Integer<From>) {
          if (out_of_range(scalar, dtype) != 0) {
            throw ValueError(std::format("{}: the scalar {} does not fit in {}", operation, value, dtype));
          }
        } else if constexpr (ComplexNumber<From>) {
          if (value.imag != 0 && kind_of(dtype) != Kind::Complex) {
            throw ValueError(
                std::format("{}: the scalar {}{:+}i does not fit in {}", operation, value.real, value.imag, dtype));
          }
        }
        return visit_dtype(dtype, [&]<class To>(Tag<To>) { return Constant::of(convert<To>(value)); });
      },
      scalar.value());
}

}  // namespace detail
}  // namespace wick
