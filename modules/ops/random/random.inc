// Random tensors. One seed gives the same uniform and integer draws on every device, with any number of threads.
// Each function takes a Generator before the device, or else uses the default one.

export namespace wick {

/// All that fixes a generator's further draws.
struct GeneratorState {
  uint64_t seed = 0;
  uint64_t counter = 0;  ///< how many blocks of 128 bits are used up

  bool operator==(const GeneratorState&) const = default;
};

/// A place in the Philox4x32-10 stream of a seed. A copy repeats the original's draws. Threads may share one.
class Generator {
 public:
  explicit Generator(uint64_t seed = 0) : Generator(GeneratorState{seed}) {}
  explicit Generator(const GeneratorState& state);
  Generator(const Generator& other) : Generator(other.state()) {}
  Generator& operator=(const Generator& other);

  /// The seed of its current state.
  [[nodiscard]] uint64_t seed() const { return state().seed; }

  /// What `set_state` takes to repeat the draws from here on.
  [[nodiscard]] GeneratorState state() const;

  /// Goes on from a state, also in the graphs that draw from it.
  void set_state(const GeneratorState& state);

  /// For wick's own use. Graphs that draw from it share this.
  struct Place;
  const std::shared_ptr<Place>& erased() const { return place_; }

 private:
  std::shared_ptr<Place> place_;
};

/// The one that all devices and threads use when given none. A program starts with seed 0.
Generator& default_generator();

/// Restarts the default generator.
void manual_seed(uint64_t seed);

struct BernoulliOptions {
  bool check = true;  ///< that the probabilities are from 0 to 1, which waits for the GPU
};

struct NormalOptions {
  bool check = true;  ///< that no deviation is negative or NaN, which waits for the GPU
};

struct MultinomialOptions {
  bool replacement = false;
  bool check = true;  ///< that the weights are finite, not negative, and positive often enough, which waits for the GPU
};

}  // namespace wick

namespace wick::detail {

enum class Distribution : uint8_t {
  Rand,
  Randn,
  Uniform,
  Normal,
  LogNormal,
  Exponential,
  Cauchy,
  Geometric,
  Bernoulli
};

struct DistributionSpec {
  Distribution distribution;
  double first = 0;
  double second = 1;
};

Array draw(const DistributionSpec& spec, const Shape& shape, Generator& generator, DType dtype, DeviceId device);
Array randint(int64_t low, int64_t high, const Shape& shape, Generator& generator, DType dtype, DeviceId device);
Array randperm(int64_t count, Generator& generator, DType dtype, DeviceId device);
Array bernoulli(const Array& probabilities, Generator& generator, const BernoulliOptions& options);
Array normal(const Argument& means, const Argument& deviations, Generator& generator, const NormalOptions& options);
Array multinomial(const Array& weights, int64_t count, Generator& generator, const MultinomialOptions& options);

template <class T, class D>
Tensor<T, D> drawn(const DistributionSpec& spec, const Shape& shape, Generator& generator, D device) {
  return Tensor<T, D>(draw(spec, shape, generator, dtype_of<T>, device_id(device)));
}

template <class Means, class Deviations>
using Normals = Evaluated<typename Call<fn::Add, Means, Deviations>::Result>;

}  // namespace wick::detail

export namespace wick {

/// Uniform in [0, 1); for complex numbers, each part is.
template <Inexact T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> rand(const Shape& shape, Generator& generator, D device = {}) {
  return detail::drawn<T>({detail::Distribution::Rand}, shape, generator, device);
}

/// Uniform in [0, 1), from the default generator.
template <Inexact T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> rand(const Shape& shape, D device = {}) {
  return rand<T>(shape, default_generator(), device);
}

/// Normal, with mean 0 and variance 1; for complex numbers, each part has variance 1/2.
template <Inexact T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> randn(const Shape& shape, Generator& generator, D device = {}) {
  return detail::drawn<T>({detail::Distribution::Randn}, shape, generator, device);
}

/// Normal with mean 0 and variance 1, from the default generator.
template <Inexact T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> randn(const Shape& shape, D device = {}) {
  return randn<T>(shape, default_generator(), device);
}

/// In [low, high), once those are rounded to T.
template <Floating T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> uniform(double low, double high, const Shape& shape, Generator& generator, D device = {}) {
  return detail::drawn<T>({detail::Distribution::Uniform, low, high}, shape, generator, device);
}

/// Uniform in [low, high), from the default generator.
template <Floating T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> uniform(double low, double high, const Shape& shape, D device = {}) {
  return uniform<T>(low, high, shape, default_generator(), device);
}

/// Normal, with that mean and standard deviation.
template <Floating T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> normal(double mean, double deviation, const Shape& shape, Generator& generator,
                                  D device = {}) {
  return detail::drawn<T>({detail::Distribution::Normal, mean, deviation}, shape, generator, device);
}

/// Normal with that mean and standard deviation, from the default generator.
template <Floating T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> normal(double mean, double deviation, const Shape& shape, D device = {}) {
  return normal<T>(mean, deviation, shape, default_generator(), device);
}

/// The mean and the deviation are those of the logarithm.
template <Floating T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> log_normal(double mean, double deviation, const Shape& shape, Generator& generator,
                                      D device = {}) {
  return detail::drawn<T>({detail::Distribution::LogNormal, mean, deviation}, shape, generator, device);
}

/// The exponential of a normal draw, from the default generator.
template <Floating T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> log_normal(double mean, double deviation, const Shape& shape, D device = {}) {
  return log_normal<T>(mean, deviation, shape, default_generator(), device);
}

/// With the mean 1 / rate.
template <Floating T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> exponential(double rate, const Shape& shape, Generator& generator, D device = {}) {
  return detail::drawn<T>({detail::Distribution::Exponential, rate}, shape, generator, device);
}

/// With the mean 1 / rate, from the default generator.
template <Floating T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> exponential(double rate, const Shape& shape, D device = {}) {
  return exponential<T>(rate, shape, default_generator(), device);
}

/// Cauchy's distribution, with half of the draws within `scale` of the median.
template <Floating T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> cauchy(double median, double scale, const Shape& shape, Generator& generator,
                                  D device = {}) {
  return detail::drawn<T>({detail::Distribution::Cauchy, median, scale}, shape, generator, device);
}

/// Cauchy's distribution, from the default generator.
template <Floating T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> cauchy(double median, double scale, const Shape& shape, D device = {}) {
  return cauchy<T>(median, scale, shape, default_generator(), device);
}

/// The number of trials up to the first success, from 1.
template <Ordered T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> geometric(double p, const Shape& shape, Generator& generator, D device = {}) {
  return detail::drawn<T>({detail::Distribution::Geometric, p}, shape, generator, device);
}

/// The number of trials up to the first success, from the default generator.
template <Ordered T, Device D = Cpu>
[[nodiscard]] Tensor<T, D> geometric(double p, const Shape& shape, D device = {}) {
  return geometric<T>(p, shape, default_generator(), device);
}

/// 1 with the probability p, to within 2^-33, and otherwise 0.
template <Ordered T = bool, Device D = Cpu>
[[nodiscard]] Tensor<T, D> bernoulli(double p, const Shape& shape, Generator& generator, D device = {}) {
  return detail::drawn<T>({detail::Distribution::Bernoulli, p}, shape, generator, device);
}

/// 1 with the probability p and otherwise 0, from the default generator.
template <Ordered T = bool, Device D = Cpu>
[[nodiscard]] Tensor<T, D> bernoulli(double p, const Shape& shape, D device = {}) {
  return bernoulli<T>(p, shape, default_generator(), device);
}

/// Each integer in [low, high) is exactly as likely.
template <Integral T = int64_t, Device D = Cpu>
[[nodiscard]] Tensor<T, D> randint(int64_t low, int64_t high, const Shape& shape, Generator& generator, D device = {}) {
  return Tensor<T, D>(detail::randint(low, high, shape, generator, dtype_of<T>, detail::device_id(device)));
}

/// Integers in [low, high), from the default generator.
template <Integral T = int64_t, Device D = Cpu>
[[nodiscard]] Tensor<T, D> randint(int64_t low, int64_t high, const Shape& shape, D device = {}) {
  return randint<T>(low, high, shape, default_generator(), device);
}

/// The integers from 0 to count - 1, shuffled.
template <Integral T = int64_t, Device D = Cpu>
[[nodiscard]] Tensor<T, D> randperm(int64_t count, Generator& generator, D device = {}) {
  return Tensor<T, D>(detail::randperm(count, generator, dtype_of<T>, detail::device_id(device)));
}

/// The integers from 0 to count - 1, shuffled by the default generator.
template <Integral T = int64_t, Device D = Cpu>
[[nodiscard]] Tensor<T, D> randperm(int64_t count, D device = {}) {
  return randperm<T>(count, default_generator(), device);
}

/// As `rand`, with the shape, dtype and device of x.
template <InexactValues X>
[[nodiscard]] detail::Evaluated<X> rand_like(const X& x, Generator& generator = default_generator()) {
  return detail::Evaluated<X>(
      detail::draw({detail::Distribution::Rand}, x.shape(), generator, x.dtype(), detail::device_of(x)));
}

/// As `randn`, with the shape, dtype and device of x.
template <InexactValues X>
[[nodiscard]] detail::Evaluated<X> randn_like(const X& x, Generator& generator = default_generator()) {
  return detail::Evaluated<X>(
      detail::draw({detail::Distribution::Randn}, x.shape(), generator, x.dtype(), detail::device_of(x)));
}

/// Normal, with a mean and a standard deviation for each draw. They broadcast, and one of them may be a number.
template <Operand Means, Operand Deviations>
  requires SameDevice<Means, Deviations> && OperandsOf<detail::fn::Add, Means, Deviations> &&
           FloatingValues<detail::Normals<Means, Deviations>>
[[nodiscard]] auto normal(const Means& means, const Deviations& deviations, Generator& generator,
                          const NormalOptions& options = {}) {
  return detail::Normals<Means, Deviations>(detail::normal(means, deviations, generator, options));
}

/// Normal with those means and deviations, from the default generator.
template <Operand Means, Operand Deviations>
  requires SameDevice<Means, Deviations> && OperandsOf<detail::fn::Add, Means, Deviations> &&
           FloatingValues<detail::Normals<Means, Deviations>>
[[nodiscard]] auto normal(const Means& means, const Deviations& deviations, const NormalOptions& options = {}) {
  return normal(means, deviations, default_generator(), options);
}

/// 1 or 0 for each probability, in its type.
template <FloatingValues X>
[[nodiscard]] detail::Evaluated<X> bernoulli(const X& probabilities, Generator& generator,
                                             const BernoulliOptions& options = {}) {
  return detail::Evaluated<X>(detail::bernoulli(detail::stored(probabilities), generator, options));
}

/// 1 or 0 for each probability, from the default generator.
template <FloatingValues X>
[[nodiscard]] detail::Evaluated<X> bernoulli(const X& probabilities, const BernoulliOptions& options = {}) {
  return bernoulli(probabilities, default_generator(), options);
}

/// So many indices into the last dimension, for each line of weights. An index of weight 0 is never drawn.
template <OrderedValues X>
[[nodiscard]] detail::Indices<X> multinomial(const X& weights, int64_t count, Generator& generator,
                                             const MultinomialOptions& options = {}) {
  return detail::Indices<X>(detail::multinomial(detail::stored(weights), count, generator, options));
}

/// Indices by their weights, from the default generator.
template <OrderedValues X>
[[nodiscard]] detail::Indices<X> multinomial(const X& weights, int64_t count, const MultinomialOptions& options = {}) {
  return multinomial(weights, count, default_generator(), options);
}

}  // namespace wick
