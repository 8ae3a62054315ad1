// Sorting or selecting in one row.
#pragma once

#include "backend/sort.h"
#include "core/runtime.h"

namespace wick::detail::cpu {

/// Memory that one row after another may use. It grows, and keeps no contents.
class ScratchBuffer {
 public:
  template <class T>
  T* reserve(int64_t count) {
    if (const int64_t bytes = count * sizeof(T); !memory_ || memory_->size() < bytes) {
      memory_.reset();
      memory_ = allocate_cpu_memory(bytes);
    }
    return reinterpret_cast<T*>(memory_->data());
  }

 private:
  std::shared_ptr<Memory> memory_;
};

struct RowScratch {
  ScratchBuffer words;
  ScratchBuffer minima;
};

/// The row is not sorted in place. `threads` is how many may share the work.
template <class Key>
using RowSort = void (*)(const SortRows<Key>& row, RowScratch& scratch, int threads);

/// The version for this processor.
template <class Key>
RowSort<Key> row_sort();

}  // namespace wick::detail::cpu
