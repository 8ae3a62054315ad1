// What the CPU's searches for nearest points share.
#pragma once

#include <algorithm>
#include <vector>

#include "backend/neighbours.h"
#include "portable/nearest.h"

namespace wick::detail::cpu {

/// Empty, in the query's own part of the results.
inline Nearest<> start_nearest(const backend::FindNearest& job, int64_t query) {
  const int64_t k = job.squares.shape[1];
  const Nearest nearest(job.squares.as<double>() + query * k, job.indices.as<int64_t>() + query * k, k);
  nearest.clear();
  return nearest;
}

/// Fills the coordinates from that query's first on.
inline void read_queries(const backend::FindNearest& job, int64_t first, std::vector<double>& coordinates) {
  job.visit([&](const auto* queries, const auto* /*points*/) {
    std::copy_n(queries + first * job.queries.shape[1], coordinates.size(), coordinates.begin());
  });
}

class Searchable : public PointIndex {
 public:
  virtual void search(const backend::FindNearest& job) const = 0;
};

/// A k-d tree, for few dimensions.
std::shared_ptr<const Searchable> build_tree(const Array& points);

/// Products in single precision rule most points out.
std::shared_ptr<const Searchable> build_filter(const Array& points);

}  // namespace wick::detail::cpu
