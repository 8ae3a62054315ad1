#include "support/matrix.h"

DEVICE_TEST("matmul over any strides, batches and dtypes") {
  Draw draw(14);
  const std::vector<int64_t> sizes{0, 1, 1, 2, 3, 8, 17, 33};
  for (int round = 0; round < 360; ++round) {
    const DType dtype = inexact_dtypes[round % inexact_dtypes.size()];
    const auto [a_batch, b_batch] = draw.one_of(batch_pairs);
    const int64_t inner = draw.one_of(sizes);
    auto a = draw_matrices(draw, a_batch, draw.one_of(sizes), inner, dtype);
    const auto b = draw_matrices(draw, b_batch, inner, draw.one_of(sizes), dtype);
    if (round % 11 == 0 && a.size(-2) > 0) a = a.narrow(-2, 0, 1).expand(a.shape());
    INFO(dtype, a.shape(), a.strides(), b.shape(), b.strides());
    const auto product = matmul(mirror<D>(a), mirror<D>(b));
    REQUIRE(product.dtype() == dtype);
    REQUIRE(product.is_contiguous());
    const Shape batch = broadcast_shapes(a_batch, b_batch);
    const auto lefts = matrices_of(a, batch);
    const auto rights = matrices_of(b, batch);
    const auto products = matrices_of(product, batch);
    for (size_t index = 0; index < products.size(); ++index) {
      const Matrix exact = lefts[index] * rights[index];
      REQUIRE(distance(products[index], exact) <= epsilon(dtype) * (exact.size() + static_cast<double>(inner)));
    }
  }
}

DEVICE_TEST("matmul of vectors, and of mixed dtypes") {
  const auto matrix = tensor<float>({{1, 2}, {3, 4}, {5, 6}}, D{});
  const auto vector = tensor<double>({1, -1}, D{});
  const Tensor<double, D> column = matmul(matrix, vector);
  CHECK(column.shape() == Shape{3});
  CHECK(values(column) == Values{-1, -1, -1});
  CHECK(values(matmul(column, matrix)) == Values{-9, -12});
  CHECK(values(matmul(tensor<int>({2049}, D{}), tensor<Half>({3}, D{}))) == Values{6144});  // 2049 is 2048 as a Half
  CHECK(matmul(vector, vector).shape() == Shape{});
  CHECK(matmul(column, matrix.expand({4, 3, 2})).shape() == Shape{4, 2});
  CHECK_FAILS(matmul(matrix, matrix), ShapeError,
              "matmul: cannot multiply [3, 2] by [3, 2]: the inner sizes 2 and 3 differ");
  CHECK_FAILS(matmul(matrix, vector[0]), ShapeError, "a 0-d tensor is not a matrix");
  CHECK_FAILS(matmul(matrix.expand({2, 3, 2}), ones<float>({3, 2, 1}, D{})), ShapeError, "matmul: cannot broadcast");
}

DEVICE_TEST("matmul keeps full precision, and takes large batches") {
  const auto nearly_one = full<float>({64, 64}, 1 + 0x1p-20, D{});
  CHECK(values(matmul(nearly_one, eye<float>(64, D{}))) == values(nearly_one));
  CHECK(matmul(ones<Half>({8192}, D{}), ones<Half>({8192}, D{})).item() == 8192);
  const auto numbers = arange<double>(70000, D{}).view({-1, 1, 1}).expand({-1, 2, 2});
  CHECK(values(matmul(numbers, numbers)(Slice{.start = -1}, 0)) == Values{2.0 * 69999 * 69999, 2.0 * 69999 * 69999});
}

DEVICE_TEST("matmul of integers wraps, and that of bools takes and and or") {
  Draw draw(77);
  for (int round = 0; round < 180; ++round) {
    const DType dtype = all_dtypes[round % 9];
    const auto [a_batch, b_batch] = draw.one_of(batch_pairs);
    const auto inner = draw.one_of<int64_t>({0, 1, 2, 17, 40, 2500});
    const auto whole_numbers = [&](Shape shape, int64_t rows, int64_t columns) {
      shape.push_back(rows);
      shape.push_back(columns);
      return draw.strided(shape, dtype);
    };
    const auto a = whole_numbers(a_batch, draw.integer(0, 9), inner);
    const auto b = whole_numbers(b_batch, inner, draw.integer(1, 9));
    INFO(dtype, a.shape(), a.strides(), b.shape(), b.strides());
    const Shape batch = broadcast_shapes(a_batch, b_batch);
    const auto product = matmul(mirror<D>(a), mirror<D>(b));
    REQUIRE(product.dtype() == dtype);
    const auto lefts = matrices_of(a, batch);
    const auto rights = matrices_of(b, batch);
    std::vector<int64_t> exact;
    for (size_t index = 0; index < lefts.size(); ++index) {
      for (const Wide entry : (lefts[index] * rights[index]).entries)
        exact.push_back(static_cast<int64_t>(entry.real()));
    }
    REQUIRE(values(product) == values(cast(tensor<int64_t>(exact), dtype)));
  }
  const auto large = tensor<int64_t>({(int64_t{1} << 62) + 1, 3}, D{});
  CHECK(dot(large, tensor<int64_t>({4, 1}, D{})).item() == 7);
  CHECK(dot(ones<bool>({256}, D{}), ones<bool>({256}, D{})).item());
}

DEVICE_TEST("addmm and baddbmm") {
  const auto a = tensor<float>({{1, 2}, {3, 4}}, D{});
  const auto row = tensor<double>({10, 20}, D{});
  const Tensor<double, D> total = addmm(row, a, a);
  CHECK(values(total) == Values{17, 30, 25, 42});
  CHECK(values(addmm(row, a, a, {.beta = 0.5, .alpha = -1})) == Values{-2, 0, -10, -12});
  CHECK(values(addmm(row / 0, a, a, {.beta = 0})) == Values{7, 10, 15, 22});
  CHECK(values(baddbmm(a, a.view({2, 2, 1}), a.view({2, 1, 2}), {.beta = 2})) == Values{3, 6, 8, 12, 11, 16, 18, 24});
  const auto z = cast<std::complex<float>>(a);
  CHECK(values(addmm(z / 0, z, z, {.beta = std::complex<float>(0)})) == Values{7, 10, 15, 22});
  const auto half = full<Half>({2, 1, 1}, 512, D{});
  CHECK(values(addmm(half[0], half[0], half[0], {.beta = -511})) == Values{512});
  CHECK(values(baddbmm(half, half, half, {.beta = 0, .alpha = 0.125})) == Values{32768, 32768});
  const auto whole = cast<int8_t>(a);
  CHECK(values(addmm(whole, whole, whole, {.beta = 3, .alpha = 2})) == Values{17, 26, 39, 56});
  CHECK_FAILS(addmm(whole, whole, whole, {.alpha = 0.5}), ValueError, "addmm");
  CHECK_FAILS(addmm(a.expand({3, 2, 2}), a, a), ShapeError,
              "addmm: the input [3, 2, 2] does not broadcast to the product [2, 2]");
  CHECK_FAILS(baddbmm(a, a, a), ShapeError, "baddbmm: the factors must be 3-D");
}

DEVICE_TEST("dot, outer, cross and trace") {
  const auto x = tensor<int>({1, 2, 3}, D{});
  const auto y = tensor<float>({4, -5, 6}, D{});
  CHECK(dot(x, y).item() == 12);
  const auto z = tensor<std::complex<float>>({std::complex<float>(0, 1)}, D{});
  CHECK(values(dot(z, z)) == Values{-1});
  const auto tenths = full<float>({5000001}, 0.1, D{});
  CHECK(std::abs(dot(tenths, ones_like(tenths)).item() / 500000.1 - 1) < 1e-5);
  CHECK_FAILS(dot(x, y.narrow(0, 0, 2)), ShapeError, "dot: cannot multiply [3] by [2]");
  CHECK(values(outer(x, y.narrow(0, 0, 2))) == Values{4, -5, 8, -10, 12, -15});
  CHECK(values(cross(x, y)) == Values{27, 6, -13});
  CHECK(values(cross(eye<int>(3, D{}), x.view({3, 1}), {.dim = 0})) == Values{0, 3, -2, -3, 0, 1, 2, -1, 0});
  CHECK(values(cross(y * 0.1, y * 0.1)) == Values{0, 0, 0});
  CHECK_FAILS(cross(x, y.narrow(0, 0, 1)), ShapeError, "cross: dimension -1 must have the size 3");
  CHECK(values(trace(arange<int>(12, D{}).view({2, 2, 3}))) == Values{4, 16});
  CHECK_FAILS(trace(x), ShapeError, "trace: a matrix needs 2 dimensions or more");
}
