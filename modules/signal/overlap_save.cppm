module;

#include "backend/signal.h"

module wick.signal:overlap_save;

import wick;

namespace wick::detail {

/// Does the job by blocks and returns true, if that costs less than `direct_cost`.
bool try_overlap_save(const backend::Correlate& job, double direct_cost, const backend::BlockCosts& costs);

}  // namespace wick::detail
