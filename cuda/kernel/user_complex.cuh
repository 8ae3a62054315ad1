// Complex elements, as the statements of an apply see them.
#pragma once

#include "portable/functions/elementary.h"

namespace wick {

/// Has the look of std::complex.
template <class Real>
class complex {  // NOLINT(readability-identifier-naming)
  using Parts = detail::ComplexOf<Real>;

 public:
  __device__ complex(Real real = 0, Real imag = 0) : parts_{real, imag} {}
  __device__ complex(Parts parts) : parts_(parts) {}
  template <class Other>
  __device__ complex(complex<Other> other) : complex(other.real(), other.imag()) {}
  __device__ operator Parts() const { return parts_; }

  __device__ Real real() const { return parts_.real; }
  __device__ Real imag() const { return parts_.imag; }
  __device__ void real(Real value) { parts_.real = value; }
  __device__ void imag(Real value) { parts_.imag = value; }

  __device__ complex operator-() const { return detail::fn::Negate::apply(parts_); }
  __device__ complex& operator+=(complex other) { return *this = detail::fn::Add::apply(parts_, other.parts_); }
  __device__ complex& operator-=(complex other) { return *this = detail::fn::Subtract::apply(parts_, other.parts_); }
  __device__ complex& operator*=(complex other) { return *this = detail::fn::Multiply::apply(parts_, other.parts_); }
  __device__ complex& operator/=(complex other) { return *this = detail::fn::Divide::apply(parts_, other.parts_); }
  __device__ friend complex operator+(complex a, complex b) { return a += b; }
  __device__ friend complex operator-(complex a, complex b) { return a -= b; }
  __device__ friend complex operator*(complex a, complex b) { return a *= b; }
  __device__ friend complex operator/(complex a, complex b) { return a /= b; }
  __device__ friend bool operator==(complex a, complex b) { return detail::fn::Equal::apply(a.parts_, b.parts_); }

  __device__ friend Real real(complex z) { return z.real(); }
  __device__ friend Real imag(complex z) { return z.imag(); }
  __device__ friend Real abs(complex z) { return detail::fn::Abs::apply(z.parts_); }
  __device__ friend Real arg(complex z) { return detail::fn::Angle::apply(z.parts_); }
  __device__ friend Real norm(complex z) { return detail::fn::SquaredMagnitude::apply(z.parts_); }
  __device__ friend complex conj(complex z) { return detail::fn::Conj::apply(z.parts_); }
  __device__ friend complex sqrt(complex z) { return detail::fn::Sqrt::apply(z.parts_); }
  __device__ friend complex exp(complex z) { return detail::fn::Exp::apply(z.parts_); }
  __device__ friend complex log(complex z) { return detail::fn::Log::apply(z.parts_); }

 private:
  Parts parts_;
};

}  // namespace wick

using wick::complex;
