// The least work that takes each path of the kernels for sorts and small matrices, so that racecheck gets through it.
#include "support/ordering.h"

namespace {

void check_sorts(DType dtype) {
  Draw draw(60);
  for (const Shape& shape :
       {Shape{9, 7, 1}, Shape{2, 1000, 1}, Shape{1, 3000, 1}, Shape{1, 300, 5}, Shape{1, 17000, 1}}) {
    for (const Spread spread : {Spread::Smooth, Spread::Wild}) {
      const AnyTensor<> x = spread_values(draw, shape, dtype, spread);
      stable_window(x, 1, false, 0, shape[1]).check(sort(x.to(Cuda{}), {.dim = 1}));
    }
  }
}

}  // namespace

GPU_TEST("each kernel sorts bytes") { check_sorts(DType::Int8); }
GPU_TEST("each kernel sorts floats") { check_sorts(DType::Float32); }
GPU_TEST("each kernel sorts doubles") { check_sorts(DType::Float64); }

GPU_TEST("each kernel repairs near ties, or gives up on them") {
  for (const int64_t run : {7, 20, 2000}) {
    const auto x = floor_divide(arange<int64_t>(2000), run) * (int64_t{1} << 50) - arange<int64_t>(2000);
    x[0].assign(int64_t{1} << 62);
    stable_window(x, 0, false, 0, 2000).check(sort(x.to(Cuda{})));
  }
}

GPU_TEST("each kernel selects") {
  Draw draw(61);
  for (const int64_t length : {100, 3000, 17000}) {
    const AnyTensor<> x = spread_values(draw, {2, length}, DType::Float32, Spread::Masked);
    for (const int64_t k : {5, 50, 300}) {
      if (k < length) stable_window(x, 1, true, 0, k).check(topk(x.to(Cuda{}), k));
    }
    stable_window(x, 1, false, (length - 1) / 2, 1).check(median(x.to(Cuda{}), {.dim = 1, .keepdim = true}));
  }
}

GPU_TEST("each kernel sorts segments and searches") {
  Draw draw(62);
  const AnyTensor<> x = spread_values(draw, {21000}, DType::Float32, Spread::Smooth);
  const auto offsets = tensor<int>({0, 3, 40, 3000, 21000});
  CHECK(values(segmented_sort(x.to(Cuda{}), offsets.to(Cuda{})).indices) == values(segmented_sort(x, offsets).indices));
  const auto steps = arange<int>(512, Cuda{}).expand({200, 512});
  CHECK(values(searchsorted(steps, steps)) == values(steps));
  CHECK(values(unique(floor_divide(steps[0], 256)).counts) == Values{256, 256});
}

GPU_TEST("each kernel factors small matrices") {
  Generator generator{63};
  for (const int64_t order : {3, 9, 20, 40}) {
    CAPTURE(order);
    const auto b = randn<double>({3, order, order}, generator);
    const auto a = matmul(b, b.transpose(1, 2)) + eye<double>(order);
    const auto check_same = [&](const auto& operation) {
      CHECK(distance(values(operation(a.to(Cuda{}))), values(operation(a))) < 1e-9);
    };
    check_same([](const auto& x) { return solve(x, x.narrow(2, 0, 2)) + solve(x, x.narrow(2, 0, 1)); });
    check_same([](const auto& x) { return cholesky_inverse(cholesky(x)) + inv(x); });
    check_same([](const auto& x) { return slogdet(x).logabsdet; });
    check_same([](const auto& x) { return eigh(x).values; });
    check_same([](const auto& x) { return qr(x).q; });
    check_same([](const auto& x) { return sorted(abs(eigvals(x + triu(x)))); });
    if (order > 20) continue;
    check_same([](const auto& x) { return pinv(x); });
    check_same([](const auto& x) { return lstsq(x.narrow(1, 0, 2), x.narrow(1, 0, 2)).solution; });
    check_same([](const auto& x) { return lstsq(x.narrow(2, 0, 1).expand({-1, -1, 2}), x).solution; });
  }
  const auto tall = randn<double>({3000, 70}, generator);
  CHECK(distance(values(qr(tall.to(Cuda{})).r), values(qr(tall).r)) < 1e-9);
  const auto large = eye<double>(165, Cuda{}) * 4;
  CHECK(values(solve(large.flip(0), large[0])) == values(large[-1] / 4));
  CHECK(values(cholesky(large.expand({3, -1, -1}))[2]) == values(large / 2));
}

GPU_TEST("each kernel reduces, scans and moves") {
  Generator generator{64};
  for (const Shape& shape : {Shape{1, 40000}, Shape{700, 3}, Shape{40, 600}, Shape{3000, 40}}) {
    const auto x = cast<float>(randint(0, 9, shape, generator));
    const auto check_same = [&](const auto& operation) {
      CHECK(distance(values(operation(x.to(Cuda{}))), values(operation(x))) < 1e-5);
    };
    for (const int64_t dim : {0, 1}) {
      INFO(shape, dim);
      check_same([&](const auto& y) { return sum(y, {.dims = {dim}}) + argmax(y, {.dim = dim}); });
      check_same([&](const auto& y) { return cumsum(y, {.dim = dim}); });
      check_same([&](const auto& y) { return softmax(y, {.dim = dim}); });
      check_same([&](const auto& y) { return scatter_add(cat({y, y}), dim, cast<int>(y) % y.size(dim), y); });
    }
    check_same([](const auto& y) { return bincount(cast<int>(masked_select(y, y > 2))); });
  }
}
