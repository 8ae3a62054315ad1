// Scans, with one read and one write. A block keeps a tile of some lines in registers, and publishes its totals. The
// tiles of a line are the leaves of a tree with as many branches as the line has workers. At each level a block reads
// the earlier siblings, and the last one publishes their parent. So no block waits for a long chain of others, and the
// bits repeat.
#pragma once

#include "values.cuh"

namespace wick::detail::cuda {

/// A total that other blocks wait for, in memory that starts as zeros. Each word is stored together with a flag that
/// says it is ready, and so needs no fence.
template <class Total>
struct Published {
  static constexpr int count = sizeof(Total) / 4;
  static constexpr uint64_t mark = uint64_t{1} << 32;
  volatile uint64_t marked[count];

  __device__ __forceinline__ void set(Total total) {
    const auto words = bit_cast<Words<Total>>(total);
#pragma unroll
    for (int word = 0; word < count; ++word) marked[word] = mark | words.items[word];
  }

  __device__ __forceinline__ Total await() const {
    Words<Total> words;
    for (uint64_t marks = 0; marks < mark;) {
      marks = ~uint64_t{0};
#pragma unroll
      for (int word = 0; word < count; ++word) {
        const uint64_t seen = marked[word];
        words.items[word] = seen;
        marks &= seen;
      }
    }
    return bit_cast<Total>(words);
  }
};

/// A line has `lanes` lanes in each of `warps` warps, and each of those workers scans `items` neighbouring positions.
/// In memory, neighbouring lanes take neighbouring positions instead.
template <class Source, class Reducer, class Output, int lanes, int warps, int items>
struct Scan {
  using Reader = Source;
  using Total = typename Reducer::Total;
  static constexpr int threads = block_threads;
  static constexpr int resident_blocks = sizeof(Total) <= 8 ? 4 : 2;
  static constexpr int workers = lanes * warps;

  __device__ __forceinline__ static void run(const ReducePlan& plan, const typename Reader::Operands& operands,
                                             const typename Reader::Constants& constants) {
    const uint32_t tile = blockIdx.x / plan.line_blocks;
    const int64_t line = int64_t{blockIdx.x % plan.line_blocks} * (threads / workers) + line_in_block();
    const int64_t start_of_warp = (int64_t{tile} * warps + warp_in_line()) * (lanes * items);
    const int64_t first = start_of_warp + lane_in_line();
    const int left = line < plan.lines ? at_most(plan.length - first, lanes * items) : 0;
    const auto start_in = [&](const ReduceOperand& operand) {
      return offset_of_line(plan, operand, line) + first * operand.strides[0];
    };
    int64_t starts[Reader::inputs];
#pragma unroll
    for (int input = 0; input < Reader::inputs; ++input) starts[input] = start_in(operands.items[input]);

    // What stands for elements past the end affects no earlier result. Zeros would make a product rescale.
    typename Reader::Value values[items];
#pragma unroll
    for (auto& value : values) value = convert<typename Reader::Value>(1);
    int64_t keys[items] = {};
    Reader::template read<items>(
        operands, constants, [&](int item) { return item * lanes < left; },
        [&](int input, int item) { return starts[input] + item * (lanes * operands.items[input].strides[0]); },
        [&](typename Reader::Item item) {
          values[item.pack] = item.value;
          keys[item.pack] = item.key;
        });
    exchange<true>(values);
    if constexpr (Reader::has_keys) exchange<true>(keys);
    const auto add = [&](Total total, int item) {
      return Reducer::add(total, values[item],
                          Reader::has_keys ? keys[item] : start_of_warp + lane_in_line() * items + item);
    };

    Total running = Reducer::identity();
    if constexpr (workers > 1) {
#pragma unroll
      for (int item = 0; item < items; ++item) running = add(running, item);
      const Total of_tile = scan_workers(running);
      if (warps > 1 && plan.parts > 1) running = Reducer::combine(before_tile(plan, line, tile, of_tile), running);
#pragma unroll
      for (auto& value : values) forget_what_was_made_of(value);
    }
    Output results[items];
    int64_t positions[items];
#pragma unroll
    for (int item = 0; item < items; ++item) {
      running = add(running, item);
      results[item] = convert<Output>(Reducer::finish(running, {}));
      if constexpr (HasSecond<Reducer>) positions[item] = Reducer::second(running);
    }
    const ReduceOperand* outputs = operands.items + Reader::inputs;
    store(outputs[0], start_in(outputs[0]), results, left);
    if constexpr (HasSecond<Reducer>) store(outputs[1], start_in(outputs[1]), positions, left);
  }

 private:
  union Exchanged {
    typename Reader::Value value;
    Output result;
    If<Reader::has_keys || HasSecond<Reducer>, int64_t, bool> key_or_position;
  };

  __device__ __forceinline__ static int lane_in_line() { return threadIdx.x % lanes; }
  __device__ __forceinline__ static int warp_in_line() { return threadIdx.x / warp_threads % warps; }
  __device__ __forceinline__ static int line_in_block() {
    return threadIdx.x / (warp_threads * warps) * (warp_threads / lanes) + threadIdx.x % warp_threads / lanes;
  }

  /// Otherwise the compiler would keep each value's wider form in further registers.
  template <class T>
  __device__ __forceinline__ static void forget_what_was_made_of(T& value) {
    auto words = bit_cast<Words<T>>(value);
#pragma unroll
    for (uint32_t& word : words.items) asm volatile("" : "+r"(word));
    value = bit_cast<T>(words);
  }

  __device__ __forceinline__ static void* room_of_warp() {
    __shared__ Pack<uint8_t, 16> rooms[threads / warp_threads][warp_threads * (items + 1) * sizeof(Exchanged) / 16];
    return rooms[threadIdx.x / warp_threads];
  }

  /// Between the order of memory and that of the scan. The padding puts each thread's items in different banks.
  template <bool is_for_scan, class T>
  __device__ __forceinline__ static void exchange(T (&own)[items]) {
    if constexpr (lanes > 1 && items > 1) {
      T* room = static_cast<T*>(room_of_warp()) + (threadIdx.x % warp_threads - lane_in_line()) * (items + 1);
      const auto place = [&](bool in_scan, int item) {
        const uint32_t position = item * lanes + lane_in_line();
        return room + (in_scan ? lane_in_line() * (items + 1) + item : position + position / items);
      };
#pragma unroll
      for (int item = 0; item < items; ++item) store_element(place(!is_for_scan, item), own[item]);
      __syncwarp();
#pragma unroll
      for (int item = 0; item < items; ++item) own[item] = load_element(place(is_for_scan, item));
      __syncwarp();
    }
  }

  /// Replaces each worker's total by that of the earlier ones, and returns that of all, if they span several warps.
  __device__ __forceinline__ static Total scan_workers(Total& total) {
    Total inclusive = total;
#pragma unroll
    for (int distance = 1; distance < lanes; distance *= 2) {
      const Total earlier = held_by_lane(threadIdx.x - distance, inclusive);
      if (lane_in_line() >= distance) inclusive = Reducer::combine(earlier, inclusive);
    }
    if constexpr (lanes > 1) total = held_by_lane(threadIdx.x - 1, inclusive);
    if (lane_in_line() == 0) total = Reducer::identity();
    Total of_all = Reducer::identity();
    if constexpr (warps > 1) {
      __shared__ Total of_warps[warps][threads / workers];
      if (lane_in_line() == lanes - 1) of_warps[warp_in_line()][line_in_block()] = inclusive;
      __syncthreads();
#pragma unroll
      for (int warp = 0; warp < warps; ++warp) {
        if (warp == warp_in_line()) total = Reducer::combine(of_all, total);
        of_all = Reducer::combine(of_all, of_warps[warp][line_in_block()]);
      }
      __syncthreads();
    }
    return of_all;
  }

  /// As CUB's scans do, this assumes that blocks start in order, so that those it waits for are running.
  __device__ __forceinline__ static Total before_tile(const ReducePlan& plan, int64_t line, uint32_t node,
                                                      Total of_node) {
    const int worker = warp_in_line() * lanes + lane_in_line();
    const bool has_line = line < plan.lines;
    auto* level = static_cast<Published<Total>*>(plan.totals) + line;
    Total before = Reducer::identity();
    bool completes_node = true;
#pragma unroll 1
    for (uint32_t nodes = plan.parts; nodes > 1; nodes = ceil_div(nodes, workers), node /= workers) {
      const int siblings = node % workers;
      if (completes_node && has_line && worker == 0) level[node * plan.lines].set(of_node);
      if (siblings > 0) {
        Total of_sibling = Reducer::identity();
        if (has_line && worker < siblings) of_sibling = level[(node - siblings + worker) * plan.lines].await();
        const Total earlier = scan_workers(of_sibling);
        before = Reducer::combine(earlier, before);
        of_node = Reducer::combine(earlier, of_node);
      }
      completes_node &= siblings == workers - 1;
      level += nodes * plan.lines;
    }
    return before;
  }

  template <class T>
  __device__ __forceinline__ static void store(const ReduceOperand& output, int64_t start, T (&own)[items], int left) {
    exchange<false>(own);
    T* place = static_cast<T*>(output.data) + start;
#pragma unroll
    for (int item = 0; item < items; ++item, place += lanes * output.strides[0]) {
      if (item * lanes < left) store_element(place, own[item]);
    }
  }
};

}  // namespace wick::detail::cuda
