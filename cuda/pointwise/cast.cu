// The skeleton around the common conversions, so that their first call compiles nothing. Each rounds once, by
// `convert`.
#include "precompiled.cuh"

namespace wick::detail::cuda {
namespace {

template <class To, class From>
struct CastBody {
  using Outputs = Types<To>;
  using Inputs = Types<From>;
  static constexpr int constants = 0;
  static constexpr bool is_pure = true;

  __device__ __forceinline__ static void apply(const Constant* /*constant*/, To& result, From element) {
    result = convert<To>(element);
  }
};

}  // namespace

const void* cast_kernel(DType to, DType from, Traversal traversal) {
  return visit_dtype(to, [&]<class To>(Tag<To>) {
    return visit_dtype(from, [&]<class From>(Tag<From>) -> const void* {
      if constexpr (Common<To> && Common<From> && !is_same<To, From>) {
        return untiled_kernel<CastBody<To, From>>(traversal);
      } else {
        return nullptr;
      }
    });
  });
}

}  // namespace wick::detail::cuda
