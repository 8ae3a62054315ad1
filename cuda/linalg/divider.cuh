// Division by one number many times, with few instructions between the dividend and the quotient.
#pragma once

#include "portable/small/scalar.h"

namespace wick::detail::cuda {

/// A product with the reciprocal, and one correction. Exact quotients stay exact, and the divisor may be subnormal.
template <class T>
class Divider {
 public:
  Divider() = default;

  __device__ __forceinline__ explicit Divider(T divisor) {
    constexpr T extreme = is_same<T, float> ? 0x1p100 : 0x1p1000;
    constexpr T shift = is_same<T, float> ? 0x1p30 : 0x1p60;
    scale_ = ::fabs(divisor) < 1 / extreme ? shift : (::fabs(divisor) > extreme ? 1 / shift : 1);
    divisor_ = divisor * scale_;
    if constexpr (is_same<T, float>) {
      asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal_) : "f"(divisor_));
    } else {
      asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(reciprocal_) : "d"(divisor_));
      const T error = ::fma(-divisor_, reciprocal_, T{1});
      reciprocal_ = ::fma(::fma(error, error, error), reciprocal_, reciprocal_);
    }
  }

  __device__ __forceinline__ T operator()(T dividend) const {
    dividend *= scale_;
    const T rough = dividend * reciprocal_;
    return ::fma(::fma(-divisor_, rough, dividend), reciprocal_, rough);
  }

 private:
  T scale_;
  T divisor_;
  T reciprocal_;
};

template <ComplexNumber T>
class Divider<T> {
 public:
  __device__ __forceinline__ explicit Divider(T divisor) : divisor_(divisor) {}
  __device__ __forceinline__ T operator()(T dividend) const { return fn::Divide::apply(dividend, divisor_); }

 private:
  T divisor_;
};

}  // namespace wick::detail::cuda
