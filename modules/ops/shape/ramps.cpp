// Evenly spaced values: arange, linspace and logspace.
module;

#include <algorithm>
#include <cmath>
#include <optional>
#include <variant>

#include "backend/run.h"
#include "backend/shape.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

namespace wick::detail {
namespace {

__extension__ using WideInteger = __int128;

Array generated(std::string_view operation, int64_t count, const Ramp& ramp, DType dtype, DeviceId device) {
  Array result = allocate(operation, {count}, dtype, device);
  if (count > 0) backend::run(device, backend::FillRamp{ramp, result});
  return result;
}

/// The scalar's value if it is a whole number that a 64-bit integer holds.
std::optional<WideInteger> as_integer(const Scalar& scalar) {
  if (const auto* value = std::get_if<int64_t>(&scalar.value())) return *value;
  if (const auto* value = std::get_if<uint64_t>(&scalar.value())) return *value;
  const double value = to_double(scalar);
  if (value != std::trunc(value) || value < -0x1p63 || value >= 0x1p64) return std::nullopt;
  return static_cast<WideInteger>(value);
}

void check_fits(std::string_view operation, WideInteger end, DType dtype) {
  to_constant(operation, end < 0 ? Scalar(static_cast<int64_t>(end)) : Scalar(static_cast<uint64_t>(end)), dtype);
}

/// Integers lose the fraction.
void check_fits(std::string_view operation, long double end, DType dtype) {
  const long double beyond = std::ldexp(1.0L, static_cast<int>(digits_of(dtype)));
  const bool fits = kind_of(dtype) == Kind::Integer
                        ? end < beyond && std::trunc(end) >= (is_signed_integer(dtype) ? -beyond : 0)
                        : std::isfinite(end) && (std::abs(end) < 1 || dtype == DType::Bool ||
                                                 has_counterpart_in(static_cast<double>(end), dtype));
  if (!fits)
    throw ValueError(format_text("{}: the value {} does not fit in {}", operation, static_cast<double>(end), dtype));
}

/// The unit in which the distance between the two does not overflow.
double unit_between(double start, double stop) { return std::isfinite(stop - start) ? 1 : 2; }

int64_t arange_length(double length) {
  if (length < 0x1p63) return static_cast<int64_t>(std::max(length, 0.0));
  throw ShapeError(format_text("arange: {} elements overflow a size", length));
}

Array integer_arange(WideInteger start, WideInteger stop, WideInteger step, DType dtype, DeviceId device) {
  const WideInteger length = std::max<WideInteger>((stop - start + step + (step > 0 ? -1 : 1)) / step, 0);
  arange_length(static_cast<double>(length));
  if (length > 0) {
    for (const WideInteger end : {start, start + (length - 1) * step}) check_fits("arange", end, dtype);
  }
  return generated("arange", static_cast<int64_t>(length),
                   IntegerRamp{static_cast<uint64_t>(start), static_cast<uint64_t>(step)}, dtype, device);
}

RealRamp ramp_between(std::string_view operation, double start, double stop, int64_t steps) {
  if (steps < 0) throw ValueError(format_text("{}: the number of steps cannot be negative, got {}", operation, steps));
  if (!std::isfinite(start) || !std::isfinite(stop))
    throw ValueError(format_text("{}: the ends must be finite, got {} and {}", operation, start, stop));
  const double unit = unit_between(start, stop);
  const double step = steps > 1 ? (stop / unit - start / unit) / static_cast<double>(steps - 1) : 0;
  return {.start = start / unit,
          .step = step,
          .turn = steps - steps / 2,
          .last = stop / unit,
          .last_index = steps - 1,
          .unit = unit};
}

IntegerRamp whole_ramp_between(WideInteger start, WideInteger stop, int64_t intervals) {
  const WideInteger rest = ((stop - start) % intervals + intervals) % intervals;
  return {static_cast<uint64_t>(start), static_cast<uint64_t>((stop - start - rest) / intervals),
          static_cast<uint64_t>(rest), static_cast<uint64_t>(intervals)};
}

}  // namespace

Array arange(const Scalar& start, const Scalar& stop, const Scalar& step, DType dtype, DeviceId device) {
  const TraceScope traced("arange");
  const double first = to_constant("arange", start, DType::Float64).as<double>();
  const double limit = to_constant("arange", stop, DType::Float64).as<double>();
  const double stride = to_constant("arange", step, DType::Float64).as<double>();
  const auto refuse = [&](std::string_view rule) {
    return ValueError(format_text("arange: {}, got start {}, stop {} and step {}", rule, first, limit, stride));
  };
  if (stride == 0) throw refuse("the step cannot be 0");
  if (!std::isfinite(first) || !std::isfinite(limit) || !std::isfinite(stride)) throw refuse("all must be finite");
  if (kind_of(dtype) == Kind::Real) {
    const double unit = unit_between(first, limit);
    const bool is_empty = stride > 0 ? first >= limit : first <= limit;
    const int64_t length =
        is_empty ? 0 : arange_length(std::max(std::ceil((limit / unit - first / unit) / stride * unit), 1.0));
    if (length > 0) {
      for (const int64_t index : {int64_t{0}, length - 1})
        check_fits("arange", first + static_cast<long double>(index) * stride, dtype);
    }
    return generated("arange", length,
                     RealRamp{.start = first / unit, .step = stride / unit, .turn = length, .unit = unit}, dtype,
                     device);
  }
  const auto whole = [&](const Scalar& scalar) {
    if (const std::optional<WideInteger> value = as_integer(scalar)) return *value;
    throw refuse(format_text("{} needs whole numbers of up to 64 bits", dtype));
  };
  return integer_arange(whole(start), whole(stop), whole(step), dtype, device);
}

Array linspace(const Scalar& start, const Scalar& stop, int64_t steps, DType dtype, DeviceId device) {
  constexpr std::string_view operation = "linspace";
  const TraceScope traced(operation);
  const auto real = [&](const Scalar& end) { return to_constant(operation, end, DType::Float64).as<double>(); };
  const RealRamp ramp = ramp_between(operation, real(start), real(stop), steps);
  const std::optional<WideInteger> first = as_integer(start);
  const std::optional<WideInteger> last = as_integer(stop);
  const auto check_end = [&](const Scalar& end, std::optional<WideInteger> whole) {
    check_fits(operation, whole ? static_cast<long double>(*whole) : real(end), dtype);
  };
  if (steps > 0) check_end(start, first);
  if (steps > 1) check_end(stop, last);
  if (kind_of(dtype) != Kind::Integer || !first || !last) return generated(operation, steps, ramp, dtype, device);
  return generated(operation, steps, whole_ramp_between(*first, *last, std::max<int64_t>(steps - 1, 1)), dtype, device);
}

Array logspace(double start, double stop, int64_t steps, double base, DType dtype, DeviceId device) {
  const TraceScope traced("logspace");
  RealRamp exponents = ramp_between("logspace", start, stop, steps);
  exponents.is_exponent = true;
  exponents.base = base;
  if (kind_of(dtype) == Kind::Integer) {
    // The largest values are at the ends, or for a negative base next to them.
    for (const int64_t index : {int64_t{0}, int64_t{1}, steps - 2, steps - 1}) {
      if (index < 0 || index >= steps) continue;
      const double exponent =
          index == 0 ? start : (index == steps - 1 ? stop : start + static_cast<double>(index) * exponents.step);
      check_fits("logspace", std::pow(static_cast<long double>(base), exponent), dtype);
    }
  }
  return generated("logspace", steps, exponents, dtype, device);
}

}  // namespace wick::detail
