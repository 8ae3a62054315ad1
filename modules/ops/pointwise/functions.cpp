// The defaults and checks of pointwise functions' options.
module;

#include <cmath>
#include <limits>
#include <optional>

#include "backend/function_id.h"
#include "core/array.h"
#include "core/dispatch.h"
#include "core/format_text.h"

module wick;

namespace wick::detail {

std::pair<Scalar, Scalar> finite_range(DType dtype) {
  return visit_dtype(dtype, []<class T>(Tag<T>) -> std::pair<Scalar, Scalar> {
    return {std::numeric_limits<RealPart<T>>::lowest(), std::numeric_limits<RealPart<T>>::max()};
  });
}

std::pair<Scalar, Scalar> clamp_bounds(DType dtype, const std::optional<Scalar>& low,
                                       const std::optional<Scalar>& high) {
  if (!low && !high) throw ValueError("clamp: give min, max or both");
  // As an element of the dtype, a bound cannot promote the result.
  const auto as_element = [&](const Scalar& bound) {
    check_option("clamp", bound, dtype);
    const Constant element = to_constant("clamp", bound, computed_dtype(real_dtype(dtype)));
    return visit_dtype(computed_dtype(real_dtype(dtype)),
                       [&]<class T>(Tag<T>) { return Scalar(element.as<RealPart<T>>()); });
  };
  return {as_element(low.value_or(dtype == DType::Bool ? 0 : -infinity<double>())),
          as_element(high.value_or(infinity<double>()))};
}

double decimal_scale(DType dtype, int decimals) {
  const int most = dtype == DType::Float64 ? std::numeric_limits<double>::max_exponent10
                                           : std::numeric_limits<float>::max_exponent10;
  if (decimals < -most || decimals > most) {
    throw ValueError(format_text("round: decimals must be from {} to {} for {}, got {}", -most, most, dtype, decimals));
  }
  return std::pow(10.0, std::abs(decimals));
}

}  // namespace wick::detail
