#include "hard_matrices.h"

namespace {

template <class D>
void check_factors(const HardSet<D>& set, QrMode mode) {
  const int64_t rows = set.tensor.size(-2);
  const int64_t columns = set.tensor.size(-1);
  const auto [q, r] = qr(set.tensor, {.mode = mode});
  REQUIRE(q.size(-1) == (mode == QrMode::Complete ? rows : std::min(rows, columns)));
  const auto bases = set.of(q);
  const auto triangles = set.of(r);
  const auto alone = set.of(qr(set.tensor, {.mode = QrMode::R}).r);
  for (size_t kind = 0; kind < bases.size(); ++kind) {
    CAPTURE(kind);
    const Matrix& a = set.matrices[kind];
    REQUIRE(band(triangles[kind], -rows, -1).norm() == 0);
    set.check_orthonormal(bases[kind]);
    set.check_product({bases[kind], triangles[kind]}, {a}, a.norm());
    set.check_product({alone[kind].adjoint(), alone[kind]}, {a.adjoint(), a}, a.norm() * a.norm());
  }
}

}  // namespace

DEVICE_TEST("qr on hard matrices, in each mode") {
  Draw draw(80);
  for (const HardSize size : hard_sizes()) {
    const int64_t rows = size.order + draw.one_of<int64_t>({0, 0, 3, 40});
    const int64_t columns = size.order + draw.one_of<int64_t>({0, 0, 5});
    const QrMode mode = draw.one_of<QrMode>({QrMode::Reduced, QrMode::Complete});
    INFO(size.dtype, " of ", rows, " by ", columns, mode == QrMode::Complete ? " complete" : "");
    const HardSet<D> set(draw, size, Form::General, true, rows, columns);
    check_factors(set, mode);
  }
}

DEVICE_TEST("qr of tall and narrow matrices") {
  Draw draw(81);
  for (const auto& [size, rows] : {std::pair<HardSize, int64_t>{{1, DType::Float64}, 70001},
                                   {{3, DType::Complex64}, 9000},
                                   {{8, DType::Float64, 8, 2}, 4104},
                                   {{16, DType::Float32}, 4200},
                                   {{17, DType::Float32}, 4200}}) {
    INFO(size.dtype, " of ", rows, " by ", size.order);
    const HardSet<D> set(draw, size, Form::General, true, rows, size.order);
    check_factors(set, QrMode::Reduced);
  }

  // With further columns the matrix is not narrow, so the vendor factors it; they do not change the first ones.
  Generator generator{82};
  const auto a = randn<double>({3, 9001, 70}, generator, D{});
  const auto whole = qr(a.to(Cpu{}));
  a(1, 9000, 4).assign(inf);
  const auto [q, r] = qr(a.narrow(2, 0, 5), {.check = false});
  const Slice finite{.step = 2};
  CHECK(allclose(q[finite].to(Cpu{}), whole.q[finite].narrow(2, 0, 5), {.rtol = 0, .atol = 1e-13}));
  CHECK(allclose(r[finite].to(Cpu{}), whole.r(finite, Slice{0, 5}, Slice{0, 5}), {.rtol = 0, .atol = 1e-11}));
  CHECK(all(isnan(q[1])).item());
  CHECK_FAILS(qr(a.narrow(2, 0, 5)), LinalgError, "contains NaN or infinity");
}

DEVICE_TEST("qr has LAPACK's signs, takes empty matrices, and refuses what is not finite") {
  const auto [q, r] = qr(tensor<double>({{3, 1}, {4, 3}}, D{}));
  CHECK(distance(values(q), {-0.6, -0.8, -0.8, 0.6}) < 1e-15);
  CHECK(distance(values(r), {-5, -3, 0, 1}) < 1e-14);
  CHECK(values(qr(empty<float>({2, 0}, D{}), {.mode = QrMode::Complete}).q) == Values{1, 0, 0, 1});
  CHECK(qr(empty<float>({4, 0, 3}, D{})).r.shape() == Shape{4, 0, 3});
  CHECK(qr(r, {.mode = QrMode::R}).q.shape() == Shape{0});
  for (const int64_t order : both_ways) {
    const auto a = full<float>({order, order}, inf, D{});
    CHECK_FAILS(qr(a), LinalgError, "qr: a contains NaN or infinity");
    CHECK(values(qr(a, {.check = false}).q) == Values(order * order, Wide{not_a_number}));
  }
}
