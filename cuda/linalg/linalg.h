// Linear algebra on cuBLAS and cuSOLVER.
#pragma once

#include "backend/matrix.h"
#include "runtime/gpu.h"

namespace wick::detail::cuda {

class GpuLinearAlgebra final : public LinearAlgebra {
 public:
  explicit GpuLinearAlgebra(const Gpu& gpu) : gpu_(gpu) {}

  bool is_small(const SmallJob& job) override;
  bool run_small(const SmallJob& job, const SmallArrays& arrays) override;
  void multiply(const Array& left, const Array& right, const Array& product) override;
  void lu(const Array& matrices, const Array& pivots) override;
  void row_order(const Array& pivots, const Array& order) override;
  void solve_triangular(const Array& triangles, Part part, const Array& right_sides) override;
  void cholesky(const Array& matrices, const Array& status) override;
  void eigh(const Array& matrices, const Array& values, bool wants_vectors, const Array& status) override;
  void eig(const Array& matrices, const Array& values, const Array* vectors, const Array& status) override;
  void qr(const Array& matrices, const Array& tau) override;
  void svd(const Array& matrices, const Array& values, const Array* left, const Array* right,
           const Array& status) override;

 private:
  const Gpu& gpu_;
};

}  // namespace wick::detail::cuda
