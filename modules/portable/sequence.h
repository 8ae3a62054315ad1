// Values that depend only on their position, so that any thread of either device can make any of them.
#pragma once

#include <variant>

#include "core/dispatch.h"

namespace wick::detail {

/// A sequence is made in batches of neighbouring elements. x86-64 would return one of up to 16 bytes as pairs of
/// floats, and Clang vectorises no loop that has those, even after inlining. The alignment makes it larger.
template <class T, int count>
struct alignas(32) Batch {
  static constexpr int size = count;
  T values[count];
};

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
template <class... Sources, class Visitor>
void visit_writer(const std::variant<Sources...>& sequence, DType dtype, void* output, int64_t count,
                  const Visitor& visitor) {
  std::visit(
      [&]<class Source>(const Source& source) {
        visit_dtype(typename Source::Elements{}, dtype, [&]<class T>(Tag<T>) {
          visitor(SequenceWriter<T, Source>{source, static_cast<T*>(output), count});
        });
      },
      sequence);
}

}  // namespace wick::detail
