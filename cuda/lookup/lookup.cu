#include <thrust/iterator/tabulate_output_iterator.h>

#include <cub/device/device_scan.cuh>

#include "lookup.h"
#include "runtime/for_each.cuh"

namespace wick::detail::cuda {

void look_up(const Context& context, const Lookup& lookup) {
  const Shape& shape = lookup.indices.shape;
  visit_lookup(lookup, [&](const auto& work) { for_each_point(context, {shape[0], shape[1], shape[2]}, work); });
}

void number(Context& context, const Numbering& numbering, int64_t count) {
  context.run_cub([&](void* scratch, size_t& bytes) {
    return cub::DeviceScan::InclusiveScanInit(scratch, bytes, numbering.mask,
                                              thrust::make_tabulate_output_iterator(numbering),
                                              ::cuda::std::plus<int64_t>{}, int64_t{0}, count, context.stream());
  });
}

}  // namespace wick::detail::cuda
