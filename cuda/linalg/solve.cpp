// LU solves: cuBLAS's batched kernels for many small matrices, and cuSOLVER for the rest.
#include "libraries.h"
#include "linalg.h"

namespace wick::detail::cuda {
namespace {

/// The batched kernels give a matrix one block, and take about as long for a few matrices as for a GPU full.
bool suits_batched_kernels(const Matrices& a) { return a.count > 1 && a.rows <= 1024 && a.rows <= 64 * a.count; }

constexpr int64_t most_in_batch = int64_t{1} << 20;

template <class T>
void solve_batched(Context& context, const Matrices& a, const Matrices& b, int* status) {
  using S = Native<T>;
  cublasHandle_t handle = blas_handle(context);
  S* const* factors = addresses<S>(context, a);
  S* const* solutions = addresses<S>(context, b);
  int* pivots = context.scratch<int>(std::min(a.count, most_in_batch) * a.rows);
  for (int64_t first = 0; first < a.count; first += most_in_batch) {
    const auto count = static_cast<int>(std::min(a.count - first, most_in_batch));
    check(routine_for<T>(cublasSgetrfBatched, cublasDgetrfBatched, cublasCgetrfBatched, cublasZgetrfBatched)(
              handle, a.rows, factors + first, a.leading, pivots, status + first, count),
          "batched getrf");
    int bad_argument = 0;
    check(routine_for<T>(cublasSgetrsBatched, cublasDgetrsBatched, cublasCgetrsBatched, cublasZgetrsBatched)(
              handle, CUBLAS_OP_N, a.rows, b.columns, factors + first, a.leading, pivots, solutions + first, b.leading,
              &bad_argument, count),
          "batched getrs");
  }
}

template <class T>
void solve_each(Context& context, const Matrices& a, const Matrices& b, int* status) {
  cusolverDnHandle_t handle = solver_handle(context);
  const cudaDataType type = data_type(kernel_dtype<T>);
  const Workspace work(context, "getrf", [&](size_t* device, size_t* host) {
    return cusolverDnXgetrf_bufferSize(handle, nullptr, a.rows, a.rows, type, a.data, a.leading, type, device, host);
  });
  auto* pivots = context.scratch<int64_t>(a.rows);
  int* bad_argument = context.scratch<int>(1);
  for (int64_t index = 0; index < a.count; ++index) {
    check(cusolverDnXgetrf(handle, nullptr, a.rows, a.rows, type, a.at<T>(index), a.leading, pivots, type,
                           work.device(), work.device_bytes(), work.host(), work.host_bytes(), status + index),
          "getrf");
    check(cusolverDnXgetrs(handle, nullptr, CUBLAS_OP_N, a.rows, b.columns, type, a.at<T>(index), a.leading, pivots,
                           type, b.at<T>(index), b.leading, bad_argument),
          "getrs");
  }
}

}  // namespace

void GpuLinearAlgebra::solve(const Array& matrices, const Array& right_sides, const Array& status) {
  Context context(gpu_, {&matrices, &right_sides, &status});
  const Matrices a(matrices);
  visit_dtype(BlasElements{}, matrices.dtype, [&]<class T>(Tag<T>) {
    (suits_batched_kernels(a) ? solve_batched<T> : solve_each<T>)(context, a, Matrices(right_sides), status.as<int>());
  });
}

}  // namespace wick::detail::cuda
