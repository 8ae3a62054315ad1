// The whole jobs of examples/, as torch_jobs.py has them. Include it after measure.h, <optional> and `import wick;`.
#pragma once

#include "clustering.h"
#include "conjugate_gradients.h"
#include "group_by.h"
#include "k_means.h"
#include "kalman.h"
#include "normals.h"
#include "registration.h"
#include "ridge.h"
#include "sampling.h"
#include "transformer.h"

/// Its result stays on the device, for the next block.
template <class T, Device D>
std::function<void()> transformer(const Tensor<T, D>& x, int64_t heads) {
  return [x, block = examples::random_block<T>(x.size(2), heads, default_generator(), D{})] { (void)block(x); };
}

/// From the inputs on the device to the result on the host.
template <Device D>
std::function<void()> job(const Case& given, const std::vector<AnyTensor<D>>& x) {
  const int64_t size = given.parameter;
  if (given.operation == "job_normals") return [=] { (void)examples::normals(get<float>(x[0]), size).to(Cpu{}); };
  if (given.operation == "job_k_means") {
    return [=, points = get<float>(x[0])] {
      (void)examples::k_means(points, points.narrow(0, 0, size)).centres.to(Cpu{});
    };
  }
  if (given.operation == "job_group_by") {
    return [=] {
      const auto [products, totals] =
          examples::best_sellers<D>({get<int64_t>(x[0]), get<float>(x[1]), get<float>(x[2])}, size);
      (void)std::pair(products.to(Cpu{}), totals.to(Cpu{}));
    };
  }
  if (given.operation == "job_clustering") {
    return [=] {
      const auto edges = sparse_coo(x[0], get<double>(x[1]), {size, size});
      (void)examples::clusters(edges + edges.transpose(0, 1), 8).to(Cpu{});
    };
  }
  if (given.operation == "job_kalman") {
    return [=, model = examples::constant_velocity(3, 0.1, 0.01, 1, D{})] {
      (void)examples::track(model, get<float>(x[0]), 10).states.to(Cpu{});
    };
  }
  if (given.operation == "job_registration") {
    return [source = get<float>(x[0]), target = get<float>(x[0] + 1)] {
      const auto [rotation, translation] = examples::register_clouds(source, target);
      (void)std::pair(rotation.to(Cpu{}), translation.to(Cpu{}));
    };
  }
  if (given.operation == "job_conjugate_gradients") {
    return [=, solver = examples::ConjugateGradients(examples::poisson_matrix(x[0].size(0), D{}))]() mutable {
      (void)solver.solve(flatten(get<double>(x[0])), 0, size).to(Cpu{});
    };
  }
  if (given.operation == "job_ridge") {
    return [=] {
      const auto [weights, intercepts] = examples::ridge(get<float>(x[0]), get<float>(x[1]), 1);
      (void)std::pair(weights.to(Cpu{}), intercepts.to(Cpu{}));
    };
  }
  if (given.operation == "job_transformer")
    return x[0].dtype() == DType::Float16 ? transformer(get<Half>(x[0]), size) : transformer(get<float>(x[0]), size);
  const auto logits = get<BFloat16>(x[0]);
  if constexpr (std::same_as<D, Cuda>) {
    const examples::Sampler sampler(logits, {.top_k = size}, default_generator());
    return [sampler] { (void)sampler.next(Stream::current()).to(Cpu{}); };
  } else {
    return [=] { examples::sample_tokens(logits, {.top_k = size}, default_generator()); };
  }
}
