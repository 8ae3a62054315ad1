// A block has whole lines. In shared memory it finds the last position that names each target, and then the targets
// gather their elements.
#include <bit>

#include "pointwise/arguments.h"
#include "pointwise/pack.cuh"
#include "scatter_lines.h"

namespace wick::detail::cuda {
namespace {

constexpr int items = 4;
constexpr int most_threads = 1024;
constexpr int64_t fewest_in_block = 2 * items * block_threads;
constexpr int64_t most_targets_for_index = 64;
constexpr int64_t longest_lone_line = 1 << 14;
constexpr int64_t longest_line = 1 << 30;

struct Strided {
  std::byte* data;
  int64_t step;
  int64_t line_step;

  template <class T>
  __device__ __forceinline__ T* at(int64_t line, int64_t position) const {
    return reinterpret_cast<T*>(data) + line * line_step + position * step;
  }
};

struct LineScatter {
  Strided elements;
  Strided indices;
  Strided targets;
  IndexedDim indexed;  ///< with a stride of 1
  Divisor length;      ///< of a line of indices
  Divisor size;        ///< of a line of targets
  int64_t lines;
  int lines_in_block;
};

/// Calls `use(number, load(number))` for the numbers below `count`. A thread has several loads in flight.
template <class Load, class Use>
__device__ __forceinline__ void for_each_loaded(uint32_t count, const Load& load, const Use& use) {
  for (uint32_t first = threadIdx.x; first < count; first += items * blockDim.x) {
    decltype(load(0)) loaded[items];
#pragma unroll
    for (int item = 0; item < items; ++item) loaded[item] = load(min(first + item * blockDim.x, count - 1));
#pragma unroll
    for (int item = 0; item < items; ++item) {
      if (first + item * blockDim.x < count) use(first + item * blockDim.x, loaded[item]);
    }
  }
}

template <class T>
__global__ void __launch_bounds__(most_threads) scatter_lines_kernel(const __grid_constant__ LineScatter job) {
  extern __shared__ int last_positions[];
  const int64_t first_line = int64_t{blockIdx.x} * job.lines_in_block;
  const uint32_t lines = min(job.lines - first_line, int64_t{job.lines_in_block});
  const uint32_t targets = lines * job.size.size;
  for (uint32_t target = threadIdx.x; target < targets; target += blockDim.x) last_positions[target] = -1;
  __syncthreads();
  for_each_loaded(
      lines * job.length.size,
      [&](uint32_t number) {
        const uint32_t line = job.length.quotient(number);
        return __ldcs(job.indices.at<const int64_t>(first_line + line, number - line * job.length.size));
      },
      [&](uint32_t number, int64_t index) {
        const uint32_t line = job.length.quotient(number);
        if (int64_t target = 0; job.indexed.find(index, target))
          atomicMax(&last_positions[line * job.size.size + target], static_cast<int>(number - line * job.length.size));
      });
  __syncthreads();
  for_each_loaded(
      targets,
      [&](uint32_t target) {
        return load_element(job.elements.at<T>(first_line + job.size.quotient(target), max(last_positions[target], 0)));
      },
      [&](uint32_t target, T element) {
        const uint32_t line = job.size.quotient(target);
        if (last_positions[target] >= 0)
          store_element(job.targets.at<T>(first_line + line, target - line * job.size.size), element);
      });
}

}  // namespace

bool scatter_lines(const Context& context, const IndexedLoop& job) {
  const Loop& loop = job.loop;
  if (loop.ndim() > 2 || loop.operands[2].strides[0] != 0) return false;
  const int64_t length = loop.sizes[0];
  const int64_t lines = loop.sizes.numel() / length;
  const int64_t size = job.indexed.size;
  const int64_t line_bytes = size * int64_t{sizeof(int)};
  if (size == 0 || line_bytes > context.gpu().shared_memory_limit || size > most_targets_for_index * length ||
      length > (lines < context.gpu().multiprocessors ? longest_lone_line : longest_line)) {
    return false;
  }
  const auto strided = [&](int operand, int64_t step) {
    return Strided{loop.operands[operand].data, step, loop.ndim() > 1 ? loop.operands[operand].strides[1] : 0};
  };
  const int64_t longer = std::max(length, size);
  const LineScatter plan{strided(0, loop.operands[0].strides[0]),
                         strided(1, loop.operands[1].strides[0]),
                         strided(2, job.indexed.stride),
                         {size, 1, job.indexed.wraps},
                         Divisor::of(length),
                         Divisor::of(size),
                         lines,
                         static_cast<int>(ceil_div(fewest_in_block, longer))};
  // Long lines get large blocks, so that the few lines on a multiprocessor stay in its cache.
  const auto threads = std::clamp<int64_t>(std::bit_floor<uint64_t>(longer / (2 * items)), block_threads, most_threads);
  visit_width(loop.operands[0].element_size, [&]<class T>(Tag<T>) {
    context.launch(scatter_lines_kernel<T>, ceil_div<int64_t>(lines, plan.lines_in_block), threads,
                   plan.lines_in_block * line_bytes, plan);
  });
  return true;
}

}  // namespace wick::detail::cuda
