#include <numbers>

#include "support/files.h"
//
#include "clustering.h"
#include "group_by.h"
#include "k_means.h"
#include "normals.h"
#include "sampling.h"

using namespace examples;

namespace {

template <class D>
SparseTensor<double, D> graph_of(int nodes, const std::vector<std::pair<int, int>>& edges) {
  std::string text =
      std::format("%%MatrixMarket matrix coordinate pattern symmetric\n{0} {0} {1}\n", nodes, edges.size());
  for (const auto& [from, to] : edges) text += std::format("{} {}\n", std::max(from, to) + 1, std::min(from, to) + 1);
  return load_from(text, load_matrix_market<double>).to(D{});
}

template <class D>
Tensor<BFloat16, D> five_logits(int64_t rows) {
  return tensor<BFloat16>({2, 1, 1, 0, -inf}, D{}).expand({rows, 5}).clone();
}

}  // namespace

DEVICE_TEST("the normals of a plane") {
  const auto steps = arange<float>(110, D{});
  const auto [x, y] = broadcast_tensors(steps.unsqueeze(1), steps);
  const auto found = normals(stack({x, y, x + 2 * y}, {.dim = -1}).view({-1, 3}));
  const auto expected = tensor<float>({1, 2, -1}, D{}) / std::sqrt(6.0);
  CHECK(found.shape() == Shape{12100, 3});
  CHECK(amax(abs(found * sign(found.narrow(1, 0, 1)) - expected)).item() < 1e-5);
}

DEVICE_TEST("sampling keeps the fewest tokens that reach top_p") {
  Generator generator{80};
  const auto counts = bincount(sample_tokens(five_logits<D>(10000), {5, 0.7}, generator)).to_vector();
  REQUIRE(counts.size() == 2);
  CHECK(std::abs(static_cast<double>(counts[1]) - 10000 / (1 + std::numbers::e)) < 200);
  CHECK(bincount(sample_tokens(five_logits<D>(10000), {5, 1}, generator)).numel() == 4);
  CHECK(amax(sample_tokens(five_logits<D>(100), {1, 1}, generator)).item() == 0);
}

GPU_TEST("a captured sampler follows its logits, on the caller's stream") {
  const Stream stream;
  const StreamGuard guard{stream};
  Generator captured{81};
  Generator direct{81};
  const auto logits = zeros<BFloat16>({64, 150000}, Cuda{});
  const Sampler sampler(logits, {}, captured);
  for (int step = 0; step < 3; ++step) {
    logits.assign(randn_like(logits));
    const auto tokens = sampler.next(stream);
    CHECK(values(tokens) == values(sample_tokens(logits, {}, direct)));
    CHECK(amax(sum(logits > gather(logits, 1, tokens.unsqueeze(1)), {.dims = {1}})).item() < 50);
  }
}

DEVICE_TEST("the spectrum of a path") {
  const auto path = graph_of<D>(4, {{0, 1}, {1, 2}, {2, 3}});
  constexpr double root = std::numbers::sqrt2;
  CHECK(distance(values(lowest_modes(path, 4).values), {0, 2 - root, 2, 2 + root}) < 1e-12);
  CHECK(distance(values(lowest_modes(path, 2).values), {0, 2 - root}) < 1e-12);
}

DEVICE_TEST("clustering finds cliques that single edges join") {
  std::vector<std::pair<int, int>> edges{{0, 1}, {4, 5}};
  for (int from = 0; from < 60; ++from) {
    for (int to = from + 3; to < 60; to += 3) edges.emplace_back(from, to);
  }
  const auto labels = clusters(graph_of<D>(60, edges), 3).view({20, 3});
  CHECK(all(labels == labels[0]).item());
  CHECK(values(sorted(labels[0])) == Values{0, 1, 2});
}

DEVICE_TEST("k-means finds the means of separate groups, and keeps a centre that has no points") {
  const auto points = tensor<float>({{0, 0}, {100, 0}, {2, 0}, {0, 50}, {104, 2}, {1, 3}}, D{});
  const auto starts = far_apart(points, 3);
  CHECK(values(starts) == Values{0, 0, 104, 2, 0, 50});
  const auto [centres, labels] = k_means(points, cat({starts, full<float>({1, 2}, -500, D{})}));
  CHECK(values(centres) == Values{1, 1, 102, 1, 0, 50, -500, -500});
  CHECK(values(labels) == Values{0, 1, 0, 2, 1, 0});
}

DATA_TEST("k-means of the handwritten digits ends with each centre at the mean of its points") {
  const auto digits = cast<double>(load_npy(data_file("dense/digits_x.npy"))).to(D{});
  const auto [centres, labels] = k_means(digits, far_apart(digits, 10), 60);
  const auto members = cast<double>(labels == arange<int64_t>(10, D{}).unsqueeze(1));
  CHECK(allclose(centres, matmul(members, digits) / sum(members, {.dims = {1}, .keepdim = true}), {.rtol = 1e-14}));
}

DEVICE_TEST("the best sellers of a table") {
  const Sales<D> sales{tensor<int64_t>({4006381333931, 7, 4006381333931, -2, 7}, D{}),
                       tensor<float>({2.5, 10, 3, 1, 0.5}, D{}), tensor<float>({2, 1, 4, 17, 2}, D{})};
  const auto [products, totals] = best_sellers(sales, 2);
  CHECK(values(products) == Values{-2, 4006381333931});
  CHECK(values(totals) == Values{17, 17, 17, 6});
  CHECK(values(best_sellers(sales, 10).first) == Values{-2, 4006381333931, 7});
}
