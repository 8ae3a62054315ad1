// The skeleton as nvcc compiles it, for the most common programs.
#pragma once

#include "backend/dispatch.h"
#include "kernels.h"
#include "skeleton.cuh"

namespace wick::detail::cuda {

template <class Body, class Share>
__global__ void __launch_bounds__(block_threads)
    pointwise_kernel(const __grid_constant__ Geometry geometry,
                     const __grid_constant__ typename Skeleton<Body>::Operands operands,
                     const __grid_constant__ typename Skeleton<Body>::Constants constants) {
  Skeleton<Body>::template run<Share>(geometry, operands, constants);
}

template <class Body>
const void* linear_kernel(Traversal traversal) {
  if (traversal != Traversal::Linear) return nullptr;
  return reinterpret_cast<const void*>(pointwise_kernel<Body, typename Skeleton<Body>::Linear>);
}

template <class Body>
const void* either_kernel(Traversal traversal) {
  if (traversal == Traversal::Linear) return linear_kernel<Body>(traversal);
  return reinterpret_cast<const void*>(pointwise_kernel<Body, typename Skeleton<Body>::Tiled>);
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
      if (form == Form::Left) return linear_kernel<ArithmeticBody<Function, T, Form::Left>>(traversal);
      if (form == Form::Right) return linear_kernel<ArithmeticBody<Function, T, right>>(traversal);
      return either_kernel<ArithmeticBody<Function, T, Form::Both>>(traversal);
    } else {
      return nullptr;
    }
  });
}

}  // namespace wick::detail::cuda
