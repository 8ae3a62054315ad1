// Transforms, spectrograms and filters. As in wick's own interface, the text is in the .inc files.
module;

#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "core/array.h"

export module wick.signal;

export import wick;

// clang-format off
#include "fft.inc"
#include "stft.inc"
#include "convolve.inc"
// clang-format on
