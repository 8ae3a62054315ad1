// Writes a sequence, with its batches shared out among the threads.
#pragma once

#include <variant>

#include "core/array.h"
#include "portable/ramps.h"
#include "portable/random/distributions.h"

namespace wick::detail::cpu {

using AnySequence = std::variant<Ramp, RandomSequence>;

void write_sequence(const AnySequence& sequence, const Array& output);

}  // namespace wick::detail::cpu
