#include "hard_matrices.h"

DEVICE_TEST("svd and svdvals on hard matrices") {
  Draw draw(81);
  for (const HardSize size : hard_sizes()) {
    const int64_t rows = size.order + (size.order < 256 ? draw.one_of<int64_t>({0, 0, 3, 40}) : 0);
    const int64_t columns = size.order + (size.order < 256 ? draw.one_of<int64_t>({0, 0, 5}) : 0);
    const bool full_matrices = draw.integer(0, 1) == 0;
    INFO(size.dtype, " of ", rows, " by ", columns, full_matrices ? " full" : "");
    const HardSet<D> set(draw, size, Form::General, true, rows, columns);
    const auto [u, s, vh] = svd(set.tensor, {.full_matrices = full_matrices});
    REQUIRE(u.size(-1) == (full_matrices ? rows : std::min(rows, columns)));
    REQUIRE(vh.size(-2) == (full_matrices ? columns : std::min(rows, columns)));
    const auto lefts = set.of(u);
    const auto spectra = set.of(s);
    const auto rights = set.of(vh);
    const auto alone = set.of(svdvals(set.tensor));
    for (size_t kind = 0; kind < spectra.size(); ++kind) {
      CAPTURE(kind);
      const Matrix& a = set.matrices[kind];
      REQUIRE(std::ranges::is_sorted(spectra[kind].entries, {}, [](Wide value) { return -value.real(); }));
      REQUIRE(spectra[kind].entries.back().real() >= 0);
      set.check_orthonormal(lefts[kind]);
      set.check_orthonormal(rights[kind].adjoint());
      set.check_product(
          {lefts[kind], diagonal_matrix(spectra[kind], lefts[kind].columns, rights[kind].rows), rights[kind]}, {a},
          a.norm());
      set.check_small(alone[kind] - spectra[kind], a.norm());
    }
  }
}

DEVICE_TEST("pinv meets Penrose's conditions, and matrix_rank finds the rank") {
  Draw draw(82);
  for (const DType dtype : solvable_dtypes) {
    for (const Shape& shape : {Shape{4, 4}, Shape{9, 6}, Shape{20, 31}, Shape{70, 70}}) {
      const bool hermitian = shape[0] == shape[1];
      INFO(dtype, shape);
      const HardSet<D> set(draw, {0, dtype}, hermitian ? Form::Hermitian : Form::General, true, shape[0], shape[1]);
      const auto inverses = set.of(pinv(set.tensor, {.hermitian = hermitian}));
      const auto ranks = set.of(matrix_rank(set.tensor, {.hermitian = hermitian}));
      const int64_t full_rank = std::min(shape[0], shape[1]);
      for (const Spectrum spectrum : {Spectrum::Even, Spectrum::Huge, Spectrum::Tiny, Spectrum::Deficient}) {
        const auto kind = static_cast<size_t>(spectrum);
        CAPTURE(kind);
        const Matrix& a = set.matrices[kind];
        const Matrix& x = inverses[kind];
        CHECK(ranks[kind](0, 0) == Wide(spectrum == Spectrum::Deficient ? full_rank / 2 : full_rank));
        set.check_product({a, x, a}, {a}, 3 * a.norm());
        set.check_product({x, a, x}, {x}, 3 * x.norm());
        set.check_product({a, x}, {x.adjoint(), a.adjoint()}, a.norm() * x.norm());
        set.check_product({x, a}, {a.adjoint(), x.adjoint()}, a.norm() * x.norm());
      }
    }
  }
}

DEVICE_TEST("tolerances of the rank, empty and zero matrices, and what is not finite") {
  const auto a = tensor<float>({{0, 8, 0}, {2, 0, 0}}, D{});
  CHECK(values(svdvals(a)) == Values{8, 2});
  CHECK(matrix_rank(a, {.atol = 2}).item() == 1);
  CHECK(matrix_rank(full<float>({2, 2}, 3e38, D{})).item() == 1);
  CHECK(values(pinv(a, {.rtol = 0.3})) == Values{0, 0, 0.125, 0, 0, 0});
  CHECK_FAILS(pinv(a, {.rtol = -1}), ValueError, "pinv: a tolerance must be 0 or more");
  CHECK(values(pinv(a * 0)) == Values(6));
  CHECK(values(abs(det(svd(a * 0).vh))) == Values{1});
  CHECK(values(svd(empty<float>({0, 2}, D{})).vh) == Values{1, 0, 0, 1});
  CHECK(pinv(empty<float>({5, 0, 2}, D{})).shape() == Shape{5, 2, 0});
  CHECK(matrix_rank(empty<float>({3, 0}, D{})).item() == 0);
  for (const int64_t order : both_ways) {
    const auto bad = eye<double>(order, D{});
    bad(1, 0).assign(inf);
    CHECK_FAILS(svd(bad), LinalgError, "svd: a contains NaN or infinity");
    CHECK_FAILS(matrix_rank(bad), LinalgError, "matrix_rank: a contains NaN or infinity");
    CHECK(values(pinv(bad, {.check = false})) == Values(order * order, Wide{not_a_number}));
  }
}
