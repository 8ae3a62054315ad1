// Binary search, with a thread for each element. Where a row is searched often, the first steps are taken in a sample
// of it in shared memory. A single row that is searched very often is first copied into a tree, of which one access
// reads a whole node. Keys are compared in the order of the sorts.
#include "backend/sort.h"
#include "pointwise/pack.cuh"
#include "runtime/for_each.cuh"

namespace wick::detail::cuda {

namespace {

constexpr int search_threads = 512;
constexpr int most_samples = 4096;
constexpr int64_t searches_in_block = 4 * most_samples;
constexpr int64_t fewest_searches_to_sample = 512;  ///< in a row

constexpr int64_t fewest_searches_for_tree = 1 << 21;
constexpr int tree_threads = 1024;
constexpr int tree_items = 4;

/// Where a sample lies in shared memory, so that the steps of a bisection meet different banks.
__host__ __device__ constexpr uint32_t padded(uint32_t number) { return number + number / 32; }

/// Bisection reads a different cache line in each lane. So a block keeps every `spacing`-th key of its row in shared
/// memory, and takes the first steps there.
template <class Key>
__global__ void __launch_bounds__(search_threads)
    sampled_search_kernel(BinarySearch<Key> search, int64_t searches, uint32_t blocks_in_row, int64_t spacing) {
  __shared__ Key shared[padded(most_samples)];
  const auto sample = [&](uint32_t number) -> Key& { return shared[padded(number)]; };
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

/// The samples are every 5^levels-th key, as many as shared memory holds. Below each gap between them hangs a tree
/// whose nodes have four keys and five children. The nodes are stored level by level from the top.
template <class Key>
struct SearchTree {
  static constexpr uint32_t node_keys = 4;
  static constexpr uint32_t children = node_keys + 1;
  using Node = Pack<Key, node_keys>;

  BinarySearch<Key> search;
  uint32_t sample_count;
  int levels;
  Key* samples;
  Key* nodes;

  /// Stores one key. Those past the row's end are the highest.
  __device__ __forceinline__ void operator()(Point point) const {
    const Key key = point.position < search.length ? search.order.encode(search.rows[point]) : highest<Key>;
    auto number = static_cast<uint32_t>(point.position + 1);
    int level = levels;
    for (; level > 0 && number % children == 0; --level) number /= children;
    if (level == 0) {
      samples[number - 1] = key;
      return;
    }
    uint32_t first_node = 0;
    for (; level > 1; --level) first_node = first_node * children + sample_count + 1;
    nodes[(first_node + number / children) * node_keys + number % children - 1] = key;
  }
};

template <class Key>
__global__ void __launch_bounds__(tree_threads) tree_search_kernel(SearchTree<Key> tree, int64_t searches) {
  using Tree = SearchTree<Key>;
  extern __shared__ uint64_t sample_memory[];
  auto* const samples = reinterpret_cast<Key*>(sample_memory);
  for (uint32_t number = threadIdx.x; number < tree.sample_count; number += tree_threads)
    samples[padded(number)] = tree.samples[number];
  __syncthreads();
  const BinarySearch<Key>& search = tree.search;
  const auto for_each_item = [](const auto& action) {
#pragma unroll
    for (int item = 0; item < tree_items; ++item) action(item);
  };
  for (int64_t first = blockIdx.x * tree_threads * tree_items + threadIdx.x; first < searches;
       first += gridDim.x * tree_threads * tree_items) {
    Key keys[tree_items];
    uint32_t counts[tree_items] = {};
    for_each_item(
        [&](int item) { keys[item] = search.elements[{0, min(first + item * tree_threads, searches - 1), 0}]; });
    // Counting ties is counting what lies below the next key. The highest has none, and every key counts for it.
    bool counts_all[tree_items];
    for_each_item([&](int item) {
      keys[item] = search.order.encode(keys[item]);
      counts_all[item] = search.counts_ties && keys[item] == highest<Key>;
      keys[item] += search.counts_ties ? 1 : 0;
    });
    for (uint32_t answers = tree.sample_count + 1; answers > 1; answers -= answers / 2) {
      for_each_item([&](int item) {
        counts[item] += samples[padded(counts[item] + answers / 2 - 1)] < keys[item] ? answers / 2 : 0;
      });
    }
    const auto* nodes = reinterpret_cast<const typename Tree::Node*>(tree.nodes);
    uint32_t width = tree.sample_count + 1;
    for (int level = 0; level < tree.levels; ++level, nodes += width, width *= Tree::children) {
      typename Tree::Node loaded[tree_items];
      for_each_item([&](int item) { loaded[item] = nodes[counts[item]]; });
      for_each_item([&](int item) {
        counts[item] *= Tree::children;
#pragma unroll
        for (int lane = 0; lane < Tree::node_keys; ++lane) counts[item] += loaded[item][lane] < keys[item] ? 1 : 0;
      });
    }
    for_each_item([&](int item) {
      if (const int64_t position = first + item * tree_threads; position < searches)
        search.indices[{0, position, 0}] = counts_all[item] ? search.length : min(int64_t{counts[item]}, search.length);
    });
  }
}

template <class Key>
void search_by_tree(Context& context, int64_t searches, const BinarySearch<Key>& search) {
  const Gpu& gpu = context.gpu();
  // The loads of the nodes need some of the memory as their cache.
  const int64_t most = gpu.shared_memory_limit * 76 / 100 / sizeof(Key) * 32 / 33;
  int levels = 0;
  int64_t spacing = 1;
  for (; search.length / spacing > most; ++levels) spacing *= SearchTree<Key>::children;
  const auto samples = static_cast<uint32_t>(search.length / spacing);
  const int64_t keys = (samples + 1) * spacing - 1;
  const SearchTree<Key> tree{search, samples, levels, context.scratch<Key>(samples),
                             context.scratch<Key>(keys - samples)};
  for_each_point(context, {1, keys, 1}, tree);
  const size_t shared_bytes = padded(samples) * sizeof(Key);
  const int resident = 3 * shared_bytes < gpu.shared_memory_limit ? 2 : 1;
  context.launch(tree_search_kernel<Key>, resident * gpu.multiprocessors, tree_threads, shared_bytes, tree, searches);
}

template <class Key>
void launch_search(Context& context, Point sizes, const BinarySearch<Key>& search) {
  // The tree is smaller than the result.
  if (sizes.outer * sizes.inner == 1 && sizes.position >= std::max(fewest_searches_for_tree, search.length) &&
      search.length <= highest<int32_t>)
    return search_by_tree(context, sizes.position, search);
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
