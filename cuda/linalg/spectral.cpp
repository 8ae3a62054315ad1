// Eigenvalues and singular values, on cuSOLVER.
#include "libraries.h"
#include "linalg.h"

namespace wick::detail::cuda {
namespace {

constexpr int largest_batched_eigh = 512;
constexpr int largest_lone_batched_eigh = 128;  ///< up to it, the batched routine is faster even for one matrix

/// syevBatched takes up to 65535 matrices and 2^31 elements, but wants some 300 KB of workspace for each matrix.
int64_t eigh_group(const Matrices& a) {
  return std::min({a.count, int64_t{2048}, (int64_t{1} << 26) / a.batch_stride});
}

/// What belongs to one matrix of `batch`, in a dense array that may be missing.
std::byte* part_of(const Array* array, const Matrices& batch, int64_t index) {
  return array != nullptr ? array->data + array->numel() / batch.count * index * array->element_size() : nullptr;
}

}  // namespace

void GpuLinearAlgebra::eigh(const Array& matrices, const Array& values, bool wants_vectors, const Array& status) {
  Context context(gpu_, {&matrices, &values, &status});
  const Matrices a(matrices);
  cusolverDnHandle_t handle = solver_handle(context);
  const cudaDataType type = data_type(matrices.dtype);
  const cudaDataType real = data_type(values.dtype);
  const cusolverEigMode_t job = wants_vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
  constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
  const auto matrix = [&](int64_t index) { return part_of(&matrices, a, index); };
  const auto values_of = [&](int64_t index) { return part_of(&values, a, index); };

  if (a.rows <= (a.count > 1 ? largest_batched_eigh : largest_lone_batched_eigh)) {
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

void GpuLinearAlgebra::eig(const Array& matrices, const Array& values, const Array* vectors, const Array& status) {
  Context context(gpu_, {&matrices, &values, vectors, &status});
  const Matrices a(matrices);
  cusolverDnHandle_t handle = solver_handle(context);
  const cudaDataType type = data_type(matrices.dtype);
  const cudaDataType complex = data_type(values.dtype);
  constexpr cusolverEigMode_t no_left = CUSOLVER_EIG_MODE_NOVECTOR;
  const cusolverEigMode_t job = vectors != nullptr ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
  const Workspace work(context, "geev", [&](size_t* device, size_t* host) {
    return cusolverDnXgeev_bufferSize(handle, nullptr, no_left, job, a.rows, type, a.data, a.leading, complex,
                                      values.data, type, nullptr, a.rows, type, part_of(vectors, a, 0), a.rows, type,
                                      device, host);
  });
  for (int64_t index = 0; index < a.count; ++index) {
    check(cusolverDnXgeev(handle, nullptr, no_left, job, a.rows, type, part_of(&matrices, a, index), a.leading, complex,
                          part_of(&values, a, index), type, nullptr, a.rows, type, part_of(vectors, a, index), a.rows,
                          type, work.device(), work.device_bytes(), work.host(), work.host_bytes(),
                          status.as<int>() + index),
          "geev");
  }
}

void GpuLinearAlgebra::svd(const Array& matrices, const Array& values, const Array* left, const Array* right,
                           const Array& status) {
  Context context(gpu_, {&matrices, left, &values, right, &status});
  const Matrices a(matrices);
  cusolverDnHandle_t handle = solver_handle(context);
  const cudaDataType type = data_type(matrices.dtype);
  const cudaDataType real = data_type(values.dtype);
  const auto job = static_cast<signed char>(svd_job(a, left));
  const Workspace work(context, "gesvd", [&](size_t* device, size_t* host) {
    return cusolverDnXgesvd_bufferSize(handle, nullptr, job, job, a.rows, a.columns, type, a.data, a.leading, real,
                                       values.data, type, part_of(left, a, 0), a.rows, type, part_of(right, a, 0),
                                       a.columns, type, device, host);
  });
  for (int64_t index = 0; index < a.count; ++index) {
    check(cusolverDnXgesvd(handle, nullptr, job, job, a.rows, a.columns, type, part_of(&matrices, a, index), a.leading,
                           real, part_of(&values, a, index), type, part_of(left, a, index), a.rows, type,
                           part_of(right, a, index), a.columns, type, work.device(), work.device_bytes(), work.host(),
                           work.host_bytes(), status.as<int>() + index),
          "gesvd");
  }
}

}  // namespace wick::detail::cuda
