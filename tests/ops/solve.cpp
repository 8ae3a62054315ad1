#include "matrix.h"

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
    CHECK(failing_matrix([&] { solve(a, b); }) == 1);
    CHECK(failing_matrix([&] { solve(a[1], b); }) == 0);
    CHECK(values(solve(a, b, {.check = false})) == Values{1, 1, not_a_number, not_a_number});
  }
  const auto bad_b = tensor<double>({{{1}, {inf}}, {{3}, {4}}}, D{});
  CHECK_FAILS(solve(eye<double>(2, D{}), bad_b), LinalgError, "matrix 0 of b contains NaN or infinity");
  CHECK(values(solve(eye<double>(2, D{}), bad_b, {.check = false})) == Values{not_a_number, not_a_number, 3, 4});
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
