#include "support/matrix.h"

namespace {

/// Checks a result against beta input + alpha a b in long double. The input broadcasts to it.
template <class D>
void check_product(const AnyTensor<D>& result, const AnyTensor<>& a, const AnyTensor<>& b, double alpha = 1,
                   const AnyTensor<>& input = tensor<float>(0), double beta = 0) {
  REQUIRE(result.is_contiguous());
  const Shape shape = result.shape();
  const Shape batch(std::vector(shape.begin(), shape.end() - 2));
  const auto lefts = matrices_of(a, batch);
  const auto rights = matrices_of(b, batch);
  const auto added = matrices_of(input.expand(shape), batch);
  const auto products = matrices_of(result, batch);
  for (size_t index = 0; index < products.size(); ++index) {
    const Matrix exact = lefts[index] * rights[index] * alpha - added[index] * -beta;
    REQUIRE(distance(products[index], exact) <=
            epsilon(result.dtype()) * (exact.size() + static_cast<double>(a.size(-1))));
  }
}

AnyTensor<> dense(Draw& draw, const Shape& shape, DType dtype) {
  return host_tensor(draw.fractions(shape.numel(), dtype), shape, dtype);
}

template <class T, class A>
concept MultipliesInto = requires(A a) { matmul<T>(a, a); };

}  // namespace

DEVICE_TEST("matmul over any strides, batches and dtypes") {
  Draw draw(14);
  const std::vector<int64_t> sizes{0, 1, 1, 2, 3, 4, 8, 16, 17, 33, 48, 49};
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
    Shape shape = broadcast_shapes(a_batch, b_batch);
    shape.push_back(a.size(-2));
    shape.push_back(b.size(-1));
    REQUIRE(product.shape() == shape);
    check_product(product, a, b);
  }
}

DEVICE_TEST("matmul of many tiny matrices, and of tall or wide ones by a tiny one") {
  Draw draw(15);
  for (const DType dtype : inexact_dtypes) {
    for (const auto& [left, right] : std::vector<std::pair<Shape, Shape>>{{{2501, 3, 3}, {2501, 3, 3}},
                                                                          {{3, 301, 4, 4}, {301, 4, 4}},
                                                                          {{70, 12, 12}, {70, 12, 12}},
                                                                          {{9001, 3}, {3, 3}},
                                                                          {{131, 5, 5}, {131, 5, 5}},
                                                                          {{1283, 5}, {5, 5}},
                                                                          {{3001, 40}, {40, 5}},
                                                                          {{2, 700, 16}, {2, 16, 16}},
                                                                          {{3, 2}, {2, 2, 4100}},
                                                                          {{15, 5}, {5, 1027}},
                                                                          {{20, 20}, {50, 20, 1}}}) {
      INFO(dtype, left, right);
      const AnyTensor<> a = dense(draw, left, dtype);
      const AnyTensor<> b = dense(draw, right, dtype);
      check_product(matmul(a.to(D{}), b.to(D{})), a, b);
      const auto by_columns = [](const AnyTensor<>& x) { return x.mT().contiguous().to(D{}).mT(); };
      check_product(matmul(a.to(D{}), by_columns(b)), a, b);
      check_product(matmul(by_columns(a), b.to(D{})), a, b);
    }
  }
}

DEVICE_TEST("matmul with long sums and few results") {
  Draw draw(19);
  for (const DType dtype : {DType::Float32, DType::Float64}) {
    for (const auto& [count, rows, inner, columns] :
         {std::array<int64_t, 4>{9, 3, 131, 3}, {40, 8, 500, 5}, {5, 1, 160, 7}, {1, 3, 300001, 2}}) {
      INFO(dtype, count, " ", rows, " ", inner, " ", columns);
      const AnyTensor<> a = draw_matrices(draw, {count}, rows, inner, dtype);
      const AnyTensor<> b = draw_matrices(draw, {count}, inner, columns, dtype);
      const AnyTensor<> input = dense(draw, {count, rows, columns}, dtype);
      check_product(matmul(mirror<D>(a), mirror<D>(b)), a, b);
      check_product(baddbmm(input.to(D{}), mirror<D>(a), mirror<D>(b), {0.25, -0.5}), a, b, -0.5, input, 0.25);
    }
  }
}

GPU_TEST("matmul of a large matrix and a few vectors, on either side and in any layout") {
  Generator generator{137};
  const auto whole = [&](const Shape& shape) { return randint<int>(-8, 9, shape, generator); };
  for (const Shape& shape : {Shape{2051, 2100}, Shape{8200, 513}, Shape{3, 701, 5000}}) {
    const auto large = whole(shape);
    const auto a = cast<float>(large).to(Cuda{});
    for (const int64_t vectors : {2, 4, 7, 8, 9}) {
      INFO(shape, " by ", vectors);
      const auto few = whole({shape[-1], vectors});
      const auto bias = whole({vectors});
      // Sums of small integers are exact in any order.
      const auto expected = matmul(large, few).to(Cuda{});
      const auto b = cast<float>(few).to(Cuda{});
      for (const auto& laid_out : {b, b.mT().contiguous().mT(), cat({b, b}, {.dim = 1}).narrow(1, 0, vectors)}) {
        CHECK(equal(matmul(a, laid_out), expected));
        CHECK(equal(matmul(laid_out.mT(), a.mT()), expected.mT()));
      }
      CHECK(equal(matmul(a.mT().contiguous().mT(), b), expected));
      CHECK(equal(linear(a, b.mT(), bias.to(Cuda{})), expected + bias.to(Cuda{})));
      if (shape.size() == 2)
        CHECK(equal(addmm(expected.mT(), b.mT(), a.mT(), {.beta = 3, .alpha = 2}), expected.mT() * 5));
    }
  }
}

DEVICE_TEST("matmul of a matrix and its transpose, and of views that nearly are that") {
  Generator generator{21};
  for (const DType dtype : {DType::Float32, DType::Float64, DType::Complex64}) {
    for (const Shape& shape : {Shape{31, 256}, Shape{33, 257}, Shape{8, 47, 260}, Shape{261, 261}}) {
      INFO(dtype, shape);
      for (const bool by_columns : {false, true}) {
        const AnyTensor<> rows = cast(randint(-9, 10, shape, generator), dtype);
        const AnyTensor<> a = by_columns ? rows.mT().contiguous().mT() : rows;
        const AnyTensor<D> own = mirror<D>(a);
        check_product(matmul(own, own.mT()), a, a.mT());
        if (shape.size() > 2) continue;
        if (a.size(0) == a.size(1)) check_product(matmul(own, own), a, a);
        check_product(matmul(own, own[Slice{.stop = -1}].mT()), a, a[Slice{.stop = -1}].mT());
        check_product(addmm(own.select(1, 0), own, own.mT(), {.alpha = 2}), a, a.mT(), 2, a.select(1, 0), 1);
      }
    }
  }
}

DEVICE_TEST("matmul of permuted heads, and of keys that groups of heads share") {
  Draw draw(16);
  for (const DType dtype : inexact_dtypes) {
    // Only the first size lets cuBLAS take a list of addresses.
    for (const int64_t size : {24, 19}) {
      INFO(dtype, size);
      const AnyTensor<> queries = dense(draw, {4, size, 3, 2, size}, dtype).permute({0, 2, 3, 1, 4});
      const AnyTensor<> keys = dense(draw, {4, size, 3, 1, size}, dtype).permute({0, 2, 3, 4, 1});
      for (const AnyTensor<>& a : {queries, queries.contiguous(), queries.narrow(3, 5, 1)})
        check_product(matmul(mirror<D>(a), mirror<D>(keys)), a, keys);
    }
  }
}

GPU_TEST("matmul copies no factor whose batch is permuted or broadcast") {
  const auto heads = ones<Half>({8, 64, 16, 64}, Cuda{}).transpose(1, 2);
  const auto allocations = [](const auto& a, const auto& b) {
    const int64_t before = Cuda{}.memory_stats().allocation_count;
    static_cast<void>(matmul(a, b));
    return Cuda{}.memory_stats().allocation_count - before;
  };
  const auto plain = heads.contiguous();
  CHECK(allocations(heads, heads.mT()) <= allocations(plain, plain) + 1);  // for the addresses
  CHECK(allocations(plain, plain.narrow(1, 0, 1)) == allocations(plain, plain));
}

DEVICE_TEST("matmul with the result's type") {
  const auto bytes = full<int8_t>({3, 300}, -128, D{});
  const Tensor<int32_t, D> sums = matmul<int32_t>(bytes, bytes.mT());
  CHECK(values(sums) == Values(9, 300 * 128 * 128));
  CHECK(matmul<int32_t>(cast<uint8_t>(bytes)[0], bytes[0]).item() == -300 * 128 * 128);
  CHECK(matmul<int16_t>(bytes[0] < 0, bytes[0] < 0).item() == 300);
  CHECK(matmul<int64_t>(full<uint32_t>({2}, 1U << 31, D{}), full<uint32_t>({2}, 3, D{})).item() == int64_t{3} << 32);
  CHECK(matmul<int64_t>(full<uint64_t>({1}, (uint64_t{1} << 60) + 1, D{}), ones<uint64_t>({1}, D{})).item() ==
        (int64_t{1} << 60) + 1);
  for (const int64_t side : {2, 40}) {
    const auto halves = full<Half>({side, side}, 2047, D{});
    CHECK(values(matmul<float>(halves, cast<Half>(eye<int>(side, D{}) * 2047))) == Values(side * side, 2047 * 2047));
    CHECK(values(matmul<double>(halves, halves)) == Values(side * side, side * 2047.0L * 2047));
    // Nor are the factors rounded to a narrower result.
    CHECK(values(matmul<Half>(full<int>({side, side}, 100000, D{}), eye<float>(side, D{}) / 1000)) ==
          Values(side * side, 100));
  }
  CHECK(matmul<Half>(tensor<int>({100001, 1}, D{}), tensor<int>({1, -100000}, D{})).item() == 1);
  CHECK(values(matmul<float>(empty<Half>({2, 0}, D{}), empty<Half>({0, 1}, D{}))) == Values{0, 0});
  static_assert(MultipliesInto<double, Tensor<int, D>> && !MultipliesInto<int, Tensor<float, D>> &&
                !MultipliesInto<double, Tensor<std::complex<float>, D>>);
  const AnyTensor<D> floats = ones<float>({2}, D{});
  CHECK_FAILS(matmul<int>(floats, floats), DTypeError, "matmul: a product of float32 is of a higher kind than int32");
}

DEVICE_TEST("matmul of bytes, in any layout") {
  Generator generator{18};
  const auto bytes = [&](const Shape& shape) { return cast<int8_t>(randint(-128, 128, shape, generator)); };
  for (const auto& [rows, inner, columns] :
       {std::array{32, 64, 48}, {17, 64, 48}, {33, 19, 32}, {16, 32, 35}, {15, 40, 40}}) {
    for (const auto& a :
         {bytes({2, 3, rows, inner}), bytes({inner, rows}).mT(), bytes({rows, inner + 1}).narrow(1, 1, inner)}) {
      for (const auto& b : {bytes({3, inner, columns}), bytes({columns, inner}).mT()}) {
        INFO(a.shape(), a.strides(), b.shape(), b.strides());
        const auto exact = sum(cast<int64_t>(a).unsqueeze(-1) * b.unsqueeze(-3), {.dims = {-2}});
        REQUIRE(values(matmul<int32_t>(mirror<D>(a), mirror<D>(b))) == values(exact));
      }
    }
  }
  const auto long_rows = full<int8_t>({1, 1 << 17}, -128, D{}).expand({300, -1});
  CHECK(values(matmul<int32_t>(long_rows, long_rows.mT())[0]) == Values(300, std::numeric_limits<int32_t>::min()));
}

DEVICE_TEST("matmul at each precision") {
  Draw draw(17);
  const AnyTensor<> a = dense(draw, {128, 128}, DType::Float32);
  const AnyTensor<D> x = a.to(D{});
  check_product(matmul(x, x, {.precision = Precision::Plain}), a, a);
  const double error = distance(values(matmul(x, x, {.precision = Precision::Tf32})), values(matmul<double>(a, a)));
  CHECK(error < 0.02);
  const AnyTensor<> wide = cast(a, DType::Float64);
  check_product(matmul(wide.to(D{}), wide.to(D{}), {.precision = Precision::Tf32}), wide, wide);
}

DEVICE_TEST("addmm, baddbmm and linear over any strides, inputs and dtypes") {
  Draw draw(18);
  const std::vector<int64_t> sizes{0, 1, 1, 3, 4, 16, 24, 33};
  for (int round = 0; round < 300; ++round) {
    const DType dtype = inexact_dtypes[round % inexact_dtypes.size()];
    const auto batch = draw.one_of<Shape>({{}, {3}, {3, 4}});
    const AnyTensor<> a = draw_matrices(draw, batch, draw.one_of(sizes), draw.one_of(sizes), dtype);
    const AnyTensor<> b =
        draw_matrices(draw, batch.size() == 1 ? batch : Shape{}, a.size(-1), draw.one_of(sizes), dtype);
    const AnyTensor<> row = draw.strided({b.size(-1)}, dtype);
    INFO(dtype, a.shape(), a.strides(), b.shape(), b.strides());
    if (batch.size() != 1) check_product(linear(mirror<D>(a), mirror<D>(b).mT(), mirror<D>(row)), a, b, 1, row, 1);
    if (batch.size() == 2) continue;
    const AnyTensor<> input = round % 5 < 2 ? row : draw.strided(draw.narrower(matmul(a, b).shape()), dtype);
    const auto alpha = draw.one_of<double>({1, 1, -0.5, 0});
    const auto beta = draw.one_of<double>({1, 1, 0.25, 0});
    const auto [x, y, z] = std::tuple(mirror<D>(input), mirror<D>(a), mirror<D>(b));
    check_product(batch.empty() ? addmm(x, y, z, {beta, alpha}) : baddbmm(x, y, z, {beta, alpha}), a, b, alpha, input,
                  beta);
  }
}

DEVICE_TEST("linear") {
  const auto weight = tensor<float>({{1, 2}, {3, 4}, {5, 6}}, D{});
  const auto x = tensor<int>({1, -2}, D{});
  CHECK(values(linear(x, weight)) == Values{-3, -5, -7});
  const Tensor<double, D> shifted = linear(lazy(x) * 2, weight, tensor<double>({0.5, 1, 2}, D{}));
  CHECK(shifted.shape() == Shape{3});
  CHECK(values(shifted) == Values{-5.5, -9, -12});
  CHECK(values(linear(x, cast<int>(weight), x[0])) == Values{-2, -4, -6});
  // The product alone is beyond a Half.
  const auto large = cast<Half>(eye<int>(32, D{}) * 256);
  CHECK(values(linear(large, large, full<Half>({32}, -32768, D{})).diagonal()) == Values(32, 32768));
  CHECK_FAILS(linear(x, weight.mT()), ShapeError,
              "linear: x [..., in] needs a weight [out, in], got the shapes [2] and [2, 3]");
  CHECK_FAILS(linear(x, weight, x), ShapeError, "linear: a weight [3, 2] needs a bias [3], got [2]");
}

DEVICE_TEST("matvec, vecdot and mT") {
  const auto a = arange<int>(12, D{}).view({2, 3, 2});
  const auto v = tensor<float>({{1, -1}, {2, 0.5}}, D{});
  CHECK(values(matvec(a, v)) == Values{-1, -1, -1, 15.5, 20.5, 25.5});
  CHECK(values(matvec(a[0], v)) == Values{-1, -1, -1, 0.5, 5.5, 10.5});
  CHECK(matvec(a, v[0]).shape() == Shape{2, 3});
  CHECK_FAILS(matvec(a.mT(), v), ShapeError, "matvec: matrices [2, 2, 3] need vectors of the length 3, got [2, 2]");
  CHECK_FAILS(matvec(v[0], v), ShapeError, "matvec: a matrix needs 2 dimensions or more");

  CHECK(values(vecdot(a[0], v[1])) == Values{0.5, 5.5, 10.5});
  CHECK(values(vecdot(a, lazy(a) + 1, {.dim = 1})) == Values{26, 44, 224, 278});
  const auto z = tensor<std::complex<float>>({std::complex<float>(0, 1)}, D{});
  CHECK(values(vecdot(z, z * 2)) == Values{2});
  CHECK(vecdot(tensor<Half>({512, 512}, D{}), tensor<Half>({512, -511}, D{})).item() == 512);
  CHECK(vecdot(full<int8_t>({3}, 100, D{}), ones<int8_t>({3}, D{})).item() == 44);
  CHECK(vecdot(ones<bool>({256}, D{}), ones<bool>({256}, D{})).item());
  CHECK(values(vecdot(empty<float>({2, 0}, D{}), empty<float>({0}, D{}))) == Values{0, 0});
  CHECK_FAILS(vecdot(a, v), ShapeError, "vecdot: cannot broadcast");
  CHECK_FAILS(vecdot(v, v, {.dim = 2}), IndexError, "vecdot");

  CHECK(values(a.mT()[1]) == Values{6, 8, 10, 7, 9, 11});
  CHECK(a.mT().data() == a.data());
  CHECK_FAILS(v[0].mT(), ShapeError, "mT: a matrix needs 2 dimensions or more");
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
  CHECK(values(addmm(a, a / 0, a, {.alpha = 0})) == Values(4, not_a_number));
  CHECK(values(addmm(a, a * 0x1p-70, a * 0x1p-60, {.beta = 0, .alpha = 0x1p130})) == Values{7, 10, 15, 22});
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
  const auto counts = arange<int>(3000, D{});
  CHECK(dot(cast<double>(counts), counts.flip(0)).item() == 2998.0 * 2999 * 3000 / 6);
  CHECK(dot(counts, counts.flip(0)).item() == static_cast<int>(int64_t{2998} * 2999 * 3000 / 6));
  CHECK(dot(counts > 2998, counts > 5).item());
  CHECK(dot(full<Half>({4096}, 0.5, D{}), ones<Half>({4096}, D{})).item() == 2048);
  CHECK(values(dot(z.expand({3000}), z.expand({3000}))) == Values{-3000});
  CHECK(values(matmul(tensor<float>({1, 2}, D{}).view({2, 1, 1}).expand({2, 1, 3000}), counts)) ==
        Values{4498500, 8997000});
  CHECK_FAILS(dot(x, y.narrow(0, 0, 2)), ShapeError, "dot: cannot multiply [3] by [2]");
  CHECK(values(outer(x, y.narrow(0, 0, 2))) == Values{4, -5, 8, -10, 12, -15});
  CHECK(values(cross(x, y)) == Values{27, 6, -13});
  CHECK(values(cross(eye<int>(3, D{}), x.view({3, 1}), {.dim = 0})) == Values{0, 3, -2, -3, 0, 1, 2, -1, 0});
  CHECK(values(cross(y * 0.1, y * 0.1)) == Values{0, 0, 0});
  CHECK_FAILS(cross(x, y.narrow(0, 0, 1)), ShapeError, "cross: dimension -1 must have the size 3");
  CHECK(values(trace(arange<int>(12, D{}).view({2, 2, 3}))) == Values{4, 16});
  CHECK_FAILS(trace(x), ShapeError, "trace: a matrix needs 2 dimensions or more");
}
