// The direct correlation. A block has a tile, and each thread some neighbouring outputs of one row, over which it
// slides a window in its registers. That is an odd number of 16-byte packs, so that threads read different banks. All
// accesses to global memory go through shared memory, and so coalesce at any alignment.
#pragma once

#include "launches.h"

namespace wick::detail::cuda {

/// `rest` is the kernel's last size modulo a group. With `repairs`, it does only what the guard asks for.
template <class Input, class Tap, class Output, int packs, int rest, bool repairs>
class Direct {
 public:
  using Launch = DirectLaunch;
  static constexpr int threads = block_threads;
  static constexpr int resident_blocks = packs <= 3 && sizeof(Output) <= 4 ? 3 : 2;

  __device__ __forceinline__ static void run(const Launch& launch) { Direct(launch).sum_tile(); }

 private:
  using T = dsp::Total<Output>;
  static constexpr int in_pack = 16 / sizeof(T);
  static constexpr int width = packs * in_pack;

  struct alignas(16) Elements {
    T values[in_pack];
  };

  __device__ __forceinline__ explicit Direct(const Launch& launch)
      : launch_(launch),
        job_(launch.job),
        row_(threadIdx.x >> launch.across_bits),
        column_((threadIdx.x & ((1 << launch.across_bits) - 1)) * width) {
    uint32_t number = blockIdx.x;
#pragma unroll
    for (int dim = 3; dim > 0; --dim) {
      const uint32_t slower = launch.tiles[dim - 1].quotient(number);
      tile_.start[dim] = number - slower * launch.tiles[dim - 1].size;
      number = slower;
    }
    const int columns = width << launch.across_bits;
    tile_.start[0] = number;
    tile_.start[2] *= launch.rows;
    tile_.start[3] *= columns;
    tile_.rows = dsp::smaller<int64_t>(launch.rows, job_.output.sizes[2] - tile_.start[2]);
    tile_.columns = dsp::smaller<int64_t>(columns, job_.output.sizes[3] - tile_.start[3]);
  }

  __device__ __forceinline__ static T* shared() {
    extern __shared__ uint4 shared_memory[];
    return reinterpret_cast<T*>(shared_memory);
  }
  __device__ __forceinline__ T* shared_taps() const { return shared() + launch_.taps_offset; }
  __device__ __forceinline__ T* own_window() const { return shared() + row_ * launch_.pitch + column_; }

  __device__ __forceinline__ void sum_tile() {
    bool adds_non_finite = false;
    if constexpr (repairs) {
      const dsp::Repair own = launch_.guard.repair_of(tile_.start, tile_.sizes(), threadIdx.x, blockDim.x);
      if (!__syncthreads_or(own != dsp::Repair::Nothing)) return;
      adds_non_finite = !__syncthreads_or(own == dsp::Repair::Recompute);
    }
    dsp::for_each_chunk(job_, tile_, launch_.chunk_rows, launch_.chunk_columns, [&](const dsp::Chunk& chunk) {
      const bool has_non_finite_tap =
          stage<Tap, 1>(job_.kernel, chunk.taps.start, launch_.taps, shared_taps(), launch_.taps_pitch, false);
      const bool has_non_finite_input = stage<Input, width + 2>(job_.input, chunk.input_start, launch_.inputs, shared(),
                                                                launch_.pitch, adds_non_finite);
      const bool has_non_finite = __syncthreads_or(adds_non_finite ? has_non_finite_input : has_non_finite_tap);
      if (has_non_finite && !adds_non_finite && chunk.crosses_edge(job_.input, tile_)) {
        add_inside(chunk);
      } else if ((has_non_finite || !adds_non_finite) && row_ < tile_.rows && column_ < tile_.columns) {
        add(chunk);
      }
      return !__syncthreads_and(repairs && is_all_nan());
    });
    store(adds_non_finite);
  }

  struct Place {
    int row;
    int column;
  };

  __device__ __forceinline__ static Place place_of(const Walk& walk, int number) {
    const int slow = walk.fastest.quotient(number);
    const int fast = number - slow * walk.fastest.size;
    return walk.is_by_columns ? Place{fast, slow} : Place{slow, fast};
  }

  /// Copies a rectangle to shared memory, with zeros outside the array. Returns whether this thread met a number that
  /// is not finite.
  template <class Stored, int in_flight>
  __device__ __forceinline__ bool stage(const dsp::Volumes& array, const dsp::Extents& start, const Walk& walk,
                                        T* target, int pitch, bool keeps_only_non_finite) const {
    const auto clamped = [](int64_t offset) {
      return static_cast<int>(dsp::smaller<int64_t>(dsp::larger<int64_t>(offset, 0), 1 << 20));
    };
    const int top = clamped(-start[2]);
    const int left = clamped(-start[3]);
    const uint32_t rows = clamped(array.sizes[2] - start[2]) - top;
    const uint32_t columns = clamped(array.sizes[3] - start[3]) - left;
    const Stored* const corner = array.address<Stored>(start);
    bool has_non_finite = false;
#pragma unroll 1
    for (int first = threadIdx.x; first < walk.count; first += in_flight * blockDim.x) {
      Stored values[in_flight];
      int targets[in_flight];
#pragma unroll
      for (int item = 0; item < in_flight; ++item) {
        const int number = first + item * blockDim.x;
        const auto [row, column] = place_of(walk, number);
        const bool is_inside = number < walk.count && static_cast<uint32_t>(row - top) < rows &&
                               static_cast<uint32_t>(column - left) < columns;
        values[item] = is_inside ? corner[row * array.strides[2] + column * array.strides[3]] : Stored{};
        targets[item] = row * pitch + column;
      }
#pragma unroll
      for (int item = 0; item < in_flight; ++item) {
        const T value = convert<T>(values[item]);
        has_non_finite |= dsp::is_non_finite(value);
        if (first + item * blockDim.x < walk.count)
          target[targets[item]] = keeps_only_non_finite && !dsp::is_non_finite(value) ? T{} : value;
      }
    }
    return has_non_finite;
  }

  template <int count>
  __device__ __forceinline__ static void load(T (&values)[count], const T* source) {
#pragma unroll
    for (int pack = 0; pack < count / in_pack; ++pack) {
      const Elements elements = reinterpret_cast<const Elements*>(source)[pack];
#pragma unroll
      for (int lane = 0; lane < in_pack; ++lane) values[pack * in_pack + lane] = elements.values[lane];
    }
  }

  __device__ __forceinline__ static T multiply_add(T a, T b, T total) {
    if constexpr (ComplexNumber<T>) {
      return {a.real * b.real + (total.real - a.imag * b.imag), a.real * b.imag + (total.imag + a.imag * b.real)};
    } else {
      return a * b + total;
    }
  }

  template <int count>
  __device__ __forceinline__ static void add_taps(T (&sums)[width], const T* inputs, const T* source) {
    T window[width + ceil_div(count - 1, in_pack) * in_pack];
    T taps[ceil_div(count, in_pack) * in_pack];
    load(window, inputs);
    load(taps, source);
#pragma unroll
    for (int tap = 0; tap < count; ++tap) {
#pragma unroll
      for (int output = 0; output < width; ++output)
        sums[output] = multiply_add(window[output + tap], taps[tap], sums[output]);
    }
  }

  /// A chunk has sums of its own, which keeps the rounding errors of long kernels small.
  __device__ __forceinline__ void add(const dsp::Chunk& chunk) {
    constexpr int group = Launch::taps_in_group;
    const int grouped = chunk.taps.columns / group * group;
    T sums[width]{};
#pragma unroll 1
    for (int row = 0; row < chunk.taps.rows; ++row) {
      const T* const inputs = own_window() + row * launch_.pitch;
      const T* const taps = shared_taps() + row * launch_.taps_pitch;
#pragma unroll 1
      for (int tap = 0; tap < grouped; tap += group) add_taps<group>(sums, inputs + tap, taps + tap);
      if constexpr (rest > 0) {
        if (grouped < chunk.taps.columns) add_taps<rest>(sums, inputs + grouped, taps + grouped);
      }
    }
#pragma unroll
    for (int output = 0; output < width; ++output) totals_[output] = fn::Add::apply(totals_[output], sums[output]);
  }

  __device__ __forceinline__ void add_inside(const dsp::Chunk& chunk) {
#pragma unroll
    for (int output = 0; output < width; ++output) {
      const T sum = dsp::sum_inside(dsp::taps_inside(job_.input, chunk, row_, column_ + output), own_window() + output,
                                    launch_.pitch, shared_taps(), launch_.taps_pitch);
      totals_[output] = fn::Add::apply(totals_[output], sum);
    }
  }

  __device__ __forceinline__ bool is_all_nan() const {
    bool are_all = true;
#pragma unroll
    for (int output = 0; output < width; ++output)
      are_all &= dsp::is_all_nan(totals_[output]) || column_ + output >= tile_.columns;
    return are_all || row_ >= tile_.rows;
  }

  __device__ __forceinline__ void store(bool adds) const {
#pragma unroll
    for (int pack = 0; pack < packs; ++pack) {
      Elements elements;
#pragma unroll
      for (int lane = 0; lane < in_pack; ++lane) elements.values[lane] = totals_[pack * in_pack + lane];
      reinterpret_cast<Elements*>(own_window())[pack] = elements;
    }
    __syncthreads();
    Output* const corner = job_.output.template address<Output>(tile_.start);
#pragma unroll
    for (int item = 0; item < width; ++item) {
      const auto [row, column] = place_of(launch_.outputs, threadIdx.x + item * blockDim.x);
      if (row >= tile_.rows || column >= tile_.columns) continue;
      Output& output = corner[row * job_.output.strides[2] + column * job_.output.strides[3]];
      const T total = shared()[row * launch_.pitch + column];
      output = convert<Output>(adds ? fn::Add::apply(convert<T>(output), total) : total);
    }
  }

  const Launch& launch_;
  const dsp::Correlation& job_;
  int row_;
  int column_;
  dsp::Rectangle tile_;
  T totals_[width]{};
};

}  // namespace wick::detail::cuda
