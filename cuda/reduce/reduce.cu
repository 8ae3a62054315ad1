// One kernel for every reduction. Several workers share each output, and long reductions are cut into parts whose
// totals are reduced again. No atomics are used, so the bits repeat.
#include <bit>

#include "pointwise/pack.cuh"
#include "reduce.h"

namespace wick::detail::cuda {
namespace {

constexpr int threads = 256;
constexpr int most_in_flight = 8;
constexpr int64_t fewest_loads = 8;  ///< for a worker, below which its share of the tree costs more than its loads
constexpr int64_t most_loads = 128;  ///< for a worker, which bounds the rounding error of its running total
constexpr int blocks_to_fill_multiprocessor = 32;

/// Turns an iteration's number into an offset.
struct Walk {
  int ndim;
  int64_t sizes[Shape::max_size];
  int64_t strides[Shape::max_size];

  Walk(const Loop& loop, const LoopOperand& operand) : ndim(loop.ndim()) {
    std::ranges::copy(loop.sizes, sizes);
    std::ranges::copy(operand.strides, strides);
  }

  /// Walks whole packs along the first dimension.
  void widen(int width) {
    sizes[0] /= width;
    strides[0] *= width;
  }

  __device__ __forceinline__ int64_t offset(uint64_t iteration) const {
    int64_t total = 0;
#pragma unroll 1
    for (int dim = 0; dim < ndim - 1; ++dim) {
      const uint64_t outer = iteration / sizes[dim];
      total += (iteration - outer * sizes[dim]) * strides[dim];
      iteration = outer;
    }
    return total + iteration * strides[ndim - 1];
  }
};

/// Counts are in packs.
struct Plan {
  Walk outputs_in_input;
  Walk outputs_in_output;
  Walk items_in_input;
  int64_t outputs;
  int64_t items;
  int64_t items_in_part;
  int64_t part_stride;  ///< in the output
  int64_t lane_stride;  ///< in the output
  uint32_t blocks_in_part;
  int workers;  ///< for each output
  int outputs_in_block;
  bool along_items;  ///< whether packs, and neighbouring threads, run along the items rather than the outputs
};

/// Takes in the packs at `address(0)` to `address(loads - 1)`, with several loads in flight.
template <class Reducer, int width, class Address>
__device__ __forceinline__ void accumulate(typename Reducer::Total (&totals)[width], int loads,
                                           const Address& address) {
  using Loaded = Pack<std::remove_cvref_t<decltype(*address(0))>, width>;
  constexpr int in_flight = sizeof(Loaded) < 16 ? most_in_flight : most_in_flight / 2;
#pragma unroll 1
  for (int first = 0; first < loads; first += in_flight) {
    Loaded packs[in_flight] = {};  // zeros change no total
#pragma unroll
    for (int load = 0; load < in_flight; ++load) {
      if (first + load < loads) packs[load] = *reinterpret_cast<const Loaded*>(address(first + load));
    }
#pragma unroll
    for (const Loaded& pack : packs) {
#pragma unroll
      for (int lane = 0; lane < width; ++lane) totals[lane] = Reducer::combine(totals[lane], Reducer::lift(pack[lane]));
    }
  }
}

template <class Reducer, class T, int width>
__global__ void __launch_bounds__(threads)
    reduce_kernel(const __grid_constant__ Plan plan, const T* input, TotalWriter writer) {
  using Total = typename Reducer::Total;
  const int worker = plan.along_items ? threadIdx.x % plan.workers : threadIdx.x / plan.outputs_in_block;
  const int slot = plan.along_items ? threadIdx.x / plan.workers : threadIdx.x % plan.outputs_in_block;
  const int64_t part = blockIdx.x / plan.blocks_in_part;
  const int64_t output = int64_t{blockIdx.x % plan.blocks_in_part} * plan.outputs_in_block + slot;
  const bool has_work = worker < plan.workers && slot < plan.outputs_in_block && output < plan.outputs;

  Total totals[width] = {};
  if (has_work) {
    const T* first = input + plan.outputs_in_input.offset(output);
    const int64_t end = min(plan.items, (part + 1) * plan.items_in_part);
    const int64_t begin = part * plan.items_in_part + worker;
    const int loads = begin < end ? ceil_div(static_cast<int>(end - begin), plan.workers) : 0;
    if (plan.items_in_input.ndim == 1) {
      const int64_t stride = plan.items_in_input.strides[0];
      accumulate<Reducer>(totals, loads,
                          [=, step = stride * plan.workers](int load) { return first + begin * stride + load * step; });
    } else {
      accumulate<Reducer>(totals, loads,
                          [&](int load) { return first + plan.items_in_input.offset(begin + load * plan.workers); });
    }
  }

  const int lanes = plan.along_items ? 1 : width;
  if (plan.along_items) {
#pragma unroll
    for (int lane = 1; lane < width; ++lane) totals[0] = Reducer::combine(totals[0], totals[lane]);
  }
  __shared__ Total shared[width][threads];
  const int worker_stride = plan.along_items ? 1 : plan.outputs_in_block;
  for (int remaining = plan.workers; remaining > 1;) {
    const int kept = (remaining + 1) / 2;
#pragma unroll
    for (int lane = 0; lane < width; ++lane) {
      if (lane < lanes && worker >= kept && worker < remaining) shared[lane][threadIdx.x] = totals[lane];
    }
    __syncthreads();
#pragma unroll
    for (int lane = 0; lane < width; ++lane) {
      if (lane < lanes && has_work && worker + kept < remaining) {
        totals[lane] = Reducer::combine(totals[lane], shared[lane][threadIdx.x + kept * worker_stride]);
      }
    }
    remaining = kept;
  }

  if (!has_work || worker != 0) return;
  const int64_t offset = part * plan.part_stride + plan.outputs_in_output.offset(output);
#pragma unroll
  for (int lane = 0; lane < width; ++lane) {
    if (lane < lanes) writer.write(offset + lane * plan.lane_stride, totals[lane]);
  }
}

/// Whether every pack along the fastest dimension of the input is whole and aligned.
bool takes_packs(const Reduction& reduction, int width) {
  const bool along_items = reduction.reduces_fastest_dim();
  const LoopOperand& fastest = along_items ? reduction.items() : reduction.input();
  const Loop& loop = along_items ? reduction.reduced : reduction.kept;
  const auto is_aligned = [&](const Loop& of, const LoopOperand& operand) {
    const int first_dim = &operand == &fastest || of.sizes[0] == 1 ? 1 : 0;
    return std::all_of(operand.strides.begin() + first_dim, operand.strides.end(),
                       [&](int64_t stride) { return stride % width == 0; });
  };
  return fastest.strides[0] == 1 && loop.sizes[0] % width == 0 && is_aligned(reduction.kept, reduction.input()) &&
         is_aligned(reduction.reduced, reduction.items()) &&
         reinterpret_cast<uintptr_t>(reduction.input().data) % (width * fastest.element_size) == 0;
}

Plan make_plan(const Gpu& gpu, const Reduction& reduction, int width) {
  Plan plan{.outputs_in_input = {reduction.kept, reduction.input()},
            .outputs_in_output = {reduction.kept, reduction.output()},
            .items_in_input = {reduction.reduced, reduction.items()},
            .outputs = reduction.kept.sizes.numel(),
            .items = reduction.reduced.sizes.numel(),
            .part_stride = reduction.kept.sizes.numel(),
            .lane_stride = reduction.output().strides[0],
            .along_items = reduction.reduces_fastest_dim()};
  if (plan.along_items) {
    plan.items_in_input.widen(width);
    plan.items /= width;
  } else {
    plan.outputs_in_input.widen(width);
    plan.outputs_in_output.widen(width);
    plan.outputs /= width;
  }
  // Single elements take more loads than packs to repay a worker.
  // Neighbouring outputs need a warp's width to coalesce, and the remaining threads may be workers.
  const int64_t most_workers = plan.along_items ? threads : threads / std::min<int64_t>(plan.outputs, 32);
  plan.workers = static_cast<int>(
      std::clamp<int64_t>(plan.items / (width > 1 ? fewest_loads : 4 * fewest_loads), 1, most_workers));
  if (plan.along_items) {
    // Neighbouring workers should share whole sectors of memory.
    const int64_t to_coalesce = std::min<int64_t>(plan.items / 4, 8);
    plan.workers = static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::max<int64_t>(plan.workers, to_coalesce))));
  }
  plan.outputs_in_block = threads / plan.workers;
  const int64_t blocks_in_part = ceil_div(plan.outputs, plan.outputs_in_block);
  plan.blocks_in_part = static_cast<uint32_t>(blocks_in_part);

  const int64_t loads = ceil_div(plan.items, plan.workers);
  const int64_t parts_to_fill = ceil_div(int64_t{gpu.multiprocessors} * blocks_to_fill_multiprocessor, blocks_in_part);
  const int64_t loads_in_part = std::clamp(ceil_div(loads, parts_to_fill), 4 * fewest_loads, most_loads);
  plan.items_in_part = ceil_div(loads_in_part, most_in_flight) * most_in_flight * plan.workers;
  return plan;
}

/// The reduction of `parts` rows of totals, each laid out as the output.
Reduction second_stage(Reduction reduction, std::byte* totals, DType dtype, int64_t parts) {
  const int64_t outputs = reduction.kept.sizes.numel();
  const Array row{.data = totals, .shape = {outputs}, .dtype = dtype};
  const Array column{.data = totals, .shape = {parts}, .strides = {outputs}, .dtype = dtype};
  // The first stage may have walked the output backwards.
  int64_t to_first = 0;
  for (int dim = 0; dim < reduction.kept.ndim(); ++dim) {
    to_first += (reduction.kept.sizes[dim] - 1) * std::min<int64_t>(reduction.output().strides[dim], 0);
  }
  const Array output{.data = reduction.output().data + to_first * reduction.output().element_size,
                     .shape = {outputs},
                     .dtype = reduction.output_dtype};
  reduction.input_dtype = dtype;
  reduction.kept = Loop(row.shape, {LoopOperand(row, row.shape), LoopOperand(output, row.shape)});
  reduction.reduced = Loop(column.shape, {LoopOperand(column, column.shape)});
  return reduction;
}

}  // namespace

void reduce(Context& context, const Reduction& reduction) {
  visit_reducer(reduction, [&]<class T, class Reducer>(Tag<T>, Reducer) {
    using Total = typename Reducer::Total;
    constexpr int widest = sizeof(T) == 1 ? 8 : 16 / sizeof(T);
    const bool is_packed = takes_packs(reduction, widest);
    const Plan plan = make_plan(context.gpu(), reduction, is_packed ? widest : 1);
    const int64_t parts = ceil_div(plan.items, plan.items_in_part);
    const auto launch = [&](const TotalWriter& writer) {
      context.launch(is_packed ? reduce_kernel<Reducer, T, widest> : reduce_kernel<Reducer, T, 1>,
                     parts * plan.blocks_in_part, threads, 0, plan, reinterpret_cast<const T*>(reduction.input().data),
                     writer);
    };
    if (parts == 1) {
      launch({reduction.output().data, reduction.output_dtype, reduction.divisor});
      return;
    }
    std::byte* totals = context.scratch(parts * plan.part_stride * sizeof(Total));
    const Reduction rest = second_stage(reduction, totals, kernel_dtype<Total>, parts);
    const int64_t first_output = (reduction.output().data - rest.output().data) / reduction.output().element_size;
    launch({totals + first_output * sizeof(Total), kernel_dtype<Total>, 1});
    reduce(context, rest);
  });
}

}  // namespace wick::detail::cuda
