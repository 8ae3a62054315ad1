// The skeleton around a copy and a fill, for each element width. They move bits, so every NaN keeps its payload.
#include "precompiled.cuh"

namespace wick::detail::cuda {
namespace {

template <class T>
struct CopyBody {
  using Outputs = Types<T>;
  using Inputs = Types<T>;
  static constexpr int constants = 0;
  static constexpr bool is_pure = true;

  __device__ __forceinline__ static void apply(const Constant* /*constant*/, T& result, T element) { result = element; }
};

template <class T>
struct FillBody {
  using Outputs = Types<T>;
  using Inputs = Types<>;
  static constexpr int constants = 1;
  static constexpr bool is_pure = true;

  __device__ __forceinline__ static void apply(const Constant* constant, T& result) { result = constant->as<T>(); }
};

}  // namespace

const void* copy_kernel(int64_t element_size, Traversal traversal) {
  return visit_width(element_size, [&]<class T>(Tag<T>) { return any_kernel<CopyBody<T>>(traversal); });
}

const void* fill_kernel(int64_t element_size, Traversal traversal) {
  return visit_width(element_size, [&]<class T>(Tag<T>) {
    using Body = FillBody<T>;
    return traversal == Traversal::Packs ? handle_of<Body, typename Skeleton<Body>::Packs>()
                                         : untiled_kernel<Body>(traversal);
  });
}

}  // namespace wick::detail::cuda
