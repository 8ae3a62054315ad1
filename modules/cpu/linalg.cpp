// Linear algebra on BLAS and LAPACK.
#include <algorithm>
#include <format>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

#include "blas/lapack.h"
#include "parallel.h"
#include "primitives.h"

namespace wick::detail::cpu {
namespace {

/// The largest orders whose workspaces, with vectors, a 32-bit LAPACK can count: 2 n^2 for syevd, and 5 n^2 for gesdd.
constexpr int largest_eigh_order = 32766;
constexpr int largest_svd_order = 20000;

constexpr int fewest_rows_for_gemv = 16;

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
  // Threads take whole matrices if there are enough, and otherwise share each.
  const int available = work < least_vector_work ? 1 : thread_count();
  const int threads = a.count >= 4 * available || a.count % available == 0 ? 1 : available;
  visit_dtype(BlasElements{}, array.dtype, [&](auto element) {
    constexpr double call_overhead = 256;
    parallel_for(a.count, static_cast<int64_t>(std::min(work + call_overhead, 1e9)), [&](int64_t begin, int64_t end) {
      const BlasCall call(threads);
      for (int64_t index = begin; index < end; ++index) body(element, index);
    });
  });
}

template <class T>
Blas<T>::Target target(const Matrices& matrices, int64_t index) {
  return {matrices.at<Native<T>>(index), matrices.leading};
}

/// LAPACK counts a workspace's elements in an int.
template <class S>
class Workspace {
 public:
  Workspace(const char* routine, double elements) : memory_(allocate(counted(routine, elements) * sizeof(S))) {}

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

class CpuLinearAlgebra final : public LinearAlgebra {
 public:
  bool is_small(const SmallJob& job) override { return cpu::is_small(job); }
  bool run_small(const SmallJob& job, const SmallArrays& arrays) override { return cpu::run_small(job, arrays); }

  void multiply(const Array& left, const Array& right, const Array& product) override {
    const Matrices a(left);
    const Matrices b(right);
    const Matrices c(product);
    if (kind_of(product.dtype) == Kind::Integer) return multiply_integers(a, b, c, product.dtype);
    for_each_matrix(left, b.columns, [&]<class T>(Tag<T>, int64_t index) {
      // To column-major BLAS, the row-major product is its transpose, b^T a^T.
      const auto transposed = [&](const Matrices& of) -> Blas<T>::Factor {
        return {of.at<Native<T>>(index), of.leading, of.row_major ? CblasNoTrans : CblasTrans};
      };
      auto* const result = c.at<Native<T>>(index);
      const auto times_vector = [&](Blas<T>::Factor matrix, int rows, const Matrices& vector, bool is_dense) {
        std::fill_n(result, rows, 0);  // gemv may multiply what was there by 0
        Blas<T>::gemv(rows, a.columns, 1, matrix, vector.at<Native<T>>(index), is_dense ? 1 : vector.leading, 1, result,
                      1);
      };
      if (c.rows == 1 && c.columns >= fewest_rows_for_gemv)
        return times_vector(transposed(b), c.columns, a, a.row_major);
      if (c.columns == 1 && c.rows >= fewest_rows_for_gemv) {
        return times_vector({a.at<Native<T>>(index), a.leading, a.row_major ? CblasTrans : CblasNoTrans}, c.rows, b,
                            !b.row_major);
      }
      Blas<T>::gemm(c.columns, c.rows, a.columns, 1, transposed(b), transposed(a), 0, {result, c.columns});
    });
  }

  void lu(const Array& matrices, const Array& pivots) override {
    const Matrices a(matrices);
    for_each_matrix(matrices, a.rows, [&]<class T>(Tag<T>, int64_t index) {
      Factorisations<T>::getrf(a.rows, a.columns, target<T>(a, index), pivots.as<int32_t>() + index * pivots.shape[1]);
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

  void cholesky(const Array& matrices, const Array& status) override {
    const Matrices a(matrices);
    for_each_matrix(matrices, a.rows, [&]<class T>(Tag<T>, int64_t index) {
      status.as<int32_t>()[index] = Factorisations<T>::potrf(a.rows, target<T>(a, index));
    });
  }

  void eigh(const Array& matrices, const Array& values, bool wants_vectors, const Array& status) override {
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

  void eig(const Array& matrices, const Array& values, const Array* vectors, const Array& status) override {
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

  void qr(const Array& matrices, const Array& tau) override {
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

  void svd(const Array& matrices, const Array& values, const Array* left, const Array* right,
           const Array& status) override {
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
                        values.as<RealPart<T>>() + index * a.columns, u.data, u.leading, vh.data, vh.leading,
                        work.data(), work.size(), more_workspaces...),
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
};

}  // namespace

LinearAlgebra& linear_algebra() {
  static CpuLinearAlgebra lapack;
  return lapack;
}

}  // namespace wick::detail::cpu
