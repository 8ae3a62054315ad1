// Shares a batch of matrices out among the threads, for BLAS and LAPACK.
#pragma once

#include <algorithm>

#include "blas.h"
#include "core/dispatch.h"
#include "core/runtime.h"
#include "cpu/runtime/blas_call.h"
#include "cpu/runtime/parallel.h"
#include "portable/matrix.h"

namespace wick::detail::cpu {

/// Calls `body(Tag<T>{}, index)` for `count` matrices, each of which takes `work` multiplications.
template <class Body>
void for_each_matrix(DType dtype, int64_t count, double work, const Body& body) {
  // Threads take whole matrices if there are enough, and otherwise share each.
  const int available = work < least_vector_work ? 1 : thread_count();
  const int threads = count >= 4 * available || count % available == 0 ? 1 : available;
  visit_dtype(BlasElements{}, dtype, [&](auto element) {
    constexpr double call_overhead = 256;
    parallel_for(count, static_cast<int64_t>(std::min(work + call_overhead, 1e9)), [&](int64_t begin, int64_t end) {
      const BlasCall call(threads);
      for (int64_t index = begin; index < end; ++index) body(element, index);
    });
  });
}

/// For each matrix of the array, where `columns` is the third size of the work.
template <class Body>
void for_each_matrix(const Array& array, int64_t columns, const Body& body) {
  const Matrices a(array);
  for_each_matrix(array.dtype, a.count, 1.0 * a.rows * a.columns * static_cast<double>(columns), body);
}

}  // namespace wick::detail::cpu
