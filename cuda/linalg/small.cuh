// A block copies its matrices into rooms in shared memory, its teams run the routine, and it copies the results out.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "backend/small/routines.h"
#include "pointwise/arguments.h"
#include "small.h"
#include "teams.cuh"

namespace wick::detail::cuda {

/// A place in each room, and the array that it is copied from or to.
struct Channel {
  std::byte* data;
  int64_t matrix_stride;  ///< in bytes
  small::Place place;
  Divisor entries;
  Divisor columns;
  uint32_t failure_word;
};

struct Traffic {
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

/// The rooms of one block, which has either one matrix or one for each thread.
template <bool has_many>
struct Rooms {
  const Traffic& traffic;
  std::byte* memory;

  __device__ __forceinline__ int64_t first() const { return int64_t{blockIdx.x} * (has_many ? blockDim.x : 1); }
  __device__ __forceinline__ int count() const {
    return has_many ? min(traffic.count - first(), int64_t{blockDim.x}) : 1;
  }

  /// Calls `copy(room, local, global)` for each element, with neighbouring threads on neighbouring elements.
  template <class Copy>
  __device__ __forceinline__ void for_each_element(const Channel& channel, const Copy& copy) const {
    const auto with_width = [&]<class Element>(Tag<Element>) {
      std::byte* const start = channel.data + first() * channel.matrix_stride;
      const int gap = channel.place.pitch - channel.place.columns;
#pragma unroll 4
      for (uint32_t number = threadIdx.x; number < count() * channel.entries.size; number += blockDim.x) {
        const uint32_t room = has_many ? channel.entries.quotient(number) : 0;
        const uint32_t entry = number - room * channel.entries.size;
        const uint32_t padded = has_many ? entry : entry + channel.columns.quotient(entry) * gap;
        copy(room, reinterpret_cast<Element*>(memory + room * traffic.room_bytes + channel.place.offset) + padded,
             reinterpret_cast<Element*>(start + room * channel.matrix_stride) + entry);
      }
    };
    if (channel.place.element_size == 4) return with_width(Tag<Moved<4>>{});
    if (channel.place.element_size == 8) return with_width(Tag<Moved<8>>{});
    with_width(Tag<Moved<16>>{});
  }
};

template <class Work, class Team, bool rooms_are_shared_memory>
__global__ void __launch_bounds__(is_same<Team, BlockTeam>  ? 512
                                  : is_same<Team, WarpTeam> ? warp_threads
                                                            : 128)
    small_kernel(Work work, const __grid_constant__ Traffic traffic) {
  constexpr bool has_many = is_same<Team, small::Alone>;
  extern __shared__ uint4 shared_rooms[];
  __shared__ bool failures[has_many ? 128 : 1];
  const Rooms<has_many> rooms{traffic, rooms_are_shared_memory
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

  if (const int room = has_many ? threadIdx.x : 0; room < rooms.count()) {
    const Verdict verdict = work(Team{}, rooms.memory + room * traffic.room_bytes);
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

inline Traffic plan_traffic(const SmallJob& job, const SmallArrays& arrays, const small::Plan& plan, int* has_failed) {
  Traffic traffic{.count = job.count,
                  .room_bytes = plan.room_bytes(),
                  .verdicts = arrays.verdicts != nullptr ? arrays.verdicts->as<Verdict>() : nullptr,
                  .has_failed = has_failed};
  const auto channel = [](const small::Plan::Port& port, const Array& array, bool is_input) {
    const small::Place& place = port.place;
    const int entries = place.rows * place.columns;
    return Channel{array.data,
                   (is_input ? array.strides[0] : entries) * place.element_size,
                   place,
                   Divisor::of(entries),
                   Divisor::of(place.columns),
                   port.is_integer ? 0 : small::nan_word};
  };
  for (int& port = traffic.input_count; port < plan.inputs().size(); ++port) {
    traffic.inputs[port] = channel(plan.inputs()[port], arrays.inputs[port], true);
  }
  for (int& port = traffic.output_count; port < plan.outputs().size(); ++port) {
    traffic.outputs[port] = channel(plan.outputs()[port], arrays.outputs[port], false);
  }
  return traffic;
}

template <class T>
void launch_small(Context& context, const SmallJob& job, const SmallArrays& arrays, Staffing staffing,
                  int* has_failed) {
  small::Plan plan(staffing.kind != TeamKind::Thread);
  small::visit_routine<T>(job, plan, [&]<class Work>(const Work& work) {
    Traffic traffic = plan_traffic(job, arrays, plan, has_failed);
    const int threads = staffing.block_threads;
    const auto launch = [&](auto kernel, int rooms, int shared_rooms) {
      context.launch(kernel, ceil_div(job.count, rooms), threads, shared_rooms * traffic.room_bytes, work, traffic);
    };
    if (staffing.kind == TeamKind::Thread) return launch(small_kernel<Work, small::Alone, true>, threads, threads);
    if constexpr (OneOf<Work, small::LuRoutine<T>, small::EighRoutine<T>>) {
      if (staffing.kind == TeamKind::Warp) return launch(small_kernel<Work, WarpTeam, true>, 1, 1);
    }
    if constexpr (is_same<Work, small::SvdRoutine<T>>) {
      if (!staffing.rooms_are_shared_memory) {
        traffic.global_rooms = context.scratch(job.count * traffic.room_bytes);
        return launch(small_kernel<Work, BlockTeam, false>, 1, 0);
      }
    }
    launch(small_kernel<Work, BlockTeam, true>, 1, 1);
  });
}

}  // namespace wick::detail::cuda
