// The Body of a program that is one conversion, for the kernels that nvcc compiles.
#pragma once

#include "core/element.h"

namespace wick::detail::cuda {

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

}  // namespace wick::detail::cuda
