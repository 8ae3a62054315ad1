#pragma once

#include "backend/sort.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

/// Each row in a warp or a block, with one pass over memory. False if the rows are too long for that on this GPU.
template <class Key>
bool sort_short_rows(const Context& context, const SortRows<Key>& job);

/// Rows of any length.
template <class Key>
void sort_long_rows(const Context& context, const SortRows<Key>& job);

template <class Key>
void sort_rows(const Context& context, const SortRows<Key>& job) {
  if (!sort_short_rows(context, job)) sort_long_rows(context, job);
}

}  // namespace wick::detail::cuda
