// What `Backend` says, for moving elements.
#pragma once

#include <span>

#include "backend/move.h"
#include "backend/runs.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

bool move(const Context& context, Move move);
void add_runs(const Context& context, const Runs& runs);
void count(const Context& context, const Array& indices, const Array& counts);
bool join(const Context& context, std::span<const Array> parts, int64_t rows, const Array& output);

/// The most bytes, up to 16, that divide a number whose bits are those of all sizes and addresses.
inline int64_t widest_unit(uint64_t bits) { return int64_t{1} << std::countr_zero(bits | 16); }

}  // namespace wick::detail::cuda
