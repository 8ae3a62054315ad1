#include <numbers>

#include "hard_matrices.h"

namespace {

/// Taylor's series of a / 2^10 in long double, squared ten times.
Matrix plain_exponential(const Matrix& a) {
  Matrix total = Matrix::identity(a.rows);
  Matrix term = total;
  for (int power = 1; power < 10; ++power) {
    term = term * a * (0x1p-10L / power);
    total = total - term * -1;
  }
  for (int squaring = 0; squaring < 10; ++squaring) total = total * total;
  return total;
}

/// The largest error of an entry, relative to that entry.
double relative_error(const Values& found, const Values& exact) {
  long double largest = 0;
  for (size_t index = 0; index < exact.size(); ++index) {
    if (found.at(index) != exact[index]) largest = std::max(std::abs(found[index] / exact[index] - 1.0L), largest);
  }
  return static_cast<double>(largest);
}

}  // namespace

DEVICE_TEST("matrix_exp is the series, over any strides, batches and norms") {
  Draw draw(95);
  for (int round = 0; round < 60; ++round) {
    const DType dtype = solvable_dtypes[round % 4];
    const auto order = draw.one_of<int64_t>({1, 2, 3, 5, 17});
    const Shape batch = draw.one_of(batch_pairs).second;
    Shape scales_shape = batch;
    scales_shape.push_back(1);
    scales_shape.push_back(1);
    Values scales(batch.numel());
    for (Wide& scale : scales) scale = draw.one_of<double>({0, 1e-6, 0.3, 1, 6});
    const AnyTensor<> a = draw_matrices(draw, batch, order, order, dtype) * host_tensor(scales, scales_shape, dtype);
    INFO(dtype, a.shape());
    const AnyTensor<D> result = matrix_exp(mirror<D>(a.mT()).mT());
    REQUIRE(result.is_contiguous());
    const auto found = matrices_of(result, batch);
    for (size_t index = 0; const Matrix& given : matrices_of(a, batch)) {
      const Matrix exact = plain_exponential(given);
      REQUIRE((found[index++] - exact).norm() <= 4 * epsilon(dtype) * (1 + given.norm()) * exact.norm());
    }
  }
}

DEVICE_TEST("matrix_exp keeps its digits where rates lie far apart, or the matrix is far from normal") {
  for (const DType dtype : solvable_dtypes) {
    CAPTURE(dtype);
    const auto error = [&](const Values& entries, const Values& exact) {
      return relative_error(values(matrix_exp(host_tensor(entries, {2, 2}, dtype).to(D{}))), exact) / epsilon(dtype);
    };
    const long double e = std::exp(1.0L);
    for (const long double coupling : {1.0L, 0x1p30L, 0x1p100L})
      CHECK(error({1, coupling, 0, -1}, {e, coupling * std::sinh(1.0L), 0, 1 / e}) < 16);
    // A decay chain, whose parent is gone at once.
    constexpr long double fast = 0x1p40;
    CHECK(error({-fast, 0, fast, -1}, {0, 0, fast / (fast - 1) / e, 1 / e}) < 16);
    CHECK(error({-50, 0, 0, 0}, {std::exp(-50.0L), 0, 0, 1}) < 100);
    CHECK(error({0, -20, 20, 0}, {std::cos(20.0L), -std::sin(20.0L), std::sin(20.0L), std::cos(20.0L)}) < 100);
    CHECK(error({0, 3, 0, 0}, {1, 3, 0, 1}) == 0);
    CHECK(error({-0x1p127L, 0, 0, 0}, {0, 0, 0, 1}) == 0);
  }
}

DEVICE_TEST("matrix_exp refuses what is not finite or overflows") {
  const auto a = tensor<float>({0.0, 100.0, inf}, D{}).view({3, 1, 1});
  CHECK_FAILS(matrix_exp(a), LinalgError, "matrix_exp: matrix 2 of a contains NaN or infinity");
  CHECK_FAILS(matrix_exp(a.narrow(0, 0, 2)), LinalgError, "matrix_exp: matrix 1 of a gives a result that overflows");
  CHECK(values(matrix_exp(a, {.check = false})) == Values{1, not_a_number, not_a_number});
  CHECK(matrix_exp(empty<float>({2, 0, 0}, D{})).shape() == Shape{2, 0, 0});
  CHECK_FAILS(matrix_exp(a[0].expand({1, 2})), ShapeError, "matrix_exp: the matrix must be square");
}

DEVICE_TEST("cond in each norm") {
  // Its inverse is [[1, -2, 0], [0, 1, 0], [0, 0, 4]], and its singular values are the root of 2 with 1 more and less,
  // and 1/4.
  const auto a = tensor<double>({{1, 2, 0}, {0, 1, 0}, {0, 0, 0.25}}, D{});
  const double in_two_norm = 4 * (std::numbers::sqrt2 + 1);
  for (const double scale : {1.0, 0x1p1022, 0x1p-1060}) {
    CHECK(std::abs(cond(a * scale).item() - in_two_norm) < 1e-14);
    CHECK(std::abs(cond(a * scale, {.p = -2}).item() - 1 / in_two_norm) < 1e-15);
    CHECK(cond(a * scale, {.p = 1}).item() == 12);
    CHECK(cond(a * scale, {.p = -inf}).item() == 0.25);
  }
  const auto lopsided = tensor<float>({{1, 1, 1}, {0, 1, 0}, {0, 0, 1}}, D{});
  CHECK(cond(lopsided, {.p = 1}).item() == 4);
  CHECK(cond(lopsided, {.p = inf}).item() == 9);
  const Tensor<float, D> of_oblong = cond(cast<std::complex<float>>(a).narrow(0, 1, 2).expand({2, 2, 3}));
  CHECK(values(of_oblong) == Values{4, 4});
  for (const double p : {1.0, 2.0}) {
    CHECK(values(cond(stack({a * 0, a * tensor<double>({1, 1, 0}, D{})}), {.p = p})) == Values{inf, inf});
    CHECK(values(cond(stack({a / 0, eye<double>(3, D{})}), {.p = p, .check = false})) == Values{not_a_number, 1});
    CHECK_FAILS(cond(a / 0, {.p = p}), LinalgError, "cond: a contains NaN or infinity");
  }
  CHECK(values(cond(empty<float>({2, 0, 0}, D{}))) == Values{0, 0});
  CHECK_FAILS(cond(a, {.p = 3}), ValueError, "cond: p must be 1, 2 or infinity, or the negative of one, got 3");
  CHECK_FAILS(cond(a.narrow(0, 0, 2), {.p = 1}), ShapeError, "cond: the matrix must be square");
}
