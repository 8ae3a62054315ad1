#include "hard_matrices.h"

DEVICE_TEST("solve has a small residual for any strides, batches and dtypes") {
  Draw draw(15);
  for (int round = 0; round < 160; ++round) {
    const DType dtype = solvable_dtypes[round % solvable_dtypes.size()];
    const auto [a_batch, b_batch] = draw.one_of(batch_pairs);
    const auto order = draw.one_of<int64_t>({0, 1, 2, 3, 8, 33, 140});
    const auto a = draw_matrices(draw, a_batch, order, order, dtype);
    const auto b = draw_matrices(draw, b_batch, order, draw.one_of<int64_t>({0, 1, 1, 5}), dtype);
    INFO(dtype, a.shape(), a.strides(), b.shape(), b.strides());
    const auto inputs = std::pair(values(a), values(b));
    const auto device_a = mirror<D>(a);
    const auto device_b = mirror<D>(b);
    const auto x = solve(device_a, device_b, {.check = round % 3 != 0});
    REQUIRE(x.is_contiguous());
    REQUIRE((std::pair(values(device_a), values(device_b)) == inputs));
    const Shape batch = broadcast_shapes(a_batch, b_batch);
    const auto matrices = matrices_of(a, batch);
    const auto right_sides = matrices_of(b, batch);
    const auto solutions = matrices_of(x, batch);
    for (size_t index = 0; index < solutions.size(); ++index) {
      REQUIRE(distance(matrices[index] * solutions[index], right_sides[index]) <=
              4 * epsilon(dtype) * static_cast<double>(order) * solutions[index].size());
    }
  }
}

GPU_TEST("solve at each size around the shared memory that a kernel has unasked") {
  const auto a = eye<float>(105, Cuda{}) * 2;
  for (int64_t columns = 1; columns <= 14; ++columns) {
    CHECK(all(solve(a, ones<float>({105, columns}, Cuda{})) == 0.5).item());
  }
}

DEVICE_TEST("solve takes a 1-D b as one vector") {
  const auto a = tensor<float>({{{0, 2}, {4, 0}}, {{1, 0}, {0, 1}}}, D{});
  const Tensor<double, D> x = solve(a, tensor<double>({2, 8}, D{}));
  CHECK(x.shape() == Shape{2, 2});
  CHECK(values(x) == Values{2, 1, 2, 8});
  const auto many = (arange<double>(1, 70001, D{}).view({-1, 1, 1}) * eye<double>(2, D{}));
  CHECK(values(solve(many, tensor<double>({70000, 0}, D{}))[-1]) == Values{1, 0});
}

DEVICE_TEST("solve names a singular or non-finite matrix, or gives NaN for it alone") {
  const auto b = tensor<double>({1, 1}, D{});
  for (const double corner : {4.0, inf, not_a_number}) {
    const auto a = tensor<double>({{{1, 0}, {0, 1}}, {{1, 2}, {2, corner}}}, D{});
    CHECK_FAILS(solve(a, b), LinalgError,
                corner == 4 ? "solve: matrix 1 of a is singular" : "matrix 1 of a contains NaN or infinity");
    CHECK(failing_matrix([&] { (void)solve(a, b); }) == 1);
    CHECK(failing_matrix([&] { (void)solve(a[1], b); }) == 0);
    CHECK(values(solve(a, b, {.check = false})) == Values{1, 1, not_a_number, not_a_number});
  }
  const auto bad_b = tensor<double>({{{1}, {inf}}, {{3}, {4}}}, D{});
  CHECK_FAILS(solve(eye<double>(2, D{}), bad_b), LinalgError, "matrix 0 of b contains NaN or infinity");
  CHECK(values(solve(eye<double>(2, D{}), bad_b, {.check = false})) == Values{not_a_number, not_a_number, 3, 4});
}

DEVICE_TEST("solve finds an infinity or NaN in any place") {
  constexpr int64_t order = 12;
  for (const double bad : {inf, not_a_number}) {
    const auto a = eye<float>(order, D{}).expand({order * order, order, order}).clone();
    a.view({order * order, -1}).diagonal().assign(bad);
    for (const float side : {0.0F, 1.0F})
      CHECK(all(isnan(solve(a, full<float>({order}, side, D{}), {.check = false}))).item());
    CHECK_FAILS(solve(a[5], zeros<float>({order}, D{})), LinalgError, "a contains NaN or infinity");
  }
}

DEVICE_TEST("a small solve is exact where division is, also by subnormal pivots") {
  for (const float scale : {1.0F, 0x1p-140F, 0x1p120F}) {
    const auto pivots = arange<float>(41, 53, 1, D{}) * scale;
    CHECK(values(solve(eye<float>(12, D{}).flip(0) * pivots, pivots.flip(0) * 3)) == Values(12, Wide{3}));
  }
}

DEVICE_TEST("solve refuses operands that do not fit") {
  const auto a = ones<float>({4, 3, 3}, D{});
  CHECK_FAILS(solve(a.narrow(2, 0, 2), a), ShapeError, "solve: the matrix must be square, got the shape [4, 3, 2]");
  CHECK_FAILS(solve(a, a.select(2, 0)), ShapeError,
              "has 3 rows but b [4, 3] has 4; for a batch of vectors, unsqueeze(-1) b");
  CHECK_FAILS(solve(a(0, 0), a), ShapeError, "2 dimensions or more");
  CHECK_FAILS(solve(a, a(0, 0, 0)), ShapeError, "2 dimensions or more");
  CHECK_FAILS(solve(cast(a, DType::Int32), a), DTypeError, "solve: the elements must be Solvable");
}

DEVICE_TEST("solve and inv on hard matrices") {
  Draw draw(70);
  for (const HardSize size : hard_sizes()) {
    INFO(size.dtype, " of order ", size.order);
    const HardSet<D> set(draw, size, Form::General, false);
    const Matrix b = draw_matrix(draw, size.order, draw.one_of<int64_t>({1, 3, 9}), size.dtype);
    const auto right_side = host_tensor(b.entries, {b.rows, b.columns}, size.dtype);
    const auto solutions = set.of(solve(set.tensor, right_side.to(D{})));
    const auto inverses = set.of(inv(set.tensor));
    for (size_t kind = 0; kind < solutions.size(); ++kind) {
      CAPTURE(kind);
      const Matrix& a = set.matrices[kind];
      set.check_small(a * solutions[kind] - matrices_of(right_side, {})[0], a.norm() * solutions[kind].norm());
      set.check_product({a, inverses[kind]}, {}, a.norm() * inverses[kind].norm());
    }
  }
}

DEVICE_TEST("lu_factor, det and slogdet on hard matrices") {
  Draw draw(71);
  for (const HardSize size : hard_sizes()) {
    const int64_t rows = size.order + draw.one_of<int64_t>({0, 0, 0, 3});
    const int64_t columns = size.order + draw.one_of<int64_t>({0, 0, 0, 2});
    const int64_t steps = std::min(rows, columns);
    INFO(size.dtype, " of ", rows, " by ", columns);
    const HardSet<D> set(draw, size, Form::General, false, rows, columns);
    const auto [lu, pivots] = lu_factor(set.tensor);
    const auto factors = set.of(lu);
    const auto swaps = set.of(pivots);
    for (size_t kind = 0; kind < factors.size(); ++kind) {
      CAPTURE(kind);
      Matrix permuted = set.matrices[kind];
      Wide determinant = 1;
      long double logarithm = 0;
      for (int64_t step = 0; step < steps; ++step) {
        const auto other = static_cast<int64_t>(swaps[kind](step, 0).real()) - 1;
        REQUIRE((other >= step && other < rows));
        if (other != step) std::swap_ranges(&permuted(step, 0), &permuted(step, 0) + columns, &permuted(other, 0));
        const Wide pivot = factors[kind](step, step);
        determinant *= pivot / std::abs(pivot) * (other == step ? 1.0L : -1.0L);
        logarithm += std::log(std::abs(pivot));
      }
      const Matrix lower = band(factors[kind], -rows, -1).adjoint().top_rows(steps).adjoint();
      const Matrix unit = diagonal_matrix({steps, 1, Values(steps, Wide{-1})}, rows, steps);
      const Matrix upper = band(factors[kind], 0, columns).top_rows(steps);
      REQUIRE(lower.size() <= (size.dtype >= DType::Complex64 ? 1.4143 : 1));
      set.check_product({lower - unit, upper}, {permuted}, permuted.norm());
      // `slogdet` may factor a larger matrix by another method, and then agrees only if that is well conditioned.
      if (rows != columns || (size.order > 33 && kind != std::min<size_t>(factors.size() - 1, 1))) continue;
      const auto [sign, logabsdet] = slogdet(set.tensor);
      set.check_small(set.of(sign)[kind] - Matrix{1, 1, {determinant}}, 1);
      set.check_small(set.of(logabsdet)[kind] - Matrix{1, 1, {logarithm}}, 1 + std::abs(logarithm));
      if (std::abs(logarithm) > 80) continue;
      set.check_small(set.of(det(set.tensor))[kind] - Matrix{1, 1, {determinant * std::exp(logarithm)}},
                      std::exp(logarithm) * (1 + std::abs(logarithm)));
    }
  }
}

DEVICE_TEST("known determinants, which may be zero and do not overflow on the way") {
  CHECK(det(tensor<double>({{1, 2}, {4, 4}}, D{})).item() == -4);
  CHECK(det(empty<float>({0, 0}, D{})).item() == 1);
  for (const int64_t order : both_ways) {
    CAPTURE(order);
    const auto a = eye<double>(order, D{}).flip(0) * 1;
    const double parity = order / 2 % 2 == 0 ? 1 : -1;
    CHECK(det(a).item() == parity);
    a.narrow(0, 0, order / 2) *= 1e200;
    a.narrow(0, order / 2, order / 2) *= 1e-200;
    CHECK(std::abs(det(a).item() - parity) < 1e-10);
    a[1].assign(0);
    CHECK(det(a).item() == 0);
    const auto [sign, logabsdet] = slogdet(a);
    CHECK(values(sign) == Values{0});
    CHECK(values(logabsdet) == Values{-inf});
    CHECK_FAILS(inv(a), LinalgError, "inv: a is singular");
    CHECK_FAILS(lu_factor(a), LinalgError, "lu_factor: a is singular");
    CHECK(values(inv(a, {.check = false})) == Values(order * order, Wide{not_a_number}));
    CHECK(sum(lu_factor(a, {.check = false}).pivots).item() == 0);
    a(0, 0).assign(inf);
    CHECK_FAILS(det(a), LinalgError, "det: a contains NaN or infinity");
    CHECK(values(det(a, {.check = false})) == Values{not_a_number});
  }
}

DEVICE_TEST("lu_solve on either side, also of the adjoint") {
  Draw draw(72);
  for (int round = 0; round < 96; ++round) {
    const DType dtype = solvable_dtypes[round % solvable_dtypes.size()];
    const auto [a_batch, b_batch] = draw.one_of(batch_pairs);
    const auto order = draw.one_of<int64_t>({0, 1, 3, 20, 70});
    const LuSolveOptions options{.left = round % 3 > 0, .adjoint = draw.integer(0, 1) == 0, .check = round % 5 > 0};
    const auto a = draw_matrices(draw, a_batch, order, order, dtype);
    const auto b = draw_matrices(draw, b_batch, options.left ? order : 2, options.left ? 2 : order, dtype);
    INFO(dtype, a.shape(), b.shape(), options.left, options.adjoint);
    const auto [lu, pivots] = lu_factor(mirror<D>(a));
    const Shape batch = broadcast_shapes(a_batch, b_batch);
    const auto solutions = matrices_of(lu_solve(lu, pivots, mirror<D>(b), options), batch);
    const auto matrices = matrices_of(a, batch);
    const auto right_sides = matrices_of(b, batch);
    for (size_t index = 0; index < solutions.size(); ++index) {
      const Matrix matrix = options.adjoint ? matrices[index].adjoint() : matrices[index];
      const Matrix& x = solutions[index];
      REQUIRE(distance(options.left ? matrix * x : x * matrix, right_sides[index]) <=
              4 * epsilon(dtype) * static_cast<double>(order) * x.size());
    }
  }
  const auto lu = eye<float>(2, D{});
  const auto b = tensor<float>({1, 2}, D{});
  CHECK(values(lu_solve(lu, tensor<int>({2, 2}, D{}), b, {.left = false})) == Values{2, 1});
  CHECK_FAILS(lu_solve(lu, tensor<int>({0, 1}, D{}), b), IndexError,
              "lu_solve: a pivot is 0, but must be from 1 to the order, 2");
  CHECK(values(lu_solve(lu, tensor<int>({-9, 99}, D{}), b, {.check = false})) == Values{1, 2});
  CHECK_FAILS(lu_solve(lu, tensor<int>({1}, D{}), b), ShapeError, "need pivots of shape [2], got [1]");
}

DEVICE_TEST("a failure's index counts the matrices of its own operand") {
  for (const int64_t order : both_ways) {
    const auto a = eye<float>(order, D{}).expand({3, 1, order, order}).clone();
    const auto b = ones<float>({4, order, 1}, D{});
    b(3, 1).assign(inf);
    CHECK_FAILS(solve(a, b), LinalgError, "matrix 3 of b contains");
    a[2].assign(0);
    CHECK_FAILS(solve(a, b.narrow(0, 0, 3)), LinalgError, "matrix 2 of a is singular");
  }
}
