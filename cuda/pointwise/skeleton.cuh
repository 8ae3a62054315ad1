// The pointwise kernels. nvcc and NVRTC both compile this text, around a Body with
//   Outputs and Inputs, which list the element types;
//   constants, a count;
//   is_pure, if it may also be run on the zeros that stand for elements past the end;
//   apply(const Constant*, outputs&..., inputs...), which computes one element.
#pragma once

#include "early_launch.cuh"
#include "fragments.cuh"

namespace wick::detail::cuda {

template <class Body, class Outputs = typename Body::Outputs, class Inputs = typename Body::Inputs,
          class OutputPositions = typename Counting<0, Outputs::size>::Type,
          class InputPositions = typename Counting<Outputs::size, Inputs::size>::Type>
struct Skeleton;

template <class Body, class... Outputs, class... Inputs, int... output, int... input>
struct Skeleton<Body, Types<Outputs...>, Types<Inputs...>, Integers<output...>, Integers<input...>> {
  using Operands = Prefix<Operand, sizeof...(Outputs) + sizeof...(Inputs)>;
  using Constants = Prefix<Constant, Body::constants>;

  template <int bytes>
  static constexpr bool has_width = ((sizeof(Outputs) >= bytes) || ...) || ((sizeof(Inputs) >= bytes) || ...);
  static constexpr Tuning tuning{has_width<16>  ? 16
                                 : has_width<8> ? 8
                                 : has_width<4> ? 4
                                 : has_width<2> ? 2
                                                : 1,
                                 (0 + ... + static_cast<int>(sizeof(Inputs)))};

  using Packed = PackedFragment<tuning.pack_width()>;
  using Packs = PacksFragment<tuning.pack_width()>;
  using Scattered = ScatteredFragment<tuning.pack_width()>;
  using Column = ColumnFragment<column_height>;
  using Single = ColumnFragment<1>;
  using Tiled = TileFragment<tuning.tile_side(), tuning.widest>;

  template <class Fragment>
  __device__ __forceinline__ static void run(const Geometry& geometry, const Operands& operands,
                                             const Constants& constants) {
    wait_for_earlier_kernel();
    const Fragment fragment(geometry);
    if (!is_same<Fragment, Tiled> && !fragment.has(0)) return;  // a tile's threads all take part in turning it
    arrange(fragment, operands, constants, fragment.template load<Inputs>(operands.items[input])...);
  }

 private:
  // Each stage takes the results of the one before as arguments, so all loads are issued before any is waited for.

  template <class Fragment>
  __device__ __forceinline__ static void arrange(const Fragment& fragment, const Operands& operands,
                                                 const Constants& constants,
                                                 const typename Fragment::template Fragment<Inputs>&... loaded) {
    if constexpr (is_same<Fragment, Tiled>) {
      compute<Fragment>(fragment, operands, constants, typename Fragment::template Fragment<Outputs>{}...,
                        fragment.template turn<Inputs>(operands.items[input], loaded)...);
    } else {
      compute<Fragment>(fragment, operands, constants, typename Fragment::template Fragment<Outputs>{}..., loaded...);
    }
  }

  template <class Fragment>
  __device__ __forceinline__ static void compute(const Fragment& fragment, const Operands& operands,
                                                 const Constants& constants,
                                                 typename Fragment::template Fragment<Outputs>... outputs,
                                                 const typename Fragment::template Fragment<Inputs>&... inputs) {
#pragma unroll
    for (int item = 0; item < Fragment::items; ++item) {
      if (Body::is_pure || fragment.has(item))
        compute_item<Fragment>(item, constants, outputs..., Outputs{}..., inputs[item]...);
    }
    (fragment.template store<Outputs>(operands.items[output], outputs), ...);
  }

  template <class Fragment>
  __device__ __forceinline__ static void compute_item(int item, const Constants& constants,
                                                      typename Fragment::template Fragment<Outputs>&... outputs,
                                                      Outputs... results, Inputs... values) {
    Body::apply(constants.items, results..., values...);
    (outputs.set(item, results), ...);
  }
};

}  // namespace wick::detail::cuda
