// The error of each function against long double, in ulps. With WICK_PRINT_ULPS=1 the figures are printed.
#include <functional>
#include <iostream>
#include <numbers>

#include "support/testing.h"

namespace {

using Long = long double;

struct Format {
  int digits;
  int least_exponent;  ///< of a subnormal number
  int most_exponent;

  explicit Format(DType dtype) : digits(1 - std::ilogb(epsilon(dtype))) {
    most_exponent = dtype == DType::Float16 ? 15 : (digits == 53 ? 1023 : 127);
    least_exponent = 2 - most_exponent - digits;
  }

  Long ulp(Long size) const {
    return std::ldexp(1.0L, std::max(std::ilogb(size), least_exponent + digits - 1) + 1 - digits);
  }

  /// Infinity counts as the number after the largest, so that overflow is judged as any other rounding.
  Long bounded(Long value) const {
    return std::clamp(value, -std::ldexp(2.0L, most_exponent), std::ldexp(2.0L, most_exponent));
  }
};

/// Special values, then numbers of every size, of ordinary size, near 1, and near where exp overflows.
Values real_samples(Draw& draw, DType dtype, int count) {
  const Format format(dtype);
  Values samples{0.0,
                 -0.0,
                 inf,
                 -inf,
                 not_a_number,
                 1,
                 -1,
                 2,
                 -2,
                 0.5,
                 3,
                 -3,
                 std::ldexp(1.0L, format.least_exponent),
                 std::ldexp(2 - static_cast<Long>(epsilon(dtype)), format.most_exponent)};
  const auto fraction = [&] { return std::ldexp(static_cast<Long>(draw.bits()), -64); };
  while (std::ssize(samples) < count) {
    const auto exponent = [&](int least, int most) { return static_cast<int>(draw.integer(least, most)); };
    const std::vector<Long> sizes{std::ldexp(1 + fraction(), exponent(format.least_exponent, format.most_exponent - 1)),
                                  std::ldexp(1 + fraction(), exponent(-6, 5)), 10 * fraction(),
                                  1 + std::ldexp(fraction() - 0.5L, -exponent(0, format.digits)),
                                  std::numbers::ln2 * (format.most_exponent + 30 * fraction() - 2)};
    samples.emplace_back(draw.one_of(sizes) * draw.one_of<Long>({1, 1, -1}));
  }
  return samples;
}

template <class D>
void report(std::string_view name, DType dtype, Long ulps) {
  if (environment("WICK_PRINT_ULPS") == "1") std::cout << std::format("ulps {} {} {} {:.2f}\n", D{}, name, dtype, ulps);
}

Long inverse_erf(Long y) {
  if (!(std::abs(y) < 1)) return std::abs(y) == 1 ? y * inf : not_a_number;
  if (y == 0) return y;
  Long low = std::abs(y) / 2;
  Long high = std::abs(y) * 7;
  for (int halving = 0; halving < 68; ++halving) {
    const Long middle = (low + high) / 2;
    ((std::abs(y) < 0.5 ? std::erf(middle) < std::abs(y) : std::erfc(middle) > 1 - std::abs(y)) ? low : high) = middle;
  }
  return std::copysign(low, y);
}

template <class D>
struct Function {
  std::string name;
  std::function<AnyTensor<D>(const AnyTensor<D>&, const AnyTensor<D>&)> apply;
  Long (*real)(Long, Long);
  Wide (*complex)(Wide, Wide);
  double bound;  ///< for float and double
};

// Overloaded names cannot be passed as values.
#define APPLY(expression) []([[maybe_unused]] const auto& x, [[maybe_unused]] const auto& y) { return expression; }
#define REAL(expression) []([[maybe_unused]] Long x, [[maybe_unused]] Long y) -> Long { return expression; }
#define COMPLEX(expression) []([[maybe_unused]] Wide x, [[maybe_unused]] Wide y) -> Wide { return expression; }
#define ANALYTIC(name, bound) {#name, APPLY(name(x)), REAL(std::name(x)), COMPLEX(std::name(x)), bound}

Wide series(Wide x, const std::function<Long(int)>& coefficient) {
  Wide total = 0;
  for (int power = 12; power > 0; --power) total = (total + coefficient(power)) * x;
  return total;
}

/// The bounds that docs/pointwise.md states.
template <class D>
std::vector<Function<D>> functions() {
  const auto bound = [](double on_cpu, double on_gpu) { return std::same_as<D, Cpu> ? on_cpu : on_gpu; };
  return {
      ANALYTIC(sqrt, 0.5),
      ANALYTIC(exp, bound(1, 2)),
      ANALYTIC(log, 1),
      ANALYTIC(log10, 2),
      ANALYTIC(sin, bound(1, 2)),
      ANALYTIC(cos, bound(1, 2)),
      ANALYTIC(tan, bound(1, 4)),
      ANALYTIC(asin, bound(1, 2)),
      ANALYTIC(acos, bound(1, 2)),
      ANALYTIC(atan, bound(1, 2)),
      ANALYTIC(sinh, bound(2, 3)),
      ANALYTIC(cosh, 2),
      ANALYTIC(tanh, 2),
      ANALYTIC(asinh, bound(2, 3)),
      ANALYTIC(acosh, bound(2, 4)),
      ANALYTIC(atanh, bound(2, 3)),
      {"reciprocal", APPLY(reciprocal(x)), REAL(1 / x), COMPLEX(1.0L / x), 0.5},
      {"rsqrt", APPLY(rsqrt(x)), REAL(1 / std::sqrt(x)), COMPLEX(1.0L / std::sqrt(x)), 1.5},
      {"expm1", APPLY(expm1(x)), REAL(std::expm1(x)),
       COMPLEX(std::abs(x) < 0.02 ? series(x, [](int n) { return 1 / std::tgamma(n + 1.0L); }) : std::exp(x) - 1.0L),
       1.5},
      {"log1p", APPLY(log1p(x)), REAL(std::log1p(x)),
       COMPLEX(std::abs(x) < 0.02 ? series(x, [](int n) { return (n % 2 == 0 ? -1.0L : 1.0L) / n; })
                                  : std::log(1.0L + x)),
       bound(1, 2)},
      {"log2", APPLY(log2(x)), REAL(std::log2(x)), COMPLEX(std::log(x) / std::numbers::ln2_v<Long>), bound(1, 2)},
      {"sigmoid", APPLY(sigmoid(x)), REAL(1 / (1 + std::exp(-x))), nullptr, bound(3, 4)},
      {"erf", APPLY(erf(x)), REAL(std::erf(x)), nullptr, bound(1, 2)},
      {"erfinv", APPLY(erfinv(x)), REAL(inverse_erf(x)), nullptr, bound(3, 5)},
      {"lgamma", APPLY(lgamma(x)), REAL(std::lgamma(x)), nullptr, bound(4, 6)},
      {"pow", APPLY(pow(x, y)), REAL(std::pow(x, y)), nullptr, bound(1, 4)},
      {"atan2", APPLY(atan2(x, y)), REAL(std::atan2(x, y)), nullptr, bound(1, 3)},
      {"hypot", APPLY(hypot(x, y)), REAL(std::hypot(x, y)), nullptr, bound(1, 3)},
  };
}

template <class D>
void check_real_functions(DType dtype) {
  constexpr int count = 20000;
  constexpr int specials = 14;
  Draw draw(20);
  Values firsts = real_samples(draw, dtype, count);
  Values seconds = real_samples(draw, dtype, count);
  for (int pair = specials * specials - 1; pair >= 0; --pair) {
    firsts[pair] = firsts[pair / specials];
    seconds[pair] = seconds[pair % specials];
  }
  const auto x = host_tensor(firsts, {count}, dtype);
  const auto y = host_tensor(seconds, {count}, dtype);
  firsts = values(x);
  seconds = values(y);
  const Format format(dtype);
  for (const Function<D>& function : functions<D>()) {
    const Values results = values(function.apply(x.to(D{}), y.to(D{})));
    Long worst = 0;
    int where = 0;
    for (int index = 0; index < count; ++index) {
      const Long exact = function.real(firsts[index].real(), seconds[index].real());
      const Long actual = results[index].real();
      // lgamma has zeros at negative numbers, near which only the absolute error is small.
      const Long size =
          function.name == "lgamma" && firsts[index].real() < 0 ? std::max(std::abs(exact), 8.0L) : std::abs(exact);
      Long error = std::abs(format.bounded(actual) - format.bounded(exact)) / format.ulp(format.bounded(size));
      if (std::isnan(exact) || std::isnan(actual)) error = std::isnan(exact) == std::isnan(actual) ? 0 : inf;
      if (exact == 0 && function.name != "lgamma" && std::signbit(exact) != std::signbit(actual)) error = inf;
      if (error > worst) std::tie(worst, where) = std::pair(error, index);
    }
    report<D>(function.name, dtype, worst);
    INFO(std::format("{}({}, {}) in {} gave {}", function.name, firsts[where].real(), seconds[where].real(), dtype,
                     results[where].real()));
    // Half types round a float result once more. The reference has a rounding error of its own.
    CHECK(worst <= (size_of(dtype) == 2 ? 0.5 : function.bound) + 0.002);
  }
}

/// The error is the distance in the plane, in ulps of the result's modulus.
template <class D>
void check_complex_functions(DType dtype, double bound) {
  constexpr int count = 10000;
  const DType real_dtype = dtype == DType::Complex64 ? DType::Float32 : DType::Float64;
  const Format format(real_dtype);
  Draw draw(21);
  Values points = real_samples(draw, real_dtype, count);
  const Values parts = points;
  for (Wide& point : points) {
    do {
      point = {draw.one_of(parts).real(),
               draw.integer(0, 9) == 0 ? draw.one_of<Long>({0.0, -0.0}) : draw.one_of(parts).real()};
    } while (!std::isfinite(std::abs(point)));
  }
  const auto z = host_tensor(points, {count}, dtype);
  points = values(z);
  for (const Function<D>& function : functions<D>()) {
    if (function.complex == nullptr) continue;
    const Values results = values(function.apply(z.to(D{}), {}));
    Long worst = 0;
    int where = 0;
    for (int index = 0; index < count; ++index) {
      const Wide exact = function.complex(points[index], {});
      if (!(std::abs(exact) < std::ldexp(1.0L, format.most_exponent))) continue;
      const Long error = std::abs(results[index] - exact) / format.ulp(std::abs(exact));
      if (!(error <= worst) && !std::isnan(worst)) std::tie(worst, where) = std::pair(error, index);
    }
    report<D>(function.name, dtype, worst);
    INFO(std::format("{}({}, {}) in {} gave {}, {}", function.name, points[where].real(), points[where].imag(), dtype,
                     results[where].real(), results[where].imag()));
    CHECK(worst <= bound);
  }
}

}  // namespace

DEVICE_TEST("the error of functions of Half") { check_real_functions<D>(DType::Float16); }
DEVICE_TEST("the error of functions of BFloat16") { check_real_functions<D>(DType::BFloat16); }
DEVICE_TEST("the error of functions of float") { check_real_functions<D>(DType::Float32); }
DEVICE_TEST("the error of functions of double") { check_real_functions<D>(DType::Float64); }
DEVICE_TEST("the error of functions of complex floats") { check_complex_functions<D>(DType::Complex64, 4); }
DEVICE_TEST("the error of functions of complex doubles") { check_complex_functions<D>(DType::Complex128, 5); }

DEVICE_TEST("moderate powers of floats, up to the ends of the range") {
  Generator generator{21};
  const auto bases = pow(
      2, rand<float>({60000}, generator) * 2 * tensor<float>({{1}, {20}, {150}}) - tensor<float>({{1}, {20}, {150}}));
  const auto exponents = rand<float>({60000}, generator) * 17 - 8.5;
  const Values given = values(bases);
  const Values powers = values(exponents);
  const Values results = values(pow(bases.to(D{}), exponents.to(D{})));
  const Format format(DType::Float32);
  Long worst = 0;
  for (size_t index = 0; index < given.size(); ++index) {
    const Long exact = format.bounded(std::pow(given[index].real(), powers[index % powers.size()].real()));
    const Long error = std::abs(format.bounded(results[index].real()) - exact) / format.ulp(exact);
    if (!(error <= worst)) worst = std::isnan(error) ? inf : error;
  }
  CHECK(worst <= (std::same_as<D, Cpu> ? 1 : 4));
  const auto whole = arange<float>(4096, D{});
  CHECK(equal(pow(whole * whole, 0.5), whole));
  CHECK(equal(pow(whole / 7, 1), whole / 7));
}

DEVICE_TEST("relu, gelu and silu") {
  for (const DType dtype : {DType::Float32, DType::Float64}) {
    Values given;
    for (int step = -400; step <= 400; ++step) given.emplace_back(step / 32.0);
    const auto x = mirror<D>(host_tensor(given, {given.size()}, dtype));
    const Values gelus = values(gelu(x));
    const Values silus = values(silu(x));
    for (size_t index = 0; index < given.size(); ++index) {
      const long double at = given[index].real();
      const long double of_gelu = at * std::erfc(-at / std::numbers::sqrt2_v<long double>) / 2;
      const long double of_silu = at / (1 + std::exp(-at));
      INFO(dtype, " at ", static_cast<double>(at));
      // In the negative tail, one rounding of x changes gelu by x^2 roundings.
      REQUIRE(std::abs(gelus[index] - of_gelu) <= std::abs(of_gelu) * (5 + at * at) * epsilon(dtype));
      REQUIRE(std::abs(silus[index] - of_silu) <= std::abs(of_silu) * 5 * epsilon(dtype));
    }
    const auto ends = mirror<D>(host_tensor({-inf, -0x1p127, 0x1p127, inf, not_a_number}, {5}, dtype));
    for (const auto& found : {relu(ends), gelu(ends), silu(ends)})
      CHECK(values(found) == Values{0, 0, 0x1p127, inf, not_a_number});
  }
  CHECK(values(relu(tensor<int8_t>({-128, 0, 5}, D{}))) == Values{0, 0, 5});
}

DEVICE_TEST("complex powers, sigmoids and infinities") {
  using Z = std::complex<double>;
  const auto z = tensor<Z>({Z(1, 1), 0, Z(-2, 0.5)}, D{});
  CHECK(values(pow(z, 2)) == Values{Wide(0, 2), 0, Wide(3.75, -2)});
  CHECK(values(pow(z, 0)) == Values{1, 1, 1});
  const Wide power(0.5, -1.25);
  CHECK(distance(values(pow(z, Z(power))), {std::pow(Wide(1, 1), power), 0, std::pow(Wide(-2, 0.5), power)}) < 1e-13);
  const auto logistic = [](Wide x) { return 1.0L / (1.0L + std::exp(-x)); };
  CHECK(distance(values(sigmoid(z)), {logistic({1, 1}), 0.5, logistic({-2, 0.5})}) < 1e-15);
  const auto far = tensor<Z>({inf, -inf}, D{});
  CHECK(values(exp(far)) == Values{inf, 0});
  CHECK(values(sqrt(far)) == Values{inf, Wide(0, inf)});
  CHECK(values(log(far)) == Values{inf, Wide(inf, std::numbers::pi)});
  CHECK(values(tanh(far)) == Values{1, -1});
  CHECK(values(cosh(far)) == Values{inf, inf});
}

DEVICE_TEST("integers count as floats, and an element's result does not depend on its place") {
  const Tensor<float, D> roots = sqrt(tensor<int>({0, 9}, D{}));
  CHECK(values(roots) == Values{0, 3});
  const Values all = values(exp(full<float>({1031}, 0.7, D{})));
  CHECK(all == Values(1031, all.front()));
  CHECK(exp(1.0) == std::exp(1.0));
}

DEVICE_TEST("a length that is the largest double does not overflow") {
  constexpr double largest = std::numeric_limits<double>::max();
  const auto sides = tensor<double>({-largest, 2}, D{});
  CHECK(values(hypot(sides, sides.flip(0))) == Values{largest, largest});
  CHECK(abs(full<std::complex<double>>({}, std::complex(2.0, largest), D{})).item() == largest);
}

HOST_TEST("exp keeps its bound at every float where its series is worst, and where it underflows") {
  const Format format(DType::Float32);
  for (const auto& [first, last] : {std::pair(-5.9F, -5.88F), std::pair(-104.1F, -103.9F)}) {
    Values samples;
    for (float x = first; x < last;) samples.emplace_back(x = std::nextafter(x, last));
    const Values results = values(exp(host_tensor(samples, {std::ssize(samples)}, DType::Float32)));
    Long worst = 0;
    for (size_t index = 0; index < samples.size(); ++index) {
      const Long exact = std::exp(samples[index].real());
      worst = std::max(worst, std::abs(results[index].real() - exact) / format.ulp(exact));
    }
    CHECK(worst <= 1);
  }
}
