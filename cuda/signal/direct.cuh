// The direct correlation. A block has a tile, and each thread some neighbouring outputs of one row, over which it
// slides a window in its registers.
#pragma once

#include "staging.cuh"

namespace wick::detail::cuda {

/// `rest` is the kernel's last size modulo a group. With `repairs`, it does only what the guard asks for.
template <class Input, class Tap, class Output, int rest, bool repairs>
class Direct {
 public:
  using Launch = DirectLaunch;
  static constexpr int threads = direct_threads;
  static constexpr int resident_blocks = repairs ? repairing_blocks : 6;

  __device__ __forceinline__ static void run(const Launch& launch) {
    if constexpr (repairs) {
      __shared__ bool are_needed[threads];
      const auto tile_at = [](uint64_t turn) { return blockIdx.x + turn * gridDim.x; };
      are_needed[threadIdx.x] =
          tile_at(threadIdx.x) < launch.tile_count &&
          dsp::repair_of(launch.job, launch.guard, tile_of(launch, tile_at(threadIdx.x))).is_needed();
      if (!__syncthreads_or(are_needed[threadIdx.x])) return;
      for (int turn = 0; tile_at(turn) < launch.tile_count; ++turn) {
        if (are_needed[turn]) Direct(launch, tile_at(turn)).repair_tile();
        __syncthreads();
      }
    } else {
      Direct(launch, blockIdx.x).sum_tile(false);
    }
  }

 private:
  using T = dsp::Total<Output>;
  static constexpr int packs = packs_in_thread;
  static constexpr int in_pack = 16 / sizeof(T);
  static constexpr int width = packs * in_pack;

  struct alignas(16) Elements {
    T values[in_pack];
  };

  __device__ __forceinline__ Direct(const Launch& launch, uint32_t tile)
      : launch_(launch),
        job_(launch.job),
        row_(threadIdx.x >> launch.across_bits),
        column_((threadIdx.x & ((1 << launch.across_bits) - 1)) * width),
        tile_(tile_of(launch, tile)) {}

  __device__ __forceinline__ static dsp::Rectangle tile_of(const Launch& launch, uint32_t number) {
    dsp::Rectangle tile;
#pragma unroll
    for (int dim = 3; dim > 0; --dim) {
      const uint32_t slower = launch.tiles[dim - 1].quotient(number);
      tile.start[dim] = number - slower * launch.tiles[dim - 1].size;
      number = slower;
    }
    const int columns = width << launch.across_bits;
    tile.start[0] = number;
    tile.start[2] *= launch.rows;
    tile.start[3] *= columns;
    tile.rows = dsp::smaller<int64_t>(launch.rows, launch.job.output.sizes[2] - tile.start[2]);
    tile.columns = dsp::smaller<int64_t>(columns, launch.job.output.sizes[3] - tile.start[3]);
    return tile;
  }

  __device__ __forceinline__ static T* shared() {
    extern __shared__ uint4 shared_memory[];
    return reinterpret_cast<T*>(shared_memory);
  }
  __device__ __forceinline__ T* shared_taps() const { return shared() + launch_.taps_offset; }
  __device__ __forceinline__ T* own_window() const { return shared() + row_ * launch_.pitch + column_; }

  __device__ __forceinline__ void repair_tile() {
    dsp::Repair repair = dsp::repair_of(job_, launch_.guard, tile_);
    if (!repair.recomputes && repair.doubtful_size > 0) {
      const Staging<Output, T> outputs(job_.output, tile_.start, launch_.outputs, shared(), launch_.pitch);
      outputs.load();
      outputs.wait();
      __syncthreads();
      repair.recomputes = __syncthreads_or(
          dsp::has_doubtful_run(tile_, shared(), launch_.pitch, repair.doubtful_size, threadIdx.x, blockDim.x));
    }
    if (repair.recomputes || repair.adds_non_finite) sum_tile(!repair.recomputes);
  }

  __device__ __forceinline__ void sum_tile(bool adds_non_finite) {
    dsp::for_each_chunk(job_, tile_, launch_.chunk_rows, launch_.chunk_columns.size, [&](const dsp::Chunk& chunk) {
      const Staging<Input, T> inputs(job_.input, chunk.input_start, launch_.inputs, shared(), launch_.pitch);
      if (!inputs.is_inside()) clear_inputs();
      inputs.load();
      const bool is_non_finite_tap = stage_taps(chunk.taps);
      inputs.wait();
      const bool has_non_finite_tap = __syncthreads_or(is_non_finite_tap);
      const bool has_terms =
          !repairs || has_non_finite_tap || __syncthreads_or(keep_terms(chunk.taps, adds_non_finite));
      if (has_non_finite_tap && !inputs.is_inside()) {
        add_inside(chunk);
      } else if (has_terms && row_ < tile_.rows && column_ < tile_.columns) {
        add(chunk);
      }
      return !__syncthreads_and(repairs && is_all_nan());
    });
    share_totals();
    Staging<Output, T>(job_.output, tile_.start, launch_.outputs, shared(), launch_.pitch).store(adds_non_finite);
  }

  __device__ __forceinline__ void clear_inputs() const {
#pragma unroll 1
    for (int pack = threadIdx.x; pack < launch_.taps_offset / in_pack; pack += blockDim.x)
      reinterpret_cast<Elements*>(shared())[pack] = {};
    __syncthreads();
  }

  /// Returns whether this thread met one that is not finite.
  __device__ __forceinline__ bool stage_taps(const dsp::Rectangle& taps) const {
    bool has_non_finite = false;
#pragma unroll 1
    for (int number = threadIdx.x; number < taps.rows * launch_.chunk_columns.size; number += blockDim.x) {
      const int row = launch_.chunk_columns.quotient(number);
      const int column = number - row * launch_.chunk_columns.size;
      if (column >= taps.columns) continue;
      const T tap = convert<T>(
          *job_.kernel.template address<Tap>({0, taps.start[1], taps.start[2] + row, taps.start[3] + column}));
      has_non_finite |= dsp::is_non_finite(tap);
      shared_taps()[row * launch_.taps_pitch + column] = tap;
    }
    return has_non_finite;
  }

  /// Returns whether this thread met any.
  __device__ __forceinline__ bool keep_terms(const dsp::Rectangle& taps, bool adds_non_finite) const {
    bool has_kept = false;
    for (int row = row_; row < tile_.rows + taps.rows - 1; row += launch_.rows) {
      for (int column = column_ / width; column < tile_.columns + taps.columns - 1;
           column += 1 << launch_.across_bits) {
        has_kept |= dsp::keep_term(shared()[row * launch_.pitch + column], adds_non_finite);
      }
    }
    return has_kept;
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

  __device__ __forceinline__ void add_rows(T (&sums)[width], const dsp::Rectangle& chunk) const {
    constexpr int group = Launch::taps_in_group;
    const int grouped = chunk.columns / group * group;
#pragma unroll 1
    for (int row = 0; row < chunk.rows; ++row) {
      const T* const inputs = own_window() + row * launch_.pitch;
      const T* const taps = shared_taps() + row * launch_.taps_pitch;
#pragma unroll 1
      for (int tap = 0; tap < grouped; tap += group) add_taps<group>(sums, inputs + tap, taps + tap);
      if constexpr (rest > 0) {
        if (grouped < chunk.columns) add_taps<rest>(sums, inputs + grouped, taps + grouped);
      }
    }
  }

  __device__ __forceinline__ void add(const dsp::Chunk& chunk) {
    if constexpr (repairs) {
      // The kernel may be very long, and sums for each chunk keep the rounding errors small.
      T sums[width]{};
      add_rows(sums, chunk.taps);
#pragma unroll
      for (int output = 0; output < width; ++output) totals_[output] = fn::Add::apply(totals_[output], sums[output]);
    } else {
      add_rows(totals_, chunk.taps);
    }
  }

  __device__ __forceinline__ void add_inside(const dsp::Chunk& chunk) {
#pragma unroll 1
    for (int output = 0; output < width; ++output) {
      const T sum = dsp::sum_inside(job_.input, chunk, row_, column_ + output, own_window() + output, launch_.pitch,
                                    shared_taps(), launch_.taps_pitch);
#pragma unroll
      for (int index = 0; index < width; ++index) {
        if (index == output) totals_[index] = fn::Add::apply(totals_[index], sum);
      }
    }
  }

  __device__ __forceinline__ bool is_all_nan() const {
    bool are_all = true;
#pragma unroll
    for (int output = 0; output < width; ++output)
      are_all &= dsp::is_all_nan(totals_[output]) || column_ + output >= tile_.columns;
    return are_all || row_ >= tile_.rows;
  }

  __device__ __forceinline__ void share_totals() const {
#pragma unroll
    for (int pack = 0; pack < packs; ++pack) {
      Elements elements;
#pragma unroll
      for (int lane = 0; lane < in_pack; ++lane) elements.values[lane] = totals_[pack * in_pack + lane];
      reinterpret_cast<Elements*>(own_window())[pack] = elements;
    }
    __syncthreads();
  }

  const Launch& launch_;
  const dsp::Correlation& job_;
  int row_;
  int column_;
  dsp::Rectangle tile_;
  T totals_[width]{};
};

}  // namespace wick::detail::cuda
