// Runs the routines of portable/small. A block copies its matrices into scratch memory, its teams run the routine
// there, and it copies the results out. So each operand is read or written once, coalesced, however the routine walks
// it. The scratch is shared memory if it fits.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "pointwise/arguments.h"
#include "portable/small/routines.h"
#include "small.h"
#include "teams.cuh"
#include "tiny_eigh.cuh"

namespace wick::detail::cuda {

/// A region of each team's scratch, and the array that it is copied from or to. With the block's entries numbered in a
/// row, entry n is at n + team * team_step + row * row_step in the scratch, and at n + team * matrix_step in the array.
struct BatchOperand {
  std::byte* data;
  int offset;  ///< in bytes
  int element_size;
  Divisor entries;
  Divisor columns;
  int rows;
  int matrix_step;  ///< below 0 if all teams share one matrix
  int team_step;
  int row_step;
  uint32_t failure_word;

  __device__ __forceinline__ const std::byte* matrix(int64_t index) const {
    return data + index * (static_cast<int>(entries.size) + matrix_step) * element_size;
  }
};

struct BatchArguments {
  Routine routine;
  int64_t count;
  int scratch_bytes;
  int input_count;
  int output_count;
  BatchOperand inputs[small::ScratchLayout::most_operands];
  BatchOperand outputs[small::ScratchLayout::most_operands];
  MatrixStatus* statuses;
  int* has_failed;
  std::byte* global_scratch;
};

template <int bytes>
struct alignas(bytes) RawElement {
  uint32_t words[bytes / 4];
};

/// The teams of one block, and their scratch memory.
template <class Team>
struct BlockTeams {
  static constexpr bool has_many = Team::lanes < warp_threads;
  const BatchArguments& batch;
  std::byte* memory;

  __device__ __forceinline__ int capacity() const { return has_many ? blockDim.x / Team::lanes : 1; }
  __device__ __forceinline__ int own() const { return has_many ? threadIdx.x / Team::lanes : 0; }
  __device__ __forceinline__ int64_t first() const { return int64_t{blockIdx.x} * capacity(); }
  __device__ __forceinline__ int count() const {
    return has_many ? min(batch.count - first(), int64_t{capacity()}) : 1;
  }

  /// Calls `copy(team, local, global)` for each element, with neighbouring threads on neighbouring elements.
  template <class Copy>
  __device__ __forceinline__ void for_each_element(const BatchOperand& operand, const Copy& copy) const {
    const auto with_width = [&]<class Element>(Tag<Element>) {
      Element* const local = reinterpret_cast<Element*>(memory + operand.offset);
      Element* const global =
          reinterpret_cast<Element*>(operand.data) + first() * (operand.entries.size + operand.matrix_step);
      const BatchOperand held = operand;  // in registers
      if constexpr (Team::has_thread_for_each) {
        // A team takes its own matrix, row by row, which needs no division.
        const int team = own();
        const int start = team * held.entries.size + Team::rank();
        if (team >= count() || Team::rank() >= held.columns.size) return;
        Element* in_scratch = local + (start + team * held.team_step + team * held.rows * held.row_step);
        Element* in_array = global + (start + team * held.matrix_step);
#pragma unroll 8
        for (int row = 0; row < held.rows; ++row)
          copy(team, in_scratch + row * (held.columns.size + held.row_step), in_array + row * held.columns.size);
      } else {
#pragma unroll 4
        for (int number = threadIdx.x, end = count() * held.entries.size; number < end; number += blockDim.x) {
          const int team = has_many ? held.entries.quotient(number) : 0;
          const int row = Team::lanes > 1 ? held.columns.quotient(number) : 0;
          copy(team, local + (number + team * held.team_step + row * held.row_step),
               global + (number + team * held.matrix_step));
        }
      }
    };
    if (operand.element_size == 4) return with_width(Tag<RawElement<4>>{});
    if (operand.element_size == 8) return with_width(Tag<RawElement<8>>{});
    with_width(Tag<RawElement<16>>{});
  }
};

/// A routine that is laid out in the kernel, for a constant order, so that its loops unroll.
template <class Work, int order>
struct Unrolled {
  using Factored = Work::Factored;

  SmallProblem problem;

  __device__ __forceinline__ MatrixStatus operator()(small::SingleThread team, std::byte* scratch) const {
    small::ScratchLayout layout(false);
    return Work({.routine = problem.routine, .rows = order, .columns = order, .right_columns = problem.right_columns},
                layout)(team, scratch);
  }
};

template <class Team>
inline constexpr int most_block_threads = Team::lanes == 1           ? most_single_threads
                                          : is_same<Team, BlockTeam> ? most_team_threads
                                                                     : warp_threads;

template <class Work, class Team, bool scratch_is_shared>
__device__ __forceinline__ void run_block(const Work& work, const BatchArguments& batch) {
  extern __shared__ uint4 shared_scratch[];
  __shared__ bool failures[most_block_threads<Team> / Team::lanes];
  const BlockTeams<Team> teams{batch, scratch_is_shared
                                          ? reinterpret_cast<std::byte*>(shared_scratch)
                                          : batch.global_scratch + int64_t{blockIdx.x} * batch.scratch_bytes};
#pragma unroll 1
  for (int index = 0; index < batch.input_count; ++index) {
    teams.for_each_element(batch.inputs[index], [](int /*team*/, auto* local, const auto* global) {
      if constexpr (scratch_is_shared) {
        __pipeline_memcpy_async(local, global, sizeof(*local));
      } else {
        *local = *global;
      }
    });
  }
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();

  if (const int team = teams.own(); team < teams.count()) {
    std::byte* const memory = teams.memory + team * batch.scratch_bytes;
    MatrixStatus status = work(Team{}, memory);
    if constexpr (small::MayNeedRecovery<Work>) {
      if (small::needs_recovery(batch.routine, status)) {
        const BatchOperand& a = batch.inputs[0];
        const BatchOperand& b = batch.inputs[batch.input_count - 1];
        status = small::recover_lu<typename Work::Factored, Team>(status, batch.routine, a.rows, b.columns.size, memory,
                                                                  a.matrix(teams.first() + team),
                                                                  b.matrix(teams.first() + team));
      }
    }
    if (Team::rank() == 0) {
      failures[team] = status != MatrixStatus::Ok;
      if (batch.statuses != nullptr) batch.statuses[teams.first() + team] = status;
      if (batch.has_failed != nullptr && status != MatrixStatus::Ok) *batch.has_failed = 1;
    }
  }
  __syncthreads();

#pragma unroll 1
  for (int index = 0; index < batch.output_count; ++index) {
    teams.for_each_element(batch.outputs[index], [&](int team, const auto* local, auto* global) {
      auto element = *local;
      if (failures[team]) {
        for (uint32_t& word : element.words) word = batch.outputs[index].failure_word;
      }
      *global = element;
    });
  }
}

template <class Work, class Team, bool scratch_is_shared>
__global__ void __launch_bounds__(most_block_threads<Team>)
    small_kernel(Work work, const __grid_constant__ BatchArguments batch) {
  run_block<Work, Team, scratch_is_shared>(work, batch);
}

/// What elimination alone needs. `recover_lu` would take more from every thread, and spills instead.
template <class T, class Team>
__host__ __device__ constexpr int lu_registers() {
  const auto by_type = [](int real32, int complex64, int real64, int complex128) {
    return ComplexNumber<T> ? (sizeof(T) == 8 ? complex64 : complex128) : (sizeof(T) == 4 ? real32 : real64);
  };
  if (Team::lanes == 1) return by_type(48, 56, 64, 64);
  if (is_same<Team, BlockTeam>) return by_type(40, 48, 48, 64);
  return Team::lanes < warp_threads ? by_type(64, 64, 80, 168) : by_type(72, 96, 128, 255);
}

template <class Work, class Team>
__global__ void __maxnreg__((lu_registers<typename Work::Factored, Team>()))
    small_lu_kernel(Work work, const __grid_constant__ BatchArguments batch) {
  run_block<Work, Team, true>(work, batch);
}

template <class Work, class Team, bool scratch_is_shared>
constexpr auto kernel_for() {
  if constexpr (small::MayNeedRecovery<Work>) {
    return small_lu_kernel<Work, Team>;
  } else {
    return small_kernel<Work, Team, scratch_is_shared>;
  }
}

inline BatchArguments batch_arguments(const backend::SolveSmall& job, const small::ScratchLayout& layout,
                                      int* has_failed) {
  BatchArguments batch{.routine = job.problem.routine,
                       .count = job.problem.count,
                       .scratch_bytes = layout.scratch_bytes(),
                       .statuses = job.statuses != nullptr ? job.statuses->as<MatrixStatus>() : nullptr,
                       .has_failed = has_failed};
  const auto operand = [&](const small::ScratchLayout::Operand& index, const Array& array, bool is_input) {
    const small::Region& region = index.region;
    const int entries = region.rows * region.columns;
    return BatchOperand{.data = array.data,
                        .offset = region.offset,
                        .element_size = region.element_size,
                        .entries = Divisor::of(entries),
                        .columns = Divisor::of(region.columns),
                        .rows = region.rows,
                        .matrix_step = is_input && array.strides[0] == 0 ? -entries : 0,
                        .team_step = layout.scratch_bytes() / region.element_size - region.rows * region.pitch,
                        .row_step = region.pitch - region.columns,
                        .failure_word = index.is_integer ? 0 : small::nan_word};
  };
  for (int& index = batch.input_count; index < layout.inputs().size(); ++index) {
    batch.inputs[index] = operand(layout.inputs()[index], job.inputs[index], true);
  }
  for (int& index = batch.output_count; index < layout.outputs().size(); ++index) {
    batch.outputs[index] = operand(layout.outputs()[index], job.outputs[index], false);
  }
  return batch;
}

/// One batch's launch.
struct Launcher {
  Context& context;
  const SmallProblem& problem;
  const backend::SolveSmall& job;
  LaunchConfig config;
  int* has_failed;

  template <class Team, bool scratch_is_shared = true, class Work>
  void launch(const Work& work, const small::ScratchLayout& layout) const {
    BatchArguments batch = batch_arguments(job, layout, has_failed);
    const int teams = BlockTeams<Team>::has_many ? config.block_threads / Team::lanes : 1;
    if (!scratch_is_shared) batch.global_scratch = context.scratch(problem.count * batch.scratch_bytes);
    context.launch(kernel_for<Work, Team, scratch_is_shared>(), ceil_div(problem.count, teams), config.block_threads,
                   scratch_is_shared ? teams * batch.scratch_bytes : 0, work, batch);
  }

  /// Real LU and eigh have kernels for each of the smallest orders. False for any other job.
  template <class T, int order = largest_unrolled_order>
  bool launch_unrolled() const {
    if constexpr (order > 1 && !ComplexNumber<T>) {
      if (problem.rows != order || problem.columns != order) return launch_unrolled<T, order - 1>();
      small::ScratchLayout layout(false);
      if (problem.routine == Routine::Eigh) {
        launch<small::SingleThread>(TinyEigh<T, order>(problem, layout), layout);
      } else if (is_lu(problem.routine)) {
        const small::LuRoutine<T> laid_out(problem, layout);  // only to fill the plan
        launch<small::SingleThread>(Unrolled<small::LuRoutine<T>, order>{problem}, layout);
      }
      return problem.routine == Routine::Eigh || is_lu(problem.routine);
    } else {
      return false;
    }
  }

  template <class T, class Work>
  void launch_teams(const Work& work, const small::ScratchLayout& layout) const {
    constexpr int half = warp_threads / 2;
    if (config.kind == TeamKind::Thread) return launch<small::SingleThread>(work, layout);
    if constexpr (is_same<Work, small::EighRoutine<T>>) {
      if (config.kind != TeamKind::Block) return launch<WarpTeam<warp_threads>>(work, layout);
    } else if constexpr (OneOf<Work, small::LuRoutine<T>, small::CholeskyRoutine<T>>) {
      if (config.kind == TeamKind::HalfWarp) return launch<WarpTeam<half>>(work, layout);
      if (config.kind == TeamKind::Warp) return launch<WarpTeam<warp_threads>>(work, layout);
    } else if constexpr (is_same<Work, small::SvdRoutine<T>>) {
      if (!config.scratch_is_shared) return launch<BlockTeam, false>(work, layout);
    }
    launch<BlockTeam>(work, layout);
  }
};

template <class T>
void launch_small(Context& context, const backend::SolveSmall& job, LaunchConfig config, int* has_failed) {
  const Launcher launcher{context, job.problem, job, config, has_failed};
  if (config.kind == TeamKind::Thread && launcher.launch_unrolled<T>()) return;
  const SmallProblem& problem = job.problem;
  small::ScratchLayout layout(config.kind != TeamKind::Thread);
  small::visit_routine<T>(problem, layout, [&](const auto& work) { launcher.launch_teams<T>(work, layout); });
}

}  // namespace wick::detail::cuda
