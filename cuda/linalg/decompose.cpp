// The decompositions of GpuLinearAlgebra, on cuSOLVER.
#include "libraries.h"
#include "linalg.h"

namespace wick::detail::cuda {
namespace {

constexpr int largest_batched_eigh = 512;

/// syevBatched takes up to 65535 matrices and 2^31 elements, but wants some 300 KB of workspace for each matrix.
int64_t eigh_group(const Matrices& a) {
  return std::min({a.count, int64_t{2048}, (int64_t{1} << 26) / a.batch_stride});
}

}  // namespace

void GpuLinearAlgebra::eigh(const Array& matrices, const Array& values, const Array& status) {
  Context context(gpu_, {&matrices, &values, &status});
  const Matrices a(matrices);
  cusolverDnHandle_t handle = solver_handle(context);
  const cudaDataType type = data_type(matrices.dtype);
  const cudaDataType real = data_type(values.dtype);
  constexpr cusolverEigMode_t job = CUSOLVER_EIG_MODE_VECTOR;
  constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
  const auto matrix = [&](int64_t index) { return a.data + index * a.batch_stride * matrices.element_size(); };
  const auto values_of = [&](int64_t index) { return values.data + index * a.rows * values.element_size(); };

  if (a.count > 1 && a.rows <= largest_batched_eigh) {
    const int64_t group = eigh_group(a);
    for (int64_t first = 0; first < a.count; first += group) {
      const int64_t count = std::min(group, a.count - first);
      Context group_context(gpu_);
      const Workspace work(group_context, "syevBatched", [&](size_t* device, size_t* host) {
        return cusolverDnXsyevBatched_bufferSize(handle, nullptr, job, lower, a.rows, type, matrix(first), a.leading,
                                                 real, values_of(first), type, device, host, count);
      });
      check(cusolverDnXsyevBatched(handle, nullptr, job, lower, a.rows, type, matrix(first), a.leading, real,
                                   values_of(first), type, work.device(), work.device_bytes(), work.host(),
                                   work.host_bytes(), status.as<int>() + first, count),
            "syevBatched");
    }
    return;
  }
  const Workspace work(context, "syevd", [&](size_t* device, size_t* host) {
    return cusolverDnXsyevd_bufferSize(handle, nullptr, job, lower, a.rows, type, a.data, a.leading, real, values.data,
                                       type, device, host);
  });
  for (int64_t index = 0; index < a.count; ++index) {
    check(cusolverDnXsyevd(handle, nullptr, job, lower, a.rows, type, matrix(index), a.leading, real, values_of(index),
                           type, work.device(), work.device_bytes(), work.host(), work.host_bytes(),
                           status.as<int>() + index),
          "syevd");
  }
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
                             tau.as<T>() + index * a.columns, type, work.device(), work.device_bytes(), work.host(),
                             work.host_bytes(), bad_argument),
            "geqrf");
    }
  });
}

void GpuLinearAlgebra::apply_q(const Array& reflectors, const Array& tau, Apply apply, const Array& right_sides) {
  Context context(gpu_, {&reflectors, &tau, &right_sides});
  const Matrices a(reflectors);
  const Matrices b(right_sides);
  cusolverDnHandle_t handle = solver_handle(context);
  int* bad_argument = context.scratch<int>(1);
  visit_dtype(BlasElements{}, reflectors.dtype, [&]<class T>(Tag<T>) {
    using S = Native<T>;
    constexpr cublasOperation_t adjoint = ComplexNumber<T> ? CUBLAS_OP_C : CUBLAS_OP_T;
    const cublasOperation_t operation = apply == Apply::Plain ? CUBLAS_OP_N : adjoint;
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

void GpuLinearAlgebra::svd(const Array& matrices, const Array& left, const Array& values, const Array& right,
                           const Array& status) {
  Context context(gpu_, {&matrices, &left, &values, &right, &status});
  const Matrices a(matrices);
  const Matrices u(left);
  const Matrices vh(right);
  cusolverDnHandle_t handle = solver_handle(context);
  const cudaDataType type = data_type(matrices.dtype);
  const cudaDataType real = data_type(values.dtype);
  const Workspace work(context, "gesvd", [&](size_t* device, size_t* host) {
    return cusolverDnXgesvd_bufferSize(handle, nullptr, 'S', 'S', a.rows, a.columns, type, a.data, a.leading, real,
                                       values.data, type, u.data, u.leading, type, vh.data, vh.leading, type, device,
                                       host);
  });
  visit_dtype(BlasElements{}, matrices.dtype, [&]<class T>(Tag<T>) {
    for (int64_t index = 0; index < a.count; ++index) {
      check(cusolverDnXgesvd(handle, nullptr, 'S', 'S', a.rows, a.columns, type, a.at<T>(index), a.leading, real,
                             values.as<RealPart<T>>() + index * a.columns, type, u.at<T>(index), u.leading, type,
                             vh.at<T>(index), vh.leading, type, work.device(), work.device_bytes(), work.host(),
                             work.host_bytes(), status.as<int>() + index),
            "gesvd");
    }
  });
}

}  // namespace wick::detail::cuda
