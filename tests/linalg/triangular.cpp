#include "hard_matrices.h"

DEVICE_TEST("cholesky, cholesky_solve and cholesky_inverse on hard matrices") {
  Draw draw(78);
  for (const HardSize size : hard_sizes()) {
    const bool upper = draw.integer(0, 1) == 0;
    INFO(size.dtype, " of order ", size.order, upper ? " upper" : "");
    const HardSet<D> set(draw, size, Form::Positive, false);
    const auto b = draw_matrices(draw, {}, size.order, draw.one_of<int64_t>({1, 9}), size.dtype);
    const auto factor = cholesky(set.tensor, {.upper = upper});
    const auto factors = set.of(factor);
    const auto solutions = set.of(cholesky_solve(mirror<D>(b), factor, {.upper = upper}));
    const auto inverses = set.of(cholesky_inverse(factor, {.upper = upper}));
    for (size_t kind = 0; kind < factors.size(); ++kind) {
      CAPTURE(kind);
      const Matrix& a = set.matrices[kind];
      const Matrix lower = upper ? factors[kind].adjoint() : factors[kind];
      REQUIRE(band(lower, 1, size.order).norm() == 0);
      set.check_product({lower, lower.adjoint()}, {a}, a.norm());
      set.check_small(a * solutions[kind] - matrices_of(b, {})[0], a.norm() * solutions[kind].norm());
      set.check_product({a, inverses[kind]}, {}, a.norm() * inverses[kind].norm());
    }
  }
}

DEVICE_TEST("cholesky reads one triangle, and names a matrix that is not positive definite") {
  CHECK(values(cholesky(tensor<float>({{4, not_a_number}, {2, 10}}, D{}))) == Values{2, 0, 1, 3});
  CHECK(cholesky(empty<float>({3, 0, 0}, D{})).shape() == Shape{3, 0, 0});
  for (const int64_t order : {2, 20, 300}) {
    const auto a = eye<double>(order, D{}).expand({9, order, order}).clone();
    a(0, 1, 0).assign(inf);
    a(7, -1, -1).assign(-1);
    CHECK_FAILS(cholesky(a[0]), LinalgError, "cholesky: a contains NaN or infinity");
    CHECK_FAILS(cholesky(a, {.upper = true}), LinalgError, "cholesky: matrix 7 of a is not positive definite");
    const auto factors = cholesky(a, {.upper = true, .check = false});
    CHECK(values(trace(factors).narrow(0, 6, 3)) == Values{Wide(order), not_a_number, Wide(order)});
  }
}

DEVICE_TEST("the other triangle of a complex Cholesky factor has no negative zeros") {
  for (const int64_t order : {3, 300}) {
    for (const bool upper : {false, true}) {
      const auto factor = cholesky(eye<std::complex<double>>(order, D{}), {.upper = upper});
      CHECK(factor.is_contiguous());
      CHECK_FALSE(std::signbit((upper ? factor(1, 0) : factor(0, 1)).item().imag()));
    }
  }
}

DEVICE_TEST("an overflow halfway is not blamed on b") {
  const auto tiny = tensor<float>({{1e-30F, 0}, {1, 1}}, D{});
  const auto b = tensor<float>({1e30F, 1}, D{});
  CHECK_FAILS(cholesky_solve(b, tiny), LinalgError, "a gives a result that overflows");
  CHECK_FAILS(lu_solve(tiny, tensor<int>({1, 2}, D{}), b, {.adjoint = true}), LinalgError,
              "a gives a result that overflows");
  CHECK_FAILS(lu_solve(tiny * 0, tensor<int>({1, 2}, D{}), b), LinalgError, "lu_solve: a is singular");
  CHECK_FAILS(lu_solve(tiny / 0, tensor<int>({1, 2}, D{}), b), LinalgError, "lu_solve: a contains NaN");
}

DEVICE_TEST("solve_triangular in every way, reading only its triangle") {
  Draw draw(79);
  for (int round = 0; round < 130; ++round) {
    const DType dtype = solvable_dtypes[round % solvable_dtypes.size()];
    const auto [a_batch, b_batch] = round < 8 ? batch_pairs[0] : draw.one_of(batch_pairs);
    const int64_t order = round < 8 ? 300 + 30 * round : draw.one_of<int64_t>({0, 1, 3, 12, 33, 70});
    const auto columns = draw.one_of<int64_t>({0, 1, 2, 9, 33});
    const auto flag = [&] { return draw.integer(0, 1) == 0; };
    const TriangularOptions options{.upper = flag(), .left = flag(), .unitriangular = flag(), .check = flag()};
    std::vector<Matrix> triangles;
    Values stored;
    for (int64_t index = 0; index < a_batch.numel(); ++index) {
      Matrix t = band(draw_matrix(draw, order, order, dtype) * (1.0L / 16), options.upper ? 1 : -order,
                      options.upper ? order : -1);
      Matrix polluted = t;
      for (int64_t row = 0; row < order; ++row) {
        t(row, row) = options.unitriangular ? 1 : 2 + row % 3;
        polluted(row, row) = options.unitriangular ? Wide{not_a_number} : t(row, row);
        for (int64_t other = 0; other < row; ++other)
          (options.upper ? polluted(row, other) : polluted(other, row)) = not_a_number;
      }
      triangles.push_back(t);
      stored.insert(stored.end(), polluted.entries.begin(), polluted.entries.end());
    }
    Shape shape = a_batch;
    for (int dim = 0; dim < 2; ++dim) shape.push_back(order);
    const auto b = draw_matrices(draw, b_batch, options.left ? order : columns, options.left ? columns : order, dtype);
    INFO(dtype, shape, b.shape(), options.upper, options.left, options.unitriangular);
    const auto x = solve_triangular(mirror<D>(draw.strided(stored, shape, dtype)), mirror<D>(b), options);
    REQUIRE(x.is_contiguous());
    const Shape batch = broadcast_shapes(a_batch, b_batch);
    const Values owners = broadcast_values(arange<int>(a_batch.numel()).view(a_batch), batch);
    const auto solutions = matrices_of(x, batch);
    const auto right_sides = matrices_of(b, batch);
    for (size_t index = 0; index < solutions.size(); ++index) {
      const Matrix& t = triangles[static_cast<size_t>(owners[index].real())];
      const Matrix& found = solutions[index];
      REQUIRE(distance(options.left ? t * found : found * t, right_sides[index]) <=
              8 * epsilon(dtype) * std::sqrt(order) * found.size());
    }
  }
  for (const int64_t order : both_ways) {
    const auto t = eye<float>(order, D{});
    CHECK_FAILS(solve_triangular(t, t.narrow(1, 0, 1), {.left = false}), ShapeError, "columns but b");
    t(1, 1).assign(0);
    CHECK_FAILS(solve_triangular(t, t[0], {.upper = true}), LinalgError, "solve_triangular: a is singular");
    CHECK(values(solve_triangular(t, t[0], {.check = false})) == Values(order, Wide{not_a_number}));
  }
}

DEVICE_TEST("large triangular systems of small integers are solved exactly, in any layout") {
  Generator generator{80};
  const auto integers = [&](const Shape& shape) { return cast<double>(randint(-2, 3, shape, generator, D{})); };
  for (const auto& [count, order, columns] : {std::array<int64_t, 3>{1, 777, 1},
                                              {1, 577, 7},
                                              {1, 321, 130},
                                              {3, 257, 3},
                                              {5, 192, 65},
                                              {150, 161, 33},
                                              {130, 257, 5}}) {
    const Tensor<double, D> lower = tril(integers({count, order, order}), {-1}) + eye<double>(order, D{}) * 64;
    const auto x = integers({count, order, columns});
    for (const DType dtype : solvable_dtypes) {
      for (const bool upper : {false, true}) {
        INFO(dtype, count, " of order ", order, " with ", columns, upper ? " upper" : "");
        const AnyTensor<D> t = cast(upper ? lower.mT() : lower, dtype);
        const AnyTensor<D> b = cast(matmul(upper ? lower.mT() : lower, x), dtype);
        for (const AnyTensor<D>& stored : {t.contiguous(), t.mT().contiguous().mT()})
          REQUIRE(all(solve_triangular(stored, b, {.upper = upper}) == x).item());
      }
    }
  }
}

DEVICE_TEST("cholesky finds a known large factor, and the place where one fails") {
  Generator generator{81};
  for (const auto& [count, order] : {std::array<int64_t, 2>{1, 63}, {1, 64}, {1, 641}, {3, 192}, {300, 129}}) {
    const auto lower =
        tril(cast<double>(randint(-1, 2, {count, order, order}, generator, D{})), {-1}) + eye<double>(order, D{}) * 64;
    for (const DType dtype : {DType::Float32, DType::Float64}) {
      INFO(dtype, count, " of order ", order);
      const AnyTensor<D> a = cast(matmul(lower, lower.mT()), dtype);
      const auto is_read = tril(ones<bool>({order, order}, D{}));
      const AnyTensor<D> half = where(is_read, a, not_a_number);
      REQUIRE(all(cholesky(half) == lower).item());
      REQUIRE(all(cholesky(half.mT(), {.upper = true}) == lower.mT()).item());
      for (const int64_t place : {int64_t{0}, order / 2, order - 1}) {
        const AnyTensor<D> spoilt = a.clone();
        spoilt(-1, place, place).assign(-1);
        CHECK_FAILS(cholesky(spoilt), LinalgError, "is not positive definite");
        spoilt(-1, -1, place).assign(inf);
        CHECK_FAILS(cholesky(spoilt), LinalgError, "contains NaN or infinity");
      }
    }
  }
}

DEVICE_TEST("a triangle with an entry that is not finite is refused, whether or not the solution has zeros") {
  constexpr int64_t order = 150;
  for (const DType dtype : solvable_dtypes) {
    const AnyTensor<D> lower =
        cast(tril(ones<double>({order, order}, D{}), {-1}) / 256 + eye<double>(order, D{}), dtype);
    for (const int64_t columns : {1, 5, 70}) {
      for (const double right : {1, 0}) {
        const AnyTensor<D> b = cast(full<double>({order, columns}, right, D{}), dtype);
        for (const auto [row, column] : {std::array{0, 0}, {149, 149}, {149, 0}, {71, 70}}) {
          for (const double entry : {inf, not_a_number}) {
            INFO(dtype, " with ", columns, " columns of ", right, ", and ", entry, " at ", row, ", ", column);
            const AnyTensor<D> spoilt = lower.clone();
            spoilt(row, column).assign(entry);
            CHECK_FAILS(solve_triangular(spoilt, b, {.upper = false}), LinalgError, "contains NaN or infinity");
            CHECK_FAILS(cholesky_solve(b, spoilt), LinalgError, "contains NaN or infinity");
          }
        }
        const AnyTensor<D> with_unread_entry = lower.clone();
        with_unread_entry(0, 1).assign(inf);
        CHECK(equal(solve_triangular(with_unread_entry, b, {.upper = false}),
                    solve_triangular(lower, b, {.upper = false})));
      }
    }
  }
}
