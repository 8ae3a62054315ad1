// Copies between a rectangle in shared memory and the part of it that lies in an array. Warps take segments of its
// lines, so that accesses coalesce at any alignment, and each line costs only an addition to two addresses.
#pragma once

#include "launches.h"

namespace wick::detail::cuda {

template <class Stored, class T>
class Staging {
 public:
  __device__ __forceinline__ Staging(const dsp::Volumes& array, const dsp::Extents& start, const Walk& walk, T* shared,
                                     int pitch)
      : walk_(walk), corner_(array.address<Stored>(start)), shared_(shared) {
    const Axis rows = Axis::of(array.sizes[2], start[2], walk.rows, array.strides[2], pitch);
    const Axis columns = Axis::of(array.sizes[3], start[3], walk.columns, array.strides[3], 1);
    is_inside_ = rows.end - rows.begin == walk.rows && columns.end - columns.begin == walk.columns;
    across_ = walk.is_by_columns ? columns : rows;
    along_ = walk.is_by_columns ? rows : columns;
  }

  /// Whether all of the rectangle is in the array.
  __device__ __forceinline__ bool is_inside() const { return is_inside_; }

  /// A thread's copies are done after its `wait`.
  __device__ __forceinline__ void load() const {
    const auto read = [](const Stored* global, [[maybe_unused]] T* shared) {
      if constexpr (is_asynchronous) {
        asm volatile(
            "cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(static_cast<uint32_t>(__cvta_generic_to_shared(shared))),
            "l"(global), "n"(sizeof(T))
            : "memory");
        return Stored{};
      } else {
        return dsp::load(global);
      }
    };
    copy<is_asynchronous ? 6 : 8>(read, [](Stored value, const Stored* /*global*/, T* shared) {
      if constexpr (!is_asynchronous) *shared = convert<T>(value);
    });
  }

  __device__ __forceinline__ static void wait() {
    if constexpr (is_asynchronous) asm volatile("cp.async.wait_all;" ::: "memory");
  }

  __device__ __forceinline__ void store(bool adds) const {
    copy<5>([&](const Stored* global,
                const T* shared) { return adds ? fn::Add::apply(convert<T>(*global), *shared) : *shared; },
            [](T total, Stored* global, const T* /*shared*/) { dsp::store(global, convert<Stored>(total)); });
  }

 private:
#if __CUDA_ARCH__ >= 800
  static constexpr bool is_asynchronous =
      is_same<Stored, T> || (Integer<Stored> && Integer<T> && sizeof(Stored) == sizeof(T));
#else
  static constexpr bool is_asynchronous = false;
#endif

  struct Axis {
    int begin;
    int end;
    int64_t global_step;
    int shared_step;

    __device__ __forceinline__ static Axis of(int64_t size, int64_t start, int count, int64_t global_step,
                                              int shared_step) {
      return {dsp::clamped(-start, count), dsp::clamped(size - start, count), global_step, shared_step};
    }
  };

  /// A thread reads so many elements, a warp apart, before it writes them.
  template <int at_once, class Read, class Write>
  __device__ __forceinline__ void copy(const Read& read, const Write& write) const {
    if (along_.global_step == 1 && along_.shared_step == 1) {
      copy_with_steps<at_once>(1, 1, read, write);
    } else {
      copy_with_steps<is_asynchronous ? 1 : 4>(along_.global_step, along_.shared_step, read, write);
    }
  }

  template <int at_once, class Read, class Write>
  __device__ __forceinline__ void copy_with_steps(int64_t global_step, int shared_step, const Read& read,
                                                  const Write& write) const {
    const int warp = threadIdx.x / warp_threads;
    const int first_line = across_.begin + (warp >> walk_.segment_bits);
    const int line_step = blockDim.x / warp_threads >> walk_.segment_bits;
    const int start = along_.begin + (warp & ((1 << walk_.segment_bits) - 1)) * walk_.segment_length;
    const int end = min(start + walk_.segment_length, along_.end);
#pragma unroll 1
    for (int first = start + threadIdx.x % warp_threads; first < end; first += at_once * warp_threads) {
      Stored* global = corner_ + (first_line * across_.global_step + first * global_step);
      T* shared = shared_ + (first_line * across_.shared_step + first * shared_step);
#pragma unroll 1
      for (int line = first_line; line < across_.end; line += line_step) {
        decltype(read(global, shared)) values[at_once];
#pragma unroll
        for (int item = 0, ahead = 0; item < at_once; ++item, ahead += warp_threads) {
          if (ahead < end - first) values[item] = read(global + ahead * global_step, shared + ahead * shared_step);
        }
#pragma unroll
        for (int item = 0, ahead = 0; item < at_once; ++item, ahead += warp_threads) {
          if (ahead < end - first) write(values[item], global + ahead * global_step, shared + ahead * shared_step);
        }
        global += line_step * across_.global_step;
        shared += line_step * across_.shared_step;
      }
    }
  }

  const Walk& walk_;
  Stored* corner_;
  T* shared_;
  bool is_inside_;
  Axis across_;
  Axis along_;
};

}  // namespace wick::detail::cuda
