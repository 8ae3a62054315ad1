// A block copies its matrices into rooms, its teams run the routine, and it copies the results out. The rooms are in
// shared memory if they fit.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "backend/small/routines.h"
#include "pointwise/arguments.h"
#include "small.h"
#include "teams.cuh"
#include "tiny_eigh.cuh"

namespace wick::detail::cuda {

/// A place in each room, and the array that it is copied from or to. Number the block's entries in a row: entry n is
/// at n + room * room_step + row * row_step among the rooms, and at n + room * matrix_step in the array.
struct Channel {
  std::byte* data;
  int offset;  ///< in bytes
  int element_size;
  Divisor entries;
  Divisor columns;
  int rows;
  int matrix_step;  ///< below 0 if all rooms share one matrix
  int room_step;
  int row_step;
  uint32_t failure_word;

  __device__ __forceinline__ const std::byte* matrix(int64_t index) const {
    return data + index * (static_cast<int>(entries.size) + matrix_step) * element_size;
  }
};

struct Traffic {
  Routine routine;
  int64_t count;
  int room_bytes;
  int input_count;
  int output_count;
  Channel inputs[small::Plan::most_ports];
  Channel outputs[small::Plan::most_ports];
  Verdict* verdicts;
  int* has_failed;
  std::byte* global_rooms;
};

template <int bytes>
struct alignas(bytes) Moved {
  uint32_t words[bytes / 4];
};

/// The rooms of one block: one for each of its teams.
template <class Team>
struct Rooms {
  static constexpr bool has_many = Team::lanes < warp_threads;
  const Traffic& traffic;
  std::byte* memory;

  __device__ __forceinline__ int capacity() const { return has_many ? blockDim.x / Team::lanes : 1; }
  __device__ __forceinline__ int own() const { return has_many ? threadIdx.x / Team::lanes : 0; }
  __device__ __forceinline__ int64_t first() const { return int64_t{blockIdx.x} * capacity(); }
  __device__ __forceinline__ int count() const {
    return has_many ? min(traffic.count - first(), int64_t{capacity()}) : 1;
  }

  /// Calls `copy(room, local, global)` for each element, with neighbouring threads on neighbouring elements.
  template <class Copy>
  __device__ __forceinline__ void for_each_element(const Channel& channel, const Copy& copy) const {
    const auto with_width = [&]<class Element>(Tag<Element>) {
      Element* const local = reinterpret_cast<Element*>(memory + channel.offset);
      Element* const global =
          reinterpret_cast<Element*>(channel.data) + first() * (channel.entries.size + channel.matrix_step);
      const Channel held = channel;  // in registers
      if constexpr (Team::has_thread_for_each) {
        // A team takes its own matrix, row by row, which needs no division.
        const int room = own();
        const int start = room * held.entries.size + Team::rank();
        if (room >= count() || Team::rank() >= held.columns.size) return;
        Element* in_room = local + (start + room * held.room_step + room * held.rows * held.row_step);
        Element* in_array = global + (start + room * held.matrix_step);
#pragma unroll 8
        for (int row = 0; row < held.rows; ++row)
          copy(room, in_room + row * (held.columns.size + held.row_step), in_array + row * held.columns.size);
      } else {
#pragma unroll 4
        for (int number = threadIdx.x, end = count() * held.entries.size; number < end; number += blockDim.x) {
          const int room = has_many ? held.entries.quotient(number) : 0;
          const int row = Team::lanes > 1 ? held.columns.quotient(number) : 0;
          copy(room, local + (number + room * held.room_step + row * held.row_step),
               global + (number + room * held.matrix_step));
        }
      }
    };
    if (channel.element_size == 4) return with_width(Tag<Moved<4>>{});
    if (channel.element_size == 8) return with_width(Tag<Moved<8>>{});
    with_width(Tag<Moved<16>>{});
  }
};

/// A routine that is laid out in the kernel, for a constant order, so that its loops unroll.
template <class Work, int order>
struct Unrolled {
  using Factored = Work::Factored;

  SmallJob job;

  __device__ __forceinline__ Verdict operator()(small::Alone team, std::byte* room) const {
    small::Plan plan(false);
    return Work({.routine = job.routine, .rows = order, .columns = order, .right_columns = job.right_columns}, plan)(
        team, room);
  }
};

template <class Team>
inline constexpr int most_block_threads = Team::lanes == 1           ? most_lone_threads
                                          : is_same<Team, BlockTeam> ? most_team_threads
                                                                     : warp_threads;

template <class Work, class Team, bool rooms_are_shared_memory>
__device__ __forceinline__ void run_block(const Work& work, const Traffic& traffic) {
  extern __shared__ uint4 shared_rooms[];
  __shared__ bool failures[most_block_threads<Team> / Team::lanes];
  const Rooms<Team> rooms{traffic, rooms_are_shared_memory
                                       ? reinterpret_cast<std::byte*>(shared_rooms)
                                       : traffic.global_rooms + int64_t{blockIdx.x} * traffic.room_bytes};
#pragma unroll 1
  for (int port = 0; port < traffic.input_count; ++port) {
    rooms.for_each_element(traffic.inputs[port], [](int /*room*/, auto* local, const auto* global) {
      if constexpr (rooms_are_shared_memory) {
        __pipeline_memcpy_async(local, global, sizeof(*local));
      } else {
        *local = *global;
      }
    });
  }
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();

  if (const int room = rooms.own(); room < rooms.count()) {
    std::byte* const memory = rooms.memory + room * traffic.room_bytes;
    Verdict verdict = work(Team{}, memory);
    if constexpr (small::MayNeedRecovery<Work>) {
      if (small::needs_recovery(traffic.routine, verdict)) {
        const Channel& a = traffic.inputs[0];
        const Channel& b = traffic.inputs[traffic.input_count - 1];
        verdict = small::recover_lu<typename Work::Factored, Team>(verdict, traffic.routine, a.rows, b.columns.size,
                                                                   memory, a.matrix(rooms.first() + room),
                                                                   b.matrix(rooms.first() + room));
      }
    }
    if (Team::rank() == 0) {
      failures[room] = verdict != Verdict::Fine;
      if (traffic.verdicts != nullptr) traffic.verdicts[rooms.first() + room] = verdict;
      if (traffic.has_failed != nullptr && verdict != Verdict::Fine) *traffic.has_failed = 1;
    }
  }
  __syncthreads();

#pragma unroll 1
  for (int port = 0; port < traffic.output_count; ++port) {
    rooms.for_each_element(traffic.outputs[port], [&](int room, const auto* local, auto* global) {
      auto element = *local;
      if (failures[room]) {
        for (uint32_t& word : element.words) word = traffic.outputs[port].failure_word;
      }
      *global = element;
    });
  }
}

template <class Work, class Team, bool rooms_are_shared_memory>
__global__ void __launch_bounds__(most_block_threads<Team>)
    small_kernel(Work work, const __grid_constant__ Traffic traffic) {
  run_block<Work, Team, rooms_are_shared_memory>(work, traffic);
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
    small_lu_kernel(Work work, const __grid_constant__ Traffic traffic) {
  run_block<Work, Team, true>(work, traffic);
}

template <class Work, class Team, bool rooms_are_shared_memory>
constexpr auto kernel_for() {
  if constexpr (small::MayNeedRecovery<Work>) {
    return small_lu_kernel<Work, Team>;
  } else {
    return small_kernel<Work, Team, rooms_are_shared_memory>;
  }
}

inline Traffic plan_traffic(const SmallJob& job, const SmallArrays& arrays, const small::Plan& plan, int* has_failed) {
  Traffic traffic{.routine = job.routine,
                  .count = job.count,
                  .room_bytes = plan.room_bytes(),
                  .verdicts = arrays.verdicts != nullptr ? arrays.verdicts->as<Verdict>() : nullptr,
                  .has_failed = has_failed};
  const auto channel = [&](const small::Plan::Port& port, const Array& array, bool is_input) {
    const small::Place& place = port.place;
    const int entries = place.rows * place.columns;
    return Channel{.data = array.data,
                   .offset = place.offset,
                   .element_size = place.element_size,
                   .entries = Divisor::of(entries),
                   .columns = Divisor::of(place.columns),
                   .rows = place.rows,
                   .matrix_step = is_input && array.strides[0] == 0 ? -entries : 0,
                   .room_step = plan.room_bytes() / place.element_size - place.rows * place.pitch,
                   .row_step = place.pitch - place.columns,
                   .failure_word = port.is_integer ? 0 : small::nan_word};
  };
  for (int& port = traffic.input_count; port < plan.inputs().size(); ++port) {
    traffic.inputs[port] = channel(plan.inputs()[port], arrays.inputs[port], true);
  }
  for (int& port = traffic.output_count; port < plan.outputs().size(); ++port) {
    traffic.outputs[port] = channel(plan.outputs()[port], arrays.outputs[port], false);
  }
  return traffic;
}

/// One batch's launch.
struct Launcher {
  Context& context;
  const SmallJob& job;
  const SmallArrays& arrays;
  Staffing staffing;
  int* has_failed;

  template <class Team, bool rooms_are_shared_memory = true, class Work>
  void launch(const Work& work, const small::Plan& plan) const {
    Traffic traffic = plan_traffic(job, arrays, plan, has_failed);
    const int rooms = Rooms<Team>::has_many ? staffing.block_threads / Team::lanes : 1;
    if (!rooms_are_shared_memory) traffic.global_rooms = context.scratch(job.count * traffic.room_bytes);
    context.launch(kernel_for<Work, Team, rooms_are_shared_memory>(), ceil_div(job.count, rooms),
                   staffing.block_threads, rooms_are_shared_memory ? rooms * traffic.room_bytes : 0, work, traffic);
  }

  /// Real LU and eigh have kernels for each of the smallest orders. False for any other job.
  template <class T, int order = largest_unrolled_order>
  bool launch_unrolled() const {
    if constexpr (order > 1 && !ComplexNumber<T>) {
      if (job.rows != order || job.columns != order) return launch_unrolled<T, order - 1>();
      small::Plan plan(false);
      if (job.routine == Routine::Eigh) {
        launch<small::Alone>(TinyEigh<T, order>(job, plan), plan);
      } else if (is_lu(job.routine)) {
        const small::LuRoutine<T> laid_out(job, plan);  // only to fill the plan
        launch<small::Alone>(Unrolled<small::LuRoutine<T>, order>{job}, plan);
      }
      return job.routine == Routine::Eigh || is_lu(job.routine);
    } else {
      return false;
    }
  }

  template <class T, class Work>
  void launch_staffed(const Work& work, const small::Plan& plan) const {
    constexpr int half = warp_threads / 2;
    if (staffing.kind == TeamKind::Thread) return launch<small::Alone>(work, plan);
    if constexpr (is_same<Work, small::EighRoutine<T>>) {
      if (staffing.kind != TeamKind::Block) return launch<WarpTeam<warp_threads>>(work, plan);
    } else if constexpr (OneOf<Work, small::LuRoutine<T>, small::CholeskyRoutine<T>>) {
      if (staffing.kind == TeamKind::HalfWarp) return launch<WarpTeam<half>>(work, plan);
      if (staffing.kind == TeamKind::Warp) return launch<WarpTeam<warp_threads>>(work, plan);
    } else if constexpr (is_same<Work, small::SvdRoutine<T>>) {
      if (!staffing.rooms_are_shared_memory) return launch<BlockTeam, false>(work, plan);
    }
    launch<BlockTeam>(work, plan);
  }
};

template <class T>
void launch_small(Context& context, const SmallJob& job, const SmallArrays& arrays, Staffing staffing,
                  int* has_failed) {
  const Launcher launcher{context, job, arrays, staffing, has_failed};
  if (staffing.kind == TeamKind::Thread && launcher.launch_unrolled<T>()) return;
  small::Plan plan(staffing.kind != TeamKind::Thread);
  small::visit_routine<T>(job, plan, [&](const auto& work) { launcher.launch_staffed<T>(work, plan); });
}

}  // namespace wick::detail::cuda
