// Large float products, which some GPUs take on their tensor cores. They are held to the results of plain floats.
#include "support/matrix.h"

namespace {

using Floats = Tensor<float, Cuda>;

constexpr int64_t side = 1153;
constexpr int64_t inner = 1027;

Floats normal(const Shape& shape, Generator& generator) { return randn<float>(shape, generator).to(Cuda{}); }

Floats plain(const Floats& a, const Floats& b) { return matmul(a, b, {.precision = Precision::Plain}); }

/// Against the product in double precision, and relative to the sum of the terms' magnitudes.
double error_of(const Floats& product, const Floats& a, const Floats& b) {
  return norm((product - matmul<double>(a, b)) / (matmul<double>(abs(a), abs(b)) + 1e-300)).item();
}

bool must_take_tensor_cores() {
  const std::string kind = environment("WICK_TEST_GPU");
  return Cuda{}.properties().architecture == 90 && kind != "t4" && kind != "l4";
}

void check_no_less_accurate(const Floats& a, const Floats& b) {
  INFO(a.shape(), a.strides(), b.shape(), b.strides());
  const double error = error_of(matmul(a, b), a, b);
  const double plain_error = error_of(plain(a, b), a, b);
  CHECK(error <= plain_error);
  if (must_take_tensor_cores()) CHECK(error != plain_error);
}

void check_has_specials_of_plain(const Floats& a, const Floats& b) {
  const auto specials = [](const Floats& product) { return where(isfinite(product), 0, product); };
  CHECK(all(isclose(specials(matmul(a, b)), specials(plain(a, b)), {.equal_nan = true})).item());
}

}  // namespace

GPU_TEST("large float products are as accurate as plain ones, in any layout") {
  Generator generator{110};
  for (const int64_t terms : {int64_t{512}, inner, int64_t{4096}}) {
    const Floats a = normal({side, terms}, generator);
    const Floats b = normal({side + 7, terms}, generator);
    for (const Floats& left : {a, a.mT().contiguous().mT(), a.narrow(0, 1, side - 1)}) {
      for (const Floats& right : {b.mT(), b.mT().contiguous()}) check_no_less_accurate(left, right);
    }
    check_no_less_accurate(abs(a), abs(b).mT());
  }
  const Floats heads = normal({3, 300, 4, inner}, generator).transpose(1, 2);
  check_no_less_accurate(heads, heads.flip(2).contiguous().mT());
}

GPU_TEST("large float products of a matrix and its own transpose, for even and odd counts of tiles") {
  Generator generator{116};
  for (const Shape& shape : {Shape{side, inner}, Shape{1100, 9001}, Shape{2000, 4100}, Shape{5, 300, inner}}) {
    const Floats a = normal(shape, generator);
    for (const Floats& left : {a, a.mT().contiguous().mT()}) {
      check_no_less_accurate(left, left.mT());
      const Floats gram = matmul(left, left.mT());
      if (must_take_tensor_cores()) CHECK(equal(gram, gram.mT()));
    }
    if (a.ndim() > 2) continue;
    const Floats whole = round(a * 3);
    const Floats start = round(normal({shape[0], shape[0]}, generator) * 9);
    const auto exact = matmul<double>(whole, whole.mT());
    CHECK(all(addmm(start, whole, whole.mT(), {.beta = 3, .alpha = -2}) == start * 3 - exact * 2).item());
    CHECK(all(linear(whole, whole, start[0]) == exact + start[0]).item());
  }
  const Floats square = normal({side, side}, generator);
  check_no_less_accurate(square, square);
  check_no_less_accurate(square, square.narrow(0, 0, 1000).mT());
  const Floats diagonal = diag(square[0]);
  CHECK(equal(matmul(diagonal, diagonal.mT()), diagonal * diagonal));
}

GPU_TEST("large float products share the long sums of their last tiles among blocks") {
  Generator generator{117};
  for (const auto [rows, terms, columns] : {std::array{800, 2048, 900}, {1500, 20011, 1450}, {2170, 3073, 2040}}) {
    const Floats a = normal({rows, terms}, generator);
    const Floats b = normal({terms, columns}, generator);
    check_no_less_accurate(a, b);
    const Floats whole = round(a * 3);
    CHECK(equal(cast<double>(matmul(whole, sign(b))), matmul<double>(whole, sign(b))));
  }
}

GPU_TEST("large float products keep the digits of rows and columns of any scale") {
  Generator generator{111};
  const Floats scales = logspace<float>(-12, 12, side, Cuda{});
  const Floats a = normal({side, inner}, generator);
  const Floats b = normal({inner, side}, generator);
  check_no_less_accurate(a * scales.unsqueeze(1), b * scales);
  check_no_less_accurate(exp(a), b);
  check_no_less_accurate(maximum(a, 0) * (scales > 1).unsqueeze(1), b);
}

GPU_TEST("large float products do without halves where those would lose") {
  Generator generator{112};
  const Floats a = normal({side, side}, generator);
  const Floats permutation = roll(eye<float>(side, Cuda{}), {5}, {.dims = {0}});
  CHECK(equal(matmul(permutation, a), roll(a, {5}, {.dims = {0}})));
  CHECK(equal(matmul(a, eye<float>(side, Cuda{})), a));
  const Floats scales = logspace<float>(-10, 10, side, Cuda{});
  check_no_less_accurate(a * scales, a / scales.unsqueeze(1));
  check_no_less_accurate(a * 1e17, a * 1e17);
  check_no_less_accurate(a * 1e-21, a * 1e-21);
  check_has_specials_of_plain(abs(a) * 1e19, -abs(a) * 1e19);
  const Floats sparse = where(a > 2, a, 0).narrow(1, 3, inner);
  for (const Floats& left : {sparse, sparse.mT().contiguous().mT(), stack({sparse, -sparse})}) {
    const Floats right = left.flip(-2).contiguous().narrow(-2, 0, 1100).mT();
    check_no_less_accurate(left, right);
    check_no_less_accurate(left, right.contiguous());
  }
  for (const double special : {inf, -inf, not_a_number}) {
    const Floats spoilt = a.clone();
    spoilt(side - 1, side - 1).assign(special);
    check_has_specials_of_plain(spoilt, a);
    check_has_specials_of_plain(a, spoilt);
  }
}

GPU_TEST("large float products count the terms of each sum where both factors have many zeros") {
  Generator generator{115};
  const Floats a = relu(normal({1501, 2051}, generator));
  const Floats b = relu(normal({2051, 1411}, generator));
  check_no_less_accurate(a.narrow(0, 0, side), b.narrow(1, 0, side));
  a[3].assign(0);
  check_no_less_accurate(a, b);
  const auto has_double_sums = [&] {
    return count_nonzero(matmul(a, b) != cast<float>(matmul<double>(a, b))).item() < side;
  };
  CHECK_FALSE(has_double_sums());
  // The last sum is left with one term, which halves would round.
  b.select(1, -1).assign(where(a[-1] > 0, 0, 1.7));
  a(-1, 0).assign(1.1);
  b(0, -1).assign(1.3);
  CHECK(matmul(a, b).at({-1, -1}) == 1.1F * 1.3F);
  if (must_take_tensor_cores()) CHECK(has_double_sums());
}

GPU_TEST("large float products of small integers are exact") {
  Generator generator{113};
  const Floats whole = round(normal({side, side}, generator) * 20);
  CHECK(equal(cast<double>(matmul(whole, whole)), matmul<double>(whole, whole)));
  const Floats with_large = sign(whole) * 3 + eye<float>(side, Cuda{}) * 2050;
  CHECK(equal(cast<double>(matmul(with_large, with_large)), matmul<double>(with_large, with_large)));
}

GPU_TEST("large float products take their terms, and decide anew in each replay of a graph") {
  Generator generator{114};
  const Floats a = normal({side, side}, generator);
  const Floats b = normal({side, side}, generator);
  const Floats result = empty_like(a);
  const Floats sum = empty_like(a);
  const Graph graph = Graph::capture([&] {
    result.assign(linear(a, b, b[0]));
    sum.assign(addmm(b, a, b, {.beta = 3, .alpha = -2}));
  });
  for (const Floats& given : {a.clone(), eye<float>(side, Cuda{})}) {
    a.assign(given);
    graph.replay();
    CHECK(amax(abs(result - (matmul<double>(a, b.mT()) + b[0]))).item() < 5e-4);
    CHECK(amax(abs(sum - (b * 3 - matmul<double>(a, b) * 2))).item() < 1e-3);
  }
}
