// Distances with a thread for each pair of points. The nearest are selected from those.
#include "backend/neighbours.h"
#include "runtime/for_each.cuh"

namespace wick::detail::cuda {

template <>
void run(Context& context, const backend::Distances& job) {
  const Shape& shape = job.distances.shape;
  job.visit([&](const auto& write) { for_each_point(context, {shape[0], shape[1], shape[2]}, write); });
}

template <>
void run(Context& /*context*/, const backend::IndexPoints& /*job*/) {}

template <>
void run(Context& /*context*/, const backend::FindNearest& job) {
  job.by_all_distances();
}

}  // namespace wick::detail::cuda
