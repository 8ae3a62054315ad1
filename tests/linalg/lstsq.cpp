#include "support/nist.h"
//
#include "hard_matrices.h"

DEVICE_TEST("lstsq satisfies the normal equations for any strides, batches and dtypes") {
  Draw draw(17);
  for (int round = 0; round < 80; ++round) {
    const DType dtype = solvable_dtypes[round % solvable_dtypes.size()];
    const auto [a_batch, b_batch] = draw.one_of(batch_pairs);
    const auto rows = draw.one_of<int64_t>({0, 1, 4, 9, 50});
    const auto columns = draw.one_of<int64_t>({0, 1, 4, 12});
    const auto a = draw_matrices(draw, a_batch, rows, columns, dtype);
    const auto b = draw_matrices(draw, b_batch, rows, draw.one_of<int64_t>({0, 1, 3}), dtype);
    INFO(dtype, a.shape(), a.strides(), b.shape(), b.strides());
    const auto inputs = std::pair(values(a), values(b));
    const auto device_a = mirror<D>(a);
    const auto device_b = mirror<D>(b);
    const auto [solution, residuals, rank] = lstsq(device_a, device_b, {.check = round % 3 != 0});
    REQUIRE((std::pair(values(device_a), values(device_b)) == inputs));
    REQUIRE(rank.shape() == a_batch);
    REQUIRE(values(rank) == Values(a_batch.numel(), Wide(std::min(rows, columns))));
    const Shape batch = broadcast_shapes(a_batch, b_batch);
    const auto matrices = matrices_of(a, batch);
    const auto right_sides = matrices_of(b, batch);
    const auto solutions = matrices_of(solution, batch);
    const auto squares = matrices_of(residuals.unsqueeze(-2), batch);
    for (size_t index = 0; index < solutions.size(); ++index) {
      const Matrix fitted = matrices[index] * solutions[index];
      const Matrix adjoint = matrices[index].adjoint();
      const double tolerance =
          10 * epsilon(dtype) * static_cast<double>(rows + columns) * (1 + solutions[index].size());
      REQUIRE(distance(adjoint * fitted, adjoint * right_sides[index]) <= tolerance);
      Values expected(fitted.columns);
      for (int64_t entry = 0; entry < rows * fitted.columns; ++entry) {
        expected[entry % fitted.columns] += std::norm(fitted.entries[entry] - right_sides[index].entries[entry]);
      }
      REQUIRE(distance(squares[index].entries, expected) <= tolerance);
    }
  }
}

DEVICE_TEST("lstsq gives the shortest solution at any rank") {
  Draw draw(18);
  for (const DType dtype : solvable_dtypes) {
    for (const auto& [rows, columns, rank] :
         {std::tuple(30, 8, 5), std::tuple(9, 9, 1), std::tuple(6, 20, 6), std::tuple(7, 15, 3), std::tuple(4, 9, 2),
          std::tuple(150, 70, 9), std::tuple(10, 80, 4)}) {
      INFO(dtype, " ", rows, " by ", columns, " of rank ", rank);
      // Exact factors. A solution in the range of the adjoint is the shortest one.
      const auto factor = [&](int64_t height, int64_t width) {
        return Matrix{height, width, draw.values(height * width, dtype)};
      };
      const Matrix right = factor(rank, columns);
      const Matrix a = factor(rows, rank) * right;
      const Matrix x = right.adjoint() * factor(rank, 2);
      const auto fit = lstsq(host_tensor(a.entries, {rows, columns}, dtype).to(D{}),
                             host_tensor((a * x).entries, {rows, 2}, dtype).to(D{}));
      CHECK(fit.rank.item() == rank);
      CHECK(distance(values(fit.solution), x.entries) <= 1000 * epsilon(dtype) * x.size());
    }
  }
}

DEVICE_TEST("lstsq on small known cases") {
  const auto [solution, residuals, rank] = lstsq(ones<double>({3, 2}, D{}), tensor<double>({1, 2, 3}, D{}));
  CHECK(solution.shape() == Shape{2});
  CHECK(distance(values(solution), {1, 1}) < 1e-14);
  CHECK(std::abs(residuals.item() - 2) < 1e-14);
  CHECK(rank.item() == 1);
  const auto of_zeros = lstsq(zeros<float>({2, 2}, D{}), ones<float>({2}, D{}));
  CHECK(values(of_zeros.solution) == Values{0, 0});
  CHECK(of_zeros.rank.item() == 0);
  CHECK(distance(values(lstsq(tensor<double>({{1, 2, 2}}, D{}), tensor<double>({9}, D{})).solution), {1, 2, 2}) <
        1e-14);
  const auto mixed = tensor<double>({{{1, 1}, {1, 1}}, {{1, 0}, {0, 2}}}, D{});
  const auto each = lstsq(mixed, tensor<double>({2, 2}, D{}));
  CHECK(values(each.rank) == Values{1, 2});
  CHECK(distance(values(each.solution), {1, 1, 2, 1}) < 1e-14);
}

DEVICE_TEST("a column's unit does not change the rank, unless rcond is given") {
  const auto b = tensor<double>({3, 4, 5, 6}, D{});
  for (const double unit : {1e-200, 1e-20, 1e20, 1e200}) {
    INFO(unit);
    const auto a = tensor<double>({{unit, 1, 1}, {2 * unit, 1, 1}, {3 * unit, 1, 1}, {4 * unit, 1, 1}}, D{});
    const auto fit = lstsq(a, b);
    CHECK(fit.rank.item() == 2);
    CHECK(distance(values(fit.solution * tensor<double>({unit, 1, 1}, D{})), {1, 1, 1}) < 1e-13);
    CHECK(lstsq(a, b, {.rcond = 1e-10}).rank.item() == 1);
    const auto of_batch = lstsq(a, b.view({4, 1}).expand({2, 4, 1}));
    CHECK(distance(values(of_batch.solution(1, Slice{}, 0) * tensor<double>({unit, 1, 1}, D{})), {1, 1, 1}) < 1e-13);
  }
  const auto parallel = lstsq(tensor<double>({{1e-12, 1}, {2e-12, 2}}, D{}), tensor<double>({1, 2}, D{}));
  CHECK(distance(values(parallel.solution), {1e-12, 1}) < 1e-15);
}

DEVICE_TEST("wide lstsq keeps the digits of columns in tiny units") {
  // The shortest solution of x0 + x2 / unit = 1 and x1 + x2 / unit = 0 is very nearly (1, -1, unit) / 2.
  constexpr double unit = 1e-12;
  for (const int64_t columns : {3, 400}) {
    const auto a = eye<double>(2, columns, D{});
    a.select(1, 2).assign(1 / unit);
    const auto x = lstsq(a, tensor<double>({1, 0}, D{})).solution.narrow(0, 0, 3);
    CHECK(distance(values(x / tensor<double>({1, 1, unit}, D{})), {0.5, -0.5, 0.5}) < 1e-13);
  }
}

DEVICE_TEST("lstsq with an rcond of 0 stays finite where R is singular") {
  Draw draw(83);
  for (const int64_t columns : {3, 20, 70}) {
    const auto a = draw_matrices(draw, {}, columns + 2, columns, DType::Float64).clone();
    a.select(1, 1).assign(0);
    CHECK(sum(isfinite(lstsq(a.to(D{}), ones<double>({columns + 2}, D{}), {.rcond = 0}).solution)).item() == columns);
  }
}

DEVICE_TEST("many rows of floats do not lose a rank") {
  constexpr int rows = 300000;
  const auto a = ones<float>({rows, 2}, D{});
  a.select(1, 1).assign(linspace<float>(100, 101, rows, D{}));
  const auto fit = lstsq(a, a.select(1, 1) - 100);
  CHECK(fit.rank.item() == 2);
  CHECK(distance(values(fit.solution), {-100, 1}) < 1e-4);
}

DEVICE_TEST("lstsq refuses what is not finite") {
  const auto a = tensor<float>({{{1}, {1}}, {{inf}, {1}}}, D{});
  const auto b = tensor<float>({1, 3}, D{});
  CHECK(failing_matrix([&] { (void)lstsq(a, b); }) == 1);
  CHECK(values(lstsq(a, b, {.check = false}).solution) == Values{2, not_a_number});
  CHECK_FAILS(lstsq(a[0], b / 0), LinalgError, "lstsq: b contains NaN or infinity");
  CHECK_FAILS(lstsq(a[0], b, {.rcond = -1}), ValueError, "rcond must be 0 or more");
}

DATA_TEST("lstsq fits the handwritten digits, whose matrix has rank 61") {
  for (const DType dtype : {DType::Float32, DType::Float64}) {
    const auto x = cast(load_npy(data_file("dense/digits_x.npy")), dtype).to(D{});
    const auto [solution, residuals, rank] = lstsq(x, cast(load_npy(data_file("dense/digits_y.npy")), dtype).to(D{}));
    const double tolerance = std::max(epsilon(dtype) * 4, 1e-10);
    CHECK(rank.item() == 61);
    CHECK(std::abs(std::sqrt(cast<double>(sum(solution * solution)).item()) / 3.6001424260 - 1) < tolerance);
    CHECK(std::abs(std::sqrt(cast<double>(residuals).item()) / 78.2872621973 - 1) < tolerance);
  }
}

DATA_TEST("lstsq reaches NIST's certified values") {
  for (const auto& [name, wanted] : nist_digits) {
    INFO(name);
    const NistSet set(name);
    const auto a = host_tensor(set.design, {set.responses.size(), set.parameters.size()}, DType::Float64).to(D{});
    const auto b = host_tensor(set.responses, {set.responses.size(), 1}, DType::Float64).to(D{});
    // A batch of right sides for one matrix goes the ways of large matrices.
    for (const auto& solution : {lstsq(a, b).solution, lstsq(a, b.expand({2, -1, -1})).solution[1],
                                 lstsq(a, b.expand({2, -1, -1}), {.check = false}).solution[1]}) {
      Values ratios = values(solution);
      REQUIRE(!ratios.empty());
      for (size_t index = 0; index < ratios.size(); ++index) ratios[index] /= set.parameters[index];
      CHECK(distance(ratios, Values(ratios.size(), Wide{1})) < std::pow(10, -wanted));
    }
  }
}

DEVICE_TEST("lstsq on hard matrices, tall and wide") {
  Draw draw(75);
  for (const DType dtype : solvable_dtypes) {
    for (const Shape& shape :
         {Shape{5, 3, 700}, Shape{3, 5, 1}, Shape{30, 12, 1}, Shape{13, 30, 1}, Shape{90, 40, 1}, Shape{3000, 20, 1}}) {
      INFO(dtype, shape);
      const HardSet<D> set(draw, {0, dtype, 8, shape[2]}, Form::General, true, shape[0], shape[1]);
      const auto b = draw_matrices(draw, {}, shape[0], 2, dtype);
      const auto fit = lstsq(set.tensor, b.to(D{}), {.rcond = 1000 * epsilon(dtype)});
      const auto solutions = set.of(fit.solution);
      const auto ranks = set.of(fit.rank);
      const int64_t full_rank = std::min(shape[0], shape[1]);
      for (size_t kind = 0; kind < solutions.size(); ++kind) {
        CAPTURE(kind);
        const auto spectrum = static_cast<Spectrum>(kind);
        if (spectrum == Spectrum::GradedEntries) continue;
        CHECK(ranks[kind](0, 0) == Wide(spectrum == Spectrum::Deficient ? full_rank / 2 : full_rank));
        const Matrix& a = set.matrices[kind];
        const Matrix right_side = matrices_of(b, {})[0];
        set.check_small(a.adjoint() * (a * solutions[kind] - right_side),
                        a.norm() * (a.norm() * solutions[kind].norm() + right_side.norm()));
      }
    }
  }
}

DEVICE_TEST("tall lstsq is as accurate as QR on both sides of its fast way's guard") {
  // a = a0 [1 1; 0 gap] in its first columns, with small integers, so that a and b = a x are exact.
  Draw draw(76);
  constexpr int64_t rows = 5000;
  constexpr int64_t columns = 14;
  for (const DType dtype : solvable_dtypes) {
    const bool is_double = epsilon(dtype) < 1e-10;
    for (int exponent = 0; exponent <= (is_double ? 36 : 12); exponent += 3) {
      INFO(dtype, " with a gap of 2^-", exponent);
      const long double gap = std::ldexp(1.0L, -exponent);
      Matrix a{rows, columns, draw.values(rows * columns, dtype)};
      for (int64_t row = 0; row < rows; ++row) a(row, 1) = a(row, 0) + a(row, 1) * gap;
      Matrix x{columns, 1};
      x(0, 0) = 1;
      x(1, 0) = -1;
      x(5, 0) = 1;
      const auto fit = lstsq(host_tensor(a.entries, {rows, columns}, dtype).to(D{}),
                             host_tensor((a * x).entries, {rows}, dtype).to(D{}), {.check = exponent != 6});
      CHECK(fit.rank.item() == columns);
      CHECK(distance(values(fit.solution), x.entries) <= epsilon(dtype) + 20 * epsilon(DType::Float64) / gap);
    }
  }
  // Squares of these overflow and underflow.
  for (const double scale : {1e200, 1e-200, 1e-160}) {
    const Matrix a{rows, columns, draw.values(rows * columns, DType::Float64)};
    const auto matrix = get<double>(host_tensor(a.entries, {rows, columns}, DType::Float64)).to(D{});
    CHECK(distance(values(lstsq(matrix * scale, matrix.select(1, 2) * scale).solution.narrow(0, 1, 2)), {0, 1}) <
          1e-14);
    CHECK(distance(values(lstsq(matrix, matrix.select(1, 2) * scale).solution.narrow(0, 1, 2) / scale), {0, 1}) <
          1e-14);
    matrix(7, 7).assign(inf);
    CHECK_FAILS(lstsq(matrix, matrix.select(1, 2)), LinalgError, "lstsq: a contains NaN or infinity");
    CHECK(values(lstsq(matrix, matrix.select(1, 2), {.check = false}).solution) == Values(columns, Wide{not_a_number}));
  }
}
