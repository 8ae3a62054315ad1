#include <source_location>

#include "support/nist.h"
//
#include "sharded.h"

namespace {

AnyTensor<> draw_matrix(Draw& draw, int64_t rows, int64_t columns, DType dtype) {
  return draw.strided(draw.fractions(rows * columns, dtype), {rows, columns}, dtype);
}

template <TensorLike A, TensorLike B>
void check_close(const A& found, const B& expected, double tolerance,
                 std::source_location place = std::source_location::current()) {
  INFO("line ", place.line());
  CHECK(found.shape() == expected.shape());
  CHECK(distance(values(found), values(expected)) <= tolerance);
}

/// How many epsilons two backward stable solutions may differ by.
double sensitivity(const AnyTensor<>& a, const AnyTensor<>& solution) {
  if (a.numel() == 0) return 0;
  const AnyTensor<> singular = svdvals(a);
  return 4 * (singular[0] / singular[-1] * (1 + norm(solution))).item<double>();
}

const std::vector<Shape> shapes{{300, 7}, {9, 9}, {4, 6}, {1, 1}, {0, 3}, {5, 0}, {2000, 40}};

}  // namespace

DEVICE_TEST("qr and svd of shards rebuild the matrix from orthonormal factors") {
  Draw draw(231);
  for (const DType dtype : solvable_dtypes) {
    for (const Shape& shape : shapes) {
      INFO(dtype, shape);
      const AnyTensor<> whole = draw_matrix(draw, shape[0], shape[1], dtype);
      const AnyTensor<> wide = cast(whole, DType::Complex128);
      const AnySharded<D> a = spread<D>(draw, whole);
      const double tolerance = 30 * epsilon(dtype);
      const double scale = std::sqrt(shape[0]) + 1;
      const auto identity = eye<double>(std::min(shape[0], shape[1]));
      check_close(gram(a), matmul(conj(whole).mT(), whole), tolerance * scale * scale);

      const auto [q, r] = qr(a);
      check_close(gram(q), identity, tolerance);
      check_close(matmul(q.gather(), r), whole, tolerance * scale);
      check_close(r, triu(r), 0);
      check_close(abs(qr(a, {QrMode::R}).r), abs(qr(wide).r), tolerance * scale);
      check_same_everywhere(r);

      const auto [u, s, vh] = svd(a);
      check_close(gram(u), identity, tolerance);
      check_close(matmul(u.gather() * s, vh), whole, tolerance * scale);
      check_close(s, svdvals(wide), tolerance * scale);
      check_same_everywhere(vh);
    }
  }
  const AnySharded<D> a = spread<D>(draw, ones<float>({6, 2}));
  CHECK_FAILS(qr(a, {QrMode::Complete}), ValueError, "no complete q");
  CHECK_FAILS(svd(a, {.full_matrices = true}), ValueError, "thin");
  CHECK_FAILS(gram(spread<D>(draw, ones<float>({6}))), ShapeError, "needs a matrix");
}

DEVICE_TEST("lstsq of shards is that of the whole system, by normal equations or by reflections") {
  Draw draw(232);
  for (const DType dtype : solvable_dtypes) {
    for (const Shape& shape : shapes) {
      INFO(dtype, shape);
      const AnyTensor<> a = draw_matrix(draw, shape[0], shape[1], dtype);
      const AnyTensor<> sides = draw_matrix(draw, shape[0], shape[0] == 300 ? 40 : 2, dtype);
      for (const AnyTensor<>& b : {sides, sides.select(1, 0)}) {
        for (const LstsqOptions& options : {LstsqOptions{}, LstsqOptions{.rcond = 1e-9}}) {
          const AnySharded<D> left = spread<D>(draw, a);
          const auto fit = lstsq(left, spread<D>(draw, b), options);
          const auto expected = lstsq(a, b, options);
          CHECK(fit.solution.dtype() == dtype);
          check_close(fit.solution, expected.solution, sensitivity(a, expected.solution) * epsilon(dtype));
          check_close(fit.residuals, expected.residuals, 30 * epsilon(dtype) * static_cast<double>(shape[0]));
          CHECK(bits(fit.rank) == bits(expected.rank));
          check_same_everywhere(fit.solution);
        }
      }
    }
  }
  const AnySharded<D> a = spread<D>(draw, ones<float>({6, 2}));
  CHECK_FAILS(lstsq(a, spread<D>(draw, ones<float>({5}))), ShapeError, "with the rows of a");
  CHECK_FAILS(lstsq(a, spread<D>(draw, ones<int>({6}))), DTypeError, "lstsq");
}

DEVICE_TEST("a deficient rank gives the shortest solution, and the columns' units do not matter") {
  Draw draw(233);
  for (const DType dtype : {DType::Float32, DType::Float64}) {
    const AnyTensor<> independent = draw_matrix(draw, 200000, 2, dtype);
    const AnyTensor<> dependent = cat({independent, independent.narrow(1, 0, 1) * 3}, {.dim = 1});
    const AnySharded<D> b = spread<D>(draw, independent.select(1, 0) * 10 + independent.select(1, 1));
    const auto fit = lstsq(spread<D>(draw, dependent), b);
    CHECK(fit.rank.item() == 2);
    check_close(fit.solution, tensor<double>({1, 1, 3}), 100 * epsilon(dtype));
    const double unit = dtype == DType::Float32 ? 0x1p-100 : 0x1p-700;
    const auto units = cast(tensor<double>({unit, 1 / unit}), dtype);
    const auto scaled = lstsq(spread<D>(draw, independent * units), b);
    check_close(scaled.solution.to(Cpu{}) * units, tensor<double>({10, 1}), 100 * epsilon(dtype));
  }
}

DATA_TEST("lstsq of shards reaches NIST's certified values") {
  Draw draw(234);
  for (const auto& [name, wanted] : nist_digits) {
    INFO(name);
    const NistSet set(name);
    const AnySharded<D> a =
        spread<D>(draw, host_tensor(set.design, {set.responses.size(), set.parameters.size()}, DType::Float64));
    Values ratios =
        values(lstsq(a, spread<D>(draw, host_tensor(set.responses, {set.responses.size()}, DType::Float64))).solution);
    for (size_t index = 0; index < ratios.size(); ++index) ratios[index] /= set.parameters[index];
    CHECK(distance(ratios, Values(set.parameters.size(), Wide{1})) < std::pow(10, -wanted));
  }
}

DEVICE_TEST("a factorisation sends a few squares, however many rows there are") {
  const World world;
  Generator generator{static_cast<uint64_t>(world.rank())};
  const auto a = shard(world, randn<double>({5000, 12}, generator, device_of<D>(world)));
  const auto b = a.map([](const auto& rows) { return rows.select(1, 0); });
  constexpr int64_t square = 13 * 13 * sizeof(double);
  const auto levels = static_cast<int64_t>(std::ceil(std::log2(world.size())));
  CHECK(bytes_sent([&] { static_cast<void>(gram(a)); }) <= square);
  CHECK(bytes_sent([&] { static_cast<void>(lstsq(a, b)); }) <= 2 * square);
  CHECK(bytes_sent([&] { static_cast<void>(lstsq(a, b, {.rcond = 0})); }) <= square);
  CHECK(bytes_sent([&] { static_cast<void>(svd(a)); }) <= (levels + 1) * square);
}
