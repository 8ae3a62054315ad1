// The examples that estimate, solve and predict, against plain loops and known answers.
#include <numbers>
#include <optional>

#include "support/testing.h"
//
#include "conjugate_gradients.h"
#include "kalman.h"
#include "registration.h"
#include "ridge.h"
#include "transformer.h"

using namespace examples;

namespace {

using Row = std::vector<double>;
using Weights = Layer<float, Cpu>;

Row normed(Row x, const Weights& by) {
  const auto size = static_cast<double>(x.size());
  const double centre = std::reduce(x.begin(), x.end()) / size;
  for (double& value : x) value -= centre;
  const double spread = std::sqrt(std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / size + 1e-5);
  for (int64_t i = 0; i < std::ssize(x); ++i) x[i] = x[i] / spread * by.weight.at({i}) + by.bias.at({i});
  return x;
}

Row through(const Row& x, const Weights& by) {
  Row y(by.bias.numel());
  for (int64_t out = 0; out < std::ssize(y); ++out) {
    y[out] = by.bias.at({out});
    for (int64_t in = 0; in < std::ssize(x); ++in) y[out] += x[in] * by.weight.at({out, in});
  }
  return y;
}

Row added(Row a, const Row& b) {
  std::ranges::transform(a, b, a.begin(), std::plus{});
  return a;
}

/// For the last of these tokens, each of which has its query, key and value.
Row attended(const std::vector<Row>& tokens, int64_t heads) {
  const int64_t width = std::ssize(tokens[0]) / 3;
  const int64_t size = width / heads;
  Row result(width);
  for (int64_t first = 0; first < width; first += size) {
    double total = 0;
    for (const Row& token : tokens) {
      const double* query = &tokens.back()[first];
      const double weight =
          std::exp(std::inner_product(query, query + size, &token[width + first], 0.0) / std::sqrt(size));
      total += weight;
      for (int64_t i = first; i < first + size; ++i) result[i] += weight * token[2 * width + i];
    }
    for (int64_t i = first; i < first + size; ++i) result[i] /= total;
  }
  return result;
}

Values block_by_loops(const TransformerBlock<float, Cpu>& block, const Tensor<float>& x) {
  Values result;
  for (int64_t sequence = 0; sequence < x.size(0); ++sequence) {
    std::vector<Row> seen;
    for (int64_t place = 0; place < x.size(1); ++place) {
      const Row token = cast<double>(x(sequence, place)).to_vector();
      seen.push_back(through(normed(token, block.first_norm), block.attend));
      const Row y = added(token, through(attended(seen, block.heads), block.project));
      Row hidden = through(normed(y, block.second_norm), block.widen);
      for (double& value : hidden) value *= std::erfc(-value / std::numbers::sqrt2) / 2;
      for (const double value : added(y, through(hidden, block.narrow))) result.emplace_back(value);
    }
  }
  return result;
}

}  // namespace

DEVICE_TEST("a bank of Kalman filters agrees with the equations of one axis") {
  Generator generator{82};
  const auto measured = randn<float>({12, 70, 3}, generator) + arange<float>(12).view({12, 1, 1});
  const auto found = track(constant_velocity(3, 0.5, 0.01, 2, D{}), measured.to(D{}), 10);
  const auto states = found.states.to(Cpu{});
  for (int64_t filter = 0; filter < 70; ++filter) {
    const int64_t axis = filter % 3;
    double x = 0;
    double v = 0;
    double xx = 10;
    double xv = 0;
    double vv = 10;
    for (int64_t step = 0; step < 12; ++step) {
      x += v / 2;
      xx += xv + vv / 4 + 0.01;
      xv += vv / 2;
      vv += 0.01;
      const double surprise = (measured.at({step, filter, axis}) - x) / (xx + 2);
      x += xx * surprise;
      v += xv * surprise;
      vv -= xv * xv / (xx + 2);
      xv *= 2 / (xx + 2);
      xx *= 2 / (xx + 2);
    }
    CHECK(distance({states.at({filter, axis}), states.at({filter, axis + 3})}, {x, v}) < 1e-4);
    CHECK(std::abs(found.covariances.at({filter, axis, axis + 3}) - xv) < 1e-5);
  }
}

DEVICE_TEST("registration undoes a small motion, and never reflects") {
  Generator generator{83};
  const auto source = rand<float>({3000, 3}, generator, D{});
  const double cosine = std::cos(0.05);
  const double sine = std::sin(0.05);
  const RigidMotion<D> motion{tensor<float>({{cosine, -sine, 0}, {sine, cosine, 0}, {0, 0, 1}}, D{}),
                              tensor<float>({0.01, -0.02, 0.015}, D{})};
  const auto found = register_clouds(source, motion(source).flip(0), 40);
  CHECK(distance(values(found.rotation), values(motion.rotation)) < 1e-5);
  CHECK(distance(values(found.translation), values(motion.translation)) < 1e-5);

  const auto flat = tensor<float>({{3, 0, 0}, {-3, 0, 0}, {0, 2, 0}, {0, -2, 0}, {0, 0, 1}, {0, 0, -1}}, D{});
  const auto mirrored = flat * tensor<float>({1, 1, -1}, D{});
  CHECK(distance(values(best_motion(flat, mirrored).rotation), {1, 0, 0, 0, 1, 0, 0, 0, 1}) < 1e-6);
}

DEVICE_TEST("conjugate gradients solve Poisson's equation, for one right side after another") {
  constexpr int64_t side = 37;
  ConjugateGradients solver(poisson_matrix(side, D{}));
  Generator generator{84};
  for (int round = 0; round < 2; ++round) {
    const auto b = randn<double>({side, side}, generator);
    const auto x = pad(solver.solve(flatten(b).to(D{}), 1e-12, 1000).view({side, side}), {{1, 1}, {1, 1}}).to(Cpu{});
    Values image;
    for (int64_t i = 1; i <= side; ++i) {
      for (int64_t j = 1; j <= side; ++j) {
        image.emplace_back(4 * x.at({i, j}) - x.at({i - 1, j}) - x.at({i + 1, j}) - x.at({i, j - 1}) -
                           x.at({i, j + 1}));
      }
    }
    CHECK(distance(image, values(b)) < 1e-10);
  }
  CHECK(values(ConjugateGradients(poisson_matrix(2, D{})).solve(ones<double>({4}, D{}), 0, 100)) ==
        Values{0.5, 0.5, 0.5, 0.5});
}

DEVICE_TEST("ridge regression shrinks the weights of orthogonal features, and not the intercept") {
  const auto samples = tensor<float>({{11, 2}, {11, -2}, {9, 2}, {9, -2}}, D{});
  const auto targets = linear(samples, tensor<float>({{3, 5}}, D{})) + 7;
  const auto [weights, intercepts] = ridge(samples, targets, 4);
  CHECK(distance(values(weights), {3.0 * 4 / 8, 5.0 * 16 / 20}) < 1e-6);
  CHECK(distance(values(intercepts), {37 - 15}) < 1e-5);
}

DEVICE_TEST("a transformer block agrees with plain loops") {
  Generator generator{85};
  const auto x = randn<float>({2, 9, 24}, generator);
  const auto block = [](auto element, auto device) {
    Generator same{86};
    return random_block<decltype(element)>(24, 3, same, device);
  };
  const Values expected = block_by_loops(block(0.0F, Cpu{}), x);
  CHECK(distance(values(block(0.0F, D{})(x.to(D{}))), expected) < 2e-5);
  CHECK(distance(values(block(Half{}, D{})(cast<Half>(x).to(D{}))), expected) < 2e-2);
}
