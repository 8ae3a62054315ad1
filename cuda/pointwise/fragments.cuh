// How a thread of a pointwise kernel loads and stores its share of the operands, for each kind of layout.
#pragma once

#include "arguments.h"
#include "pack.cuh"

namespace wick::detail::cuda {

/// Turns iteration numbers of the dimensions from `first_dim` on into offsets.
template <int count>
__device__ __forceinline__ void locate(const Geometry& geometry, const Operand& operand, int first_dim,
                                       uint32_t (&iterations)[count], int32_t (&offsets)[count]) {
  const int last_dim = geometry.ndim - 1;
#pragma unroll 1
  for (int dim = first_dim; dim < last_dim; ++dim) {
    const Divisor divisor = geometry.sizes[dim];
#pragma unroll
    for (int item = 0; item < count; ++item) {
      const uint32_t outer = divisor.quotient(iterations[item]);
      offsets[item] += (iterations[item] - outer * divisor.size) * operand.strides[dim];
      iterations[item] = outer;
    }
  }
#pragma unroll
  for (int item = 0; item < count; ++item) offsets[item] += iterations[item] * operand.strides[last_dim];
}

__device__ __forceinline__ int32_t locate(const Geometry& geometry, const Operand& operand, int first_dim,
                                          uint32_t iteration) {
  uint32_t iterations[1] = {iteration};
  int32_t offsets[1] = {};
  locate(geometry, operand, first_dim, iterations, offsets);
  return offsets[0];
}

/// As a Pack, for elements that are moved one by one.
template <class T, int count>
struct Elements {
  T values[count];

  __device__ __forceinline__ T operator[](int item) const { return values[item]; }
  __device__ __forceinline__ void set(int item, T value) { values[item] = value; }
};

/// A thread's share where each operand is a pack of neighbours, or one element repeated.
template <int width>
class PackedFragment {
 public:
  static constexpr int items = width;

  template <class T>
  using Fragment = Pack<T, width>;

  __device__ __forceinline__ explicit PackedFragment(const Geometry& geometry)
      : geometry_(geometry), first_((blockIdx.x * block_threads + threadIdx.x) * width) {}

  __device__ __forceinline__ bool has(int item) const { return first_ + item < geometry_.count; }

  template <class T>
  __device__ __forceinline__ Fragment<T> load(const Operand& operand) const {
    const T* data = static_cast<const T*>(operand.data) + offset_in(operand);
    Fragment<T> fragment{};
    if (operand.access == Access::Repeated) {
      const T value = load_element(data);
#pragma unroll
      for (int item = 0; item < items; ++item) fragment.set(item, value);
      return fragment;
    }
    if (operand.access != Access::Misaligned && has(width - 1)) return *reinterpret_cast<const Fragment<T>*>(data);
    if constexpr (sizeof(T) < 4 && sizeof(Fragment<T>) >= 4) {
      // The words around the pack must lie within the operand.
      if (first_ > 0 && has(2 * width - 1)) return load_misaligned<T, width>(data);
    }
#pragma unroll
    for (int item = 0; item < items; ++item) {
      if (has(item)) fragment.set(item, load_element(data + item));
    }
    return fragment;
  }

  template <class T>
  __device__ __forceinline__ void store(const Operand& operand, const Fragment<T>& fragment) const {
    T* data = static_cast<T*>(operand.data) + offset_in(operand);
    if (has(width - 1)) {
      *reinterpret_cast<Fragment<T>*>(data) = fragment;
      return;
    }
#pragma unroll
    for (int item = 0; item < items - 1; ++item) {
      if (has(item)) store_element(data + item, fragment[item]);
    }
  }

 private:
  __device__ __forceinline__ int32_t offset_in(const Operand& operand) const {
    const bool is_dense = operand.access == Access::Dense || operand.access == Access::Misaligned;
    return is_dense ? first_ : locate(geometry_, operand, 0, first_);
  }

  const Geometry& geometry_;
  uint32_t first_;
};

/// As a PackedFragment, with several packs that lie a block apart. All packs are whole and aligned.
template <int width>
class PacksFragment {
 public:
  static constexpr int items = width * several_packs;

  template <class T>
  struct Fragment {
    Pack<T, width> packs[several_packs];

    __device__ __forceinline__ T operator[](int item) const { return packs[item / width][item % width]; }
    __device__ __forceinline__ void set(int item, T value) { packs[item / width].set(item % width, value); }
  };

  __device__ __forceinline__ explicit PacksFragment(const Geometry& geometry)
      : geometry_(geometry), first_((blockIdx.x * block_threads * several_packs + threadIdx.x) * width) {}

  __device__ __forceinline__ bool has(int item) const { return start_of(item / width) < geometry_.count; }

  template <class T>
  __device__ __forceinline__ Fragment<T> load(const Operand& operand) const {
    // Packs past the end get the last one's offset, so loads need no test.
    uint32_t iterations[several_packs];
    int32_t offsets[several_packs] = {};
#pragma unroll
    for (int pack = 0; pack < several_packs; ++pack) iterations[pack] = min(start_of(pack), geometry_.count - width);
    locate(geometry_, operand, 0, iterations, offsets);
    const T* data = static_cast<const T*>(operand.data);
    Fragment<T> fragment{};
    if (operand.access == Access::Repeated) {
#pragma unroll
      for (int item = 0; item < items; ++item) fragment.set(item, load_element(data + offsets[item / width]));
    } else {
#pragma unroll
      for (int pack = 0; pack < several_packs; ++pack)
        fragment.packs[pack] = *reinterpret_cast<const Pack<T, width>*>(data + offsets[pack]);
    }
    return fragment;
  }

  /// The operand is dense.
  template <class T>
  __device__ __forceinline__ void store(const Operand& operand, const Fragment<T>& fragment) const {
#pragma unroll
    for (int pack = 0; pack < several_packs; ++pack) {
      if (has(pack * width))
        *reinterpret_cast<Pack<T, width>*>(static_cast<T*>(operand.data) + start_of(pack)) = fragment.packs[pack];
    }
  }

 private:
  __device__ __forceinline__ uint32_t start_of(int pack) const { return first_ + pack * block_threads * width; }

  const Geometry& geometry_;
  uint32_t first_;
};

/// A thread's share of any layout. Operands that are not dense are reached element by element.
template <int width>
class ScatteredFragment {
 public:
  static constexpr int items = width;

  template <class T>
  using Fragment = Pack<T, width>;

  __device__ __forceinline__ explicit ScatteredFragment(const Geometry& geometry)
      : geometry_(geometry),
        first_(blockIdx.x * block_threads * width + threadIdx.x * (geometry.interleaved ? 1 : width)),
        step_(geometry.interleaved ? block_threads : 1) {}

  __device__ __forceinline__ bool has(int item) const { return first_ + item * step_ < geometry_.count; }

  template <class T>
  __device__ __forceinline__ Fragment<T> load(const Operand& operand) const {
    const T* data = static_cast<const T*>(operand.data);
    if (takes_pack(operand)) return *reinterpret_cast<const Fragment<T>*>(data + first_);
    Fragment<T> fragment{};
    for_each_element(operand, [&](int item, int32_t offset) { fragment.set(item, load_element(data + offset)); });
    return fragment;
  }

  template <class T>
  __device__ __forceinline__ void store(const Operand& operand, const Fragment<T>& fragment) const {
    T* data = static_cast<T*>(operand.data);
    if (takes_pack(operand)) {
      *reinterpret_cast<Fragment<T>*>(data + first_) = fragment;
    } else {
      for_each_element(operand, [&](int item, int32_t offset) {
        if (has(item)) store_element(data + offset, fragment[item]);
      });
    }
  }

 private:
  __device__ __forceinline__ bool takes_pack(const Operand& operand) const {
    return operand.access == Access::Dense && has(width - 1);
  }

  /// Items past the end get the last element's offset, so loads need no test.
  template <class Visit>
  __device__ __forceinline__ void for_each_element(const Operand& operand, const Visit& visit) const {
    constexpr int group = items < 4 ? items : 4;  // more at once would cost registers
#pragma unroll
    for (int start = 0; start < items; start += group) {
      uint32_t iterations[group];
      int32_t offsets[group] = {};
#pragma unroll
      for (int member = 0; member < group; ++member) {
        iterations[member] = min(first_ + (start + member) * step_, geometry_.count - 1);
      }
      locate(geometry_, operand, 0, iterations, offsets);
#pragma unroll
      for (int member = 0; member < group; ++member) visit(start + member, offsets[member]);
    }
  }

  const Geometry& geometry_;
  uint32_t first_;
  uint32_t step_;
};

/// A thread's share of up to three dimensions: one element from each of a few neighbouring rows. Its position is found
/// once for all operands, and shifted views of one tensor meet in the cache.
template <int height>
class ColumnFragment {
 public:
  static constexpr int items = height;

  template <class T>
  using Fragment = Elements<T, items>;

  __device__ __forceinline__ explicit ColumnFragment(const Geometry& geometry) {
    const uint32_t iteration = blockIdx.x * block_threads + threadIdx.x;
    const uint32_t band = geometry.sizes[0].quotient(iteration);
    column_ = iteration - band * geometry.columns;
    plane_ = geometry.sizes[1].quotient(band);
    row_ = (band - plane_ * geometry.sizes[1].size) * items;
    present_ = iteration < geometry.count ? static_cast<int>(geometry.rows - row_) : 0;
  }

  __device__ __forceinline__ bool has(int item) const { return item < present_; }

  template <class T>
  __device__ __forceinline__ Fragment<T> load(const Operand& operand) const {
    Fragment<T> fragment;
#pragma unroll
    for (int item = 0; item < items; ++item) fragment.set(item, load_element(address<T>(operand, item)));
    return fragment;
  }

  template <class T>
  __device__ __forceinline__ void store(const Operand& operand, const Fragment<T>& fragment) const {
#pragma unroll
    for (int item = 0; item < items; ++item) {
      if (has(item)) store_element(address<T>(operand, item), fragment[item]);
    }
  }

 private:
  /// Items past the end get the first one's address, so loads need no test.
  template <class T>
  __device__ __forceinline__ T* address(const Operand& operand, int item) const {
    const uint32_t row = has(item) ? row_ + item : row_;
    return static_cast<T*>(operand.data) +
           static_cast<int32_t>(column_ * operand.strides[0] + plane_ * operand.strides[2] + row * operand.strides[1]);
  }

  uint32_t column_;
  uint32_t row_;
  uint32_t plane_;
  int present_;
};

/// A thread's share of a square tile. Transposed inputs are read along their own fast dimension.
template <int side, int widest>
class TileFragment {
 public:
  static constexpr int items = side * side / block_threads;

  template <class T>
  using Fragment = Elements<T, items>;

  __device__ __forceinline__ explicit TileFragment(const Geometry& geometry) : geometry_(geometry) {
    const uint32_t tile_row = geometry.sizes[0].quotient(blockIdx.x);
    plane_ = geometry.sizes[1].quotient(tile_row);
    first_column_ = (blockIdx.x - tile_row * geometry.sizes[0].size) * side;
    first_row_ = (tile_row - plane_ * geometry.sizes[1].size) * side;
  }

  __device__ __forceinline__ bool has(int item) const {
    return first_column_ + across() < geometry_.columns && first_row_ + down(item) < geometry_.rows;
  }

  template <class T>
  __device__ __forceinline__ Fragment<T> load(const Operand& operand) const {
    Fragment<T> fragment{};
    for_each_element<T>(operand, [&](int item, const T* address) { fragment.values[item] = load_element(address); });
    return fragment;
  }

  /// Gives each thread its own elements of what the block has loaded.
  template <class T>
  __device__ __forceinline__ Fragment<T> turn(const Operand& operand, Fragment<T> fragment) const {
    if (operand.access != Access::Transposed) return fragment;
    // The padding puts the elements of a column in different banks.
    constexpr int pitch = side + (sizeof(T) < 4 ? 4 / sizeof(T) : 1);
    T* tile = static_cast<T*>(shared_tile());
#pragma unroll
    for (int item = 0; item < items; ++item) store_element(tile + down(item) * pitch + across(), fragment.values[item]);
    __syncthreads();
#pragma unroll
    for (int item = 0; item < items; ++item) fragment.values[item] = load_element(tile + across() * pitch + down(item));
    __syncthreads();
    return fragment;
  }

  template <class T>
  __device__ __forceinline__ void store(const Operand& operand, const Fragment<T>& fragment) const {
    for_each_element<T>(operand, [&](int item, T* address) { store_element(address, fragment.values[item]); });
  }

 private:
  static constexpr int lines_at_once = block_threads / side;

  __device__ __forceinline__ static uint32_t across() { return threadIdx.x % side; }
  __device__ __forceinline__ static uint32_t down(int item) { return threadIdx.x / side + item * lines_at_once; }

  __device__ __forceinline__ static void* shared_tile() {
    __shared__ Pack<uint8_t, 16> storage[side * (side * widest + (widest < 4 ? 4 : widest)) / 16];
    return storage;
  }

  /// Neighbouring threads take neighbouring elements of the operand's fast dimension.
  template <class T, class Visit>
  __device__ __forceinline__ void for_each_element(const Operand& operand, const Visit& visit) const {
    const bool turned = operand.access == Access::Transposed;
    const uint32_t fast = (turned ? first_row_ : first_column_) + across();
    const uint32_t slow = turned ? first_column_ : first_row_;
    const uint32_t slow_size = turned ? geometry_.columns : geometry_.rows;
    const uint32_t slow_stride = operand.strides[turned ? 0 : 1];
    if (fast >= (turned ? geometry_.rows : geometry_.columns)) return;
    const uint32_t origin = locate(geometry_, operand, 2, plane_) + fast * operand.strides[turned ? 1 : 0];
#pragma unroll
    for (int item = 0; item < items; ++item) {
      const auto offset = static_cast<int32_t>(origin + (slow + down(item)) * slow_stride);
      if (slow + down(item) < slow_size) visit(item, static_cast<T*>(operand.data) + offset);
    }
  }

  const Geometry& geometry_;
  uint32_t plane_;
  uint32_t first_column_;
  uint32_t first_row_;
};

}  // namespace wick::detail::cuda
