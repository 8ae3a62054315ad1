// Eigenvalues and singular values, on cuSOLVER.
#include "backend/linalg.h"
#include "runtime/libraries.h"

namespace wick::detail::cuda {
namespace {

/// Up to this order, syevBatched is faster than syevd for each matrix.
int largest_batched_eigh(int64_t count) {
  if (count == 1) return 128;
  return count < 8 ? 256 : 1024;
}

/// syevBatched takes up to 65535 matrices and 2^31 elements, but wants some 300 KB of workspace for each matrix.
int64_t eigh_group(const Matrices& a) {
  return std::min({a.count, int64_t{2048}, (int64_t{1} << 26) / a.batch_stride});
}

/// What belongs to one matrix of `batch`, in a dense array that may be missing.
std::byte* part_of(const Array* array, const Matrices& batch, int64_t index) {
  return array != nullptr ? array->data + array->numel() / batch.count * index * array->element_size() : nullptr;
}

}  // namespace

template <>
void run(Context& context, const backend::Eigh& job) {
  const auto& [matrices, values, wants_vectors, status] = job;
  const Matrices a(matrices);
  cusolverDnHandle_t handle = solver_handle(context);
  const cudaDataType type = data_type(matrices.dtype);
  const cudaDataType real = data_type(values.dtype);
  const cusolverEigMode_t mode = wants_vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
  constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
  const auto matrix = [&](int64_t index) { return part_of(&matrices, a, index); };
  const auto values_of = [&](int64_t index) { return part_of(&values, a, index); };

  if (a.rows <= largest_batched_eigh(a.count)) {
    const int64_t group = eigh_group(a);
    for (int64_t first = 0; first < a.count; first += group) {
      const int64_t count = std::min(group, a.count - first);
      Context group_context(context.gpu());
      const Workspace work(group_context, "syevBatched", [&](size_t* device, size_t* host) {
        return cusolverDnXsyevBatched_bufferSize(handle, nullptr, mode, lower, a.rows, type, matrix(first), a.leading,
                                                 real, values_of(first), type, device, host, count);
      });
      check(cusolverDnXsyevBatched(handle, nullptr, mode, lower, a.rows, type, matrix(first), a.leading, real,
                                   values_of(first), type, work.device(), work.device_bytes(), work.host(),
                                   work.host_bytes(), status.as<int>() + first, count),
            "syevBatched");
    }
    return;
  }
  const Workspace work(context, "syevd", [&](size_t* device, size_t* host) {
    return cusolverDnXsyevd_bufferSize(handle, nullptr, mode, lower, a.rows, type, a.data, a.leading, real, values.data,
                                       type, device, host);
  });
  for (int64_t index = 0; index < a.count; ++index) {
    check(cusolverDnXsyevd(handle, nullptr, mode, lower, a.rows, type, matrix(index), a.leading, real, values_of(index),
                           type, work.device(), work.device_bytes(), work.host(), work.host_bytes(),
                           status.as<int>() + index),
          "syevd");
  }
}

template <>
void run(Context& context, const backend::Eig& job) {
  const auto& [matrices, values, vectors, status] = job;
  const Matrices a(matrices);
  cusolverDnHandle_t handle = solver_handle(context);
  const cudaDataType type = data_type(matrices.dtype);
  const cudaDataType complex = data_type(values.dtype);
  constexpr cusolverEigMode_t no_left = CUSOLVER_EIG_MODE_NOVECTOR;
  const cusolverEigMode_t mode = vectors != nullptr ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
  const Workspace work(context, "geev", [&](size_t* device, size_t* host) {
    return cusolverDnXgeev_bufferSize(handle, nullptr, no_left, mode, a.rows, type, a.data, a.leading, complex,
                                      values.data, type, nullptr, a.rows, type, part_of(vectors, a, 0), a.rows, type,
                                      device, host);
  });
  for (int64_t index = 0; index < a.count; ++index) {
    check(cusolverDnXgeev(handle, nullptr, no_left, mode, a.rows, type, part_of(&matrices, a, index), a.leading,
                          complex, part_of(&values, a, index), type, nullptr, a.rows, type, part_of(vectors, a, index),
                          a.rows, type, work.device(), work.device_bytes(), work.host(), work.host_bytes(),
                          status.as<int>() + index),
          "geev");
  }
}

template <>
void run(Context& context, const backend::Svd& job) {
  const auto& [matrices, values, left, right, status, orthonormalise] = job;
  const Matrices a(matrices);
  cusolverDnHandle_t handle = solver_handle(context);
  const cudaDataType type = data_type(matrices.dtype);
  const cudaDataType real = data_type(values.dtype);
  const auto mode = static_cast<signed char>(svd_job(a, left));
  const Workspace work(context, "gesvd", [&](size_t* device, size_t* host) {
    return cusolverDnXgesvd_bufferSize(handle, nullptr, mode, mode, a.rows, a.columns, type, a.data, a.leading, real,
                                       values.data, type, part_of(left, a, 0), a.rows, type, part_of(right, a, 0),
                                       a.columns, type, device, host);
  });
  for (int64_t index = 0; index < a.count; ++index) {
    check(cusolverDnXgesvd(handle, nullptr, mode, mode, a.rows, a.columns, type, part_of(&matrices, a, index),
                           a.leading, real, part_of(&values, a, index), type, part_of(left, a, index), a.rows, type,
                           part_of(right, a, index), a.columns, type, work.device(), work.device_bytes(), work.host(),
                           work.host_bytes(), status.as<int>() + index),
          "gesvd");
  }
  // Its many rotations leave the vectors of nearly equal values with errors above the order times epsilon.
  if (left != nullptr) orthonormalise();
}

template <>
void run(Context& context, const backend::PolarSvd& job) {
  const auto& [matrices, values, u, v, status] = job;
  const Matrices a(matrices);
  cusolverDnHandle_t handle = solver_handle(context);
  const cudaDataType type = data_type(matrices.dtype);
  const cudaDataType real = data_type(values.dtype);
  const int is_thin = u.shape[-1] == a.columns ? 1 : 0;
  const Workspace work(context, "gesvdp", [&](size_t* device, size_t* host) {
    return cusolverDnXgesvdp_bufferSize(handle, nullptr, CUSOLVER_EIG_MODE_VECTOR, is_thin, a.rows, a.columns, type,
                                        a.data, a.leading, real, values.data, type, u.data, a.rows, type, v.data,
                                        a.columns, type, device, host);
  });
  for (int64_t index = 0; index < a.count; ++index) {
    double perturbation = 0;
    const cusolverStatus_t outcome =
        cusolverDnXgesvdp(handle, nullptr, CUSOLVER_EIG_MODE_VECTOR, is_thin, a.rows, a.columns, type,
                          part_of(&matrices, a, index), a.leading, real, part_of(&values, a, index), type,
                          part_of(&u, a, index), a.rows, type, part_of(&v, a, index), a.columns, type, work.device(),
                          work.device_bytes(), work.host(), work.host_bytes(), status.as<int>() + index, &perturbation);
    // It reports in this way that its iteration broke down, as it may on a nearly singular matrix.
    if (outcome == CUSOLVER_STATUS_EXECUTION_FAILED) {
      context.copy(context.filled<int>(1, 1), status.as<int>() + index, 1);
      return;
    }
    check(outcome, "gesvdp");
  }
}

}  // namespace wick::detail::cuda
