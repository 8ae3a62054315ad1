// Binary search, with a thread for each element. Where a row is searched often, the first steps are taken in a sample
// of it in shared memory. Keys are compared in the order of the sorts.
#include "backend/sort.h"
#include "runtime/for_each.cuh"

namespace wick::detail::cuda {

namespace {

constexpr int search_threads = 512;
constexpr int most_samples = 4096;
constexpr int64_t searches_in_block = 4 * most_samples;
constexpr int64_t fewest_searches_to_sample = 512;  ///< in a row

/// Bisection reads a different cache line in each lane. So a block keeps every `spacing`-th key of its row in shared
/// memory, and takes the first steps there.
template <class Key>
__global__ void __launch_bounds__(search_threads)
    sampled_search_kernel(BinarySearch<Key> search, int64_t searches, uint32_t blocks_in_row, int64_t spacing) {
  constexpr int banks = 32;
  __shared__ Key shared[most_samples + most_samples / banks];
  const auto sample = [&](uint32_t number) -> Key& { return shared[number + number / banks]; };
  const Point row{blockIdx.x / blocks_in_row, 0, 0};
  const uint32_t samples = search.length / spacing;
  for (uint32_t number = threadIdx.x; number < samples; number += blockDim.x) {
    sample(number) = search.order.encode(search.rows[row.moved_to((number + 1) * spacing - 1)]);
  }
  __syncthreads();
  const int64_t first = blockIdx.x % blocks_in_row * searches_in_block;
  for (int64_t position = first + threadIdx.x; position < min(first + searches_in_block, searches);
       position += blockDim.x) {
    const Key key = search.order.encode(search.elements[row.moved_to(position)]);
    const int64_t start =
        spacing * count_leading(samples, [&](uint32_t number) { return search.counts(sample(number), key); });
    search.indices[row.moved_to(position)] = search.find(row, key, start, min(spacing - 1, search.length - start));
  }
}

template <class Key>
void launch_search(const Context& context, Point sizes, const BinarySearch<Key>& search) {
  const int64_t blocks_in_row = ceil_div(sizes.position, searches_in_block);
  if (sizes.inner > 1 || sizes.position < fewest_searches_to_sample ||
      sizes.outer * blocks_in_row < context.gpu().multiprocessors) {
    return for_each_point(context, sizes, search);
  }
  context.launch(sampled_search_kernel<Key>, sizes.outer * blocks_in_row, search_threads, 0, search, sizes.position,
                 blocks_in_row, ceil_div(search.length, std::min<int64_t>(most_samples, sizes.position)));
}

}  // namespace

template <>
void run(Context& context, const backend::Search& job) {
  const Shape& shape = job.indices.shape;
  job.visit([&](const auto& search) { launch_search(context, {shape[0], shape[1], shape[2]}, search); });
}

}  // namespace wick::detail::cuda
