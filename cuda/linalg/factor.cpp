// The LU, Cholesky and QR factorisations: batched kernels for many matrices, and cuSOLVER's main routines for a few.
#include "kernels.h"
#include "libraries.h"
#include "linalg.h"

namespace wick::detail::cuda {
namespace {

/// The batched kernels give a matrix one block, and take about as long for a few matrices as for a GPU full.
bool suits_batched_kernels(const Matrices& a) {
  return a.rows == a.columns && a.count > 1 && a.rows <= 1024 && a.rows <= 64 * a.count;
}

/// Calls `run(addresses, first, count)` on groups that a grid and an int can count.
template <class S, class Run>
void in_groups(Context& context, const Matrices& a, const Run& run) {
  constexpr int64_t most_in_group = 65535;
  S** table = addresses<S>(context, a);
  for (int64_t first = 0; first < a.count; first += most_in_group) {
    run(table + first, first, static_cast<int>(std::min(a.count - first, most_in_group)));
  }
}

}  // namespace

void GpuLinearAlgebra::lu(const Array& matrices, const Array& pivots, const Array& status) {
  Context context(gpu_, {&matrices, &pivots, &status});
  const Matrices a(matrices);
  visit_dtype(BlasElements{}, matrices.dtype, [&]<class T>(Tag<T>) {
    if (suits_batched_kernels(a)) {
      cublasHandle_t handle = blas_handle(context);
      return in_groups<Native<T>>(context, a, [&](Native<T>** group, int64_t first, int count) {
        check(routine_for<T>(cublasSgetrfBatched, cublasDgetrfBatched, cublasCgetrfBatched, cublasZgetrfBatched)(
                  handle, a.rows, group, a.leading, pivots.as<int>() + first * a.rows, status.as<int>() + first, count),
              "batched getrf");
      });
    }
    cusolverDnHandle_t handle = solver_handle(context);
    const cudaDataType type = data_type(matrices.dtype);
    const Workspace work(context, "getrf", [&](size_t* device, size_t* host) {
      return cusolverDnXgetrf_bufferSize(handle, nullptr, a.rows, a.columns, type, a.data, a.leading, type, device,
                                         host);
    });
    auto* wide_pivots = context.scratch<int64_t>(pivots.numel());
    for (int64_t index = 0; index < a.count; ++index) {
      check(cusolverDnXgetrf(handle, nullptr, a.rows, a.columns, type, a.at<T>(index), a.leading,
                             wide_pivots + index * pivots.shape[1], type, work.device(), work.device_bytes(),
                             work.host(), work.host_bytes(), status.as<int>() + index),
            "getrf");
    }
    narrow_pivots(context, wide_pivots, pivots.as<int32_t>(), pivots.numel());
  });
}

void GpuLinearAlgebra::row_order(const Array& pivots, const Array& order) {
  trace_rows(Context(gpu_, {&pivots, &order}), pivots, order);
}

void GpuLinearAlgebra::cholesky(const Array& matrices, const Array& status) {
  Context context(gpu_, {&matrices, &status});
  const Matrices a(matrices);
  cusolverDnHandle_t handle = solver_handle(context);
  constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
  visit_dtype(BlasElements{}, matrices.dtype, [&]<class T>(Tag<T>) {
    if (suits_batched_kernels(a)) {
      return in_groups<Native<T>>(context, a, [&](Native<T>** group, int64_t first, int count) {
        check(routine_for<T>(cusolverDnSpotrfBatched, cusolverDnDpotrfBatched, cusolverDnCpotrfBatched,
                             cusolverDnZpotrfBatched)(handle, lower, a.rows, group, a.leading, status.as<int>() + first,
                                                      count),
              "batched potrf");
      });
    }
    const cudaDataType type = data_type(matrices.dtype);
    const Workspace work(context, "potrf", [&](size_t* device, size_t* host) {
      return cusolverDnXpotrf_bufferSize(handle, nullptr, lower, a.rows, type, a.data, a.leading, type, device, host);
    });
    for (int64_t index = 0; index < a.count; ++index) {
      check(cusolverDnXpotrf(handle, nullptr, lower, a.rows, type, a.at<T>(index), a.leading, type, work.device(),
                             work.device_bytes(), work.host(), work.host_bytes(), status.as<int>() + index),
            "potrf");
    }
  });
}

void GpuLinearAlgebra::qr(const Array& matrices, const Array& tau) {
  Context context(gpu_, {&matrices, &tau});
  const Matrices a(matrices);
  cusolverDnHandle_t handle = solver_handle(context);
  const cudaDataType type = data_type(matrices.dtype);
  const Workspace work(context, "geqrf", [&](size_t* device, size_t* host) {
    return cusolverDnXgeqrf_bufferSize(handle, nullptr, a.rows, a.columns, type, a.data, a.leading, type, tau.data,
                                       type, device, host);
  });
  int* bad_argument = context.scratch<int>(1);
  visit_dtype(BlasElements{}, matrices.dtype, [&]<class T>(Tag<T>) {
    for (int64_t index = 0; index < a.count; ++index) {
      check(cusolverDnXgeqrf(handle, nullptr, a.rows, a.columns, type, a.at<T>(index), a.leading, type,
                             tau.as<T>() + index * tau.shape[1], type, work.device(), work.device_bytes(), work.host(),
                             work.host_bytes(), bad_argument),
            "geqrf");
    }
  });
}

void GpuLinearAlgebra::apply_q(const Array& reflectors, const Array& tau, bool adjoint, const Array& right_sides) {
  Context context(gpu_, {&reflectors, &tau, &right_sides});
  const Matrices a(reflectors);
  const Matrices b(right_sides);
  cusolverDnHandle_t handle = solver_handle(context);
  int* bad_argument = context.scratch<int>(1);
  visit_dtype(BlasElements{}, reflectors.dtype, [&]<class T>(Tag<T>) {
    using S = Native<T>;
    constexpr cublasOperation_t transposing = ComplexNumber<T> ? CUBLAS_OP_C : CUBLAS_OP_T;
    const cublasOperation_t operation = adjoint ? transposing : CUBLAS_OP_N;
    int elements = 0;
    check(routine_for<T>(cusolverDnSormqr_bufferSize, cusolverDnDormqr_bufferSize, cusolverDnCunmqr_bufferSize,
                         cusolverDnZunmqr_bufferSize)(handle, CUBLAS_SIDE_LEFT, operation, b.rows, b.columns, a.columns,
                                                      a.at<S>(0), a.leading, tau.as<S>(), b.at<S>(0), b.leading,
                                                      &elements),
          "ormqr");
    S* work = context.scratch<S>(elements);
    for (int64_t index = 0; index < a.count; ++index) {
      check(routine_for<T>(cusolverDnSormqr, cusolverDnDormqr, cusolverDnCunmqr, cusolverDnZunmqr)(
                handle, CUBLAS_SIDE_LEFT, operation, b.rows, b.columns, a.columns, a.at<S>(index), a.leading,
                tau.as<S>() + index * a.columns, b.at<S>(index), b.leading, work, elements, bad_argument),
            "ormqr");
    }
  });
}

void GpuLinearAlgebra::form_q(const Array& basis, const Array& tau) {
  Context context(gpu_, {&basis, &tau});
  const Matrices q(basis);
  const auto reflectors = static_cast<int>(tau.shape[1]);
  cusolverDnHandle_t handle = solver_handle(context);
  int* bad_argument = context.scratch<int>(1);
  visit_dtype(BlasElements{}, basis.dtype, [&]<class T>(Tag<T>) {
    using S = Native<T>;
    int elements = 0;
    check(routine_for<T>(cusolverDnSorgqr_bufferSize, cusolverDnDorgqr_bufferSize, cusolverDnCungqr_bufferSize,
                         cusolverDnZungqr_bufferSize)(handle, q.rows, q.columns, reflectors, q.at<S>(0), q.leading,
                                                      tau.as<S>(), &elements),
          "orgqr");
    S* work = context.scratch<S>(elements);
    for (int64_t index = 0; index < q.count; ++index) {
      check(routine_for<T>(cusolverDnSorgqr, cusolverDnDorgqr, cusolverDnCungqr, cusolverDnZungqr)(
                handle, q.rows, q.columns, reflectors, q.at<S>(index), q.leading, tau.as<S>() + index * reflectors,
                work, elements, bad_argument),
            "orgqr");
    }
  });
}

}  // namespace wick::detail::cuda
