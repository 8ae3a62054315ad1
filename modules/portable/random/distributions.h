// Random sequences. Each batch comes from one counter of Philox, so that any thread of either device can make it.
#pragma once

#include <cmath>

#include "draw_math.h"
#include "portable/sequence.h"

namespace wick::detail {

/// Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
struct Philox {
  uint64_t seed;
  uint64_t first_counter;

  /// The upper half of the 128-bit counter numbers the attempts.
  WICK_HOST_DEVICE Batch<uint32_t, 4> words(int64_t index, uint64_t attempt = 0) const {
    const uint64_t counter = first_counter + static_cast<uint64_t>(index);
    Batch<uint32_t, 4> state{{low(counter), high(counter), low(attempt), high(attempt)}};
    uint32_t key0 = low(seed);
    uint32_t key1 = high(seed);
    for (int round = 0; round < 10; ++round) {
      constexpr uint32_t factor0 = 0xD2511F53;
      constexpr uint32_t factor1 = 0xCD9E8D57;
      const uint32_t* word = state.values;
      state = {{multiply_high(factor1, word[2]) ^ word[1] ^ key0, factor1 * word[2],
                multiply_high(factor0, word[0]) ^ word[3] ^ key1, factor0 * word[0]}};
      key0 += 0x9E3779B9;
      key1 += 0xBB67AE85;
    }
    return state;
  }

  /// How many values of type T one counter gives.
  template <class T>
  static constexpr int yield = sizeof(T) == 8 ? 2 : 4;

  template <class Word>
  WICK_HOST_DEVICE Batch<Word, yield<Word>> bits(int64_t index, uint64_t attempt = 0) const {
    const Batch<uint32_t, 4> random = words(index, attempt);
    Batch<Word, yield<Word>> result{};
    for (int lane = 0; lane < yield<Word>; ++lane) {
      result.values[lane] = random.values[lane];
      if constexpr (sizeof(Word) == 8) result.values[lane] = (result.values[lane] << 32) | random.values[lane + 2];
    }
    return result;
  }

  /// Multiples of 2^-digits in [0, 1).
  template <NativeReal T, int digits = sizeof(T) == 4 ? 24 : 53>
  WICK_HOST_DEVICE Batch<T, yield<T>> fractions(int64_t index) const {
    constexpr T unit = T{1} / static_cast<T>(uint64_t{1} << digits);
    const auto random = bits<Unsigned<sizeof(T)>>(index);
    Batch<T, yield<T>> result{};
    for (int lane = 0; lane < yield<T>; ++lane)
      result.values[lane] = static_cast<T>(random.values[lane] >> (8 * sizeof(T) - digits)) * unit;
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
  double mean;
  double deviation;

  template <class T>
  WICK_HOST_DEVICE Batch<T, Philox::yield<T>> batch(int64_t index) const {
    using Real = Computed<T>;
    const auto uniform = random.fractions<Real>(index);
    Batch<T, Philox::yield<T>> result{};
    for (int lane = 0; lane < Philox::yield<T>; lane += 2) {
      const Real radius = static_cast<Real>(deviation) * root(-2 * logarithm(1 - uniform.values[lane]));
      const auto [cosine, sine] = turn(uniform.values[lane + 1]);
      result.values[lane] = multiply_add(radius, cosine, static_cast<Real>(mean));
      result.values[lane + 1] = multiply_add(radius, sine, static_cast<Real>(mean));
    }
    return result;
  }
};

/// The inverse of a distribution function, applied to uniform draws.
struct InverseCdf {
  using Elements = Uniform::Elements;
  enum class Shape : uint8_t { Flat, Exponential, Geometric, Cauchy };
  Philox random;
  Shape shape;
  double first;   ///< the low end, or the median
  double second;  ///< the high end, or the scale

  template <class T>
  WICK_HOST_DEVICE Batch<T, Philox::yield<T>> batch(int64_t index) const {
    const auto uniform = random.fractions<Computed<T>>(index);
    Batch<T, Philox::yield<T>> result{};
    for (int lane = 0; lane < Philox::yield<T>; ++lane)
      result.values[lane] = shape == Shape::Flat ? flat<T>(uniform.values[lane]) : T{curved<T>(uniform.values[lane])};
    return result;
  }

 private:
  /// In halves, as the span may overflow. What rounds up to the high end makes up for the low end's half share.
  template <class T>
  WICK_HOST_DEVICE T flat(Computed<T> fraction) const {
    const auto low = static_cast<Computed<T>>(first);
    const auto high = static_cast<Computed<T>>(second);
    const T value = 2 * (low / 2 + fraction * (high / 2 - low / 2));
    return value >= low && value < high ? value : T{low};
  }

  template <class T, class Real>
  WICK_HOST_DEVICE Real curved(Real fraction) const {
    // Half a step keeps the logarithm from 0, and the tangent from its poles.
    constexpr Real half_step = sizeof(Real) == 4 ? 0x1p-25 : 0x1p-54;
    const auto scale = static_cast<Real>(second);
    if (shape == Shape::Cauchy) {
      const auto [cosine, sine] = turn((fraction - Real{0.5} + half_step) / 2);
      return static_cast<Real>(first) + scale * (sine / cosine);
    }
    const Real time = scale * (fraction > 0 ? -logarithm(1 - fraction) : half_step);
    const Real least = bit_cast<T>(Unsigned<sizeof(T)>{1});  // a time is positive, and must not round to 0
    return shape == Shape::Geometric ? std::floor(time) + 1 : (time > least ? time : least);
  }
};

struct Bernoulli {
  using Elements = Types<bool>;
  Philox random;
  uint64_t threshold;  ///< the probability times 2^32

  template <class T>
  WICK_HOST_DEVICE Batch<bool, 4> batch(int64_t index) const {
    const Batch<uint32_t, 4> words = random.words(index);
    Batch<bool, 4> result{};
    for (int lane = 0; lane < 4; ++lane) result.values[lane] = words.values[lane] < threshold;
    return result;
  }
};

/// 1 where a draw with the digits of a double is below the element's own probability, and otherwise 0.
struct EachBernoulli {
  using Elements = Uniform::Elements;
  Philox random;
  const void* probabilities;  ///< of the result's type
  int64_t count;
  int* error_flag = nullptr;  ///< unless null, it is set if a probability is not from 0 to 1

  template <class T>
  WICK_HOST_DEVICE Batch<T, 2> batch(int64_t index) const {
    const auto probability = [&](int64_t position) {
      return convert<double>(static_cast<const T*>(probabilities)[position < count ? position : 0]);
    };
    const double first = probability(2 * index);
    const double second = probability(2 * index + 1);
    if (!(first >= 0 && first <= 1 && second >= 0 && second <= 1) && error_flag != nullptr) {
#ifdef __CUDA_ARCH__
      *error_flag = 1;
#else
      __atomic_store_n(error_flag, 1, __ATOMIC_RELAXED);
#endif
    }
    const Batch<double, 2> fractions = random.fractions<double>(index);
    return {{convert<T>(fractions.values[0] < first), convert<T>(fractions.values[1] < second)}};
  }
};

/// By Lemire's method: the top half of a word times the range. The few words that would bias that are drawn again.
template <class Word>
struct UniformIntegers {
  using Elements = If<is_same<Word, uint32_t>, Types<uint8_t, uint16_t, uint32_t, uint64_t>, Types<uint64_t>>;
  __extension__ using Product = If<is_same<Word, uint32_t>, uint64_t, unsigned __int128>;
  static constexpr int word_bits = 8 * sizeof(Word);
  Philox random;
  uint64_t low;
  uint64_t range;
  Word excess;  ///< how many words there are beyond a multiple of the range

  static UniformIntegers of(int64_t low, uint64_t range) {
    return {{}, static_cast<uint64_t>(low), range, static_cast<Word>((Product{1} << word_bits) % range)};
  }

  WICK_HOST_DEVICE bool is_rejected(Word word) const { return static_cast<Word>(word * range) < excess; }
  WICK_HOST_DEVICE uint64_t value_of(Word word) const { return low + (Product{word} * range >> word_bits); }

  template <class T>
  WICK_HOST_DEVICE Batch<T, Philox::yield<Word>> batch(int64_t index) const {
    Batch<T, Philox::yield<Word>> result{};
    for (uint32_t attempt = 0, open = (1U << Philox::yield<Word>)-1; open != 0; ++attempt) {
      const auto words = random.bits<Word>(index, attempt);
      for (int lane = 0; lane < Philox::yield<Word>; ++lane) {
        if ((open >> lane & 1) == 0 || is_rejected(words.values[lane])) continue;
        result.values[lane] = static_cast<T>(value_of(words.values[lane]));
        open ^= 1U << lane;
      }
    }
    return result;
  }
};

using RandomSequence = std::variant<Uniform, Normal, InverseCdf, Bernoulli, EachBernoulli, UniformIntegers<uint32_t>,
                                    UniformIntegers<uint64_t>>;

/// A random sequence, moved to another place in Philox's streams. It sets the flag if it reads a bad parameter.
inline RandomSequence drawn_from(RandomSequence sequence, Philox start, int* error_flag = nullptr) {
  std::visit(
      [&](auto& source) {
        if constexpr (requires { source.random; }) source.random = start;
        if constexpr (requires { source.error_flag; }) source.error_flag = error_flag;
      },
      sequence);
  return sequence;
}

}  // namespace wick::detail
