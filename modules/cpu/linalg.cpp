// Linear algebra on CBLAS and LAPACKE.
#include <complex>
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

/// The largest order whose syevd workspace a 32-bit LAPACK can count.
constexpr int largest_eigh_order = 32766;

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
  void multiply(const Array& left, const Array& right, const Array& product) override {
    const Matrices a(left);
    const Matrices b(right);
    const Matrices c(product);
    const auto as_row_major = [](const Matrices& factor) {
      return factor.layout.row_major ? CblasNoTrans : CblasTrans;
    };
    for_each_matrix(left, b.columns, [&]<class T>(Tag<T>, int64_t index) {
      using S = Lapack<T>;
      const S one = 1;
      const S zero = 0;
      routine_for<T>(cblas_sgemm, cblas_dgemm, cblas_cgemm, cblas_zgemm)(
          CblasRowMajor, as_row_major(a), as_row_major(b), c.rows, c.columns, a.columns, factor<T>(one), a.at<S>(index),
          a.leading, b.at<S>(index), b.leading, factor<T>(zero), c.at<S>(index), c.columns);
    });
  }

  void solve(const Array& matrices, const Array& right_sides, const Array& status) override {
    const Matrices a(matrices);
    const Matrices b(right_sides);
    for_each_matrix(matrices, std::max(a.rows, b.columns), [&]<class T>(Tag<T>, int64_t index) {
      using S = Lapack<T>;
      std::vector<lapack_int> pivots(a.rows);
      status.as<int32_t>()[index] = checked(
          routine_for<T>(LAPACKE_sgesv_work, LAPACKE_dgesv_work, LAPACKE_cgesv_work, LAPACKE_zgesv_work)(
              LAPACK_COL_MAJOR, a.rows, b.columns, a.at<S>(index), a.leading, pivots.data(), b.at<S>(index), b.leading),
          "gesv");
    });
  }

  void eigh(const Array& matrices, const Array& values, const Array& status) override {
    const Matrices a(matrices);
    if (a.rows > largest_eigh_order) {
      throw ShapeError("eigh: order " + std::to_string(a.rows) + " is above LAPACK's limit of " +
                       std::to_string(largest_eigh_order));
    }
    for_each_matrix(matrices, a.rows, [&]<class T>(Tag<T>, int64_t index) {
      status.as<int32_t>()[index] =
          checked(routine_for<T>(LAPACKE_ssyevd, LAPACKE_dsyevd, LAPACKE_cheevd, LAPACKE_zheevd)(
                      LAPACK_COL_MAJOR, 'V', 'L', a.rows, a.at<Lapack<T>>(index), a.leading,
                      values.as<RealPart<T>>() + index * a.rows),
                  "syevd");
    });
  }

  void qr(const Array& matrices, const Array& tau) override {
    const Matrices a(matrices);
    for_each_matrix(matrices, a.columns, [&]<class T>(Tag<T>, int64_t index) {
      using S = Lapack<T>;
      checked(routine_for<T>(LAPACKE_sgeqrf, LAPACKE_dgeqrf, LAPACKE_cgeqrf, LAPACKE_zgeqrf)(
                  LAPACK_COL_MAJOR, a.rows, a.columns, a.at<S>(index), a.leading, tau.as<S>() + index * a.columns),
              "geqrf");
    });
  }

  void apply_q(const Array& reflectors, const Array& tau, Apply apply, const Array& right_sides) override {
    const Matrices a(reflectors);
    const Matrices b(right_sides);
    for_each_matrix(reflectors, b.columns, [&]<class T>(Tag<T>, int64_t index) {
      using S = Lapack<T>;
      const char adjoint = ComplexNumber<T> ? 'C' : 'T';
      checked(routine_for<T>(LAPACKE_sormqr, LAPACKE_dormqr, LAPACKE_cunmqr, LAPACKE_zunmqr)(
                  LAPACK_COL_MAJOR, 'L', apply == Apply::Plain ? 'N' : adjoint, b.rows, b.columns, a.columns,
                  a.at<S>(index), a.leading, tau.as<S>() + index * a.columns, b.at<S>(index), b.leading),
              "ormqr");
    });
  }

  void solve_upper(const Array& triangles, Apply apply, const Array& right_sides) override {
    const Matrices r(triangles);
    const Matrices b(right_sides);
    for_each_matrix(triangles, b.columns, [&]<class T>(Tag<T>, int64_t index) {
      using S = Lapack<T>;
      const S one = 1;
      routine_for<T>(cblas_strsm, cblas_dtrsm, cblas_ctrsm, cblas_ztrsm)(
          CblasColMajor, CblasLeft, CblasUpper, apply == Apply::Plain ? CblasNoTrans : CblasConjTrans, CblasNonUnit,
          b.rows, b.columns, factor<T>(one), r.at<S>(index), r.leading, b.at<S>(index), b.leading);
    });
  }

  void svd(const Array& matrices, const Array& left, const Array& values, const Array& right,
           const Array& status) override {
    const Matrices a(matrices);
    const Matrices u(left);
    const Matrices vh(right);
    for_each_matrix(matrices, a.columns, [&]<class T>(Tag<T>, int64_t index) {
      using S = Lapack<T>;
      status.as<int32_t>()[index] = checked(
          routine_for<T>(LAPACKE_sgesdd, LAPACKE_dgesdd, LAPACKE_cgesdd, LAPACKE_zgesdd)(
              LAPACK_COL_MAJOR, 'S', a.rows, a.columns, a.at<S>(index), a.leading,
              values.as<RealPart<T>>() + index * a.columns, u.at<S>(index), u.leading, vh.at<S>(index), vh.leading),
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
