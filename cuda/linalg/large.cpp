// Which matrices the methods that rest on products take.
#include "backend/linalg.h"
#include "runtime/context.h"

namespace wick::detail::cuda {
namespace {

/// From this order on, the search for pivots takes longer than the rest of a solution.
constexpr int least_order_without_pivoting = 1025;

/// Up to so many columns, a product is bound by memory even where doubles are slow.
constexpr int most_columns_for_slow_doubles = 32;

bool suits_products(const Gpu& gpu, Routine routine, const backend::SolveLarge::Sizes& a) {
  if (is_lu(routine)) return gpu.has_fast_doubles && a.count == 1 && a.rows >= least_order_without_pivoting;
  return gpu.has_fast_doubles || routine == Routine::Lstsq || a.columns <= most_columns_for_slow_doubles;
}

}  // namespace

template <>
void run(Context& context, const backend::SolveLarge& job) {
  if (!suits_products(context.gpu(), job.routine, job.sizes) || !job.by_products()) job.stable();
}

}  // namespace wick::detail::cuda
