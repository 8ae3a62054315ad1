// Joins many arrays in one launch. Each thread finds the part that its output comes from by binary search. Threads
// follow the output, so that narrow parts are still written in whole sectors.
#include "backend/shape.h"
#include "pointwise/arguments.h"
#include "pointwise/pack.cuh"
#include "portable/search.h"
#include "runtime/context.h"

namespace wick::detail::cuda {
namespace {

constexpr int most_parts = 128;
constexpr int64_t most_units = int64_t{1} << 30;
constexpr int64_t least_bytes_for_own_launch = int64_t{16} << 20;  ///< on average, of parts with long rows
constexpr int64_t least_bytes_in_long_row = 1024;

template <class Unit>
inline constexpr int items = sizeof(Unit) == 16 ? 2 : 8;

/// Sizes are in units.
struct ConcatenateArguments {
  struct Part {
    const std::byte* data;
    uint32_t start;
    uint32_t width;
  };

  std::byte* output;
  uint32_t output_width;
  uint32_t units;
  Divisor width;  ///< of these parts together
  uint32_t count;
  Part parts[most_parts];
};

template <class Unit>
__global__ void __launch_bounds__(block_threads) concatenate_kernel(const __grid_constant__ ConcatenateArguments plan) {
  __shared__ ConcatenateArguments::Part parts[most_parts];
  if (threadIdx.x < plan.count) parts[threadIdx.x] = plan.parts[threadIdx.x];
  __syncthreads();
  Unit units[items<Unit>];
  uint32_t targets[items<Unit>];
#pragma unroll
  for (int item = 0; item < items<Unit>; ++item) {
    const uint32_t number = min((blockIdx.x * items<Unit> + item) * block_threads + threadIdx.x, plan.units - 1);
    const uint32_t row = plan.width.quotient(number);
    const uint32_t column = number - row * plan.width.size;
    const ConcatenateArguments::Part part =
        parts[count_leading(plan.count - 1, [&](uint32_t earlier) { return parts[earlier + 1].start <= column; })];
    units[item] = load_element(reinterpret_cast<const Unit*>(part.data) + (row * part.width + column - part.start));
    targets[item] = row * plan.output_width + column;
  }
  // Past the end, a thread repeats the last unit.
#pragma unroll
  for (int item = 0; item < items<Unit>; ++item)
    store_element(reinterpret_cast<Unit*>(plan.output) + targets[item], units[item]);
}

}  // namespace

template <>
void run(Context& context, const backend::Concatenate& job) {
  std::span<const Array> parts = job.parts;
  const int64_t rows = job.rows;
  const Array& output = job.output;
  const auto row_bytes = [&](const Array& array) { return array.numel() / rows * array.element_size(); };
  const int64_t mean_row_bytes = row_bytes(output) / std::ssize(parts);
  if (mean_row_bytes >= least_bytes_in_long_row && mean_row_bytes * rows >= least_bytes_for_own_launch)
    return job.decomposition();
  uint64_t bits = 0;
  for (const Array& part : parts) bits |= row_bytes(part) | reinterpret_cast<uintptr_t>(part.data);
  const int64_t unit = widest_unit(bits);
  if (row_bytes(output) / unit * rows > most_units) return job.decomposition();

  ConcatenateArguments plan{.output = output.data, .output_width = static_cast<uint32_t>(row_bytes(output) / unit)};
  for (; !parts.empty(); parts = parts.subspan(plan.count)) {
    plan.count = std::min<size_t>(parts.size(), most_parts);
    uint32_t width = 0;
    for (uint32_t part = 0; part < plan.count; width += plan.parts[part++].width)
      plan.parts[part] = {parts[part].data, width, static_cast<uint32_t>(row_bytes(parts[part]) / unit)};
    plan.width = Divisor::of(width);
    plan.units = width * rows;
    visit_width(unit, [&]<class Unit>(Tag<Unit>) {
      context.launch(concatenate_kernel<Unit>, ceil_div(plan.units, items<Unit> * block_threads), block_threads, 0,
                     plan);
    });
    plan.output += width * unit;
  }
}

}  // namespace wick::detail::cuda
