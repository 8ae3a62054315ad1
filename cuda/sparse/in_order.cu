// A product of a sparse and a dense matrix whose sums have a fixed order. A thread takes a chunk of the entries,
// whatever rows they belong to, and a pack of columns, so that long rows and short ones keep the GPU equally busy.
#include "in_order.h"
#include "pointwise/pack.cuh"
#include "portable/functions/arithmetic.h"
#include "portable/matrix.h"
#include "portable/search.h"
#include "runtime/for_each.cuh"

namespace wick::detail::cuda {
namespace {

constexpr int stretch_length = 128;
constexpr int loads_in_flight = 8;
constexpr int fewest_packs_in_row = 4;  ///< with fewer, single columns give more threads and wider reads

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

  /// The row, from `first` on, that holds an entry.
  __device__ int64_t row_of(int64_t entry, int64_t first) const {
    if (starts[first + 1] > entry) return first;
    return first + count_leading(rows - 1 - first, [&](int64_t step) { return starts[first + step + 1] <= entry; });
  }
};

template <class T, class Index, int lanes>
struct SumChunk : Chunks<T, Index> {
  __device__ void operator()(Point point) const {
    const Chunks<T, Index>& job = *this;
    using Columns = Pack<T, lanes>;
    const int64_t column = point.inner * lanes;
    const int64_t begin = point.outer * stretch_length;
    const int length = ::min(job.entries - begin, int64_t{stretch_length});
    int64_t row = job.row_of(begin, 0);
    if (column == 0) job.first_rows[point.outer] = row;
    T* target = job.starts[row] < begin ? job.carries + point.outer * job.width : job.product + row * job.width;
    const auto end_of_row = [&] { return static_cast<int>(::min(job.starts[row + 1] - begin, int64_t{length})); };
    int row_end = end_of_row();
    T sums[lanes] = {};
    const auto store = [&] { *reinterpret_cast<Columns*>(target + column) = Columns::of(sums); };
    for (int first = 0; first < length; first += loads_in_flight) {
      T factors[loads_in_flight];
      Columns others[loads_in_flight];
#pragma unroll
      for (int load = 0; load < loads_in_flight; ++load) {
        const int64_t entry = begin + ::min(first + load, length - 1);
        factors[load] = job.values[entry];
        others[load] = *reinterpret_cast<const Columns*>(job.b + job.columns[entry] * job.width + column);
      }
#pragma unroll
      for (int load = 0; load < loads_in_flight; ++load) {
        if (first + load == row_end) {
          store();
          if (row_end == length) return;
          row = job.row_of(begin + row_end, row + 1);
          target = job.product + row * job.width;
          row_end = end_of_row();
          for (T& sum : sums) sum = {};
        }
#pragma unroll
        for (int lane = 0; lane < lanes; ++lane)
          sums[lane] = fn::Add::apply(sums[lane], fn::Multiply::apply(factors[load], others[load][lane]));
      }
    }
    store();
  }
};

/// The first chunk that a row runs over into adds all of the row's carries.
template <class T, class Index>
struct AddCarries : Chunks<T, Index> {
  __device__ void operator()(Point point) const {
    using Wide = Widened<T>;
    const Chunks<T, Index>& job = *this;
    const int64_t row = job.first_rows[point.outer + 1];
    if (job.starts[row] / stretch_length != point.outer) return;
    T& result = job.product[row * job.width + point.inner];
    auto sum = convert<Wide>(result);
    const int64_t last = (job.starts[row + 1] - 1) / stretch_length;
#pragma unroll loads_in_flight
    for (int64_t chunk = point.outer + 1; chunk <= last; ++chunk)
      sum = fn::Add::apply(sum, convert<Wide>(job.carries[chunk * job.width + point.inner]));
    result = convert<T>(sum);
  }
};

}  // namespace

void multiply_in_order(Context& context, const CompressedRows& a, const Array& b, const Array& product) {
  visit_dtype(BlasElements{}, b.dtype, [&]<class T>(Tag<T>) {
    visit_dtype(Types<int32_t, int64_t>{}, a.starts.dtype, [&]<class Index>(Tag<Index>) {
      const int64_t width = b.shape[1];
      const int64_t chunks = ceil_div(a.values.numel(), stretch_length);
      const Chunks<T, Index> job{a.starts.as<Index>(),
                                 a.columns.as<Index>(),
                                 a.values.as<T>(),
                                 b.as<T>(),
                                 product.as<T>(),
                                 context.scratch<T>(chunks * width),
                                 context.scratch<int64_t>(chunks),
                                 a.shape[0],
                                 a.values.numel(),
                                 width};
      constexpr int lanes = 16 / sizeof(T);
      if (width % lanes == 0 && width >= fewest_packs_in_row * lanes && reinterpret_cast<uintptr_t>(b.data) % 16 == 0) {
        for_each_point(context, {chunks, 1, width / lanes}, SumChunk<T, Index, lanes>{job});
      } else {
        for_each_point(context, {chunks, 1, width}, SumChunk<T, Index, 1>{job});
      }
      if (chunks > 1) for_each_point(context, {chunks - 1, 1, width}, AddCarries<T, Index>{job});
    });
  });
}

}  // namespace wick::detail::cuda
