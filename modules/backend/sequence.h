// Values that depend only on their position, so that any thread of either device can make any of them.
#pragma once

#include <cmath>
#include <variant>

#include "dispatch.h"

namespace wick::detail {

/// A sequence is made in batches of neighbouring elements.
template <class T, int count>
struct Batch {
  static constexpr int size = count;
  T values[count];
};

/// start, start + step, ..., wrapping.
struct IntegerRamp {
  using Elements = Types<int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t>;
  uint64_t start;
  uint64_t step;

  template <class T>
  WICK_HOST_DEVICE Batch<T, 1> batch(int64_t index) const {
    return {{static_cast<T>(start + static_cast<uint64_t>(index) * step)}};
  }
};

/// Counts from `start` up to element `turn`, and from there on back from `last`, so that both ends are exact.
struct RealRamp {
  using Elements = KernelElements;
  double start;
  double step;
  int64_t turn;
  double last = 0;
  int64_t last_index = 0;
  bool is_exponent = false;  ///< of `base`
  double base = 0;

  template <class T>
  WICK_HOST_DEVICE Batch<T, 1> batch(int64_t index) const {
    const double value = index < turn ? start + static_cast<double>(index) * step
                                      : last - static_cast<double>(last_index - index) * step;
    return {{convert<T>(is_exponent ? ::pow(base, value) : value)}};
  }
};

/// Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
struct Philox {
  uint64_t seed;
  uint64_t first_counter;

  WICK_HOST_DEVICE Batch<uint32_t, 4> words(int64_t index) const {
    const uint64_t counter = first_counter + static_cast<uint64_t>(index);
    Batch<uint32_t, 4> state{{low(counter), high(counter), 0, 0}};
    uint32_t key0 = low(seed);
    uint32_t key1 = high(seed);
    for (int round = 0; round < 10; ++round) {
      const uint64_t product0 = uint64_t{0xD2511F53} * state.values[0];
      const uint64_t product1 = uint64_t{0xCD9E8D57} * state.values[2];
      state = {{high(product1) ^ state.values[1] ^ key0, low(product1), high(product0) ^ state.values[3] ^ key1,
                low(product0)}};
      key0 += 0x9E3779B9;
      key1 += 0xBB67AE85;
    }
    return state;
  }

  /// How many values of type T one counter gives.
  template <class T>
  static constexpr int yield = is_same<T, double> ? 2 : 4;

  /// Multiples of 2^-digits in [0, 1).
  template <NativeReal T, int digits = sizeof(T) == 4 ? 24 : 53>
  WICK_HOST_DEVICE Batch<T, yield<T>> fractions(int64_t index) const {
    constexpr T unit = T{1} / static_cast<T>(uint64_t{1} << digits);
    const Batch<uint32_t, 4> random = words(index);
    Batch<T, yield<T>> result{};
    for (int lane = 0; lane < yield<T>; ++lane) {
      Unsigned<sizeof(T)> bits = random.values[lane];
      if constexpr (is_same<T, double>) bits = (bits << 32) | random.values[lane + 2];
      result.values[lane] = static_cast<T>(bits >> (8 * sizeof(T) - digits)) * unit;
    }
    return result;
  }

 private:
  WICK_HOST_DEVICE static uint32_t low(uint64_t value) { return static_cast<uint32_t>(value); }
  WICK_HOST_DEVICE static uint32_t high(uint64_t value) { return static_cast<uint32_t>(value >> 32); }
};

struct Uniform {
  using Elements = Types<Half, BFloat16, float, double>;
  Philox random;

  template <class T>
  WICK_HOST_DEVICE Batch<T, Philox::yield<T>> batch(int64_t index) const {
    if constexpr (ShortReal<T>) {
      // Drawing only the digits that T holds keeps values from rounding up to 1.
      const Batch<float, 4> wide = random.fractions<float, T::digits>(index);
      return {{wide.values[0], wide.values[1], wide.values[2], wide.values[3]}};
    } else {
      return random.fractions<T>(index);
    }
  }
};

/// By the Box-Muller transform.
struct Normal {
  using Elements = Uniform::Elements;
  Philox random;
  double deviation;

  template <class T>
  WICK_HOST_DEVICE Batch<T, Philox::yield<T>> batch(int64_t index) const {
    using Real = Computed<T>;
    const auto uniform = random.fractions<Real>(index);
    Batch<T, Philox::yield<T>> result{};
    for (int lane = 0; lane < Philox::yield<T>; lane += 2) {
      const Real radius = static_cast<Real>(deviation) * std::sqrt(-2 * std::log(1 - uniform.values[lane]));
      const Real angle = static_cast<Real>(6.283185307179586) * uniform.values[lane + 1];
      result.values[lane] = radius * std::cos(angle);
      result.values[lane + 1] = radius * std::sin(angle);
    }
    return result;
  }
};

using Sequence = std::variant<IntegerRamp, RealRamp, Uniform, Normal>;

/// Writes any batch of a sequence to its place among `count` elements.
template <class T, class Source>
struct SequenceWriter {
  using Values = decltype(Source{}.template batch<T>(0));

  Source source;
  T* output;
  int64_t count;

  WICK_HOST_DEVICE int64_t batches() const { return ceil_div(count, Values::size); }

  WICK_HOST_DEVICE void operator()(int64_t index) const {
    const Values made = source.template batch<T>(index);
    for (int lane = 0; lane < Values::size; ++lane) {
      const int64_t position = index * Values::size + lane;
      if (position < count) output[position] = made.values[lane];
    }
  }
};

/// Calls `visitor(SequenceWriter)`.
template <class Visitor>
void visit_writer(const Sequence& sequence, DType dtype, void* output, int64_t count, const Visitor& visitor) {
  std::visit(
      [&]<class Source>(const Source& source) {
        visit_dtype(typename Source::Elements{}, dtype, [&]<class T>(Tag<T>) {
          visitor(SequenceWriter<T, Source>{source, static_cast<T*>(output), count});
        });
      },
      sequence);
}

}  // namespace wick::detail
