// Linear algebra on CBLAS and LAPACKE.
#include <complex>
#include <format>
#include <numeric>
#include <string>
#include <vector>

#include "parallel.h"
#include "primitives.h"

// NOLINTBEGIN(readability-identifier-naming): LAPACKE's own switches
#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
// NOLINTEND(readability-identifier-naming)
#include <cblas.h>
#include <lapacke.h>

namespace wick::detail::cpu {
namespace {

/// The largest orders whose workspaces, with vectors, a 32-bit LAPACK can count: 2 n^2 for syevd, and 5 n^2 for gesdd.
constexpr int largest_eigh_order = 32766;
constexpr int largest_svd_order = 20000;

/// From this many multiplications on, the BLAS uses its own threads on one matrix.
constexpr double threaded_work = 64.0 * 64 * 64;

template <class T>
using Lapack = If<ComplexNumber<T>, std::complex<RealPart<T>>, T>;

/// CBLAS takes real factors by value and complex ones by address.
template <class T>
auto factor(const Lapack<T>& value) {
  if constexpr (ComplexNumber<T>) {
    return &value;
  } else {
    return value;
  }
}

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
    throw ShapeError(std::format("the {} of order {} are above LAPACK's limit of {}", vectors, order, largest));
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

/// Calls `body(Tag<T>{}, index)` for each matrix of a, where `columns` is the third size of the work.
template <class Body>
void for_each_matrix(const Array& array, int64_t columns, const Body& body) {
  const Matrices a(array);
  const double work = 1.0 * a.rows * a.columns * static_cast<double>(columns);
  visit_dtype(BlasElements{}, array.dtype, [&](auto element) {
    const auto run = [&](int64_t begin, int64_t end) {
      for (int64_t index = begin; index < end; ++index) body(element, index);
    };
    constexpr int64_t call_overhead = 256;
    if (work < threaded_work) {
      parallel_for(a.count, static_cast<int64_t>(work) + call_overhead, run);
    } else {
      run(0, a.count);
    }
  });
}

class CpuLinearAlgebra final : public LinearAlgebra {
 public:
  bool is_small(const SmallJob& job) override { return cpu::is_small(job); }
  bool run_small(const SmallJob& job, const SmallArrays& arrays) override { return cpu::run_small(job, arrays); }

  void multiply(const Array& left, const Array& right, const Array& product) override {
    const Matrices a(left);
    const Matrices b(right);
    const Matrices c(product);
    if (kind_of(product.dtype) == Kind::Integer) return multiply_integers(a, b, c, product.dtype);
    const auto as_row_major = [](const Matrices& factor) { return factor.row_major ? CblasNoTrans : CblasTrans; };
    for_each_matrix(left, b.columns, [&]<class T>(Tag<T>, int64_t index) {
      using S = Lapack<T>;
      const S one = 1;
      const S zero = 0;
      routine_for<T>(cblas_sgemm, cblas_dgemm, cblas_cgemm, cblas_zgemm)(
          CblasRowMajor, as_row_major(a), as_row_major(b), c.rows, c.columns, a.columns, factor<T>(one), a.at<S>(index),
          a.leading, b.at<S>(index), b.leading, factor<T>(zero), c.at<S>(index), c.columns);
    });
  }

  void lu(const Array& matrices, const Array& pivots, const Array& status) override {
    const Matrices a(matrices);
    for_each_matrix(matrices, a.rows, [&]<class T>(Tag<T>, int64_t index) {
      status.as<int32_t>()[index] =
          checked(routine_for<T>(LAPACKE_sgetrf_work, LAPACKE_dgetrf_work, LAPACKE_cgetrf_work, LAPACKE_zgetrf_work)(
                      LAPACK_COL_MAJOR, a.rows, a.columns, a.at<Lapack<T>>(index), a.leading,
                      pivots.as<int32_t>() + index * pivots.shape[1]),
                  "getrf");
    });
  }

  void row_order(const Array& pivots, const Array& order) override {
    const int64_t length = order.shape[1];
    for (int64_t start = 0; start < order.numel(); start += length) {
      int64_t* rows = order.as<int64_t>() + start;
      std::iota(rows, rows + length, 0);
      for (int64_t step = 0; step < length; ++step) std::swap(rows[step], rows[pivots.as<int32_t>()[start + step] - 1]);
    }
  }

  void solve_triangular(const Array& triangles, Part part, const Array& right_sides) override {
    const Matrices t(triangles);
    const Matrices b(right_sides);
    const StoredTriangle stored(t, part);
    const auto side = stored.is_upper ? CblasUpper : CblasLower;
    const auto transposing = stored.is_transposed ? CblasTrans : CblasNoTrans;
    const auto diagonal = stored.is_unit ? CblasUnit : CblasNonUnit;
    for_each_matrix(triangles, b.columns, [&]<class T>(Tag<T>, int64_t index) {
      using S = Lapack<T>;
      const S one = 1;
      if (b.columns == 1) {
        routine_for<T>(cblas_strsv, cblas_dtrsv, cblas_ctrsv, cblas_ztrsv)(
            CblasColMajor, side, transposing, diagonal, b.rows, t.at<S>(index), t.leading, b.at<S>(index), 1);
      } else {
        routine_for<T>(cblas_strsm, cblas_dtrsm, cblas_ctrsm, cblas_ztrsm)(
            CblasColMajor, CblasLeft, side, transposing, diagonal, b.rows, b.columns, factor<T>(one), t.at<S>(index),
            t.leading, b.at<S>(index), b.leading);
      }
    });
  }

  void cholesky(const Array& matrices, const Array& status) override {
    const Matrices a(matrices);
    for_each_matrix(matrices, a.rows, [&]<class T>(Tag<T>, int64_t index) {
      status.as<int32_t>()[index] =
          checked(routine_for<T>(LAPACKE_spotrf_work, LAPACKE_dpotrf_work, LAPACKE_cpotrf_work, LAPACKE_zpotrf_work)(
                      LAPACK_COL_MAJOR, 'L', a.rows, a.at<Lapack<T>>(index), a.leading),
                  "potrf");
    });
  }

  bool eigh(const Array& matrices, const Array& values, bool wants_vectors, const Array& status) override {
    const Matrices a(matrices);
    if (wants_vectors) check_order("eigenvectors", a.rows, largest_eigh_order);
    for_each_matrix(matrices, a.rows, [&]<class T>(Tag<T>, int64_t index) {
      status.as<int32_t>()[index] =
          checked(routine_for<T>(LAPACKE_ssyevd, LAPACKE_dsyevd, LAPACKE_cheevd, LAPACKE_zheevd)(
                      LAPACK_COL_MAJOR, wants_vectors ? 'V' : 'N', 'L', a.rows, a.at<Lapack<T>>(index), a.leading,
                      values.as<RealPart<T>>() + index * a.rows),
                  "syevd");
    });
    return true;
  }

  void eig(const Array& matrices, const Array& values, const Array* vectors, const Array& status) override {
    const Matrices a(matrices);
    for_each_matrix(matrices, a.rows, [&]<class T>(Tag<T>, int64_t index) {
      using S = Lapack<T>;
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

  void qr(const Array& matrices, const Array& tau) override {
    const Matrices a(matrices);
    for_each_matrix(matrices, a.columns, [&]<class T>(Tag<T>, int64_t index) {
      using S = Lapack<T>;
      checked(routine_for<T>(LAPACKE_sgeqrf, LAPACKE_dgeqrf, LAPACKE_cgeqrf, LAPACKE_zgeqrf)(
                  LAPACK_COL_MAJOR, a.rows, a.columns, a.at<S>(index), a.leading, tau.as<S>() + index * tau.shape[1]),
              "geqrf");
    });
  }

  void apply_q(const Array& reflectors, const Array& tau, bool adjoint, const Array& right_sides) override {
    const Matrices a(reflectors);
    const Matrices b(right_sides);
    for_each_matrix(reflectors, b.columns, [&]<class T>(Tag<T>, int64_t index) {
      using S = Lapack<T>;
      const char transposing = ComplexNumber<T> ? 'C' : 'T';
      checked(routine_for<T>(LAPACKE_sormqr, LAPACKE_dormqr, LAPACKE_cunmqr, LAPACKE_zunmqr)(
                  LAPACK_COL_MAJOR, 'L', adjoint ? transposing : 'N', b.rows, b.columns, a.columns, a.at<S>(index),
                  a.leading, tau.as<S>() + index * a.columns, b.at<S>(index), b.leading),
              "ormqr");
    });
  }

  void form_q(const Array& basis, const Array& tau) override {
    const Matrices q(basis);
    const auto reflectors = static_cast<int>(tau.shape[1]);
    for_each_matrix(basis, q.columns, [&]<class T>(Tag<T>, int64_t index) {
      using S = Lapack<T>;
      checked(routine_for<T>(LAPACKE_sorgqr, LAPACKE_dorgqr, LAPACKE_cungqr, LAPACKE_zungqr)(
                  LAPACK_COL_MAJOR, q.rows, q.columns, reflectors, q.at<S>(index), q.leading,
                  tau.as<S>() + index * reflectors),
              "orgqr");
    });
  }

  void svd(const Array& matrices, const Array& values, const Array* left, const Array* right,
           const Array& status) override {
    const Matrices a(matrices);
    if (left != nullptr) check_order("singular vectors", a.columns, largest_svd_order);
    for_each_matrix(matrices, a.columns, [&]<class T>(Tag<T>, int64_t index) {
      using S = Lapack<T>;
      const Optional<S> u(left, index);
      const Optional<S> vh(right, index);
      status.as<int32_t>()[index] =
          checked(routine_for<T>(LAPACKE_sgesdd, LAPACKE_dgesdd, LAPACKE_cgesdd, LAPACKE_zgesdd)(
                      LAPACK_COL_MAJOR, svd_job(a, left), a.rows, a.columns, a.at<S>(index), a.leading,
                      values.as<RealPart<T>>() + index * a.columns, u.data, u.leading, vh.data, vh.leading),
                  "gesdd");
    });
  }
};

}  // namespace

LinearAlgebra& linear_algebra() {
  static CpuLinearAlgebra lapack;
  return lapack;
}

}  // namespace wick::detail::cpu
