// Linear algebra on cuBLAS and cuSOLVER.
#pragma once

#include "backend/matrix.h"
#include "runtime/gpu.h"

namespace wick::detail::cuda {

class GpuLinearAlgebra final : public LinearAlgebra {
 public:
  explicit GpuLinearAlgebra(const Gpu& gpu) : gpu_(gpu) {}

  void multiply(const Array& left, const Array& right, const Array& product) override;
  void solve(const Array& matrices, const Array& right_sides, const Array& status) override;
  void eigh(const Array& matrices, const Array& values, const Array& status) override;
  void qr(const Array& matrices, const Array& tau) override;
  void apply_q(const Array& reflectors, const Array& tau, Apply apply, const Array& right_sides) override;
  void solve_upper(const Array& triangles, Apply apply, const Array& right_sides) override;
  void svd(const Array& matrices, const Array& left, const Array& values, const Array& right,
           const Array& status) override;

 private:
  const Gpu& gpu_;
};

}  // namespace wick::detail::cuda
