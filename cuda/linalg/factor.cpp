// The LU, Cholesky and QR factorisations: in panels for batches and middling orders, or by cuSOLVER.
#include "kernels.h"
#include "libraries.h"
#include "linalg.h"
#include "panels.h"

namespace wick::detail::cuda {
namespace {

/// Panels take about as long for a few matrices as for a GPU full, and cuSOLVER takes them in turn.
constexpr int fewest_for_cholesky_panels = 3;

template <class T>
bool fits_panels(const Matrices& a) {
  return a.rows == a.columns && a.rows <= Panel<T>::most_rows;
}

/// Each panel updates all that lies to its right.
template <class T>
void lu_by_panels(Context& context, const Matrices& a, int32_t* pivots, int32_t* status) {
  cublasHandle_t handle = blas_handle(context);
  for (int first = 0; first < a.rows; first += Panel<T>::width) {
    Panel<T>{a, first}.factor_lu(context, pivots, status);
    if (const int next = first + Panel<T>::width; next < a.rows) {
      subtract_product<T>(handle, {a, next, next}, {a, next, first}, {a, first, next}, a.rows - next, a.rows - next,
                          Panel<T>::width);
    }
  }
}

/// Each panel is updated by all that lies to its left.
template <class T>
void cholesky_by_panels(Context& context, const Matrices& a, int32_t* status) {
  cublasHandle_t handle = blas_handle(context);
  for (int first = 0; first < a.rows; first += Panel<T>::width) {
    const Panel<T> panel{a, first};
    if (first > 0) {
      subtract_product<T>(handle, {a, first, first}, {a, first, 0}, {a, first, 0, true}, panel.rows(), panel.columns(),
                          first);
    }
    panel.factor_cholesky(context, status);
  }
}

}  // namespace

void GpuLinearAlgebra::lu(const Array& matrices, const Array& pivots, const Array& status) {
  Context context(gpu_, {&matrices, &pivots, &status});
  const Matrices a(matrices);
  visit_dtype(BlasElements{}, matrices.dtype, [&]<class T>(Tag<T>) {
    if (fits_panels<T>(a)) return lu_by_panels<T>(context, a, pivots.as<int32_t>(), status.as<int32_t>());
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
  constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
  visit_dtype(BlasElements{}, matrices.dtype, [&]<class T>(Tag<T>) {
    if (fits_panels<T>(a) && a.count >= fewest_for_cholesky_panels)
      return cholesky_by_panels<T>(context, a, status.as<int32_t>());
    cusolverDnHandle_t handle = solver_handle(context);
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
