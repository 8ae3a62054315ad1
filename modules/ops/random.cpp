module;

#include <atomic>
#include <mutex>
#include <numbers>

#include "backend/backend.h"

module wick;

namespace wick {
namespace {

/// Reseeding changes two words at once, which takes a lock.
struct DefaultGenerator {
  std::mutex mutex;
  Generator generator;
};

DefaultGenerator& default_generator() {
  static DefaultGenerator shared;
  return shared;
}

detail::Philox reserve(Generator* generator, uint64_t counters) {
  if (generator != nullptr) return {generator->seed(), generator->advance(counters)};
  DefaultGenerator& shared = default_generator();
  const std::scoped_lock lock(shared.mutex);
  return {shared.generator.seed(), shared.generator.advance(counters)};
}

}  // namespace

uint64_t Generator::advance(uint64_t counters) { return std::atomic_ref(next_counter_).fetch_add(counters); }

void manual_seed(uint64_t seed) {
  DefaultGenerator& shared = default_generator();
  const std::scoped_lock lock(shared.mutex);
  shared.generator = Generator(seed);
}

namespace detail {

Array draw(Distribution distribution, const Shape& shape, Generator* generator, DType dtype, DeviceId device) {
  const std::string_view operation = distribution == Distribution::Uniform ? "rand" : "randn";
  check_dtype(operation, dtype, kind_of(dtype) >= Kind::Real, "Inexact");
  Array result = allocate(operation, shape, dtype, device);
  if (result.numel() == 0) return result;
  const bool is_complex = kind_of(dtype) == Kind::Complex;
  const Array reals = is_complex ? real_parts(result) : result;
  const int yield = reals.dtype == DType::Float64 ? Philox::yield<double> : Philox::yield<float>;
  const Philox random = reserve(generator, ceil_div(reals.numel(), yield));
  const Sequence sequence = distribution == Distribution::Uniform
                                ? Sequence(Uniform{random})
                                : Sequence(Normal{random, is_complex ? 1 / std::numbers::sqrt2 : 1});
  backend_of(device).generate(sequence, reals);
  return result;
}

}  // namespace detail
}  // namespace wick
