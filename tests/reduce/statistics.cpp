#include "support/lines.h"

static_assert(std::same_as<decltype(var(Tensor<std::complex<float>>{})), Tensor<float>>);
static_assert(std::same_as<decltype(norm(Tensor<int>{})), Tensor<double>>);
static_assert(std::same_as<decltype(dist(Tensor<Half>{}, Tensor<int>{})), Tensor<Half>>);
static_assert(std::same_as<decltype(softmax(lazy(Tensor<Half, Cuda>{}))), Tensor<Half, Cuda>>);

namespace {

Wide variance_of(const Values& line, double correction) {
  const auto count = static_cast<long double>(line.size());
  const Wide centre = total_of(line) / count;
  long double squares = 0;
  for (const Wide value : line) squares += std::norm(value - centre);
  return squares / std::max(count - correction, 0.0L);
}

Wide norm_of(const Values& line, double p) {
  long double total = p == -inf ? inf : 0;
  for (const Wide value : line) {
    const long double size = std::abs(value);
    if (std::isinf(p)) total = p > 0 ? std::max(total, size) : std::min(total, size);
    if (!std::isinf(p)) total += size == 0 && p == 0 ? 0 : std::pow(size, p);
  }
  return p == 0 || std::isinf(p) ? total : std::pow(total, 1.0L / p);
}

Wide log_of_exponentials(const Values& line) {
  long double total = 0;
  for (const Wide value : line) total += std::exp(value.real());
  return std::log(total);
}

template <class D>
void check_softmax(const AnyTensor<>& x, int64_t dim, bool takes_logarithm) {
  INFO(x.dtype(), x.shape(), x.strides(), " along ", dim);
  const auto result = takes_logarithm ? log_softmax(mirror<D>(x), {dim}) : softmax(mirror<D>(x), {dim});
  REQUIRE(result.is_contiguous());
  const std::vector<Values> found = lines_of(result, {dim});
  std::vector<Values> lines = lines_of(x, {dim});
  const double tolerance = epsilon(x.dtype()) + 16 * epsilon(promote(x.dtype(), DType::Float32));
  double worst = 0;
  for (size_t index = 0; index < lines.size(); ++index) {
    const long double shift = log_of_exponentials(lines[index]).real();
    for (Wide& value : lines[index]) value = takes_logarithm ? value.real() - shift : std::exp(value.real() - shift);
    // Half has fewer digits below 2^-14.
    worst = std::max(worst, relative_distance(found[index], lines[index], takes_logarithm ? 1 : 0x1p-14));
  }
  REQUIRE(worst <= tolerance);
}

}  // namespace

DEVICE_TEST("var and stddev over any dimensions, strides and dtypes") {
  Draw draw(100);
  for (int round = 0; round < 55; ++round) {
    const bool is_skinny = round >= 45;
    const Shape shape = is_skinny ? skinny_shapes[round % 5] : draw_full_shape(draw, 3, 20000);
    const Dims dims = is_skinny ? Dims{round % 2} : draw_dims(draw, shape);
    const AnyTensor<> x = draw_tensor(draw, shape, is_skinny ? DType::Float32 : all_dtypes[round % all_dtypes.size()]);
    const VarianceOptions options{.dims = dims, .correction = static_cast<double>(round % 3)};
    INFO(x.dtype(), shape, x.strides(), " over ", dims, " less ", options.correction);
    Values expected =
        for_each_line(lines_of(x, dims), [&](const Values& line) { return variance_of(line, options.correction); });
    const auto variances = var(mirror<D>(x), options);
    const double tolerance = epsilon(variances.dtype()) + 32 * epsilon(DType::Float64);
    REQUIRE(relative_distance(values(variances), expected) <= tolerance);
    for (Wide& value : expected) value = std::sqrt(value.real());
    REQUIRE(relative_distance(values(stddev(mirror<D>(x), options)), expected) <= 2 * tolerance);
  }
}

DEVICE_TEST("spreads neither cancel nor overflow") {
  CHECK(var(tensor<float>({16777213, 16777214, 16777215}, D{})).item() == 1);
  CHECK(var(tensor<double>({1e16, 1e16 + 2}, D{})).item() == 2);
  CHECK(var(full<double>({1001}, 0.1, D{})).item() == 0);
  CHECK(var(full<float>({100001}, 0.1, D{})).item() == 0);
  CHECK(stddev(tensor<float>({3e38F, -3e38F}, D{}), {.correction = 0}).item() == 3e38F);
  CHECK(stddev(tensor<Half>({60000, -60000}, D{}), {.correction = 0}).item() == 60000);
  for (const double size : {0x1p1023, 0x1p600, 0x1p-600, 0x1p-1060})
    CHECK(stddev(tensor<double>({size, -size}, D{}), {.correction = 0}).item() == size);
  const auto spike = zeros<float>({1 << 20}, D{});
  spike[0].assign(1024);
  CHECK(var(spike).item() == 1);
  CHECK(values(var(tensor<float>({{1, inf}, {1, not_a_number}}, D{}), {.dims = {1}})) ==
        Values{not_a_number, not_a_number});
  CHECK(values(var(tensor<float>({5}, D{}))) == Values{not_a_number});
  CHECK(values(stddev(empty<float>({0}, D{}))) == Values{not_a_number});
  CHECK(var(lazy(tensor<float>({{1}, {3}}, D{})) + tensor<float>({0, 4}, D{}), {.correction = 0}).item() == 5);
}

DEVICE_TEST("norms of every order over any dimensions, strides and dtypes") {
  Draw draw(101);
  const std::vector<double> orders{2, 0, 1, inf, -inf, 3, 0.5, -1};
  for (int round = 0; round < 64; ++round) {
    const Shape shape = draw.shape(3, 60);
    const Dims dims = draw_dims(draw, shape);
    const AnyTensor<> x = draw_tensor(draw, shape, all_dtypes[round % all_dtypes.size()]);
    const double p = orders[round % orders.size()];
    INFO(x.dtype(), shape, x.strides(), " over ", dims, " of order ", p);
    const auto norms = norm(mirror<D>(x), {.p = p, .dims = dims, .keepdim = true});
    REQUIRE(norms.shape() == kept_shape(shape, dims));
    REQUIRE(relative_distance(values(norms), for_each_line(lines_of(x, dims), [&](const Values& line) {
                                return norm_of(line, p);
                              })) <= 4 * epsilon(norms.dtype()));
  }
}

DEVICE_TEST("norms and distances neither overflow nor underflow") {
  for (const float unit : {0x1p120F, 0x1p-140F}) {
    CHECK(norm(tensor<float>({3, -4}, D{}) * unit).item() == 5 * unit);
    CHECK(norm(tensor<float>({3, 4, -5}, D{}) * unit, {.p = 3}).item() == doctest::Approx(6 * unit).scale(0));
  }
  for (const double unit : {0x1p1020, 0x1p499, 0x1p-452, 0x1p-1070}) {
    CHECK(norm(tensor<double>({3, -4}, D{}) * unit).item() == 5 * unit);
    CHECK(norm(tensor<double>({1, 1}, D{}) * 2 * unit, {.p = -1}).item() == unit);
  }
  CHECK(norm(full<Half>({10000}, 300, D{})).item() == 30000);
  for (const double p : {2.0, 3.0}) {
    CHECK(values(norm(tensor<double>({{inf, 1}, {not_a_number, inf}, {0, 0}}, D{}), {.p = p, .dims = {1}})) ==
          Values{inf, not_a_number, 0});
  }
  CHECK(dist(tensor<uint8_t>({0, 4}, D{}), tensor<uint8_t>({3, 0}, D{})).item() == 5);
  CHECK(dist(tensor<int64_t>({(int64_t{1} << 62) + 1, -3}, D{}), tensor<int64_t>({int64_t{1} << 62, 4}, D{}), {.p = 1})
            .item() == 8);
  CHECK(values(dist(tensor<float>({{3, 4}, {0, 1}}, D{}), zeros<float>({2}, D{}), {.dims = {1}})) == Values{5, 1});
  CHECK_FAILS(norm(ones<float>({1}, D{}), {.p = not_a_number}), ValueError, "norm: p must be a number");
}

DEVICE_TEST("renorm shrinks only the slices that are too long") {
  const auto x = tensor<double>({{3, 4}, {0.5, 0}, {0, 0}, {0x1p1000, 0}}, D{});
  CHECK(values(renorm(x, 2, 0, 2.5)) == Values{1.5, 2, 0.5, 0, 0, 0, 2.5, 0});
  CHECK(values(renorm(x.transpose(0, 1), inf, -1, 2)) == Values{1.5, 0.5, 0, 2, 2, 0, 0, 0});
  CHECK(values(renorm(full<Half>({1, 4}, 40960, D{}), 1, 0, 8)) == Values{2, 2, 2, 2});
  CHECK_FAILS(renorm(x, 0, 0, 1), ValueError, "renorm: p must be above 0");
  CHECK_FAILS(renorm(x[0], 2, 0, 1), ShapeError, "2 dimensions or more");
}

DEVICE_TEST("logsumexp over any dimensions, strides and dtypes") {
  Draw draw(102);
  for (int round = 0; round < 39; ++round) {
    const Shape shape = draw.shape(3, 40000);
    const Dims dims = draw_dims(draw, shape);
    const AnyTensor<> x = draw_tensor(draw, shape, ordered_dtypes[round % ordered_dtypes.size()]);
    INFO(x.dtype(), shape, x.strides(), " over ", dims);
    const auto found = logsumexp(mirror<D>(x), {dims});
    REQUIRE(relative_distance(values(found), for_each_line(lines_of(x, dims), log_of_exponentials), 1) <=
            8 * epsilon(found.dtype()));
  }
  const auto edges = tensor<float>({{1e30, -1e30}, {-inf, -inf}, {inf, inf}, {-inf, 2}, {1, not_a_number}}, D{});
  CHECK(values(logsumexp(edges, {.dims = {1}})) == Values{1e30F, -inf, inf, 2, not_a_number});
}

DEVICE_TEST("var_mean over any dimensions, strides and dtypes") {
  Draw draw(105);
  for (const DType dtype : all_dtypes) {
    const AnyTensor<> x = draw_tensor(draw, draw_full_shape(draw, 3, 20000), dtype);
    const Dims dims = draw_dims(draw, x.shape());
    INFO(dtype, x.shape(), x.strides(), dims);
    const auto [variances, means] = var_mean(mirror<D>(x), {.dims = dims, .correction = 0});
    const std::vector<Values> lines = lines_of(x, dims);
    const Values centres =
        for_each_line(lines, [](const Values& line) { return total_of(line) / static_cast<long double>(line.size()); });
    const Values spreads = for_each_line(lines, [](const Values& line) { return variance_of(line, 0); });
    REQUIRE(relative_distance(values(means), centres, 1) <= epsilon(means.dtype()));
    REQUIRE(relative_distance(values(variances), spreads, 1) <= 4 * epsilon(variances.dtype()));
  }
  CHECK(values(var_mean(empty<float>({0}, D{})).mean) == Values{not_a_number});
}

DEVICE_TEST("softmax for any dimension, strides and dtype") {
  Draw draw(103);
  for (int round = 0; round < 48; ++round) {
    const Shape shape = draw_full_shape(draw, 3, 20000);
    const DType dtype = inexact_dtypes[round % 4];
    const AnyTensor<> x = draw.strided(draw.fractions(shape.numel(), dtype), shape, dtype);
    check_softmax<D>(x, round % 3 == 0 ? draw.integer(0, shape.size() - 1) : shape.size() - 1, round / 4 % 2 == 0);
  }
}

DEVICE_TEST("softmax of lines on both sides of what registers hold") {
  Draw draw(104);
  for (const int64_t length : {3, 4, 5, 32, 1000, 4096, 16385, 32767, 32768, 32769}) {
    for (const DType dtype : {DType::Float32, DType::BFloat16, DType::Float64})
      check_softmax<D>(host_tensor(draw.values(3 * length, dtype), {3, length}, dtype), 1, false);
  }
}

DEVICE_TEST("softmax of large, masked and infinite values") {
  for (const int64_t length : {3, 40000}) {
    const auto x = full<float>({5, length}, -inf, D{});
    x.narrow(1, 0, 2).assign(tensor<float>({{1e30, 1e30}, {-inf, -1e30}, {inf, 0}, {-inf, -inf}, {0, not_a_number}}));
    constexpr double no = not_a_number;
    CHECK(values(softmax(x).narrow(1, 0, 3)) == Values{0.5, 0.5, 0, 0, 1, 0, no, no, no, no, no, no, no, no, no});
    CHECK(values(log_softmax(lazy(x) / 2).narrow(1, 0, 3)[1]) == Values{-inf, 0, -inf});
  }
  CHECK(softmax(tensor<float>(7, D{})).item() == 1);
  CHECK(softmax(empty<float>({2, 0}, D{})).shape() == Shape{2, 0});
  CHECK_FAILS(softmax(AnyTensor<D>(ones<int>({1}, D{}))), DTypeError, "softmax: the elements must be Floating");
}

DEVICE_TEST("dim stands for dims of one dimension") {
  const auto x = tensor<float>({{3, 4}, {6, 8}}, D{});
  CHECK(values(sum(x, {.dim = 1})) == Values{7, 14});
  CHECK(amax(x, {.dim = 0, .keepdim = true}).shape() == Shape{1, 2});
  CHECK(values(var(x, {.dim = -1, .correction = 0})) == Values{0.25, 1});
  CHECK(values(var_mean(x, {.dim = 0}).mean) == Values{4.5, 6});
  CHECK(values(norm(x, {.dim = 1})) == Values{5, 10});
  CHECK(values(dist(x, x * 2, {.p = 1, .dim = 0})) == Values{9, 12});
  CHECK(logsumexp(x, {.dim = 0}).shape() == Shape{2});
  CHECK(values(count_nonzero(x > 3, {.dim = 1})) == Values{1, 2});
  CHECK(values(sum(to_sparse(x), {.dim = 0})) == Values{9, 12});
  CHECK(values(roll(x, 1, {.dim = 0})) == Values{6, 8, 3, 4});
  CHECK_FAILS(sum(x, {.dims = {0}, .dim = 1}), ValueError, "sum: give .dim or .dims, not both");
  CHECK_FAILS(mean(x, {.dim = 2}), IndexError, "mean");
}
