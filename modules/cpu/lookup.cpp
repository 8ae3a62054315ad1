#include "parallel.h"
#include "primitives.h"

namespace wick::detail::cpu {

void search(const Lookup& lookup) {
  const Shape& shape = lookup.indices.shape;
  const Point sizes{shape[0], shape[1], shape[2]};
  visit_search(lookup, [&](const auto& shared_work) {
    parallel_for(shape.numel(), 8, [&](int64_t begin, int64_t end) {
      const auto work = shared_work;  // a copy that the stores cannot alias
      Point point{begin / sizes.inner / sizes.position, begin / sizes.inner % sizes.position, begin % sizes.inner};
      for (int64_t done = begin; done < end; ++done) {
        work(point);
        if (++point.inner < sizes.inner) continue;
        point.inner = 0;
        if (++point.position == sizes.position) point = {point.outer + 1, 0, 0};
      }
    });
  });
}

void number(const Numbering& numbering, int64_t count) {
  for (int64_t position = 0, marked = 0; position < count; ++position) {
    marked += numbering.mask[position] ? 1 : 0;
    numbering(position, marked);
  }
}

}  // namespace wick::detail::cpu
