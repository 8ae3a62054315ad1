// Generators, and draws that are independent of each other.
module;

#include <cmath>

#include <limits>
#include <numbers>
#include <utility>

#include "backend/function_id.h"
#include "backend/random.h"
#include "backend/run.h"
#include "core/dispatch.h"
#include "core/error.h"
#include "core/fork.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

namespace wick {

struct Generator::Place {
  GeneratorState state;
};

Generator::Generator(const GeneratorState& state) : place_(std::make_shared<Place>()) { place_->state = state; }

Generator& Generator::operator=(const Generator& other) {
  if (this != &other) set_state(other.state());
  return *this;
}

GeneratorState Generator::state() const {
  const detail::ForkSafeLock<Generator> lock;
  return place_->state;
}

void Generator::set_state(const GeneratorState& state) {
  const detail::ForkSafeLock<Generator> lock;
  place_->state = state;
}

Generator& default_generator() {
  static auto* const shared = new Generator;  // static objects may draw until the very end
  return *shared;
}

namespace {

/// A child process would wait for ever if another thread was making it at the time of the fork.
[[gnu::constructor]] void make_default_generator() { static_cast<void>(default_generator()); }

}  // namespace

void manual_seed(uint64_t seed) { default_generator().set_state({seed}); }

namespace detail {
namespace {

/// Fills a new array from a source that makes `yield` elements of each counter. If it `checks` the parameters and finds
/// a bad one, it returns false, and gives the counters back unless another thread has drawn since.
bool fill(const Array& array, Generator& generator, int yield, const RandomSequence& source,
          const Array* parameters = nullptr, bool checks = false) {
  if (array.numel() == 0) return true;
  const uint64_t counters = ceil_div(array.numel(), yield);
  const std::function next = [place = generator.erased(), counters] {
    const ForkSafeLock<Generator> lock;
    GeneratorState& state = place->state;
    return Philox{state.seed, std::exchange(state.counter, state.counter + counters)};
  };
  const GeneratorState before = checks ? generator.state() : GeneratorState{};
  bool are_valid = true;
  backend::run(array.device, backend::Draw{source, array, next, parameters, checks ? &are_valid : nullptr});
  if (are_valid) return true;
  const ForkSafeLock<Generator> lock;
  if (GeneratorState& state = generator.erased()->state;
      state == GeneratorState{before.seed, before.counter + counters})
    state = before;
  return false;
}

std::string_view operation_of(Distribution distribution) {
  constexpr std::array<std::string_view, 9> names{"rand",        "randn",  "uniform",   "normal",   "log_normal",
                                                  "exponential", "cauchy", "geometric", "bernoulli"};
  return names.at(static_cast<size_t>(distribution));
}

double rounded(double value, DType dtype) {
  return visit_dtype(Uniform::Elements{}, dtype, [&]<class T>(Tag<T>) { return convert<double>(convert<T>(value)); });
}

void check_parameters(const DistributionSpec& spec, DType dtype) {
  const auto require = [&](bool holds, std::string_view rule, bool has_second) {
    if (holds && std::isfinite(spec.first) && std::isfinite(spec.second)) return;
    throw ValueError(format_text("{}: {}, got {}{}", operation_of(spec.distribution), rule, spec.first,
                                 has_second ? format_text(" and {}", spec.second) : ""));
  };
  switch (spec.distribution) {
    case Distribution::Uniform:
      return require(spec.first <= spec.second && std::isfinite(rounded(spec.first, dtype)) &&
                         std::isfinite(rounded(spec.second, dtype)),
                     format_text("low and high must ascend, and be finite in {}", dtype), true);
    case Distribution::Exponential:
      return require(spec.first > 0, "the rate must be finite and above 0", false);
    case Distribution::Cauchy:
      return require(spec.second > 0, "the median and the scale must be finite, and the scale above 0", true);
    case Distribution::Geometric:
      return require(spec.first > 0 && spec.first <= 1, "p must be above 0 and at most 1", false);
    case Distribution::Bernoulli:
      return require(spec.first >= 0 && spec.first <= 1, "p must be from 0 to 1", false);
    default:
      return require(spec.second >= 0, "the mean and the deviation must be finite, and the deviation 0 or more", true);
  }
}

void fill_reals(const DistributionSpec& spec, const Array& result, Generator& generator) {
  const bool is_complex = kind_of(result.dtype) == Kind::Complex;
  const Array reals = is_complex ? real_parts(result) : result;
  const int yield = reals.dtype == DType::Float64 ? Philox::yield<double> : Philox::yield<float>;
  const auto invert = [&](InverseCdf::Shape shape, double first, double second) {
    fill(reals, generator, yield, InverseCdf{{}, shape, first, second});
  };
  switch (spec.distribution) {
    case Distribution::Rand:
      fill(reals, generator, yield, Uniform{});
      return;
    case Distribution::Uniform:
      return invert(InverseCdf::Shape::Flat, rounded(spec.first, reals.dtype), rounded(spec.second, reals.dtype));
    case Distribution::Exponential:
      return invert(InverseCdf::Shape::Exponential, 0, 1 / spec.first);
    case Distribution::Geometric:
      return invert(InverseCdf::Shape::Geometric, 0, -1 / std::log1p(-spec.first));
    case Distribution::Cauchy:
      return invert(InverseCdf::Shape::Cauchy, spec.first, spec.second);
    default:
      fill(reals, generator, yield, Normal{{}, spec.first, is_complex ? 1 / std::numbers::sqrt2 : spec.second});
  }
}

}  // namespace

Array draw(const DistributionSpec& spec, const Shape& shape, Generator& generator, DType dtype, DeviceId device) {
  const std::string_view operation = operation_of(spec.distribution);
  const TraceScope traced(operation);
  const bool is_discrete = spec.distribution == Distribution::Geometric || spec.distribution == Distribution::Bernoulli;
  check_dtype(operation, dtype, is_discrete || kind_of(dtype) >= Kind::Real, "Inexact");
  check_parameters(spec, dtype);
  if (spec.distribution == Distribution::Bernoulli) {
    const Array flips = allocate(operation, shape, DType::Bool, device);
    fill(flips, generator, Philox::yield<bool>,
         Bernoulli{{}, static_cast<uint64_t>(std::llround(spec.first * 0x1p32))});
    return cast(flips, dtype);
  }
  const bool is_exponent = spec.distribution == Distribution::LogNormal;
  const Array reals =
      allocate(operation, shape, is_discrete ? DType::Float64 : (is_exponent ? computed_dtype(dtype) : dtype), device);
  fill_reals(spec, reals, generator);
  if (!is_exponent) return cast(reals, dtype);
  const double least = visit_dtype(Uniform::Elements{}, dtype, []<class T>(Tag<T>) {
    return convert<double>(std::numeric_limits<T>::denorm_min());
  });
  return evaluate(cast(deferred<fn::Maximum>(deferred<fn::Exp>(reals), least), dtype));  // it must not round to 0
}

Array bernoulli(const Array& probabilities, Generator& generator, const BernoulliOptions& options) {
  const TraceScope traced("bernoulli");
  check_dtype("bernoulli", probabilities.dtype, kind_of(probabilities.dtype) == Kind::Real, "Floating");
  const Array dense = contiguous(probabilities);
  Array flips = allocate("bernoulli", dense.shape, dense.dtype, dense.device);
  if (!fill(flips, generator, Philox::yield<double>, EachBernoulli{{}, dense.data, dense.numel()}, &dense,
            options.check))
    throw ValueError("bernoulli: the probabilities must be from 0 to 1");
  return flips;
}

Array randint(int64_t low, int64_t high, const Shape& shape, Generator& generator, DType dtype, DeviceId device) {
  const TraceScope traced("randint");
  if (low >= high) throw ValueError(format_text("randint: low must be below high, got {} and {}", low, high));
  for (const int64_t end : {low, high - 1}) to_constant("randint", end, dtype);
  Array result = allocate("randint", shape, dtype, device);
  Array bits = result;
  bits.dtype = unsigned_dtype(dtype);
  const uint64_t range = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
  if (range <= uint64_t{1} << 32) {
    fill(bits, generator, Philox::yield<uint32_t>, UniformIntegers<uint32_t>::of(low, range));
  } else {
    fill(bits, generator, Philox::yield<uint64_t>, UniformIntegers<uint64_t>::of(low, range));
  }
  return result;
}

}  // namespace detail
}  // namespace wick
