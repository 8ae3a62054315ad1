// What `Backend` says, for work along lines.
#pragma once

#include "backend/reduction.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

void reduce(Context& context, Reducer reducer, const Lines& lines, const Finishing& how);
void scan(Context& context, Reducer reducer, const Lines& lines);
bool softmax(const Context& context, const Lines& lines, bool takes_logarithm);

}  // namespace wick::detail::cuda
