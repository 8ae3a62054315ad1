// Values that depend only on their position, so that any thread of either device can make any of them.
#pragma once

#include <variant>

#include "dispatch.h"
#include "distributions.h"

namespace wick::detail {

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

using Sequence = std::variant<IntegerRamp, RealRamp, Uniform, Normal, Inverted, Bernoulli, UniformIntegers<uint32_t>,
                              UniformIntegers<uint64_t>>;

/// A random sequence, moved to another place in Philox's streams.
inline Sequence drawn_from(Sequence sequence, Philox start) {
  std::visit(
      [&](auto& source) {
        if constexpr (requires { source.random; }) source.random = start;
      },
      sequence);
  return sequence;
}

/// Writes any batch of a sequence to its place among `count` elements.
template <class T, class Source>
struct SequenceWriter {
  using Values = decltype(Source{}.template batch<T>(0));

  Source source;
  T* output;
  int64_t count;

  WICK_HOST_DEVICE int64_t batches() const { return ceil_div(count, Values::size); }

  WICK_HOST_DEVICE void write(int64_t index, int64_t lanes) const {
    const Values made = source.template batch<T>(index);
    for (int lane = 0; lane < Values::size; ++lane) {
      if (lane < lanes) output[index * Values::size + lane] = made.values[lane];
    }
  }

  /// The last batch, if it is not whole.
  WICK_HOST_DEVICE void write_rest() const { write(count / Values::size, count % Values::size); }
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
