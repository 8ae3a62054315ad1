#include "matrix.h"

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
