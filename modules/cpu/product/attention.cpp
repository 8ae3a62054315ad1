// Attention by tiles of scores that stay in a core's cache, with a running softmax between two calls of BLAS.
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

#include "backend/product.h"
#include "batch.h"
#include "cpu/pointwise/block_loops.h"
#include "cpu/runtime/cache.h"
#include "portable/functions/elementary.h"

namespace wick::detail::cpu {
namespace {

using Operand = backend::Attend::Operand;

constexpr int tile_queries = 128;
constexpr int tile_keys = 512;

/// Some queries of one head, and what they have seen of its keys.
template <class T>
class QueryTile {
 public:
  QueryTile(const backend::Attend& job, const Loop& heads, int64_t head, int first)
      : job_(job),
        heads_(heads),
        head_(head),
        first_(first),
        count_(static_cast<int>(std::min<int64_t>(tile_queries, job.queries.shape[-2] - first))),
        unit_(1 / static_cast<T>(std::bit_ceil<uint64_t>(job.keys.shape[-2]))),
        largest_(count_, std::numeric_limits<T>::lowest()),
        totals_(count_) {}

  void run() {
    const int keys = seen_by(count_ - 1);
    const auto columns = static_cast<int>(job_.result.shape[-1]);
    const int width = std::min(keys, tile_keys);
    const TileBuffer buffer(int64_t{count_} * (width + columns) * sizeof(T));
    T* const sums = reinterpret_cast<T*>(buffer.data());
    T* const scores = sums + int64_t{count_} * columns;
    std::fill(sums, scores, 0);
    for (int first_key = 0, length = 0; first_key < keys; first_key += length) {
      length = std::min(width, keys - first_key);
      // To column-major BLAS, each row-major product is its transpose.
      Blas<T>::gemm(length, count_, static_cast<int>(job_.keys.shape[-1]), 1,
                    transposed(Operand::Keys, first_key).adjoint(), transposed(Operand::Queries, first_), 0,
                    {scores, length});
      for (int row = 0; row < count_; ++row) {
        const T decay = weigh(row, first_key, scores + row * length, length);
        for (T& sum : std::span(sums + int64_t{row} * columns, columns)) sum *= decay;
      }
      Blas<T>::gemm(columns, count_, length, 1, transposed(Operand::Values, first_key), {scores, length}, 1,
                    {sums, columns});
    }
    for (int row = 0; row < count_; ++row) {
      const auto share = static_cast<T>(totals_[row] == 0 ? 0 : 1 / totals_[row]);
      std::transform(sums + int64_t{row} * columns, sums + int64_t{row + 1} * columns,
                     row_of(Operand::Result, first_ + row), [share](T sum) { return sum * share; });
    }
  }

 private:
  int seen_by(int row) const {
    const auto keys = static_cast<int>(job_.keys.shape[-2]);
    return job_.is_causal ? std::min(keys, first_ + row + 1) : keys;
  }

  T* row_of(Operand operand, int64_t row) const {
    const int64_t offset = heads_.offset(heads_.operands[static_cast<size_t>(operand)], head_);
    return job_[operand].template as<T>() + offset + row * job_[operand].strides[-2];
  }

  /// The rows from `first` on, as columns.
  Blas<T>::Factor transposed(Operand operand, int first) const {
    const MatrixLayout layout = blas_layout(job_[operand]).value();  // NOLINT(bugprone-unchecked-optional-access)
    return {row_of(operand, first), layout.leading, layout.row_major ? CblasNoTrans : CblasTrans};
  }

  /// Turns a query's products into weights, and returns the factor for its earlier sums.
  T weigh(int row, int first_key, T* scores, int length) {
    const int seen = std::clamp(seen_by(row) - first_key, 0, length);
    const auto scale = static_cast<T>(job_.scale);
    for (int key = 0; key < seen; ++key) scores[key] *= scale;
    if (job_.mask != nullptr) {
      const int64_t step = job_.mask->strides[-1];
      const T* mask = row_of(Operand::Mask, first_ + row) + first_key * step;
      for (int key = 0; key < seen; ++key) scores[key] += mask[key * step];
    }
    T largest = largest_[row];
#pragma omp simd reduction(max : largest) simdlen(16)
    for (int key = 0; key < seen; ++key) largest = largest > scores[key] ? largest : scores[key];
    for (int key = 0; key < seen; ++key) scores[key] -= largest;
    const void* exponents = scores;
    exponentials_(scores, &exponents, seen);
    const T unit = unit_;
    T total = 0;
#pragma omp simd reduction(+ : total) simdlen(16)
    for (int key = 0; key < seen; ++key) total += scores[key] *= unit;
    std::fill(scores + seen, scores + length, 0);
    const T decay = std::exp(std::exchange(largest_[row], largest) - largest);
    totals_[row] = totals_[row] * decay + total;
    return decay;
  }

  const backend::Attend& job_;
  const Loop& heads_;
  int64_t head_;
  int first_;
  int count_;
  T unit_;                  ///< the largest weight: so small that the sums cannot overflow
  std::vector<T> largest_;  ///< finite, so that scores of -infinity get the weight 0
  std::vector<double> totals_;
  BlockLoop exponentials_ = call_loop(id_of<fn::Exp>, kernel_dtype<T>);
};

}  // namespace

template <>
void run(const backend::Attend& job) {
  if (is_short_real(job.result.dtype)) return job.widened();
  const Loop heads = job.heads();
  const int64_t queries = job.queries.shape[-2];
  const int64_t tiles = ceil_div<int64_t>(queries, tile_queries);
  const double work = static_cast<double>(std::min<int64_t>(queries, tile_queries) * job.keys.shape[-2]) *
                      static_cast<double>(job.keys.shape[-1] + job.values.shape[-1]);
  for_each_matrix(job.result.dtype, heads.sizes.numel() * tiles, work, [&]<class T>(Tag<T>, int64_t index) {
    if constexpr (NativeReal<T>)
      QueryTile<T>(job, heads, index / tiles, static_cast<int>(index % tiles * tile_queries)).run();
  });
}

}  // namespace wick::detail::cpu
