// The skeleton as nvcc compiles it, for the most common programs. A kernel from here takes the same arguments as one
// from NVRTC, so the launch does not know which it has.
#pragma once

#include "core/dispatch.h"
#include "kernels.h"
#include "runtime/occupancy.cuh"
#include "skeleton.cuh"

namespace wick::detail::cuda {

/// Simple bodies need every thread that a multiprocessor can hold, to keep enough loads in flight.
template <class Body, class Fragment>
inline constexpr int wanted_blocks =
    is_same<Fragment, typename Skeleton<Body>::Packed> ? resident_threads / block_threads : 4;

template <class Body, class Fragment, class Operands, class Constants>
__global__ void __launch_bounds__(block_threads, wanted_blocks<Body, Fragment>)
    pointwise_kernel(const __grid_constant__ Geometry geometry, const __grid_constant__ Operands operands,
                     const __grid_constant__ Constants constants) {
  Skeleton<Body>::template run<Fragment>(geometry, operands, constants);
}

/// Naming the parameters' types here shortens the mangled name, whose length adds to the time of a launch.
template <class Body, class Fragment>
const void* handle_of() {
  using Kernel = Skeleton<Body>;
  return reinterpret_cast<const void*>(
      pointwise_kernel<Body, Fragment, typename Kernel::Operands, typename Kernel::Constants>);
}

template <class Body>
const void* untiled_kernel(Traversal traversal) {
  if (traversal == Traversal::Packed) return handle_of<Body, typename Skeleton<Body>::Packed>();
  return traversal == Traversal::Scattered ? handle_of<Body, typename Skeleton<Body>::Scattered>() : nullptr;
}

template <class Body>
const void* any_kernel(Traversal traversal) {
  return traversal == Traversal::Tiled ? handle_of<Body, typename Skeleton<Body>::Tiled>()
                                       : untiled_kernel<Body>(traversal);
}

template <class T>
concept Common = OneOf<T, uint8_t, int32_t, int64_t, Half, BFloat16, float, double>;

template <class Function, class T, Form form>
struct ArithmeticBody {
  using Outputs = Types<T>;
  using Inputs = If<form == Form::Both, Types<T, T>, Types<T>>;
  static constexpr int constants = form == Form::Both ? 0 : 1;
  static constexpr bool is_pure = true;

  __device__ __forceinline__ static void apply(const Constant* /*constant*/, T& result, T a, T b) {
    result = Function::apply(Computed<T>{a}, Computed<T>{b});
  }

  __device__ __forceinline__ static void apply(const Constant* constant, T& result, T element) {
    const Computed<T> number = constant->as<Computed<T>>();
    const Computed<T> value = element;
    result = form == Form::Left ? Function::apply(value, number) : Function::apply(number, value);
  }
};

template <class Function>
const void* arithmetic_kernel(DType dtype, Form form, Traversal traversal) {
  return visit_dtype(dtype, [&]<class T>(Tag<T>) -> const void* {
    if constexpr (Common<T> && takes(Function::signature, kernel_dtype<T>)) {
      // For a commutative function, the constant's side makes no difference.
      constexpr Form right = OneOf<Function, fn::Add, fn::Multiply> ? Form::Left : Form::Right;
      if (form == Form::Left) return untiled_kernel<ArithmeticBody<Function, T, Form::Left>>(traversal);
      if (form == Form::Right) return untiled_kernel<ArithmeticBody<Function, T, right>>(traversal);
      using Body = ArithmeticBody<Function, T, Form::Both>;
      if constexpr (sizeof(T) >= 4) {
        if (traversal == Traversal::Packs) return handle_of<Body, typename Skeleton<Body>::Packs>();
      }
      return any_kernel<Body>(traversal);
    } else {
      return nullptr;
    }
  });
}

}  // namespace wick::detail::cuda
