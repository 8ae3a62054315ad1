// Attention in one kernel, by the online softmax of Milakov and Gimelshein as FlashAttention uses it. A warp keeps 16
// queries and their sums in registers, and the keys and values pass through shared memory. While it turns one step's
// scores into weights, the tensor cores add the values of the step before. `Cores` does the two products:
//   publish(), which each thread calls between its copies and the barrier;
//   score<T>(scores, queries, keys) and add_values<T>(sums, weights, values), which may only start theirs;
//   finish<pending>(sums), which waits for all but the latest `pending` products.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline_primitives.h>

#include <cfloat>

#include "attention.h"
#include "core/dispatch.h"
#include "running_softmax.cuh"
#include "runtime/for_each.cuh"
#include "runtime/warp.cuh"

namespace wick::detail::cuda::attention {

inline constexpr int step_keys = AttentionPlan::keys_in_step;
inline constexpr int group_threads = 128;
inline constexpr int panel_columns = AttentionPlan::panel_columns;
inline constexpr int stages = 3;

/// 64 columns of a step's keys or values, in packs of 8.
struct Panel {
  uint4 packs[step_keys][8];

  /// Swizzled, so that the packs of a column lie in different banks.
  __device__ __forceinline__ uint4& at(int row, int pack) { return packs[row][pack ^ (row & 7)]; }
};

/// A thread's part of 16 rows of 64 terms.
using Factor = uint4[4];

template <class T>
__device__ __forceinline__ uint32_t pair_of(float first, float second) {
  if constexpr (is_same<T, Half>) {
    const __half2_raw pair = __floats2half2_rn(first, second);
    return pair.x | uint32_t{pair.y} << 16;
  } else {
    const __nv_bfloat162_raw pair = __floats2bfloat162_rn(first, second);
    return pair.x | uint32_t{pair.y} << 16;
  }
}

/// One matrix of each operand.
class Head {
 public:
  __device__ __forceinline__ Head(const AttentionPlan& plan, uint32_t number) {
#pragma unroll
    for (int dim = 0; dim < AttentionPlan::most_batch_dims; ++dim) {
      const uint32_t outer = plan.batch_sizes[dim].quotient(number);
      coordinates_[dim] = number - outer * plan.batch_sizes[dim].size;
      number = outer;
    }
  }

  template <class T>
  __device__ __forceinline__ T* row(const AttentionPlan::Matrices& matrices, int index) const {
    T* first = static_cast<T*>(matrices.data) + index * matrices.row_stride;
#pragma unroll
    for (int dim = 0; dim < AttentionPlan::most_batch_dims; ++dim)
      first += coordinates_[dim] * matrices.batch_strides[dim];
    return first;
  }

 private:
  uint32_t coordinates_[AttentionPlan::most_batch_dims];
};

/// A block's share. Within a section of heads the last queries come first, as causal ones have the most keys.
struct Task {
  uint32_t head;
  int part;
  int first_query;
  int first_key;
  int end_key;

  __device__ __forceinline__ Task(const AttentionPlan& plan, int queries) {
    const uint32_t number = plan.parts.quotient(blockIdx.x);
    const uint32_t first_head = number / (plan.heads_in_section * plan.tiles) * plan.heads_in_section;
    const uint32_t heads = min(plan.heads_in_section, plan.heads - first_head);
    const uint32_t in_section = number - first_head * plan.tiles;
    head = first_head + in_section % heads;
    part = blockIdx.x - number * plan.parts.size;
    first_query = (plan.tiles - 1 - in_section / heads) * queries;
    first_key = part * plan.keys_in_part;
    end_key = min(first_key + plan.keys_in_part, plan.keys_seen_by(min(first_query + queries, plan.query_count) - 1));
  }

  /// Of a thread's two rows.
  __device__ __forceinline__ int query(int row) const {
    return first_query + this_warp() * 16 + this_lane() / 4 + 8 * row;
  }
};

/// Copies the rows of a matrix to shared memory, a step's at a time, with zeros for what it lacks.
template <class T, int threads>
class Fetcher {
 public:
  __device__ __forceinline__ Fetcher(const T* first_row, int64_t row_stride)
      : next_(first_row + row() * row_stride + pack() * 8) {}

  template <int panels>
  __device__ __forceinline__ void start(Panel (&target)[panels], int64_t row_stride, int rows, int columns) {
    if (rows <= 0) return;
    const auto place = static_cast<uint32_t>(__cvta_generic_to_shared(&target[0].at(row(), pack())));
#pragma unroll
    for (int first = 0; first < step_keys; first += threads / 8, next_ += threads / 8 * row_stride) {
#pragma unroll
      for (int panel = 0; panel < panels; ++panel) {
        const bool exists = first + row() < rows && panel * panel_columns + pack() * 8 < columns;
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(place + (panel * step_keys + first) * 128),
                     "l"(next_ + panel * panel_columns), "r"(exists ? 16 : 0)
                     : "memory");
      }
    }
  }

 private:
  __device__ __forceinline__ static int row() { return threadIdx.x / 8; }
  __device__ __forceinline__ static int pack() { return threadIdx.x % 8; }

  const T* next_;
};

template <class T, int panels>
__device__ __forceinline__ void load_queries(Factor (&queries)[panels], const AttentionPlan& plan, const Task& task) {
  // Rows past the end repeat the last, and are not stored.
  const auto start_of = [&](int row) {
    return Head(plan, task.head).row<const T>(plan.queries, min(task.query(row), plan.query_count - 1)) + column_of(0);
  };
  const T* starts[2] = {start_of(0), start_of(1)};
  const auto pair = [&](int row, int column) {
    return column < plan.query_size ? __ldg(reinterpret_cast<const uint32_t*>(starts[row] + column)) : 0;
  };
#pragma unroll
  for (int column = 0; column < panels * panel_columns; column += 16) {
    queries[column / panel_columns][column / 16 % 4] = {pair(0, column), pair(1, column), pair(0, column + 8),
                                                        pair(1, column + 8)};
  }
}

/// Scales the scores and adds the mask, if there is one, and hides the keys that a query does not see.
template <bool has_mask>
__device__ __forceinline__ void apply_masks(Sums& scores, const AttentionPlan& plan, const Task& task, int first_key) {
  if constexpr (has_mask) {
    const auto start_of = [&](int row) {
      return Head(plan, task.head).row<const float>(plan.mask, min(task.query(row), plan.query_count - 1));
    };
    const float* starts[2] = {start_of(0), start_of(1)};
    const auto add = [&](const auto& place_of) {
#pragma unroll
      for (int own = 0; own < 32; ++own)
        scores[own] = scores[own] * plan.scale + __ldg(place_of(starts[row_of(own)], own));
    };
    if (plan.mask_column_stride == 1 && first_key + step_keys <= plan.key_count) {
      add([&](const float* row, int own) { return row + (first_key + column_of(0)) + own_column(own); });
    } else {
      add([&](const float* row, int own) {
        return row + min(first_key + column_of(own), plan.key_count - 1) * plan.mask_column_stride;
      });
    }
  }
  if (first_key + step_keys <= plan.keys_seen_by(task.first_query)) return;
#pragma unroll
  for (int own = 0; own < 32; ++own) {
    const int seen = plan.keys_seen_by(task.query(row_of(own))) - first_key - column_of(0);
    if (own_column(own) >= seen) scores[own] = -INFINITY;
  }
}

template <class T>
__device__ __forceinline__ void round_to_factor(Factor& factor, const Sums& sums) {
#pragma unroll
  for (int own = 0; own < 32; own += 8) {
    const auto pair = [&](int first) { return pair_of<T>(sums[own + first], sums[own + first + 1]); };
    factor[own / 8] = {pair(0), pair(2), pair(4), pair(6)};
  }
}

__device__ __forceinline__ float share_of(float total) { return total == 0 ? 0 : 1 / total; }

/// By way of some free panels of the warp's group, so that the stores are whole packs.
template <class T, int panels>
__device__ __forceinline__ void store_result(const Sums (&sums)[panels], const RunningSoftmax& softmax,
                                             Panel (&free)[panels], const AttentionPlan& plan, const Task& task) {
  const float shares[2] = {share_of(softmax.weight(0).total), share_of(softmax.weight(1).total)};
  const int first_row = this_warp() % 4 * 16;
#pragma unroll
  for (int own = 0; own < 32 * panels; own += 2) {
    const float* pair = &sums[own / 32][own % 32];
    uint4& pack = free[own / 32].at(first_row + this_lane() / 4 + 8 * row_of(own), own % 32 / 4);
    reinterpret_cast<uint32_t*>(&pack)[this_lane() % 4] =
        pair_of<T>(pair[0] * shares[row_of(own)], pair[1] * shares[row_of(own)]);
  }
  __syncwarp();
  const int pack = this_lane() % 8;
  const int first_query = task.first_query + this_warp() * 16 + this_lane() / 8;
  T* place = Head(plan, task.head).row<T>(plan.result, first_query) + pack * 8;
#pragma unroll
  for (int row = 0; row < 16; row += 4, place += 4 * plan.result.row_stride) {
#pragma unroll
    for (int panel = 0; panel < panels; ++panel) {
      const uint4 packed = free[panel].at(first_row + this_lane() / 8 + row, pack);
      if (first_query + row < plan.query_count && panel * panel_columns + pack * 8 < plan.value_size)
        *reinterpret_cast<uint4*>(place + panel * panel_columns) = packed;
    }
  }
}

template <int panels>
__device__ __forceinline__ void store_part(const Sums (&sums)[panels], const RunningSoftmax& softmax,
                                           const AttentionPlan& plan, const Task& task) {
#pragma unroll
  for (int row = 0; row < 2; ++row) {
    const AttentionPlan::Weight weight = softmax.weight(row);
    if (task.query(row) >= plan.query_count) continue;
    const int64_t place = plan.first_part(task.head, task.query(row)) + task.part;
    if (this_lane() % 4 == 0) plan.part_weights[place] = weight;
#pragma unroll
    for (int own = 2 * row; own < 32 * panels; own += 4) {
      if (column_of(own) >= plan.value_size) continue;
      *reinterpret_cast<float2*>(plan.part_sums + place * plan.value_size + column_of(own)) = {
          sums[own / 32][own % 32], sums[own / 32][own % 32 + 1]};
    }
  }
}

/// For a head, a query and a column.
template <class T>
struct JoinParts {
  AttentionPlan plan;

  __device__ void operator()(Point point) const {
    const int64_t first = plan.first_part(point.outer, point.position);
    float origin = -FLT_MAX;
#pragma unroll 8
    for (int part = 0; part < plan.parts.size; ++part) origin = fmaxf(origin, plan.part_weights[first + part].origin);
    float total = 0;
    float sum = 0;
#pragma unroll 8
    for (int part = 0; part < plan.parts.size; ++part) {
      const AttentionPlan::Weight weight = plan.part_weights[first + part];
      const float decay = power_of_two((weight.origin - origin) * plan.rate);
      total += weight.total * decay;
      sum += plan.part_sums[(first + part) * plan.value_size + point.inner] * decay;
    }
    Head(plan, point.outer).row<T>(plan.result, point.position)[point.inner] = convert<T>(sum * share_of(total));
  }
};

/// A step's keys, and the values of the step before.
template <int panels>
struct Stage {
  Panel keys[panels];
  Panel values[panels];
};

template <class Cores, class T, int panels, int groups, bool has_mask>
__global__ void __launch_bounds__(groups* group_threads, (panels > 1 ? 2 : (has_mask ? 3 : 4)) / groups)
    attention_kernel(const __grid_constant__ AttentionPlan plan) {
  extern __shared__ __align__(1024) uint4 shared_packs[];
  auto* const ring = reinterpret_cast<Stage<panels>*>(shared_packs);
  const auto after = [](int stage) { return stage == stages - 1 ? 0 : stage + 1; };
  const auto before = [](int stage) { return stage == 0 ? stages - 1 : stage - 1; };
  const Task task(plan, groups * AttentionPlan::queries_in_group);
  const Head head(plan, task.head);
  Fetcher<T, groups * group_threads> keys(head.row<const T>(plan.keys, task.first_key), plan.keys.row_stride);
  Fetcher<T, groups * group_threads> values(head.row<const T>(plan.values, task.first_key), plan.values.row_stride);
  const auto fetch = [&](int stage, int first_key, bool has_values) {
    keys.start(ring[stage].keys, plan.keys.row_stride, task.end_key - first_key, plan.query_size);
    if (has_values)
      values.start(ring[stage].values, plan.values.row_stride, task.end_key - first_key + step_keys, plan.value_size);
    __pipeline_commit();
  };
  const auto await_stage = [] {
    __pipeline_wait_prior(stages - 2);
    Cores::publish();
    __syncthreads();
  };
#pragma unroll
  for (int stage = 0; stage < stages - 1; ++stage) fetch(stage, task.first_key + stage * step_keys, stage > 0);
  Factor queries[panels];
  load_queries<T>(queries, plan, task);

  RunningSoftmax softmax(plan.rate);
  Sums scores;
  Factor weights;
  float decays[2] = {};
  await_stage();
  Cores::template score<T>(scores, queries, ring[0].keys);
  fetch(before(0), task.first_key + (stages - 1) * step_keys, true);
  Cores::template finish<0>(scores);
  apply_masks<has_mask>(scores, plan, task, task.first_key);
  bool has_moved = softmax.weigh(scores, decays);

  Sums sums[panels] = {};
  const auto finish_values = [&] {
#pragma unroll
    for (Sums& own : sums) Cores::template finish<0>(own);
  };
  // The wait opens the loop, as at its end ptxas would move it ahead of the exponentials.
  const auto prepare_values = [&] {
    finish_values();
    if (has_moved) {
#pragma unroll
      for (int own = 0; own < 32 * panels; ++own) sums[own / 32][own % 32] *= decays[row_of(own)];
    }
    round_to_factor<T>(weights, scores);
    await_stage();
  };
  int stage = 1;
  for (int first_key = task.first_key + step_keys; first_key < task.end_key;
       first_key += step_keys, stage = after(stage)) {
    prepare_values();
    Cores::template score<T>(scores, queries, ring[stage].keys);
    Cores::template add_values<T>(sums, weights, ring[stage].values);
    fetch(before(stage), first_key + (stages - 1) * step_keys, true);
    Cores::template finish<1>(scores);
    apply_masks<has_mask>(scores, plan, task, first_key);
    has_moved = softmax.weigh(scores, decays);
  }
  prepare_values();
  Cores::template add_values<T>(sums, weights, ring[stage].values);
  finish_values();

  if (plan.parts.size > 1) return store_part(sums, softmax, plan, task);
  Stage<panels>& free = ring[before(stage)];
  store_result<T>(sums, softmax, threadIdx.x < group_threads ? free.keys : free.values, plan, task);
}

template <class Cores>
void launch(const Context& context, const AttentionPlan& plan, DType dtype) {
  visit_dtype(Types<Half, BFloat16>{}, dtype, [&]<class T>(Tag<T>) {
    const int panels = plan.panels();
    auto kernel = panels == 1 ? attention_kernel<Cores, T, 1, 1, false> : attention_kernel<Cores, T, 2, 1, false>;
    if (plan.mask.data != nullptr)
      kernel = panels == 1 ? attention_kernel<Cores, T, 1, 1, true> : attention_kernel<Cores, T, 2, 1, true>;
    if (plan.groups == 2) kernel = attention_kernel<Cores, T, 1, 2, false>;
    context.launch(kernel, int64_t{plan.heads} * plan.tiles * plan.parts.size, plan.groups * group_threads,
                   stages * panels * sizeof(Stage<1>), plan);
    if (plan.parts.size > 1)
      for_each_point(context, {plan.heads, plan.query_count, plan.value_size}, JoinParts<T>{plan});
  });
}

}  // namespace wick::detail::cuda::attention
