// A sparse matrix times a dense one. A thread takes a chunk and a pack of columns.
#include "chunks.cuh"
#include "pointwise/pack.cuh"

namespace wick::detail::cuda {
namespace {

constexpr int stretch_length = 128;
constexpr int loads_in_flight = 8;
constexpr int fewest_packs_in_row = 4;  ///< with fewer, single columns give more threads and wider reads

template <class T, class Index, int lanes>
struct SumChunk : Chunks<T, Index> {
  __device__ void operator()(Point point) const {
    const Chunks<T, Index>& job = *this;
    using Columns = Pack<T, lanes>;
    const int64_t column = point.inner * lanes;
    const int64_t begin = point.outer * stretch_length;
    const int length = ::min(job.entries - begin, int64_t{stretch_length});
    int64_t row = job.row_of(begin, 0, job.rows - 1);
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
          row = job.row_of(begin + row_end, row + 1, job.rows - 1);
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

}  // namespace

void multiply_by_matrix(Context& context, const CompressedRows& a, const Array& b, const Array& product) {
  multiply_in_chunks(context, a, b, product, stretch_length, [&]<class T, class Index>(const Chunks<T, Index>& job) {
    constexpr int lanes = 16 / sizeof(T);
    if (job.width % lanes == 0 && job.width >= fewest_packs_in_row * lanes &&
        reinterpret_cast<uintptr_t>(b.data) % 16 == 0) {
      for_each_point(context, {job.count(), 1, job.width / lanes}, SumChunk<T, Index, lanes>{job});
    } else {
      for_each_point(context, {job.count(), 1, job.width}, SumChunk<T, Index, 1>{job});
    }
  });
}

}  // namespace wick::detail::cuda
