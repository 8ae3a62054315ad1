// The inner loop of a direct correlation.
#pragma once

#include "core/dtype.h"

namespace wick::detail::cpu {

/// Totals come in groups of at most so many bytes, for which their rows, and those of the windows, need room.
inline constexpr int group_bytes = 256;

/// A rectangle of taps, and a row of totals to which their products are added. All are lanes of one type, and
/// pitches count those. Neighbouring taps of a row, and the inputs that they meet, are `step` lanes apart.
struct TapLoop {
  void* totals;
  int count;
  const void* windows;
  int pitch;
  const void* taps;
  int rows;
  int columns;
  int step;
};

using AddTaps = void (*)(const TapLoop& loop);

/// For floats, doubles, and unsigned integers of 4 or 8 bytes.
AddTaps add_taps(DType lane);

}  // namespace wick::detail::cpu
