// The nearest points that a search has met so far.
#pragma once

#include "core/element.h"

namespace wick::detail {

struct Candidate {
  double square;
  int64_t index;

  WICK_HOST_DEVICE bool operator<(const Candidate& other) const {
    return (square < other.square) | ((square == other.square) & (index < other.index));
  }
};

/// The k best of the candidates that it is offered, in a heap with the worst on top. It does not own its memory.
template <class Count = int64_t>
class Nearest {
 public:
  WICK_HOST_DEVICE Nearest(double* squares, int64_t* indices, Count k, Count stride = 1)
      : squares_(squares), indices_(indices), k_(k), stride_(stride) {}

  WICK_HOST_DEVICE void clear() const {
    for (Count place = 0; place < k_; ++place) set(place, {INFINITY, highest<int64_t>});
  }

  WICK_HOST_DEVICE Candidate worst() const { return at(0); }

  WICK_HOST_DEVICE void offer(Candidate candidate) const {
    if (candidate < worst()) sift_down(candidate, k_);
  }

  /// Leaves them in ascending order, and no heap.
  WICK_HOST_DEVICE void sort() const {
    for (Count size = k_ - 1; size > 0; --size) {
      const Candidate last = at(size);
      set(size, worst());
      sift_down(last, size);
    }
  }

 private:
  WICK_HOST_DEVICE Candidate at(Count place) const { return {squares_[place * stride_], indices_[place * stride_]}; }

  WICK_HOST_DEVICE void set(Count place, Candidate candidate) const {
    squares_[place * stride_] = candidate.square;
    indices_[place * stride_] = candidate.index;
  }

  /// Puts the candidate in place of the top of a heap of that size.
  WICK_HOST_DEVICE void sift_down(Candidate candidate, Count size) const {
    Count place = 0;
    for (Count child = 1; child < size; child = 2 * place + 1) {
      const Count sibling = child + 1 < size ? child + 1 : child;
      const Candidate first = at(child);
      const Candidate second = at(sibling);
      const bool takes_second = first < second;
      const Candidate worse{takes_second ? second.square : first.square, takes_second ? second.index : first.index};
      if (!(candidate < worse)) break;
      set(place, worse);
      place = takes_second ? sibling : child;
    }
    set(place, candidate);
  }

  double* squares_;
  int64_t* indices_;
  Count k_;
  Count stride_;
};

}  // namespace wick::detail
