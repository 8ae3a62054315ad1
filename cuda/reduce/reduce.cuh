// Reductions. Several workers share each line, and long lines are cut into parts whose totals a further kernel
// combines. No atomics are used, so the bits repeat.
#pragma once

#include "values.cuh"

namespace wick::detail::cuda {

/// How many packs of this size a thread should load at once.
WICK_HOST_DEVICE constexpr int packs_in_flight(int bytes) { return bytes <= 8 ? 8 : (bytes < 64 ? 64 / bytes : 1); }

template <class Reducer, class Output>
__device__ __forceinline__ void write_result(const ReducePlan& plan, const ReduceOperand* outputs, int64_t offset,
                                             typename Reducer::Total total) {
  if constexpr (HasSecond<Reducer>) {
    const bool is_single_thread = outputs[1].data == nullptr;
    void* seconds = is_single_thread ? outputs[0].data : outputs[1].data;
    static_cast<decltype(Reducer::second(total))*>(seconds)[offset] = Reducer::second(total);
    if (is_single_thread) return;
  }
  store_element(static_cast<Output*>(outputs[0].data) + offset, convert<Output>(Reducer::finish(total, plan.epilogue)));
}

template <class Reducer, class Output>
__device__ __forceinline__ void write_part(const ReducePlan& plan, const ReduceOperand* outputs, int64_t line,
                                           int64_t part, typename Reducer::Total total) {
  if (plan.parts == 1) {
    write_result<Reducer, Output>(plan, outputs, offset_of_line(plan, outputs[0], line), total);
  } else {
    static_cast<typename Reducer::Total*>(plan.totals)[part * plan.lines + line] = total;
  }
}

/// Neighbouring threads, and the lanes of a pack, take neighbouring positions of a line.
template <class Source, class Reducer, class Output, bool is_flat>
struct ReduceAlong {
  using Reader = Source;
  using Total = typename Reducer::Total;
  static constexpr int threads = block_threads;
  static constexpr int resident_blocks = 0;
  static constexpr int width = Reader::width;

  __device__ __forceinline__ static void run(const ReducePlan& plan, const typename Reader::Operands& operands,
                                             const typename Reader::Constants& constants) {
    const int worker_bits = exponent_of(plan.workers);
    const int worker = threadIdx.x & (plan.workers - 1);
    const int64_t part = blockIdx.x / plan.line_blocks;
    const int64_t line = (int64_t{blockIdx.x % plan.line_blocks} * threads + threadIdx.x) >> worker_bits;
    Total total = Reducer::identity();
    if (line < plan.lines) {
      LineStarts<Reader> starts;
      starts.find(plan, operands, line);
      const auto offset = [&](int input, int64_t position) {
        return starts.offsets[input] + (is_flat ? Reader::offset_in_packs(operands, input, position)
                                                : offset_along<false>(plan, operands.items[input], position));
      };
      const int head = is_flat ? Reader::head(operands, starts.offsets) : 0;
      const int64_t packs = (plan.length - head) / width;
      const int64_t begin = part * plan.part_length + worker;
      const int loads = (min(packs, (part + 1) * plan.part_length) - begin + plan.workers - 1) >> worker_bits;
      constexpr int together = packs_in_flight(Reader::pack_bytes);
      const int step = plan.workers * width;
      int64_t position = head + begin * width;
#pragma unroll 1
      for (int left = loads; left > 0; left -= together, position += together * step) {
        Reader::template read<together>(
            operands, constants, [&](int pack) { return pack < left; },
            [&](int input, int pack) { return offset(input, position + pack * step); },
            [&](typename Reader::Item item) {
              total = Reducer::add(total, item.value, position + item.pack * step + item.lane);
            });
      }
      if constexpr (width > 1 && is_flat) {
        // The elements before the first pack and after the last.
#pragma unroll 1
        for (int edge = worker; part == 0 && edge < plan.length - packs * width; edge += plan.workers) {
          position = edge < head ? edge : edge + packs * width;
          Reader::Single::template read<1>(
              operands, constants, [](int) { return true; }, [&](int input, int) { return offset(input, position); },
              [&](typename Reader::Single::Item item) {
                total = Reducer::combine(total, Reducer::add(Reducer::identity(), item.value, position));
              });
        }
      }
    }
    total = combine_workers(total, plan.workers, [](Total a, Total b) { return Reducer::combine(a, b); });
    if (worker == 0 && line < plan.lines)
      write_part<Reducer, Output>(plan, operands.items + Reader::inputs, line, part, total);
  }
};

/// A block whose neighbouring threads have different lines, and whose workers lie `slots` threads apart.
struct AcrossThreads {
  int workers;
  int slots;
  int worker;
  int slot;

  __device__ __forceinline__ explicit AcrossThreads(const ReducePlan& plan)
      : workers(plan.workers),
        slots(block_threads >> exponent_of(workers)),
        worker(threadIdx.x >> exponent_of(slots)),
        slot(threadIdx.x & (slots - 1)) {}

  /// The first worker gets the total of all.
  template <class Reducer>
  __device__ __forceinline__ typename Reducer::Total combine(typename Reducer::Total total) const {
    __shared__ typename Reducer::Total passed[block_threads];
#pragma unroll 1
    for (int half = workers / 2; half > 0; half /= 2) {
      if (worker >= half && worker < 2 * half) passed[threadIdx.x] = total;
      __syncthreads();
      if (worker < half) total = Reducer::combine(total, passed[threadIdx.x + half * slots]);
    }
    if (workers > 1) __syncthreads();
    return total;
  }
};

/// The lanes of a pack are neighbouring lines. A thread has `groups` packs' worth of lines, a block's slots apart.
/// An input whose bit is in `fixed` is the same along a line. Knowing that, and which are repeated, the compiler loads
/// each element of an outer product's inputs once.
template <class Source, class Reducer, class Output, bool is_flat, int groups, uint32_t fixed = 0>
struct ReduceAcross {
  using Reader = Source;
  using Total = typename Reducer::Total;
  static constexpr int threads = block_threads;
  static constexpr int resident_blocks = 0;
  static constexpr int width = Reader::width;

  __device__ __forceinline__ static void run(const ReducePlan& plan, const typename Reader::Operands& operands,
                                             const typename Reader::Constants& constants) {
    const AcrossThreads block(plan);
    const int64_t part = blockIdx.x / plan.line_blocks;
    const int64_t first_line = (int64_t{blockIdx.x % plan.line_blocks} * groups * block.slots + block.slot) * width;
    const auto line_of = [&](int group) { return first_line + group * block.slots * width; };
    LineStarts<Reader> starts[groups];
    Total totals[groups][width];
#pragma unroll
    for (int group = 0; group < groups; ++group) {
      starts[group].find(plan, operands, min(line_of(group), plan.lines - width));
#pragma unroll
      for (Total& total : totals[group]) total = Reducer::identity();
    }

    constexpr int together = packs_in_flight(groups * Reader::pack_bytes);
    int64_t position = part * plan.part_length + block.worker;
    const int loads = first_line < plan.lines
                          ? (min(plan.length, (part + 1) * plan.part_length) - position + block.workers - 1) >>
                                exponent_of(block.workers)
                          : 0;
#pragma unroll 1
    for (int left = loads; left > 0; left -= together, position += together * block.workers) {
      const auto position_of = [&](int pack) { return position + pack / groups * block.workers; };
      Reader::template read<together * groups, fixed>(
          operands, constants, [&](int pack) { return (fixed != 0 && pack < groups) || pack / groups < left; },
          [&](int input, int pack) {
            const int64_t start = starts[Reader::is_repeated(input) ? 0 : pack % groups].offsets[input];
            return fixed >> input & 1 ? start
                                      : start + offset_along<is_flat>(plan, operands.items[input], position_of(pack));
          },
          [&](typename Reader::Item item) {
            Total& total = totals[item.pack % groups][item.lane];
            total = Reducer::add(total, item.value, position_of(item.pack));
          });
    }

#pragma unroll
    for (int own = 0; own < groups * width; ++own) {
      const Total total = block.combine<Reducer>(totals[own / width][own % width]);
      const int64_t line = line_of(own / width) + own % width;
      if (block.worker == 0 && line < plan.lines)
        write_part<Reducer, Output>(plan, operands.items + Reader::inputs, line, part, total);
    }
  }
};

/// As ReduceAcross, but a thread has whole lines, whose length is a constant. One dimension runs across them.
template <class Source, class Reducer, class Output, int length, int groups>
struct ReduceShort {
  using Reader = Source;
  using Total = typename Reducer::Total;
  static constexpr int threads = block_threads;
  static constexpr int resident_blocks = 0;
  static constexpr int width = Reader::width;

  __device__ __forceinline__ static void run(const ReducePlan& plan, const typename Reader::Operands& operands,
                                             const typename Reader::Constants& constants) {
    const int64_t first_line = (int64_t{blockIdx.x} * groups * threads + threadIdx.x) * width;
    const auto line_of = [&](int group) { return first_line + group * threads * width; };
    const auto offset = [&](int operand, int64_t line, int position) {
      return position * operands.items[operand].strides[0] + line * operands.items[operand].strides[1];
    };
    Total totals[groups][width];
    Reader::template read<groups * length>(
        operands, constants, [](int) { return true; },
        [&](int input, int pack) {
          return offset(input, min(line_of(pack / length), plan.lines - width), pack % length);
        },
        [&](typename Reader::Item item) {
          const int position = item.pack % length;
          Total& total = totals[item.pack / length][item.lane];
          total = Reducer::add(position == 0 ? Reducer::identity() : total, item.value, position);
        });
#pragma unroll
    for (int own = 0; own < groups * width; ++own) {
      const int64_t line = line_of(own / width) + own % width;
      if (line >= plan.lines) return;
      write_result<Reducer, Output>(plan, operands.items + Reader::inputs, offset(Reader::inputs, line, 0),
                                    totals[own / width][own % width]);
    }
  }
};

/// Its operands are only the outputs.
template <class Reducer, class Output>
struct CombineParts {
  struct Reader {
    using Operands = Prefix<ReduceOperand, 2>;
    using Constants = Prefix<Constant, 0>;
  };
  static constexpr int threads = block_threads;
  static constexpr int resident_blocks = 0;

  __device__ __forceinline__ static void run(const ReducePlan& plan, const typename Reader::Operands& outputs,
                                             const typename Reader::Constants& /*none*/) {
    const AcrossThreads block(plan);
    const int64_t line = int64_t{blockIdx.x} * block.slots + block.slot;
    auto total = Reducer::identity();
    if (line < plan.lines) {
#pragma unroll 4
      for (int64_t part = block.worker; part < plan.parts; part += block.workers)
        total = Reducer::combine(total, static_cast<const decltype(total)*>(plan.totals)[part * plan.lines + line]);
    }
    total = block.combine<Reducer>(total);
    if (block.worker == 0 && line < plan.lines)
      write_result<Reducer, Output>(plan, outputs.items, offset_of_line(plan, outputs.items[0], line), total);
  }
};

}  // namespace wick::detail::cuda
