// A sparse matrix's entries in chunks of one length, whatever rows they belong to, so that long rows and short ones
// keep the GPU equally busy. Sums have a fixed order.
#pragma once

#include "in_order.h"
#include "operands.h"
#include "portable/functions/arithmetic.h"
#include "portable/search.h"
#include "runtime/for_each.cuh"

namespace wick::detail::cuda {

template <class T, class Index>
struct Chunks : SparseOperands<T, Index> {
  T* carries;           ///< for each chunk, the sum of its part of a row that began earlier
  int64_t* first_rows;  ///< for each chunk, the row of its first entry
  int64_t entries;
  int64_t width;
  int length;  ///< of a chunk

  int64_t count() const { return ceil_div<int64_t>(entries, length); }

  /// The row, from `first` to `last`, that holds an entry.
  __device__ int64_t row_of(int64_t entry, int64_t first, int64_t last) const {
    if (this->starts[first + 1] > entry) return first;
    return first + count_leading(last - first, [&](int64_t step) { return this->starts[first + step + 1] <= entry; });
  }
};

/// The first chunk that a row runs over into adds all of the row's carries.
template <class T, class Index>
struct AddCarries : Chunks<T, Index> {
  __device__ void operator()(Point point) const {
    using Wide = Widened<T>;
    const Chunks<T, Index>& job = *this;
    const int64_t row = job.first_rows[point.outer + 1];
    if (job.starts[row] / job.length != point.outer) return;
    T& result = job.product[row * job.width + point.inner];
    auto sum = convert<Wide>(result);
    const int64_t last = (job.starts[row + 1] - 1) / job.length;
#pragma unroll 8
    for (int64_t chunk = point.outer + 1; chunk <= last; ++chunk)
      sum = fn::Add::apply(sum, convert<Wide>(job.carries[chunk * job.width + point.inner]));
    result = convert<T>(sum);
  }
};

/// `sum_chunks(chunks)` writes each row's sum over the chunk in which it begins, and also the carries and the first
/// rows.
template <class SumChunks>
void multiply_in_chunks(Context& context, const CompressedRows& a, const Array& b, const Array& product, int length,
                        const SumChunks& sum_chunks) {
  visit_operands(a, b, product, [&]<class T, class Index>(const SparseOperands<T, Index>& operands) {
    Chunks<T, Index> chunks{operands, nullptr, nullptr, a.values.numel(), b.shape[1], length};
    const int64_t count = chunks.count();
    chunks.carries = context.scratch<T>(count * chunks.width);
    chunks.first_rows = context.scratch<int64_t>(count);
    sum_chunks(chunks);
    if (count > 1) for_each_point(context, {count - 1, 1, chunks.width}, AddCarries<T, Index>{chunks});
  });
}

}  // namespace wick::detail::cuda
