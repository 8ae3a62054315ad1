// Counts indices, or values in their bins, by atomics. A block has counts of its own in shared memory, or if the bins
// are too many a cache of them. The counts are integers, so their order changes nothing.
#include "backend/reduce.h"
#include "index/cached_adder.cuh"
#include "pointwise/pack.cuh"
#include "portable/bins.h"

namespace wick::detail::cuda {
namespace {

constexpr int threads = 512;
constexpr int64_t most_shared_bins = 4095;

/// Contiguous values, which blocks take in stretches of whole packs.
template <class T>
class Values {
 public:
  Values(const Array& array, int64_t in_block)
      : data_(array.as<T>()),
        size_(array.numel()),
        head_(std::min<int64_t>(-reinterpret_cast<uint64_t>(data_) % sizeof(Loaded) / sizeof(T), size_)),
        packs_((size_ - head_) / width),
        packs_in_block_(ceil_div(in_block, width)) {}

  int64_t blocks() const { return std::max<int64_t>(ceil_div(packs_, packs_in_block_), 1); }

  template <class Action>
  __device__ __forceinline__ void for_each(const Action& action) const {
    const auto* const packs = reinterpret_cast<const Loaded*>(data_ + head_);
    const int64_t end = min(packs_, (blockIdx.x + 1) * packs_in_block_);
    int64_t number = blockIdx.x * packs_in_block_ + threadIdx.x;
    for (Loaded next = number < end ? packs[number] : Loaded{}; number < end;) {
      const Loaded pack = next;
      number += threads;
      if (number < end) next = packs[number];
#pragma unroll
      for (int lane = 0; lane < width; ++lane) action(pack[lane]);
    }
    const int64_t loose = threadIdx.x < head_ ? threadIdx.x : threadIdx.x + packs_ * width;
    if (blockIdx.x == 0 && loose < size_) action(data_[loose]);
  }

 private:
  static constexpr int width = sizeof(T) == 1 ? 8 : 16 / sizeof(T);
  using Loaded = Pack<T, width>;

  const T* data_;
  int64_t size_;
  int64_t head_;
  int64_t packs_;
  int64_t packs_in_block_;
};

/// Each index is its own bin.
struct IndexBins {
  uint64_t count;

  __device__ __forceinline__ IndexBins in_global() const { return *this; }
  __device__ __forceinline__ IndexBins in_shared(void* /*memory*/) const { return *this; }
  size_t shared_bytes() const { return 0; }

  template <class Action>
  __device__ __forceinline__ void visit(uint64_t index, const Action& action) const {
    if (index < count) action(index);
  }
};

template <class T>
struct EdgeBins {
  using Real = If<(sizeof(T) <= 2 || is_same<T, float>), float, double>;
  uint64_t count;
  const double* edges;

  __device__ __forceinline__ Bins<double> in_global() const { return {edges, static_cast<int64_t>(count)}; }
  size_t shared_bytes() const { return (count + 1) * sizeof(Real); }

  /// The whole block must call this. Edges are rounded towards the bins that hold them, so each value keeps its bin.
  __device__ __forceinline__ Bins<Real, int> in_shared(void* memory) const {
    auto* const own = static_cast<Real*>(memory);
    for (uint32_t edge = threadIdx.x; edge <= count; edge += threads) {
      if constexpr (is_same<Real, float>) {
        own[edge] = edge < count ? __double2float_ru(edges[edge]) : __double2float_rd(edges[edge]);
      } else {
        own[edge] = edges[edge];
      }
    }
    __syncthreads();
    return {own, static_cast<int>(count)};
  }
};

template <class T>
__device__ __forceinline__ auto comparable(T value) {
  if constexpr (sizeof(T) <= 2) {
    return convert<float>(value);
  } else {
    return value;
  }
}

template <class T, class Binning>
__global__ void __launch_bounds__(threads) count_few_kernel(Values<T> values, Binning binning, uint64_t* counts) {
  extern __shared__ uint64_t counting_memory[];
  auto* const own = reinterpret_cast<uint32_t*>(counting_memory);
  for (uint32_t bin = threadIdx.x; bin < binning.count; bin += threads) own[bin] = 0;
  const auto bins = binning.in_shared(counting_memory + (binning.count + 1) / 2);
  __syncthreads();
  values.for_each([&](T value) { bins.visit(comparable(value), [&](uint32_t bin) { atomicAdd(&own[bin], 1); }); });
  __syncthreads();
  for (uint32_t bin = threadIdx.x; bin < binning.count; bin += threads) {
    if (own[bin] > 0) atomicAdd(reinterpret_cast<unsigned long long*>(&counts[bin]), own[bin]);
  }
}

template <class T, class Binning>
__global__ void __launch_bounds__(threads) count_many_kernel(Values<T> values, Binning binning, uint64_t* counts) {
  extern __shared__ uint64_t counting_memory[];
  const CachedAdder adder(counting_memory, counts);
  const auto bins = binning.in_global();
  values.for_each([&](T value) { bins.visit(comparable(value), [&](uint64_t bin) { adder.add(bin, 1); }); });
  adder.flush();
}

template <class T, class Binning>
void count(const Context& context, const Array& array, Binning binning, const Array& counts) {
  const Values<T> values(array, CachedAdder::terms_in_block(context.gpu(), array.numel()));
  const bool are_few = binning.count <= most_shared_bins;
  context.launch(
      are_few ? count_few_kernel<T, Binning> : count_many_kernel<T, Binning>, values.blocks(), threads,
      are_few ? (binning.count + 1) * sizeof(uint32_t) + binning.shared_bytes() : sizeof(CachedAdder::Memory), values,
      binning, counts.as<uint64_t>());
}

}  // namespace

template <>
void run(Context& context, const backend::Bincount& job) {
  count<uint64_t>(context, job.indices, IndexBins{static_cast<uint64_t>(job.counts.numel())}, job.counts);
}

template <>
void run(Context& context, const backend::Histogram& job) {
  visit_dtype(BinnedValues{}, job.values.dtype, [&]<class T>(Tag<T>) {
    count<T>(context, job.values, EdgeBins<T>{static_cast<uint64_t>(job.counts.numel()), job.edges.as<double>()},
             job.counts);
  });
}

}  // namespace wick::detail::cuda
