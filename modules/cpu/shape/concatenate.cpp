// Fills a few rows at a time from all parts, so that the result is written once however narrow they are.
#include "backend/shape.h"
#include "cpu/pointwise/tiling.h"
#include "cpu/runtime/parallel.h"

namespace wick::detail::cpu {

template <>
void run(const backend::Concatenate& job) {
  const int64_t width = job.output.numel() / job.rows;
  // Threads can share each copy of a wide part.
  if (width / std::ssize(job.parts) >= parallel_grain) return job.decomposition();
  const int64_t element_size = job.output.element_size();
  const PatchCopy copy = patch_copy(element_size);
  const int64_t height = ceil_div(Tiling::long_tile, width / std::ssize(job.parts));
  parallel_for(ceil_div(job.rows, height), height * width, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin * height; row < end * height; row += height) {
      std::byte* target = job.output.data + row * width * element_size;
      for (const Array& part : job.parts) {
        const int64_t columns = part.numel() / job.rows;
        copy({target, 1, width}, {part.data + row * columns * element_size, 1, columns}, columns,
             std::min(height, job.rows - row));
        target += columns * element_size;
      }
    }
  });
}

}  // namespace wick::detail::cpu
