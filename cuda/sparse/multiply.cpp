// Products of sparse and dense matrices, by cuSPARSE unless their sums must have a fixed order.
#include "in_order.h"

#include "runtime/libraries.h"

namespace wick::detail::cuda {
namespace {

struct Destroyer {
  void operator()(cusparseConstSpMatDescr_t matrix) const { cusparseDestroySpMat(matrix); }
  void operator()(cusparseDnMatDescr_t matrix) const { cusparseDestroyDnMat(matrix); }
  void operator()(cusparseDnVecDescr_t vector) const { cusparseDestroyDnVec(vector); }
};

template <class Described, class... Parameters>
auto describe(cusparseStatus_t (*create)(Described**, Parameters...), std::type_identity_t<Parameters>... arguments) {
  Described* description = nullptr;
  check(create(&description, arguments...), "set-up");
  return std::unique_ptr<Described, Destroyer>(description);
}

}  // namespace

template <>
void run(Context& context, const backend::MultiplySparse& job) {
  const auto& [a, b, product, deterministic] = job;
  if (b.shape[1] == 1 && has_similar_rows(a)) return multiply_by_rows(context, a, b, product);
  if (deterministic && b.shape[1] == 1) {
    multiply_by_vector(context, a, b, product);
    // The bits must not depend on whether the matrix was made in a capture.
    if (a.longest_row_on_device) multiply_by_rows(context, a, b, product);
    return;
  }
  // cuSPARSE does not promise to ignore what it multiplies by 0.
  check(cudaMemsetAsync(product.data, 0, product.numel() * product.element_size(), context.stream()), "clear memory");
  // Even its SPMM_CSR_ALG3 gives other bits from run to run where rows are long.
  if (deterministic) return multiply_by_matrix(context, a, b, product);

  cusparseHandle_t handle = sparse_handle(context);
  const cudaDataType type = data_type(b.dtype);
  const cusparseIndexType_t index = a.starts.dtype == DType::Int32 ? CUSPARSE_INDEX_32I : CUSPARSE_INDEX_64I;
  const auto left = describe(cusparseCreateConstCsr, a.shape[0], a.shape[1], a.values.numel(), a.starts.data,
                             a.columns.data, a.values.data, index, index, CUSPARSE_INDEX_BASE_ZERO, type);
  const Constant one = number_in(b.dtype, 1);
  const Constant zero{};
  const auto call = [&](auto size_buffer, auto multiply, auto... arguments) {
    size_t bytes = 0;
    check(size_buffer(handle, arguments..., &bytes), "sizing a product");
    check(multiply(handle, arguments..., context.scratch(static_cast<int64_t>(bytes))), "a product");
  };
  constexpr cusparseOperation_t as_it_is = CUSPARSE_OPERATION_NON_TRANSPOSE;
  if (const int64_t columns = b.shape[1]; columns == 1) {
    const auto vector = [&](const Array& array) {
      return describe(cusparseCreateDnVec, array.numel(), array.data, type);
    };
    call(cusparseSpMV_bufferSize, cusparseSpMV, as_it_is, &one, left.get(), vector(b).get(), &zero,
         vector(product).get(), type, CUSPARSE_SPMV_CSR_ALG1);
  } else {
    const auto matrix = [&](const Array& array) {
      return describe(cusparseCreateDnMat, array.shape[0], columns, columns, array.data, type, CUSPARSE_ORDER_ROW);
    };
    call(cusparseSpMM_bufferSize, cusparseSpMM, as_it_is, as_it_is, &one, left.get(), matrix(b).get(), &zero,
         matrix(product).get(), type, CUSPARSE_SPMM_CSR_ALG3);
  }
}

}  // namespace wick::detail::cuda
