// What the kernels that work along lines share. nvcc and NVRTC both compile them, around a Body as in skeleton.cuh.
// A kernel is a class with `threads`, `resident_blocks`, its `Reader` of Values, and `run(plan, operands, constants)`.
#pragma once

#include "plan.h"
#include "pointwise/pack.cuh"

namespace wick::detail::cuda {

__device__ __forceinline__ int64_t offset_in_dims(const ReducePlan& plan, const ReduceOperand& operand, int first_dim,
                                                  int end_dim, uint64_t iteration) {
  int64_t total = 0;
#pragma unroll 1
  for (int dim = first_dim; dim < end_dim - 1; ++dim) {
    const uint64_t outer = iteration / plan.sizes[dim];
    total += (iteration - outer * plan.sizes[dim]) * operand.strides[dim];
    iteration = outer;
  }
  return total + iteration * operand.strides[end_dim - 1];
}

__device__ __forceinline__ int64_t offset_of_line(const ReducePlan& plan, const ReduceOperand& operand, int64_t line) {
  return offset_in_dims(plan, operand, plan.along_dims, plan.ndim, line);
}

/// A flat line has one dimension.
template <bool is_flat>
__device__ __forceinline__ int64_t offset_along(const ReducePlan& plan, const ReduceOperand& operand,
                                                int64_t position) {
  return offset_in_dims(plan, operand, 0, is_flat ? 1 : plan.along_dims, position);
}

__device__ __forceinline__ int exponent_of(int power_of_two) { return __ffs(power_of_two) - 1; }

/// `count`, but from 0 to `most`.
__device__ __forceinline__ int at_most(int64_t count, int most) {
  return count < 0 ? 0 : (count < most ? count : most);
}

/// Computes a Body's values from packs of its inputs. An input whose bit is in `repeated` has one element for the pack,
/// or with a width of 1 for all the positions or lines along which packs would run.
template <class Body, int pack_width, uint32_t repeated, class Outputs = typename Body::Outputs,
          class Inputs = typename Body::Inputs, class Positions = typename Counting<0, Inputs::size>::Type>
struct Values;

template <class Body, int pack_width, uint32_t repeated, class First, class... Keys, class... Inputs, int... input>
struct Values<Body, pack_width, repeated, Types<First, Keys...>, Types<Inputs...>, Integers<input...>> {
  using Value = First;
  using Single = Values<Body, 1, 0, Types<First, Keys...>, Types<Inputs...>, Integers<input...>>;
  static constexpr int width = pack_width;
  static constexpr int inputs = sizeof...(Inputs);
  static constexpr int pack_bytes = width * (0 + ... + sizeof(Inputs));
  using Operands = Prefix<ReduceOperand, inputs + 2>;
  using Constants = Prefix<Constant, Body::constants>;
  static constexpr bool has_keys = sizeof...(Keys) > 0;

  struct Item {
    int pack;
    int lane;
    Value value;
    int64_t key;
  };

  WICK_HOST_DEVICE static constexpr bool is_repeated(int number) { return repeated >> number & 1; }

  /// The offset of a position in a flat line, whose stride is known if packs run along it.
  __device__ __forceinline__ static int64_t offset_in_packs(const Operands& operands, int number, int64_t position) {
    return is_repeated(number) ? 0 : position * (width > 1 ? 1 : operands.items[number].strides[0]);
  }

  /// How many elements lie before the first aligned pack.
  __device__ __forceinline__ static int head(const Operands& operands, const int64_t (&starts)[inputs]) {
    uint32_t excess = 0;
    ((excess |=
      is_repeated(input) ? 0 : reinterpret_cast<uint64_t>(operands.items[input].data) / sizeof(Inputs) + starts[input]),
     ...);
    return -excess % width;
  }

  /// Loads all the packs that `exists(pack)`, which lie at `where(input, pack)`, and then calls `use(Item)` for each
  /// of their elements. For an input whose bit is in `always`, even a pack that does not exist may be loaded.
  template <int packs, uint32_t always = 0, class Exists, class Where, class Use>
  __device__ __forceinline__ static void read(const Operands& operands, const Constants& constants,
                                              const Exists& exists, const Where& where, const Use& use) {
    compute<packs>(constants, exists, use,
                   load<Inputs, input, packs>(
                       operands, [&](int pack) { return (always >> input & 1) || exists(pack); }, where)...);
  }

 private:
  template <class T, int number, int packs>
  struct Loaded {
    static constexpr int lanes = is_repeated(number) ? 1 : width;
    Pack<T, lanes> items[packs];

    __device__ __forceinline__ T at(int pack, int lane) const { return items[pack][lane % lanes]; }
  };

  template <class T, int number, int packs, class Exists, class Where>
  __device__ __forceinline__ static Loaded<T, number, packs> load(const Operands& operands, const Exists& exists,
                                                                  const Where& where) {
    Loaded<T, number, packs> loaded{};
    constexpr int lanes = Loaded<T, number, packs>::lanes;
#pragma unroll
    for (int pack = 0; pack < packs; ++pack) {
      const T* data = static_cast<const T*>(operands.items[number].data) + where(number, pack);
      if (exists(pack)) loaded.items[pack] = *reinterpret_cast<const Pack<T, lanes>*>(data);
    }
    return loaded;
  }

  template <int packs, class Exists, class Use>
  __device__ __forceinline__ static void compute(const Constants& constants, const Exists& exists, const Use& use,
                                                 const Loaded<Inputs, input, packs>&... loaded) {
#pragma unroll
    for (int pack = 0; pack < packs; ++pack) {
#pragma unroll
      for (int lane = 0; lane < width; ++lane) {
        if (exists(pack)) compute_one(constants, use, pack, lane, First{}, Keys{}..., loaded.at(pack, lane)...);
      }
    }
  }

  template <class Use>
  __device__ __forceinline__ static void compute_one(const Constants& constants, const Use& use, int pack, int lane,
                                                     First value, Keys... keys, Inputs... elements) {
    Body::apply(constants.items, value, keys..., elements...);
    use(Item{pack, lane, value, keys...});
  }
};

/// Where one line starts in each input.
template <class Reader>
struct LineStarts {
  int64_t offsets[Reader::inputs];

  __device__ __forceinline__ void find(const ReducePlan& plan, const typename Reader::Operands& operands,
                                       int64_t line) {
#pragma unroll
    for (int input = 0; input < Reader::inputs; ++input)
      offsets[input] = offset_of_line(plan, operands.items[input], line);
  }
};

template <class T>
struct Words {
  uint32_t items[sizeof(T) / 4];
};

/// What a lane of the warp holds, for any type.
template <class T>
__device__ __forceinline__ T held_by_lane(int lane, T value) {
  auto words = bit_cast<Words<T>>(value);
#pragma unroll
  for (uint32_t& word : words.items) word = __shfl_sync(~0U, word, lane);
  return bit_cast<T>(words);
}

/// Combines the totals of each `workers` neighbouring threads, for all of them. The whole block must call this.
template <class Total, class Combine>
__device__ __forceinline__ Total combine_workers(Total total, int workers, const Combine& combine) {
  __shared__ Total of_warps[warp_threads];
  const auto within_warp = [&](int lanes) {
#pragma unroll 1
    for (int distance = 1; distance < lanes; distance *= 2)
      total = combine(total, held_by_lane(threadIdx.x ^ distance, total));
  };
  within_warp(min(workers, warp_threads));
  if (workers <= warp_threads) return total;
  const int warps = workers / warp_threads;
  const int warp = threadIdx.x / warp_threads;
  if (threadIdx.x % warp_threads == 0) of_warps[warp] = total;
  __syncthreads();
  total = of_warps[(warp & -warps) + (threadIdx.x & (warps - 1))];
  __syncthreads();
  within_warp(warps);
  return total;
}

}  // namespace wick::detail::cuda
