// Scans, with one read and one write. A block keeps a tile of some lines in registers, and publishes its totals. The
// tiles of a line are the leaves of a tree with as many branches as the line has workers. At each level a block reads
// the earlier siblings, and the last one publishes their parent. So no block waits for a long chain of others, and the
// bits repeat.
#pragma once

#include "values.cuh"

namespace wick::detail::cuda {

/// A total in memory that starts as zeros. Each word travels with its own mark, and so needs no fence.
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

/// A line has `lanes` lanes in each of `warps` warps. A warp's positions are `chunks` runs of a pack for each lane.
template <class Source, class Reducer, class Output, int lanes, int warps, int chunks, bool has_tail>
struct Scan {
  using Reader = Source;
  using Total = typename Reducer::Total;
  static constexpr int threads = block_threads;
  static constexpr int width = Reader::width;
  static constexpr int workers = lanes * warps;
  static constexpr int lines_in_warp = lanes_in_warp / lanes;
  static constexpr int chunk_length = lanes * width;

  __device__ __forceinline__ static void run(const LinePlan& plan, const typename Reader::Operands& operands,
                                             const typename Reader::Constants& constants) {
    const int64_t tile = blockIdx.x / plan.line_blocks;
    const int64_t line = int64_t{blockIdx.x % plan.line_blocks} * (threads / workers) + line_in_block();
    const int64_t first = (tile * warps + warp_in_line()) * (chunks * chunk_length) + lane_in_line() * width;
    const int left = line < plan.lines ? at_most(plan.length - first, chunks * chunk_length) : 0;
    const auto available = [&](int chunk) { return left - chunk * chunk_length; };
    LineStarts<Reader> starts;
    starts.find(plan, operands, line);

    // What stands for elements past the end affects no earlier result.
    typename Reader::Value values[chunks][width] = {};
    int64_t places[chunks][width];
#pragma unroll
    for (int own = 0; own < chunks * width; ++own)
      places[own / width][own % width] = first + own / width * chunk_length + own % width;
    Reader::template read<chunks, has_tail>(
        operands, constants, available,
        [&](int input, int chunk) {
          return starts.offsets[input] + Reader::offset_in_packs(operands, input, first + chunk * chunk_length);
        },
        [&](typename Reader::Item item) {
          values[item.pack][item.lane] = item.value;
          if (Reader::has_keys) places[item.pack][item.lane] = item.key;
        });
    const auto add_chunk = [&](Total total, int chunk) {
#pragma unroll
      for (int lane = 0; lane < width; ++lane) total = Reducer::add(total, values[chunk][lane], places[chunk][lane]);
      return total;
    };

    Total carry = Reducer::identity();
    if constexpr (warps > 1) {
      Total own = Reducer::identity();
#pragma unroll
      for (int chunk = 0; chunk < chunks; ++chunk) own = add_chunk(own, chunk);
      const Total of_tile = combine_line(own, carry);
      if (plan.parts > 1) carry = Reducer::combine(before_tile(plan, line, tile, of_tile), carry);
    }

    const LineOperand* outputs = operands.items + Reader::inputs;
    const int64_t stride = width > 1 ? 1 : outputs[0].strides[0];
    const int64_t start = offset_of_line(plan, outputs[0], line) + first * stride;
#pragma unroll
    for (int chunk = 0; chunk < chunks; ++chunk) {
      Total running = carry;
      if constexpr (lanes > 1) {
        const Total inclusive = scan_lanes(add_chunk(lane_in_line() == 0 ? carry : Reducer::identity(), chunk));
        const Total before = held_by_lane(threadIdx.x - 1, inclusive);
        if (lane_in_line() > 0) running = before;
        carry = held_by_lane(threadIdx.x | (lanes - 1), inclusive);
      }
      Total totals[width];
#pragma unroll
      for (int lane = 0; lane < width; ++lane)
        totals[lane] = running = Reducer::add(running, values[chunk][lane], places[chunk][lane]);
      if constexpr (lanes == 1) carry = running;
      if (available(chunk) > 0)
        store(outputs, start + chunk * chunk_length * stride, totals, has_tail ? available(chunk) : width);
    }
  }

 private:
  __device__ __forceinline__ static int lane_in_line() { return threadIdx.x % lanes; }
  __device__ __forceinline__ static int warp_in_line() { return threadIdx.x / lanes_in_warp % warps; }
  __device__ __forceinline__ static int line_in_block() {
    return threadIdx.x / (lanes_in_warp * warps) * lines_in_warp + threadIdx.x % lanes_in_warp / lanes;
  }

  __device__ __forceinline__ static Total scan_lanes(Total total) {
#pragma unroll
    for (int distance = 1; distance < lanes; distance *= 2) {
      const Total earlier = held_by_lane(threadIdx.x - distance, total);
      if (lane_in_line() >= distance) total = Reducer::combine(earlier, total);
    }
    return total;
  }

  /// The total of all the line's workers, and that of those in earlier warps.
  __device__ __forceinline__ static Total combine_line(Total total, Total& of_earlier_warps) {
    __shared__ Total of_warps[warps][threads / workers];
    total = combine_workers(total, lanes, [](Total a, Total b) { return Reducer::combine(a, b); });
    if (lane_in_line() == 0) of_warps[warp_in_line()][line_in_block()] = total;
    __syncthreads();
    total = Reducer::identity();
#pragma unroll
    for (int warp = 0; warp < warps; ++warp) {
      if (warp == warp_in_line()) of_earlier_warps = total;
      total = Reducer::combine(total, of_warps[warp][line_in_block()]);
    }
    __syncthreads();
    return total;
  }

  /// Blocks start in order, so those that this waits for are running.
  __device__ __forceinline__ static Total before_tile(const LinePlan& plan, int64_t line, uint32_t node,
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
        Total unused;
        const Total earlier =
            combine_line(has_line && worker < siblings ? level[(node - siblings + worker) * plan.lines].await()
                                                       : Reducer::identity(),
                         unused);
        before = Reducer::combine(earlier, before);
        of_node = Reducer::combine(earlier, of_node);
      }
      completes_node &= siblings == workers - 1;
      level += nodes * plan.lines;
    }
    return before;
  }

  __device__ __forceinline__ static void store(const LineOperand* outputs, int64_t offset, const Total (&totals)[width],
                                               int available) {
    Output results[width];
#pragma unroll
    for (int lane = 0; lane < width; ++lane) results[lane] = convert<Output>(Reducer::finish(totals[lane], {}));
    store_pack(outputs[0], offset, results, available);
    if constexpr (HasSecond<Reducer>) {
      int64_t positions[width];
#pragma unroll
      for (int lane = 0; lane < width; ++lane) positions[lane] = Reducer::second(totals[lane]);
      store_pack(outputs[1], offset, positions, available);
    }
  }
};

}  // namespace wick::detail::cuda
