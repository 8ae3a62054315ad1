// What the CPU's searches for nearest points share.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "backend/neighbours.h"

namespace wick::detail::cpu {

struct Candidate {
  double square;
  int64_t index;

  bool operator<(const Candidate& other) const {
    return square < other.square || (square == other.square && index < other.index);
  }
};

/// The k best of the candidates that it is offered, in a heap with the worst on top.
class Nearest {
 public:
  explicit Nearest(int64_t k) : heap_(k, absent) {}

  const Candidate& worst() const { return heap_.front(); }

  void offer(Candidate candidate) {
    if (!(candidate < worst())) return;
    size_t place = 0;
    for (size_t child = 1; child < heap_.size(); child = 2 * place + 1) {
      child += child + 1 < heap_.size() && heap_[child] < heap_[child + 1] ? 1 : 0;
      if (!(candidate < heap_[child])) break;
      heap_[std::exchange(place, child)] = heap_[child];
    }
    heap_[place] = candidate;
  }

  /// Writes one query's results, and starts anew.
  void finish(const backend::FindNearest& job, int64_t query) {
    std::sort(heap_.begin(), heap_.end());
    for (int64_t place = query * std::ssize(heap_); Candidate& candidate : heap_) {
      job.squares.as<double>()[place] = candidate.square;
      job.indices.as<int64_t>()[place++] = std::exchange(candidate, absent).index;
    }
  }

 private:
  static constexpr Candidate absent{INFINITY, highest<int64_t>};
  std::vector<Candidate> heap_;
};

class Searchable : public PointIndex {
 public:
  virtual void search(const backend::FindNearest& job) const = 0;
};

/// A k-d tree, for few dimensions.
std::shared_ptr<const Searchable> build_tree(const Array& points);

/// Products in single precision rule most points out.
std::shared_ptr<const Searchable> build_filter(const Array& points);

}  // namespace wick::detail::cpu
