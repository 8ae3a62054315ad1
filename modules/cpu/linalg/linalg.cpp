// Linear algebra on BLAS and LAPACK.
#include <algorithm>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

#include "backend/linalg.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/runtime.h"
#include "cpu/product/batch.h"
#include "cpu/runtime/parallel.h"
#include "lapack.h"

namespace wick::detail::cpu {
namespace {

/// The largest orders whose workspaces, with vectors, a 32-bit LAPACK can count: 2 n^2 for syevd, and 5 n^2 for gesdd.
constexpr int largest_eigh_order = 32766;
constexpr int largest_svd_order = 20000;

/// Passes on a positive status, which describes the matrix; a negative one is the call's own failure.
int checked(lapack_int status, const char* routine) {
  if (status == LAPACK_WORK_MEMORY_ERROR) {
    throw OutOfMemory(std::string(routine) + ": LAPACK's workspace does not fit in the CPU's memory");
  }
  if (status < 0) throw Error(std::string(routine) + ": LAPACK refused argument " + std::to_string(-status));
  return status;
}

void check_order(const char* vectors, int order, int largest) {
  if (order > largest) {
    throw ShapeError(format_text("the {} of order {} are above LAPACK's limit of {}", vectors, order, largest));
  }
}

/// LAPACK wants a leading dimension even for a matrix that it does not touch.
template <class S>
struct Optional {
  S* data = nullptr;
  int leading = 1;

  Optional(const Array* matrices, int64_t index) {
    if (matrices == nullptr) return;
    data = Matrices(*matrices).at<S>(index);
    leading = Matrices(*matrices).leading;
  }
};

template <class T>
Blas<T>::Target target(const Matrices& matrices, int64_t index) {
  return {matrices.at<Native<T>>(index), matrices.leading};
}

/// LAPACK counts a workspace's elements in an int.
template <class S>
class Workspace {
 public:
  Workspace(const char* routine, double elements)
      : memory_(allocate_cpu_memory(counted(routine, elements) * sizeof(S))) {}

  S* data() const { return reinterpret_cast<S*>(memory_->data()); }
  int size() const { return static_cast<int>(memory_->size() / sizeof(S)); }

 private:
  static int64_t counted(const char* routine, double elements) {
    if (elements <= std::numeric_limits<int>::max()) return std::max<int64_t>(static_cast<int64_t>(elements), 1);
    throw ShapeError(std::string(routine) + ": the matrix needs a workspace above LAPACK's limit of 2^31 - 1 elements");
  }

  std::shared_ptr<Memory> memory_;
};

/// No blocked routine of LAPACK's takes more columns at once.
constexpr double block_columns = 64;

/// Products do more arithmetic than LAPACK, and gain where its passes over the columns miss the cache. Timed on Zen 2.
bool suits_products(Routine routine, const backend::SolveLarge::Sizes& a) {
  constexpr int64_t least_square_order = 128;
  constexpr int64_t entries_in_cache = 1 << 19;
  const auto [shorter, longer] = std::minmax(a.rows, a.columns);
  if (routine == Routine::Lstsq) return longer >= std::min(2 * shorter, least_square_order);
  if (is_lu(routine) || a.rows * a.columns < entries_in_cache) return false;
  const bool is_by_gram = routine == Routine::Svd && real_dtype(a.dtype) == DType::Float32;
  return a.rows >= (is_by_gram ? 4 : 8 * backend::very_tall_ratio) * a.columns;
}

}  // namespace

template <>
void run(const backend::SolveLarge& job) {
  if (!suits_products(job.routine, job.sizes) || !job.by_products()) job.stable();
}

template <>
void run(const backend::Lu& job) {
  const auto& [matrices, pivots] = job;
  const Matrices a(matrices);
  for_each_matrix(matrices, a.rows, [&]<class T>(Tag<T>, int64_t index) {
    Factorisations<T>::getrf(a.rows, a.columns, target<T>(a, index), pivots.as<int32_t>() + index * pivots.shape[1]);
  });
}

template <>
void run(const backend::RowOrder& job) {
  const auto& [pivots, order] = job;
  const int64_t length = order.shape[1];
  for (int64_t start = 0; start < order.numel(); start += length) {
    int64_t* rows = order.as<int64_t>() + start;
    std::iota(rows, rows + length, 0);
    for (int64_t step = 0; step < length; ++step) std::swap(rows[step], rows[pivots.as<int32_t>()[start + step] - 1]);
  }
}

template <>
void run(const backend::SolveTriangular& job) {
  const auto& [triangles, part, right_sides] = job;
  const Matrices t(triangles);
  const Matrices b(right_sides);
  const StoredTriangle stored(t, part);
  const auto side = stored.is_upper ? CblasUpper : CblasLower;
  const auto transposing = stored.is_transposed ? CblasTrans : CblasNoTrans;
  const auto diagonal = stored.is_unit ? CblasUnit : CblasNonUnit;
  for_each_matrix(triangles, b.columns, [&]<class T>(Tag<T>, int64_t index) {
    using S = Native<T>;
    if (b.columns == 1) {
      routine_for<T>(cblas_strsv, cblas_dtrsv, cblas_ctrsv, cblas_ztrsv)(
          CblasColMajor, side, transposing, diagonal, b.rows, t.at<S>(index), t.leading, b.at<S>(index), 1);
    } else {
      Blas<T>::trsm({CblasLeft, side, diagonal, {t.at<S>(index), t.leading, transposing}}, b.rows, b.columns, 1,
                    target<T>(b, index));
    }
  });
}

template <>
void run(const backend::Cholesky& job) {
  const auto& [matrices, status] = job;
  const Matrices a(matrices);
  for_each_matrix(matrices, a.rows, [&]<class T>(Tag<T>, int64_t index) {
    status.as<int32_t>()[index] = Factorisations<T>::potrf(a.rows, target<T>(a, index));
  });
}

template <>
void run(const backend::CholeskyFactors& job) {
  job.decomposition();
}

template <>
void run(const backend::Heads& job) {
  job.decomposition();
}

template <>
void run(const backend::Eigh& job) {
  const auto& [matrices, values, wants_vectors, status] = job;
  const Matrices a(matrices);
  if (wants_vectors) check_order("eigenvectors", a.rows, largest_eigh_order);
  for_each_matrix(matrices, a.rows, [&]<class T>(Tag<T>, int64_t index) {
    status.as<int32_t>()[index] =
        checked(routine_for<T>(LAPACKE_ssyevd, LAPACKE_dsyevd, LAPACKE_cheevd, LAPACKE_zheevd)(
                    LAPACK_COL_MAJOR, wants_vectors ? 'V' : 'N', 'L', a.rows, a.at<Native<T>>(index), a.leading,
                    values.as<RealPart<T>>() + index * a.rows),
                "syevd");
  });
}

template <>
void run(const backend::Eig& job) {
  const auto& [matrices, values, vectors, status] = job;
  const Matrices a(matrices);
  for_each_matrix(matrices, a.rows, [&]<class T>(Tag<T>, int64_t index) {
    using S = Native<T>;
    const Optional<S> right(vectors, index);
    const auto run = [&](auto*... value_parts) {
      status.as<int32_t>()[index] =
          checked(routine_for<T>(LAPACKE_sgeev, LAPACKE_dgeev, LAPACKE_cgeev, LAPACKE_zgeev)(
                      LAPACK_COL_MAJOR, 'N', vectors != nullptr ? 'V' : 'N', a.rows, a.at<S>(index), a.leading,
                      value_parts..., nullptr, 1, right.data, right.leading),
                  "geev");
    };
    auto* own_values = values.as<std::complex<RealPart<T>>>() + index * a.rows;
    if constexpr (ComplexNumber<T>) {
      run(own_values);
    } else {
      std::vector<T> parts(2 * a.rows);
      run(parts.data(), parts.data() + a.rows);
      for (int row = 0; row < a.rows; ++row) own_values[row] = {parts[row], parts[a.rows + row]};
    }
  });
}

template <>
void run(const backend::Qr& job) {
  const auto& [matrices, tau] = job;
  const Matrices a(matrices);
  for_each_matrix(matrices, a.columns, [&]<class T>(Tag<T>, int64_t index) {
    using S = Native<T>;
    const Workspace<S> work("qr", a.columns * block_columns);
    checked(routine_for<T>(LAPACKE_sgeqrf_work, LAPACKE_dgeqrf_work, LAPACKE_cgeqrf_work, LAPACKE_zgeqrf_work)(
                LAPACK_COL_MAJOR, a.rows, a.columns, a.at<S>(index), a.leading, tau.as<S>() + index * tau.shape[1],
                work.data(), work.size()),
            "geqrf");
  });
}

template <>
void run(const backend::Svd& job) {
  const auto& [matrices, values, left, right, status, orthonormalise] = job;
  const Matrices a(matrices);
  if (left != nullptr) check_order("singular vectors", a.columns, largest_svd_order);
  for_each_matrix(matrices, a.columns, [&]<class T>(Tag<T>, int64_t index) {
    using S = Native<T>;
    const Optional<S> u(left, index);
    const Optional<S> vh(right, index);
    // The sizes are those of gesdd's manual, with room for its blocks. Its own query, and LAPACKE, count in an int.
    const double m = a.rows;
    const double n = a.columns;
    const double squares = left == nullptr ? 0 : (ComplexNumber<T> ? 2 : 4) * n * n;
    const Workspace<S> work("svd", squares + 7 * n + (m + n + 2 * block_columns) * block_columns);
    const Workspace<int> integers("svd", 8 * n);
    const auto run = [&](auto*... more_workspaces) {
      status.as<int32_t>()[index] =
          checked(routine_for<T>(LAPACKE_sgesdd_work, LAPACKE_dgesdd_work, LAPACKE_cgesdd_work, LAPACKE_zgesdd_work)(
                      LAPACK_COL_MAJOR, svd_job(a, left), a.rows, a.columns, a.at<S>(index), a.leading,
                      values.as<RealPart<T>>() + index * a.columns, u.data, u.leading, vh.data, vh.leading, work.data(),
                      work.size(), more_workspaces...),
                  "gesdd");
    };
    if constexpr (ComplexNumber<T>) {
      const Workspace<RealPart<T>> reals("svd", 7 * n + (left == nullptr ? 0 : std::max(5 * n, 2 * (m + n)) * n));
      run(reals.data(), integers.data());
    } else {
      run(integers.data());
    }
  });
}
}  // namespace wick::detail::cpu
