// Runs the jobs of the headers beside it on files, on the GPU if there is one.
#include <algorithm>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <string>
#include <vector>

import wick;

#include "clustering.h"
#include "group_by.h"
#include "k_means.h"
#include "normals.h"
#include "sampling.h"

namespace {

using namespace examples;

constexpr const char* usage =
    "usage: wick_jobs normals POINTS.npy NEIGHBOURS [RESULT.npy]\n"
    "       wick_jobs kmeans POINTS.npy CLUSTERS [RESULT.npy]\n"
    "       wick_jobs rank SALES.npy PRODUCTS [RESULT.npy]\n"
    "       wick_jobs sample LOGITS.npy TOP_K [RESULT.npy]\n"
    "       wick_jobs cluster GRAPH.mtx CLUSTERS [RESULT.npy]";

/// Each row of the table has a product, a price and a quantity. Those of the result have the totals.
template <Device D>
Tensor<double, D> rank(const AnyTensor<D>& table, int64_t count) {
  if (table.ndim() != 2 || table.size(1) != 3) throw ShapeError("rank: the sales must be n x 3");
  const auto [products, totals] = best_sellers<D>(
      {cast<int64_t>(table.select(1, 0)), cast<float>(table.select(1, 1)), cast<float>(table.select(1, 2))}, count);
  return cat({cast<double>(products).unsqueeze(1), cast<double>(totals)}, {.dim = 1});
}

template <Device D>
AnyTensor<> run(const std::string& job, const std::string& file, int64_t count) {
  if (job == "normals") return normals(cast<float>(load_npy(file)).to(D{}), count).to(Cpu{});
  if (job == "kmeans") {
    const auto points = cast<float>(load_npy(file)).to(D{});
    if (points.ndim() != 2 || points.size(0) < count)
      throw ShapeError("kmeans: the points must be n x d, with n >= CLUSTERS");
    return k_means(points, far_apart(points, count)).labels.to(Cpu{});
  }
  if (job == "rank") return rank(load_npy(file).to(D{}), count).to(Cpu{});
  if (job == "sample")
    return sample_tokens(cast<BFloat16>(load_npy(file)).to(D{}), {.top_k = count}, default_generator()).to(Cpu{});
  if (job != "cluster") throw ValueError(usage);
  const auto edges = load_matrix_market(file).to(D{});
  edges.values().assign(abs(edges.values()));
  return clusters(edges + edges.transpose(0, 1), count).to(Cpu{});
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const int64_t count = words.size() == 3 || words.size() == 4 ? std::strtol(words[2].c_str(), nullptr, 10) : 0;
  if (count < 1) throw ValueError(usage);
  const AnyTensor<> result = (Cuda::available() ? run<Cuda> : run<Cpu>)(words[0], words[1], count);
  if (words.size() == 4) save_npy(words[3], result);
  std::cout << result << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
