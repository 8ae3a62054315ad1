// Linear algebra at the ends of each type, on singular matrices, and on sizes that an int does not count.
#include "support/matrix.h"

namespace {

/// Orders for a thread, for half a warp, for a warp, for a block, for panels and for the vendors' routines.
const std::vector<int64_t> each_method{3, 12, 13, 30, 100, 200};

/// The matrix in the corner of a larger identity, times `scale`.
template <class T, class D>
Tensor<T, D> embedded(const Tensor<double>& corner, int64_t order, double scale = 1) {
  const auto whole = eye<double>(order);
  whole.slice(0, {.start = -corner.size(0)}).slice(1, {.start = -corner.size(0)}).assign(corner);
  return cast<T>(whole * scale).to(D{});
}

template <class X>
double largest_gap(const X& found, const Tensor<double>& expected) {
  return distance(values(found), values(expected.expand(found.shape())));
}

}  // namespace

DEVICE_TEST("systems with subnormal entries are solved") {
  for (const int64_t order : each_method) {
    CAPTURE(order);
    const auto a = cast<float>((eye<double>(order) * 2 + 1) * 0x1p-130).to(D{});
    const auto b = sum(a, {.dims = {1}});
    for (const bool check : {true, false}) CHECK(largest_gap(solve(a, b, {check}), tensor<double>(1)) < 1e-3);
    const auto [lu, pivots] = lu_factor(a);
    CHECK(largest_gap(lu_solve(lu, pivots, b), tensor<double>(1)) < 2e-2);
    CHECK(largest_gap(solve_triangular(a, sum(tril(a), {.dims = {1}}), {}), tensor<double>(1)) < 1e-3);
    CHECK(slogdet(a).logabsdet.item() ==
          doctest::Approx(std::log(order + 2) + (order - 1 - 130 * order) * std::log(2)));
    CHECK_FAILS(inv(a), LinalgError, "overflows");
    CHECK_FAILS(pinv(a), LinalgError, "overflows");
  }
  const auto a = cast<float>((eye<double>(13) * 2 + 1) * 1e-39).to(D{});
  CHECK(largest_gap(solve(a, sum(a, {.dims = {1}})), tensor<double>(1)) < 1e-5);
}

DEVICE_TEST("systems with the largest entries are solved") {
  for (const int64_t order : {2, 12, 13, 30, 100, 200}) {
    CAPTURE(order);
    const auto a = embedded<float, D>(tensor<double>({{1, 1}, {-1, 1}}), order, 3e38);
    const auto b = a.select(1, -2).clone();
    b[-1].assign(0);
    for (const bool check : {true, false}) {
      CHECK(largest_gap(solve(a, b, {check}).slice(0, {.start = -2}), tensor<double>(0.5)) < 1e-6);
      CHECK(slogdet(a, {check}).logabsdet.item() == doctest::Approx(order * std::log(3e38) + std::log(2)));
    }
    CHECK(inv(a).at({-1, -1}) * 3e38 == doctest::Approx(0.5));
    CHECK(pinv(a).at({-1, -1}) * 3e38 == doctest::Approx(0.5).epsilon(1e-4));
    CHECK(matrix_rank(a).item() == order);
    CHECK(det(a).item() == inf);
    CHECK_FAILS(lu_factor(a), LinalgError, "overflows");
    const auto [q, r] = qr(a * 0.7F);
    CHECK(largest_gap(abs(r.diagonal()[-1]) / 2.1e38, tensor<double>(std::sqrt(2))) < 1e-5);
    const auto wide = embedded<double, D>(tensor<double>({{1, 1}, {-1, 1}}), order, 1.7e308);
    CHECK(largest_gap(lstsq(wide, wide.select(1, -1)).solution[-1], tensor<double>(1)) < 1e-12);
  }
}

DEVICE_TEST("rows and columns in very different units are solved") {
  for (const int64_t order : {2, 13, 30, 200}) {
    CAPTURE(order);
    const auto last_two = [&](const Tensor<double>& corner, const Tensor<double>& b, bool check) {
      const auto right_side = cat({zeros<double>({order - 2}), b}).to(D{});
      return solve(embedded<double, D>(corner, order), right_side, {check}).slice(0, {.start = -2}).to(Cpu{});
    };
    for (const bool check : {true, false}) {
      CHECK(allclose(last_two(tensor<double>({{1e-200, 0}, {0, 1e200}}), ones<double>({2}), check),
                     tensor<double>({1e200, 1e-200}), {.atol = 0}));
      CHECK(
          allclose(last_two(tensor<double>({{1e-200, 1e-200}, {1e200, 2e200}}), tensor<double>({3e-200, 5e200}), check),
                   tensor<double>({1, 2})));
      CHECK(allclose(last_two(tensor<double>({{1e200, 1e-200}, {1e200, -1e-200}}), tensor<double>({3, 1}), check),
                     tensor<double>({2e-200, 1e200}), {.atol = 0}));
      CHECK(allclose(last_two(tensor<double>({{1, 1e20}, {1, 1}}), tensor<double>({1e20, 2}), check),
                     tensor<double>({1, 1})));
      CHECK(values(last_two(tensor<double>({{1, 1}, {1, 1 + 0x1p-48}}), tensor<double>({0, 0x1p-48}), check)) ==
            Values{-1, 1});
    }
  }
}

DEVICE_TEST("a pivot that is only rounding error makes a matrix singular") {
  const auto counting = arange<double>(1, 10).reshape({3, 3});
  Generator generator{15};
  for (const int64_t order : each_method) {
    // Small integers, so that one row is exactly a combination of the others.
    const auto dependent = cast<double>(randint(-9, 10, {order, order}, generator));
    dependent[order / 2].assign(0);
    dependent[order / 2].assign(matmul(cast<double>(randint(-2, 3, {order}, generator)), dependent));
    const auto laplacian = eye<double>(order) * order - 1;
    for (const DType dtype : solvable_dtypes) {
      for (const auto& singular : {embedded<double, Cpu>(counting, order), embedded<double, Cpu>(counting / 10, order),
                                   dependent, laplacian}) {
        INFO(dtype, " of order ", order, " that ends in ", singular.at({-1, -1}));
        const auto a = cast(singular, dtype).to(D{});
        CHECK_FAILS(inv(a), LinalgError, "inv: a is singular");
        CHECK_FAILS(solve(a, a[0]), LinalgError, "solve: a is singular");
        CHECK(values(det(a)) == Values{0});
        const auto both = stack({cast(eye<double>(order), dtype).to(D{}), a});
        CHECK(failing_matrix([&] { return inv(both); }) == 1);
        CHECK(values(any(isnan(inv(both, {.check = false})), {.dims = {1, 2}})) == Values{0, 1});
      }
    }
  }
  const auto [lu, pivots] = lu_factor(tensor<double>({{0.1, 0.2, 0.3}, {0.4, 0.5, 0.6}, {0.7, 0.8, 0.9}}, D{}));
  CHECK(std::abs(lu.at({2, 2})) < 1e-15);
  CHECK(all(isfinite(lu_solve(lu, pivots, ones<double>({3}, D{})))).item());
  CHECK(det(full<double>({1100, 1100}, 1.9, D{})).item() == 0);
}

DEVICE_TEST("matrices that are only ill-conditioned are solved") {
  const auto hilbert = 1 / (arange<double>(1, 11, D{}).unsqueeze(1) + arange<double>(10, D{}));
  CHECK(inv(hilbert).at({0, 0}) == doctest::Approx(100).epsilon(1e-3));
  for (const int64_t order : {12, 100, 200}) {
    // Its condition number is 2^order, but every step is exact.
    const auto a = eye<double>(order, D{});
    a.diagonal(1).assign(-2);
    a(-1, -1).assign(0x1p-40);
    CHECK(inv(a).at({0, -1}) == std::ldexp(1, order + 39));
  }
}

DEVICE_TEST("Wilkinson's matrix, whose entries double at each step, is solved") {
  for (const int64_t order : {12, 30, 63, 150, 202}) {
    CAPTURE(order);
    const auto a = eye<float>(order, D{}) - tril(ones<float>({order, order}, D{}), {.diagonal = -1});
    a.select(1, -1).assign(1);
    const auto x = linspace<double>(0.3, 1, order);
    CHECK(largest_gap(solve(a, cast<float>(matmul(a, x.to(D{})))), x) < 1e-3);
    const auto [sign, logarithm] = slogdet(a);
    CHECK(sign.item() == 1);
    CHECK(logarithm.item() == doctest::Approx((order - 1) * std::log(2)));
  }
}

DEVICE_TEST("a pivot of zero that comes from growth does not make a matrix singular") {
  for (const int64_t order : {40, 100, 1100}) {
    CAPTURE(order);
    const auto a = eye<float>(order, D{}) - tril(ones<float>({order, order}, D{}), {.diagonal = -1});
    a.select(1, -1).assign(1);
    const auto complex = cast<std::complex<float>>(a);
    CHECK(slogdet(complex).logabsdet.item() == doctest::Approx((order - 1) * std::log(2)));
    if (order > 130) CHECK_FAILS(lu_factor(complex), LinalgError, "overflows");
    // The last two columns differ only in a row where both have grown beyond that difference.
    a.select(1, -2).assign(1);
    a(-1, -1).assign(2);
    const auto [sign, logarithm] = slogdet(a);
    CHECK(sign.item() == 1);
    CHECK(logarithm.item() == doctest::Approx((order - 2) * std::log(2)));
  }
}

DEVICE_TEST("a solution that overflows is an error, and never NaN") {
  for (const int64_t order : each_method) {
    const auto a = eye<float>(order, D{}) * 1e-30;
    const auto b = full<float>({order}, 1e30, D{});
    CHECK_FAILS(solve(a, b), LinalgError, "overflows");
    CHECK_FAILS(solve_triangular(a, b, {}), LinalgError, "overflows");
    CHECK_FAILS(cholesky_solve(b, sqrt(a)), LinalgError, "overflows");
    CHECK_FAILS(cholesky_inverse(a), LinalgError, "overflows");
    CHECK_FAILS(lu_solve(a, arange<int>(1, order + 1, D{}), b), LinalgError, "overflows");
    const auto wide = eye<double>(order, D{}) * 1e-200;
    CHECK_FAILS(lstsq(wide, full<double>({order}, 1e200, D{})), LinalgError, "overflows");
  }
}

DEVICE_TEST("many rows do not lower the rank") {
  Generator generator{16};
  const auto a = randn<float>({810000, 9}, generator, D{}) * logspace<float>(0, -4, 9, 2, D{});
  CHECK(matrix_rank(a).item() == 9);
  CHECK(matrix_rank(a.transpose(0, 1)).item() == 9);
  CHECK(largest_gap(matmul(cast<double>(pinv(a)), a), eye<double>(9)) < 1e-5);
  a.select(1, 8).assign(a.select(1, 0) / 3 + a.select(1, 1));
  CHECK(matrix_rank(a).item() == 8);
  CHECK(matrix_rank(full<float>({810000, 9}, 1.9, D{})).item() == 1);
}

// These take some gigabytes, and for the CPU the last takes 40.
DEVICE_TEST_AS(DOCTEST_ANONYMOUS(large_test_), "matrices with millions of rows or columns", "",
               environment("WICK_LARGE_TESTS") == "1") {
  Generator generator{17};
  {
    const auto a = randn<float>({17000000, 20}, generator, D{});
    a.select(1, 19).assign(a.select(1, 0));
    const auto fit = lstsq(a, a.select(1, 0));
    CHECK(fit.rank.item() == 19);
    CHECK(fit.solution.at({19}) == doctest::Approx(0.5));
    const auto [q, r] = qr(a);
    CHECK(largest_gap(matmul(cast<double>(q.transpose(0, 1)), q), eye<double>(20)) < 1e-4);
  }
  {
    const auto a = randn<float>({2, 70000000}, generator, D{});
    const auto [q, r] = qr(a);
    CHECK(amax(abs(matmul(q, r) - a)).item() < 1e-5);
  }
  const auto a = randn<std::complex<float>>({17000000, 64}, generator, D{});
  const auto [u, s, vh] = svd(a, {.full_matrices = false});
  CHECK(largest_gap(s / std::sqrt(17e6), tensor<double>(1)) < 1e-2);
  const Slice some{.step = 9973};
  CHECK(amax(abs(matmul(u[some] * s, vh) - a[some])).item() < 1e-3);
}
