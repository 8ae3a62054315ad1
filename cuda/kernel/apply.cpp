#include "backend/kernel.h"
#include "pointwise/launch.h"

namespace wick::detail::cuda {

template <>
void run(Context& context, const backend::ApplyCode& job) {
  const auto kernel = [&](Traversal traversal) { return kernel_for(context.gpu(), job.code, job.assigned, traversal); };
  split_and_launch(context, {job.assigned.count(), job.code.constants, kernel}, std::move(job.loop));
}

}  // namespace wick::detail::cuda
