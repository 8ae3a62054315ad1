// The LU, Cholesky and QR factorisations: in tiles, in panels for batches and middling orders, or by cuSOLVER.
#include "backend/linalg.h"
#include "kernels.h"
#include "panels.h"
#include "pointwise/arguments.h"
#include "runtime/libraries.h"
#include "tiles.h"

namespace wick::detail::cuda {
namespace {

/// Panels take about as long for a few matrices as for a GPU full, and cuSOLVER takes them in turn.
constexpr int fewest_for_cholesky_panels = 3;

/// A batch of many small matrices would have mostly empty tiles.
bool takes_tiles(const Gpu& gpu, const Array& a) {
  return suits_tiles(gpu, a.dtype) && (a.shape[1] > warp_threads || a.shape[0] <= gpu.multiprocessors);
}

template <class T>
bool fits_panels(const Matrices& a) {
  return a.rows == a.columns && a.rows <= Panel<T>::most_rows;
}

/// Each panel updates all that lies to its right.
template <class T>
void lu_by_panels(Context& context, const Matrices& a, int32_t* pivots) {
  cublasHandle_t handle = blas_handle(context);
  for (int first = 0; first < a.rows; first += Panel<T>::width) {
    Panel<T>{a, first}.factor_lu(context, pivots);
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

/// With no `pivots`, it swaps no rows.
void lu_by_cusolver(Context& context, const Array& matrices, int64_t* pivots) {
  const Matrices a(matrices);
  cusolverDnHandle_t handle = solver_handle(context);
  const cudaDataType type = data_type(matrices.dtype);
  const Workspace work(context, "getrf", [&](size_t* device, size_t* host) {
    return cusolverDnXgetrf_bufferSize(handle, nullptr, a.rows, a.columns, type, a.data, a.leading, type, device, host);
  });
  int* first_zero = context.scratch<int>(1);
  for (int64_t index = 0; index < a.count; ++index) {
    check(cusolverDnXgetrf(handle, nullptr, a.rows, a.columns, type,
                           a.data + index * a.batch_stride * matrices.element_size(), a.leading,
                           pivots + index * std::min(a.rows, a.columns), type, work.device(), work.device_bytes(),
                           work.host(), work.host_bytes(), first_zero),
          "getrf");
  }
}

}  // namespace

template <>
void run(Context& context, const backend::Lu& job) {
  const auto& [matrices, pivots] = job;
  const Matrices a(matrices);
  visit_dtype(BlasElements{}, matrices.dtype, [&]<class T>(Tag<T>) {
    if (fits_panels<T>(a)) return lu_by_panels<T>(context, a, pivots.as<int32_t>());
    auto* wide_pivots = context.scratch<int64_t>(pivots.numel());
    lu_by_cusolver(context, matrices, wide_pivots);
    narrow_pivots(context, wide_pivots, pivots.as<int32_t>(), pivots.numel());
  });
}

template <>
void run(Context& context, const backend::LuWithoutPivoting& job) {
  suits_tiles(context.gpu(), job.a.dtype) ? lu_in_tiles(context, job.a, nullptr)
                                          : lu_by_cusolver(context, job.a, nullptr);
}

template <>
void run(Context& context, const backend::Heads& job) {
  takes_tiles(context.gpu(), job.a) ? lu_in_tiles(context, job.a, &job.heads) : job.decomposition();
}

template <>
void run(Context& context, const backend::CholeskyFactors& job) {
  if (!takes_tiles(context.gpu(), job.a)) return job.decomposition();
  const bool is_sound = context.launch_checked(job.has_failed != nullptr, [&](int* has_failed) {
    cholesky_in_tiles(context, job.a, job.lower, job.inverse, has_failed);
  });
  if (!is_sound) *job.has_failed = true;
}

template <>
void run(Context& context, const backend::RowOrder& job) {
  const auto& [pivots, order] = job;
  trace_rows(context, pivots, order);
}

template <>
void run(Context& context, const backend::Cholesky& job) {
  const auto& [matrices, status] = job;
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

template <>
void run(Context& context, const backend::Qr& job) {
  const auto& [matrices, tau] = job;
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

}  // namespace wick::detail::cuda
