#include "backend/sort.h"
#include "cpu/runtime/parallel.h"

namespace wick::detail::cpu {

template <>
void run(const backend::Search& job) {
  const Shape& shape = job.indices.shape;
  const Point sizes{shape[0], shape[1], shape[2]};
  job.visit([&](const auto& shared_work) {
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

}  // namespace wick::detail::cpu
