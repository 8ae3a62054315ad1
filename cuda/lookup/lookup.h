#pragma once

#include "backend/lookup.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

void search(const Context& context, const Lookup& lookup);
void number(Context& context, const Numbering& numbering, int64_t count);

}  // namespace wick::detail::cuda
