// The skeleton around the common conversions, so that their first call compiles nothing. Each rounds once, by
// `convert`.
#include "cast_body.cuh"
#include "precompiled.cuh"

namespace wick::detail::cuda {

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
