// A sparse matrix's entries in chunks of one length, whatever rows they belong to, so that long rows and short ones
// keep the GPU equally busy. Sums have a fixed order.
#pragma once

#include "in_order.h"
#include "portable/functions/arithmetic.h"
#include "portable/matrix.h"
#include "portable/search.h"
#include "runtime/for_each.cuh"

namespace wick::detail::cuda {

template <class T, class Index>
struct Chunks {
  const Index* starts;
  const Index* columns;
  const T* values;
  const T* b;
  T* product;
  T* carries;           ///< for each chunk, the sum of its part of a row that began earlier
  int64_t* first_rows;  ///< for each chunk, the row of its first entry
  int64_t rows;
  int64_t entries;
  int64_t width;
  int length;  ///< of a chunk

  static Chunks of(Context& context, const CompressedRows& a, const Array& b, const Array& product, int length) {
    const int64_t count = ceil_div<int64_t>(a.values.numel(), length);
    return {a.starts.as<Index>(),
            a.columns.as<Index>(),
            a.values.as<T>(),
            b.as<T>(),
            product.as<T>(),
            context.scratch<T>(count * b.shape[1]),
            context.scratch<int64_t>(count),
            a.shape[0],
            a.values.numel(),
            b.shape[1],
            length};
  }

  int64_t count() const { return ceil_div<int64_t>(entries, length); }

  /// The row, from `first` to `last`, that holds an entry.
  __device__ int64_t row_of(int64_t entry, int64_t first, int64_t last) const {
    if (starts[first + 1] > entry) return first;
    return first + count_leading(last - first, [&](int64_t step) { return starts[first + step + 1] <= entry; });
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
  visit_dtype(BlasElements{}, b.dtype, [&]<class T>(Tag<T>) {
    visit_dtype(Types<int32_t, int64_t>{}, a.starts.dtype, [&]<class Index>(Tag<Index>) {
      const auto chunks = Chunks<T, Index>::of(context, a, b, product, length);
      sum_chunks(chunks);
      if (chunks.count() > 1)
        for_each_point(context, {chunks.count() - 1, 1, chunks.width}, AddCarries<T, Index>{chunks});
    });
  });
}

}  // namespace wick::detail::cuda
