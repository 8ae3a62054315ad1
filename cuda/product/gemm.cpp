// To the column-major libraries, the row-major product is its transpose, b^T a^T.
#include "gemm.h"

#include <cublasLt.h>

#include <algorithm>
#include <utility>

#include "kernels.h"
#include "runtime/libraries.h"

namespace wick::detail::cuda {
namespace {

/// Up to this many calls are faster than a kernel that lists the matrices' addresses, and one call on those.
constexpr int64_t most_strided_calls = 2;

/// What cuBLAS asks of addresses that it cannot look at.
constexpr size_t unseen_alignment = 16;

cublasOperation_t form_of(const Products::Operand& factor) { return factor.row_major ? CUBLAS_OP_N : CUBLAS_OP_T; }

class Gemm {
 public:
  Gemm(Context& context, const Products& products, DType factors, DType product, Precision precision)
      : context_(context),
        handle_(blas_handle(context)),
        products_(products),
        factors_(factors),
        product_(product),
        compute_(precision == Precision::Tf32 && real_dtype(factors) == DType::Float32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                                                       : compute_type(factors)),
        alpha_(number_in(product, products.alpha)),
        beta_(number_in(product, products.beta)) {}

  void run() {
    if (products_.bias != nullptr) {
      if (suits_epilogue() && run_with_bias()) return;
      start_with_bias(context_, products_, product_);
      beta_ = number_in(product_, 1);
    }
    const auto longest =
        static_cast<int>(std::max_element(products_.sizes, products_.sizes + products_.ndim) - products_.sizes);
    const bool is_aligned =
        std::min({products_.a.alignment(size_of(factors_)), products_.b.alignment(size_of(factors_)),
                  products_.c.alignment(size_of(product_))}) >= unseen_alignment;
    if (is_aligned && products_.count > most_strided_calls * products_.sizes[longest]) return run_listed();
    run_along(longest);
  }

 private:
  /// One call for each run of matrices along a batch dimension.
  void run_along(int dim) const {
    const Products::Offsets step = products_.strides(dim);
    Products runs = products_;
    runs.sizes[dim] = 1;
    for (int64_t run = 0; run < products_.count / products_.sizes[dim]; ++run) {
      const Products::Offsets first = runs.offsets(run);
      const std::byte* const a = products_.a.data + first.a * size_of(factors_);
      const std::byte* const b = products_.b.data + first.b * size_of(factors_);
      std::byte* const c = products_.c.data + first.c * size_of(product_);
      const cudaDataType type = data_type(factors_);
      if (products_.count == 1) {
        check(cublasGemmEx(handle_, form_of(products_.b), form_of(products_.a), products_.columns, products_.rows,
                           products_.inner, &alpha_, b, type, products_.b.leading, a, type, products_.a.leading, &beta_,
                           c, data_type(product_), products_.c.leading, compute_, CUBLAS_GEMM_DEFAULT),
              "gemm");
      } else {
        check(cublasGemmStridedBatchedEx_64(handle_, form_of(products_.b), form_of(products_.a), products_.columns,
                                            products_.rows, products_.inner, &alpha_, b, type, products_.b.leading,
                                            step.b, a, type, products_.a.leading, step.a, &beta_, c,
                                            data_type(product_), products_.c.leading, step.c, products_.sizes[dim],
                                            compute_, CUBLAS_GEMM_DEFAULT),
              "batched gemm");
      }
    }
  }

  void run_listed() const {
    const int64_t count = products_.count;
    void* const* const a = matrix_addresses(context_, products_, factors_, product_);
    const cudaDataType type = data_type(factors_);
    check(cublasGemmBatchedEx_64(handle_, form_of(products_.b), form_of(products_.a), products_.columns, products_.rows,
                                 products_.inner, &alpha_, a + count, type, products_.b.leading, a, type,
                                 products_.a.leading, &beta_, a + 2 * count, data_type(product_), products_.c.leading,
                                 count, compute_, CUBLAS_GEMM_DEFAULT),
          "batched gemm");
  }

  /// The operand's transposes as they lie in memory, where the operand itself has these sizes.
  cublasLtMatrixLayoutOpaque_t layout_of(const Products::Operand& operand, DType dtype, int rows, int columns) const {
    cublasLtMatrixLayoutOpaque_t layout;
    check(cublasLtMatrixLayoutInit(&layout, data_type(dtype), operand.row_major ? columns : rows,
                                   operand.row_major ? rows : columns, operand.leading),
          "describe a matrix");
    const auto set = [&](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
      check(cublasLtMatrixLayoutSetAttribute(&layout, attribute, &value, sizeof(value)), "describe a matrix");
    };
    set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<int32_t>(products_.count));
    set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, operand.batch_strides[0]);
    return layout;
  }

  cublasLtMatmulDescOpaque_t description() const {
    cublasLtMatmulDescOpaque_t matmul;
    check(cublasLtMatmulDescInit(&matmul, compute_, data_type(computed_dtype(product_))), "describe a product");
    const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
      check(cublasLtMatmulDescSetAttribute(&matmul, attribute, static_cast<const void*>(&value), sizeof(value)),
            "describe a product");
    };
    set(CUBLASLT_MATMUL_DESC_TRANSA, form_of(products_.b));
    set(CUBLASLT_MATMUL_DESC_TRANSB, form_of(products_.a));
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, products_.bias);
    return matmul;
  }

  cublasLtMatmulPreferenceOpaque_t preference() const {
    cublasLtMatmulPreferenceOpaque_t wanted;
    check(cublasLtMatmulPreferenceInit(&wanted), "choose a kernel");
    const auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      check(cublasLtMatmulPreferenceSetAttribute(&wanted, attribute, &value, sizeof(value)), "choose a kernel");
    };
    set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t{blas_workspace_bytes});
    set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, static_cast<uint32_t>(products_.b.alignment(size_of(factors_))));
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, static_cast<uint32_t>(products_.a.alignment(size_of(factors_))));
    for (const auto attribute :
         {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES})
      set(attribute, static_cast<uint32_t>(products_.c.alignment(size_of(product_))));
    return wanted;
  }

  bool suits_epilogue() const {
    return kind_of(factors_) == Kind::Real && products_.ndim == 1 && std::in_range<int32_t>(products_.count) &&
           reinterpret_cast<uintptr_t>(products_.bias) % unseen_alignment == 0;
  }

  /// Returns false, and runs nothing, if cuBLASLt has no kernel for these types and alignments.
  bool run_with_bias() const {
    auto* const handle = reinterpret_cast<cublasLtHandle_t>(handle_);  // which holds one of cuBLASLt's
    auto matmul = description();
    auto a = layout_of(products_.a, factors_, products_.rows, products_.inner);
    auto b = layout_of(products_.b, factors_, products_.inner, products_.columns);
    auto c = layout_of(products_.c, product_, products_.rows, products_.columns);
    auto wanted = preference();
    cublasLtMatmulHeuristicResult_t best;
    int found = 0;
    const cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(handle, &matmul, &b, &a, &c, &c, &wanted, 1, &best, &found);
    if (status != CUBLAS_STATUS_SUCCESS || found == 0) return false;
    check(
        cublasLtMatmul(handle, &matmul, &alpha_, products_.b.data, &b, products_.a.data, &a, &beta_, products_.c.data,
                       &c, products_.c.data, &c, &best.algo, context_.scratch(static_cast<int64_t>(best.workspaceSize)),
                       best.workspaceSize, context_.stream()),
        "matmul");
    return true;
  }

  Context& context_;
  cublasHandle_t handle_;
  const Products& products_;
  DType factors_;
  DType product_;
  cublasComputeType_t compute_;
  Constant alpha_;
  Constant beta_;
};

}  // namespace

void multiply_by_cublas(Context& context, const Products& products, DType factors, DType product, Precision precision) {
  Gemm(context, products, factors, product, precision).run();
}

}  // namespace wick::detail::cuda
