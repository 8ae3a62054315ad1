// The primitive of random draws.
#pragma once

#include <functional>

#include "portable/random/distributions.h"
#include "primitive.h"

namespace wick::detail::backend {

/// Fills a whole, contiguous array.
struct Draw {
  const RandomSequence& sequence;
  const Array& output;
  const std::function<Philox()>& next;  ///< says where the draws start: now, or at each replay of a graph
  const Array* parameters;              ///< what the sequence reads, if anything
  bool* are_valid;                      ///< unless null, this waits, and sets it to whether the parameters are valid
};

}  // namespace wick::detail::backend
