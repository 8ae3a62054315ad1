// Expressions with reductions and views, beside the eager calls and plain loops.
#include "support/lines.h"

static_assert(std::same_as<decltype(lazy(Tensor<uint8_t>{}).sum(0)), Expr<int64_t>>);
static_assert(std::same_as<decltype(lazy(Tensor<int, Cuda>{}).mean(0)), Expr<double, Cuda>>);
static_assert(std::same_as<decltype(lazy(Tensor<std::complex<float>>{}).var(0)), Expr<float>>);
static_assert(std::same_as<decltype(lazy(AnyTensor<>{}).amax(0).squeeze(0)), AnyExpr<>>);

namespace {

/// One value, as an expression and as the eager calls give it.
template <class D>
struct Both {
  AnyExpr<D> fused;
  AnyTensor<D> eager;
  std::string text;
};

/// Draws graphs in which rounding errors stay small: no step is steep, or decides by a computed value.
template <class D>
class GraphDraw {
 public:
  GraphDraw(Draw& draw, const Shape& shape, DType dtype) : draw_(draw), dtype_(dtype) {
    made_.push_back(tensor_of(shape));
  }

  const Both<D>& last() const { return made_.back(); }
  const Both<D>& any() { return made_[draw_.integer(0, std::ssize(made_) - 1)]; }

  void add_step() {
    const Both<D> x = draw_.integer(0, 2) == 0 ? any() : last();
    const int64_t kind = draw_.integer(0, 9);
    if (kind < 2 || x.eager.ndim() == 0) return made_.push_back(unary(x));
    if (kind < 5) return made_.push_back(binary(x, partner(x)));
    if (kind == 5) return made_.push_back(view(x));
    made_.push_back(reduction(x));
    if (kind < 9) made_.push_back(binary(x, last()));
  }

 private:
  Both<D> tensor_of(const Shape& shape) {
    Values drawn = draw_.fractions(shape.numel(), dtype_);
    if (!drawn.empty() && draw_.integer(0, 5) == 0)
      drawn[draw_.bits() % drawn.size()] = draw_.one_of<double>({inf, -inf, not_a_number});
    const AnyTensor<> host =
        draw_.integer(0, 1) == 0 ? host_tensor(drawn, shape, dtype_) : draw_.strided(drawn, shape, dtype_);
    const AnyTensor<D> x = mirror<D>(host);
    return {lazy(x), x, std::format("{}{}", shape, x.strides())};
  }

  Both<D> partner(const Both<D>& x) {
    const Both<D>& other = any();
    if (other.eager.shape() == x.eager.shape() && draw_.integer(0, 2) > 0) return other;
    return tensor_of(draw_.narrower(x.eager.shape()));
  }

  template <class Function>
  static Both<D> apply(std::string_view name, const Function& function, const std::same_as<Both<D>> auto&... xs) {
    return {function(xs.fused...), function(xs.eager...),
            std::format("{}({})", name, ((xs.text + " ") + ...)).substr(0, 999)};
  }

  Both<D> unary(const Both<D>& x) {
    const int64_t kind = draw_.integer(0, 2);
    if (kind == 0) return apply("tanh", [](const auto& a) { return tanh(a); }, x);
    if (kind == 1) return apply("decay", [](const auto& a) { return exp(-abs(a)); }, x);
    return apply("affine", [](const auto& a) { return a * 0.5 + 0.25; }, x);
  }

  Both<D> binary(const Both<D>& x, const Both<D>& y) {
    const int64_t kind = draw_.integer(0, 2);
    if (kind == 0) return apply("maximum", [](const auto& a, const auto& b) { return maximum(a, b); }, x, y);
    if (kind == 1) return apply("gate", [](const auto& a, const auto& b) { return a * (sigmoid(b) + 0.25); }, x, y);
    return apply("subtract", [](const auto& a, const auto& b) { return a - b; }, x, y);
  }

  int64_t dim_of(const Both<D>& x) { return draw_.integer(0, 2) > 0 ? -1 : draw_.integer(0, x.eager.ndim() - 1); }

  Both<D> view(const Both<D>& x) {
    const int64_t dim = dim_of(x);
    const Slice range{.start = draw_.integer(-2, 2), .step = draw_.one_of<int64_t>({1, 1, 2, -1})};
    const int64_t kind = draw_.integer(0, 5);
    if (kind == 0) return apply("unsqueeze", [&](const auto& a) { return a.unsqueeze(dim); }, x);
    if (kind == 1) return apply("squeeze", [&](const auto& a) { return a.squeeze(dim); }, x);
    if (kind == 2) return apply("transpose", [&](const auto& a) { return a.transpose(0, -1); }, x);
    if (kind == 3) return apply("reshape", [&](const auto& a) { return a.reshape({x.eager.numel()}); }, x);
    if (kind == 4 && x.eager.size(0) > 0) return apply("select", [&](const auto& a) { return a(-1); }, x);
    return apply("slice", [&](const auto& a) { return a.slice(dim, range); }, x);
  }

  Both<D> reduction(const Both<D>& x) {
    const int64_t dim = dim_of(x);
    const ReduceOptions options{.dims = {dim}, .keepdim = true};
    const auto text = [&](std::string_view name) { return std::format("{}{}({})", name, dim, x.text); };
    const int64_t length = x.eager.size(dim);
    const int64_t kind = draw_.integer(0, length > 0 ? 4 : 2);
    if (kind == 0) return {x.fused.sum(dim) / (length + 1), sum(x.eager, options) / (length + 1), text("sum")};
    if (kind == 1) return {x.fused.mean(dim), mean(x.eager, options), text("mean")};
    if (kind == 2) return {x.fused.var(dim), var(x.eager, {.dims = {dim}, .keepdim = true}), text("var")};
    if (kind == 3) return {x.fused.amax(dim), amax(x.eager, options), text("amax")};
    return {x.fused.amin(dim), amin(x.eager, options), text("amin")};
  }

  Draw& draw_;
  DType dtype_;
  std::vector<Both<D>> made_;
};

template <class D>
void check_graphs(uint64_t seed, const std::vector<Shape>& shapes) {
  Draw draw(seed);
  for (const Shape& shape : shapes) {
    const DType dtype = draw.one_of<DType>({DType::Float32, DType::Float32, DType::Float64, DType::Float16});
    GraphDraw<D> graph(draw, shape, dtype);
    for (int64_t steps = draw.integer(2, 7); steps > 0; --steps) graph.add_step();
    const Both<D>& result = graph.last();
    const Both<D>& other = graph.any();
    INFO(dtype, " ", result.text, " beside ", other.text);
    const auto check = [&](const AnyTensor<D>& found, const AnyTensor<D>& expected) {
      REQUIRE(found.shape() == expected.shape());
      REQUIRE(found.dtype() == expected.dtype());
      REQUIRE(relative_distance(values(found), values(expected), 1) <= 8 * epsilon(dtype));
    };
    const int64_t use = draw.integer(0, 3);
    if (use == 0) {
      const auto [first, second] = eval(result.fused, other.fused);
      check(first, result.eager);
      check(second, other.eager);
    } else if (use == 1) {
      check(mirror<D>(draw.strided(result.eager.shape(), dtype)).assign(result.fused), result.eager);
    } else if (use == 2) {
      check(mean(result.fused, {.dims = {-1}}), mean(result.eager, {.dims = {-1}}));
    } else {
      const AnyTensor<D> found = result.fused;
      check(found, result.eager);
      REQUIRE(host_bytes(found.to(Cpu{})) == host_bytes(eval(result.fused).to(Cpu{})));
    }
  }
}

template <class D>
void check_small_graphs(uint64_t seed) {
  Draw draw(seed);
  std::vector<Shape> shapes(std::same_as<D, Cpu> ? 1000 : 20);  // the GPU compiles kernels for each
  std::ranges::generate(shapes, [&] { return draw.shape(3, 3000); });
  check_graphs<D>(seed, shapes);
}

/// Checks x less its lines' means, and those means and the largest values, all from one `eval`.
template <class D>
void check_centring(const Shape& shape, int64_t dim, DType dtype) {
  INFO(dtype, shape, " along ", dim);
  Draw draw(shape.numel());
  const AnyTensor<> x = host_tensor(draw.values(shape.numel(), dtype), shape, dtype);
  const auto there = lazy(mirror<D>(x));
  const auto centre = there.mean(dim);
  const auto [centred, means, spans] = eval(there - centre, centre, (there - centre).amax(dim));
  std::vector<Values> lines = lines_of(x, {dim});
  const std::vector<Values> found = lines_of(centred, {dim});
  Values expected_means;
  Values expected_spans;
  double worst = 0;
  for (size_t index = 0; index < lines.size(); ++index) {
    expected_means.push_back(total_of(lines[index]) / static_cast<long double>(lines[index].size()));
    for (Wide& value : lines[index]) value -= expected_means.back();
    expected_spans.push_back(std::ranges::max(lines[index], {}, [](Wide value) { return value.real(); }));
    worst = std::max(worst, relative_distance(found[index], lines[index], 32));
  }
  CHECK(worst <= epsilon(dtype));
  CHECK(relative_distance(values(means), expected_means, 1) <= epsilon(dtype));
  CHECK(relative_distance(values(spans), expected_spans, 32) <= epsilon(dtype));
}

}  // namespace

DEVICE_TEST("random graphs give what the eager calls give") { check_small_graphs<D>(170); }
DEVICE_TEST("more random graphs give what the eager calls give") { check_small_graphs<D>(171); }

DEVICE_TEST("random graphs over many lines, and long ones") {
  check_graphs<D>(172, skinny_shapes);
  check_graphs<D>(173, {{2, 300001}, {300001, 2}, {5, 40000}, {4000, 33}, {7, 11, 2048}});
}

DEVICE_TEST("several results from rows of every length") {
  for (const int64_t length : {1,    3,     5,     6,     23,    24,     33,     96,     257,    1000,   1025,
                               1030, 12288, 16385, 32769, 65536, 131072, 131073, 262144, 262145, 2097153})
    check_centring<D>({length < 2000 ? 301 : 2, length}, 1, DType::Float32);
  check_centring<D>({37, 140001}, 1, DType::Float32);  // more lines than a GPU holds at once
  for (const int64_t length : {7, 8, 259, 4100, 70000, 140001}) {
    for (const DType dtype : {DType::Float16, DType::Float64}) check_centring<D>({3, length}, 1, dtype);
  }
}

DEVICE_TEST("rows that start anywhere, beside a vector that all share") {
  Draw draw(175);
  for (const int64_t length : {3, 17, 256, 1023, 20002}) {
    for (const int64_t start : {0, 1, 3}) {
      INFO(length, " from ", start);
      const auto drawn = [&](int64_t count) {
        return mirror<D>(host_tensor(draw.values(count, DType::Float32), {count}, DType::Float32));
      };
      const auto x = drawn(start + 35 * length)[Slice{.start = start}].view({35, length});
      const auto weight = drawn(length + 1)[Slice{.start = 1}];
      const auto expected = values((x * weight - amax(x * weight, {.dims = {1}, .keepdim = true})) * x);
      const auto weighted = lazy(x) * weight;
      const auto fused = (weighted - weighted.amax(1)) * x;
      CHECK(values(eval(fused)) == expected);
      x.assign(fused);
      CHECK(values(x) == expected);
    }
  }
}

DEVICE_TEST("several results from columns of every length") {
  for (const int64_t length : {2, 32, 33, 200, 513, 2048, 4096, 4097, 20000})
    check_centring<D>({2, length, length < 1000 ? 301 : 17}, 1, DType::Float32);
  check_centring<D>({1000, 50}, 0, DType::Float64);
}

DEVICE_TEST("reductions of expressions keep the eager calls' range and digits") {
  const auto floats = lazy(tensor<float>({{1e8, 1, -1e8}, {3e38, 3e38, -3e38}}, D{}));
  const auto doubles = lazy(tensor<double>({{1e17, 1, -1e17}, {1e308, 1e308, -1e308}}, D{}));
  // A view unrolls so short a sum.
  CHECK(values(eval(floats.sum(1) * 1)) == Values{1, 3e38F});
  CHECK(values(eval(floats.sum(1).squeeze(1))) == Values{1, 3e38F});
  CHECK(values(eval(doubles.sum(1) * 1)) == Values{1, 1e308});
  CHECK(values(eval(doubles.sum(1).squeeze(1))) == Values{1, 1e308});
  const auto squares = (floats * floats).sum(1).squeeze(1);
  CHECK(values(eval(squares)) == values(sum(eval(floats * floats), {.dims = {1}})));
  CHECK(values(eval(abs(doubles).sum(1).squeeze(1))) == Values{2e17, inf});
  CHECK(values(eval(abs(doubles).mean(1).squeeze(1))) == values(mean(eval(abs(doubles)), {.dims = {1}})));
  const auto longs = lazy(tensor<int64_t>({{1LL << 62, (1LL << 62) + 2}}, D{}));
  CHECK(eval(longs.var(1) + 0).item() == 2);
  CHECK(eval(longs - longs.amin(1)).at({0, 1}) == 2);
  CHECK(eval((longs > 0).sum(1).squeeze(1)).item() == 2);
  const auto z = lazy(tensor<std::complex<double>>({{1, 2}, {3, 6}}, D{}).view({1, -1}));
  CHECK(values(eval(z - z.mean(1))) == values(eval(z) - mean(z)));
}

DEVICE_TEST("a softmax that is written out gives the same NaN at any length") {
  for (const int64_t length : {40, 300000, 2200000}) {
    const auto x = zeros<float>({4, length}, D{});
    x(0, 7).assign(not_a_number);
    x(1, 7).assign(inf);
    x[2].assign(-inf);
    const auto scores = lazy(x);
    const auto largest = scores.amax(1);
    const auto total = exp(scores - largest).sum(1);
    const auto [found_largest, found_total] = eval(largest, total);
    CHECK(values(found_largest) == Values{not_a_number, inf, -inf, 0});
    CHECK(values(found_total) == Values{not_a_number, not_a_number, not_a_number, static_cast<double>(length)});
  }
}

DEVICE_TEST("nearest points, by a short sum within a long reduction") {
  Draw draw(174);
  for (const auto [queries, dims] : {std::array{50, 1}, {50, 3}, {301, 3}, {900, 2}, {50, 8}, {50, 9}}) {
    const Values as = draw.values(queries * dims, DType::Float32);
    const Values bs = draw.values(700 * dims, DType::Float32);
    Values expected;
    for (int64_t a = 0; a < queries; ++a) {
      std::vector<long double> distances(700);
      for (int64_t b = 0; b < 700; ++b) {
        for (int64_t dim = 0; dim < dims; ++dim) distances[b] += std::norm(as[a * dims + dim] - bs[b * dims + dim]);
      }
      expected.emplace_back(std::ranges::min_element(distances) - distances.begin());
    }
    const auto a = mirror<D>(host_tensor(as, {queries, dims}, DType::Float32));
    const auto b = mirror<D>(host_tensor(bs, {700, dims}, DType::Float32));
    CHECK(values(argmin(pow(lazy(a.unsqueeze(1)) - b, 2).sum(-1), {.dim = 1})) == expected);
  }
}

DEVICE_TEST("reductions of an outer product, with the longer factor on either side") {
  for (const auto [rows, columns] : {std::array<int64_t, 2>{131, 9000}, {9000, 131}}) {
    const auto a = arange<double>(rows, D{});
    const auto table = lazy(a.unsqueeze(1)) * arange<double>(columns, D{});
    CHECK(equal(sum(table, {.dims = {1}}), a * (columns * (columns - 1) / 2)));
    CHECK(equal(amax(table, {.dims = {1}}), a * (columns - 1)));
    CHECK(equal(argmax(table, {.dim = 1}), (a > 0) * (columns - 1)));
  }
}

GPU_TEST("fused work allocates only its result") {
  const auto allocations = [](const auto& work) {
    const int64_t before = Cuda{}.memory_stats().allocation_count;
    (void)work();
    return Cuda{}.memory_stats().allocation_count - before;
  };
  const auto x = lazy(randn<float>({300, 1000}, Cuda{}));
  // So many lines fill a GPU, and are not cut into parts.
  const auto queries = lazy(randn<float>({2000000, 1, 3}, Cuda{}));
  const auto points = lazy(randn<float>({5000, 3}, Cuda{}));
  const auto centred = x - x.mean(-1);
  CHECK(allocations([&] { return eval(centred * rsqrt((centred * centred).mean(-1) + 1e-5F)); }) == 1);
  CHECK(allocations([&] { return eval(x / abs(x).amax(0)); }) == 1);
  CHECK(allocations([&] { return eval(exp(x)(Slice{.start = 1}) - exp(x)(Slice{.stop = -1})); }) == 1);
  CHECK(allocations([&] { return argmax(pow(queries - points, 2).sum(-1), {.dim = 1}); }) == 1);
}

GPU_TEST("streams run rows that span the grid side by side") {
  const auto x = randn<float>({40, 300000}, Cuda{});
  const auto expected = x - amax(x, {.dims = {1}, .keepdim = true});
  Cuda{}.synchronize();
  const std::array<Stream, 3> streams{};
  std::vector<Tensor<float, Cuda>> results;
  for (size_t call = 0; call < 4 * streams.size(); ++call) {
    const StreamGuard guard{streams.at(call % streams.size())};
    results.emplace_back(lazy(x) - lazy(x).amax(1));
  }
  Cuda{}.synchronize();
  for (const auto& result : results) CHECK(equal(result, expected));
}

DEVICE_TEST("a sum of many shifted or strided views, in one to four dimensions") {
  Draw draw(176);
  for (const Shape& shape : {Shape{130}, Shape{5000}, Shape{7, 201}, Shape{3, 6, 140}, Shape{3, 4, 5, 131}}) {
    for (const DType dtype : {DType::Int16, DType::Float32, DType::Float64}) {
      INFO(dtype, shape);
      const auto x = mirror<D>(host_tensor(draw.values(shape.numel(), dtype), shape, dtype));
      const auto part = [&](int64_t start) {
        auto view = x.slice(-1, {start, shape[-1] - 3 + start, dtype == DType::Float32 ? 1 : 3});
        for (int dim = 0; dim + 1 < shape.size(); ++dim) view = view.narrow(dim, start % 2, shape[dim] - 1);
        return view;
      };
      const auto fused = lazy(part(0)) + part(1) - part(2) + part(3);
      const Values expected = values(part(0) + part(1) - part(2) + part(3));
      CHECK(values(eval(fused)) == expected);
      const auto strided = stack({part(0), part(0)}, {.dim = -1}).select(-1, 1);
      CHECK(values(strided.assign(fused)) == expected);
    }
  }
}

DEVICE_TEST("a stencil from slices, applied many times before it is evaluated") {
  constexpr int64_t size = 64;
  auto u = lazy(arange<double>(size, D{}));
  u = u * u;
  // The mean of (i - 1)^2 and (i + 1)^2 is i^2 + 1.
  for (int round = 0; round < 30; ++round) u = (u(Slice{.stop = -2}) + u(Slice{.start = 2})) / 2;
  CHECK(values(eval(u)) == Values{930, 991, 1054, 1119});
}

DEVICE_TEST("reductions along both dimensions in turn") {
  auto fused = lazy(tensor<double>({{1, 2}, {3, 4}}, D{}));
  for (int round = 0; round < 100; ++round) {
    fused = fused / fused.sum(0);
    fused = fused / fused.sum(1);
  }
  // Sinkhorn's scaling keeps the ratio of the diagonals' products.
  const double corner = 2 / (2 + std::sqrt(6.0));
  CHECK(distance(values(eval(fused)), {corner, 1 - corner, 1 - corner, corner}) < 1e-14);
}

DEVICE_TEST("an expression with reductions is assigned over its own operands") {
  const auto x = tensor<float>({{1, 3}, {10, 30}}, D{});
  x -= lazy(x).mean(1);
  CHECK(values(x) == Values{-1, 1, -10, 10});
  x.assign(lazy(x).transpose(0, 1) * lazy(x).amax(1));
  CHECK(values(x) == Values{-1, -10, 10, 100});
  x.narrow(1, 0, 1).assign(lazy(x).sum(1));
  CHECK(values(x) == Values{-11, -10, 110, 100});
  x.assign(lazy(x).amin(0));
  CHECK(values(x) == Values{-11, -10, -11, -10});
  CHECK_FAILS(x[0].assign(lazy(x) - lazy(x).sum(1)), ShapeError, "does not fit the target's shape");
  CHECK_FAILS(x[0].expand({2, 2}).assign(lazy(x) - lazy(x).sum(1)), ValueError, "cannot write");
}

DEVICE_TEST("reductions and views are checked as they are built, and read nothing until they are evaluated") {
  const auto x = zeros<float>({2, 30}, D{});
  const auto later = lazy(x).sum(1).squeeze(1);
  x += 1;
  const Tensor<float, D> first = later;
  first += 1;
  CHECK(values(eval(later)) == Values{30, 30});
  CHECK_FAILS(lazy(x).mean(2), IndexError, "mean: dimension 2");
  CHECK_FAILS(lazy(x).sum(0) + zeros<float>({4}, D{}), ShapeError, "cannot broadcast [1, 30] with [4]");
  CHECK_FAILS(lazy(x).slice(1, {.stop = 0}).amax(1), ShapeError, "amax");
  CHECK_FAILS(later(2), IndexError, "index 2 is out of range");
  CHECK_FAILS(later.reshape({3}), ShapeError, "reshape: the 2 elements");
  CHECK_FAILS(later.transpose(0, 1), IndexError, "transpose");
  CHECK_FAILS(lazy(AnyTensor<D>(zeros<std::complex<float>>({1}, D{}))).amin(0), DTypeError, "amin");
  CHECK(eval(lazy(tensor<float>(7, D{})).mean(0) + 1).item() == 8);
}

DEVICE_TEST("operations that need their operands in memory take expressions") {
  const auto a = lazy(tensor<double>({{2, 0}, {0, 1}}, D{})) * 2;
  const auto index = lazy(tensor<int>({0}, D{})) + 1;
  CHECK(values(sort(a).values) == Values{0, 4, 0, 2});
  CHECK(values(topk(a, 1).indices) == Values{0, 1});
  CHECK(values(unique(a).values) == Values{0, 2, 4});
  CHECK(values(matmul(a, a)) == Values{16, 0, 0, 4});
  CHECK(values(solve(a, a.sum(1))) == Values{1, 1});
  CHECK(values(eigh(a).values) == Values{2, 4});
  CHECK(values(qr(a).r) == values(qr(eval(a)).r));
  CHECK(values(index_select(a, 0, index)) == Values{0, 2});
  CHECK(values(index_add(zeros_like(a), 0, index, a.sum(0))) == Values{0, 0, 4, 2});
  CHECK(values(cat({a(0), a(1)})) == Values{4, 0, 0, 2});
  CHECK(values(split(a, 1)[1]) == Values{0, 2});
  CHECK(values(bincount(index, a(0, Slice{.stop = 1}))) == Values{0, 4});
  CHECK(values(cumsum(a - a.amax(1))) == Values{0, -4, -2, -2});
  CHECK(values(matmul(to_sparse(eval(a)), a(0))) == Values{16, 0});
}
