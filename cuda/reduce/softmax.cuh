// The softmax of lines that fit their threads' registers, with one read and one write. A line's threads find its
// largest value and then the sum of the exponentials, by shuffles and shared memory. No exponent is above 0, so nothing
// overflows.
#pragma once

#include "values.cuh"

namespace wick::detail::cuda {

/// Each of a line's `workers` has up to `packs` packs.
template <class Source, class Output, int workers, int packs, bool takes_logarithm>
struct Softmax {
  using Reader = Source;
  using T = typename Reader::Value;
  using Stored = Pack<Output, Reader::width>;
  static constexpr int threads = workers > block_threads ? workers : block_threads;
  static constexpr int resident_blocks = 0;
  static constexpr int width = Reader::width;

  __device__ __forceinline__ static void run(const ReducePlan& plan, const typename Reader::Operands& operands,
                                             const typename Reader::Constants& constants) {
    const int64_t line = int64_t{blockIdx.x} * (threads / workers) + threadIdx.x / workers;
    const int length = line < plan.lines ? plan.length : 0;
    const auto position = [](int pack) -> int { return (threadIdx.x % workers + pack * workers) * width; };
    LineStarts<Reader> starts;
    starts.find(plan, operands, line);

    T values[packs][width];
#pragma unroll
    for (int own = 0; own < packs * width; ++own) values[own / width][own % width] = -infinity<T>();
    T largest = -infinity<T>();
    Reader::template read<packs>(
        operands, constants, [&](int pack) { return position(pack) < length; },
        [&](int input, int pack) {
          return starts.offsets[input] + Reader::offset_in_packs(operands, input, position(pack));
        },
        [&](typename Reader::Item item) { largest = ::fmax(largest, values[item.pack][item.lane] = item.value); });
    largest = combine_workers(largest, workers, [](T a, T b) { return ::fmax(a, b); });

    T sum = 0;
#pragma unroll
    for (int own = 0; own < packs * width; ++own) {
      T& value = values[own / width][own % width];
      const T weight = ::exp(value - largest);
      value = takes_logarithm ? value - largest : weight;
      sum += weight;
    }
    sum = combine_workers(sum, workers, [](T a, T b) { return a + b; });

    const T correction = takes_logarithm ? ::log(sum) : 1 / sum;
    const ReduceOperand& output = operands.items[Reader::inputs];
    Output* start = static_cast<Output*>(output.data) + offset_of_line(plan, output, line);
#pragma unroll
    for (int pack = 0; pack < packs; ++pack) {
      Output results[width];
#pragma unroll
      for (int lane = 0; lane < width; ++lane)
        results[lane] = takes_logarithm ? values[pack][lane] - correction : values[pack][lane] * correction;
      if (position(pack) < length)
        *reinterpret_cast<Stored*>(start + position(pack) * (width > 1 ? 1 : output.strides[0])) = Stored::of(results);
    }
  }
};

}  // namespace wick::detail::cuda
