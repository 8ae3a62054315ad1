// A tensor as the application's own kernels take it. It needs C++17, no module, and nothing else of wick.
#pragma once

#include <cstdint>
#include <type_traits>

#ifdef __CUDACC__
#define WICK_VIEW_FUNCTION __host__ __device__
#else
#define WICK_VIEW_FUNCTION
#endif

namespace wick {

/// Elements in `dims` dimensions, from `Tensor::kernel_view`. Pass it by value. It owns nothing and checks no index.
template <class T, int dims>
struct View {
  T* data;  ///< the element whose indices are all zero
  int64_t shape[dims > 0 ? dims : 1];
  int64_t strides[dims > 0 ? dims : 1];  ///< in elements; they may be zero or negative

  /// The element with one index for each dimension.
  template <class... Indices>
  WICK_VIEW_FUNCTION T& operator()(Indices... indices) const {
    static_assert(sizeof...(Indices) == dims && (std::is_integral_v<Indices> && ...),
                  "give an integer for each dimension");
    int64_t offset = 0;
    [[maybe_unused]] int dim = 0;
    ((offset += static_cast<int64_t>(indices) * strides[dim++]), ...);
    return data[offset];
  }

  /// The size of one dimension, counted from 0.
  [[nodiscard]] WICK_VIEW_FUNCTION int64_t size(int dim) const { return shape[dim]; }

  /// The distance between neighbours in one dimension, in elements.
  [[nodiscard]] WICK_VIEW_FUNCTION int64_t stride(int dim) const { return strides[dim]; }

  /// How many elements it has.
  [[nodiscard]] WICK_VIEW_FUNCTION int64_t numel() const {
    int64_t count = 1;
    for (int dim = 0; dim < dims; ++dim) count *= shape[dim];
    return count;
  }

  /// The same bytes as another type of that size, such as `__half` for wick's Half.
  template <class To>
  [[nodiscard]] WICK_VIEW_FUNCTION View<To, dims> as() const {
    static_assert(sizeof(To) == sizeof(T), "the two element types must have one size");
    View<To, dims> view{reinterpret_cast<To*>(data), {}, {}};
    for (int dim = 0; dim < dims; ++dim) {
      view.shape[dim] = shape[dim];
      view.strides[dim] = strides[dim];
    }
    return view;
  }

  /// For a kernel that only reads.
  template <class To, class = std::enable_if_t<std::is_same_v<To, const T>>>
  WICK_VIEW_FUNCTION operator View<To, dims>() const {
    return as<To>();
  }
};

}  // namespace wick

#undef WICK_VIEW_FUNCTION
