// Chooses how the skeleton walks a loop, and launches it.

#include <bit>

#include "arguments.h"
#include "backend/pointwise.h"
#include "kernels.h"
#include "launch.h"
#include "runtime/context.h"

namespace wick::detail::cuda {
namespace {

static_assert(most_dims == Shape::max_size);

/// Leaves room for a block's worth of iterations past the end.
constexpr int64_t largest_offset = (int64_t{1} << 31) - (1 << 20);

/// With a side shorter than this, most threads of a tile would idle.
constexpr int64_t shortest_tile_side = 16;

/// From here on, finding each operand's elements by itself takes longer than moving them.
constexpr int fewest_operands_for_columns = 4;

/// Several packs for a thread need enough blocks to fill the GPU, and registers for their inputs.
constexpr int64_t fewest_for_several_packs = 1 << 24;
constexpr int most_bytes_for_several_packs = 16;

/// The dimension to halve, if some count or offset does not fit in 32 bits.
std::optional<int> oversized_dim(const Loop& loop) {
  for (const LoopOperand& operand : loop.operands) {
    Shape reaches;
    int64_t reach = 0;
    for (int dim = 0; dim < loop.ndim(); ++dim) {
      reaches.push_back((loop.sizes[dim] - 1) * std::abs(operand.strides[dim]));
      reach += reaches[dim];
    }
    if (reach >= largest_offset) return std::ranges::max_element(reaches) - reaches.begin();
  }
  if (loop.sizes.numel() >= largest_offset) return std::ranges::max_element(loop.sizes) - loop.sizes.begin();
  return std::nullopt;
}

Access access_to(const Loop& loop, const LoopOperand& operand, int width) {
  const bool packs_stay_in_rows = loop.ndim() == 1 || loop.sizes[0] % width == 0;
  if (packs_stay_in_rows && operand.strides[0] == 0) return Access::Repeated;
  const bool is_aligned = reinterpret_cast<uintptr_t>(operand.data) % (width * operand.element_size) == 0;
  if (loop.is_dense(operand)) return is_aligned ? Access::Dense : Access::Misaligned;
  const bool rows_are_aligned = std::all_of(operand.strides.begin() + 1, operand.strides.end(),
                                            [&](int64_t stride) { return stride % width == 0; });
  return is_aligned && packs_stay_in_rows && rows_are_aligned && operand.strides[0] == 1 ? Access::Packed
                                                                                         : Access::Scattered;
}

class Launch {
 public:
  Launch(const PointwiseTask& task, Loop&& loop) : task_(task), loop_(std::move(loop)) {
    for (size_t index = 0; index < loop_.operands.size(); ++index) {
      const auto size = static_cast<int>(loop_.operands[index].element_size);
      tuning_.widest = std::max(tuning_.widest, size);
      if (is_input(index)) tuning_.input_bytes += size;
    }
  }

  void run(const Context& context) {
    const std::optional<int> transposed =
        loop_.sizes[0] >= shortest_tile_side ? loop_.transposed_dim(shortest_tile_side) : std::nullopt;
    if (transposed) loop_.swap_dims(1, *transposed);
    operands_.reserve(loop_.operands.size());
    for (const LoopOperand& operand : loop_.operands) {
      operands_.push_back({.data = operand.data, .access = Access::Scattered, .strides = {}});
      std::ranges::transform(operand.strides, operands_.back().strides,
                             [](int64_t stride) { return static_cast<int32_t>(stride); });
    }
    geometry_.count = static_cast<uint32_t>(loop_.sizes.numel());
    geometry_.ndim = loop_.ndim();
    const int64_t blocks = transposed ? plan_tiles() : (suits_columns() ? plan_columns() : plan_packs());
    std::ranges::transform(loop_.sizes, geometry_.sizes, Divisor::of);

    std::array<void*, 3> arguments{&geometry_, operands_.data(), as_argument(task_.constants)};
    context.launch_early(task_.kernel(traversal_).get(), blocks, block_threads, arguments.data());
  }

 private:
  bool is_input(size_t operand) const { return operand >= task_.outputs; }

  int64_t plan_packs() {
    const int width = tuning_.pack_width();
    traversal_ = Traversal::Packed;
    for (size_t index = 0; index < operands_.size() && !geometry_.interleaved; ++index) {
      Access& access = operands_[index].access;
      access = access_to(loop_, loop_.operands[index], width);
      if (access == Access::Misaligned && !is_input(index)) access = Access::Scattered;
      if (access != Access::Scattered) continue;
      traversal_ = Traversal::Scattered;
      geometry_.interleaved = index == 0;
    }
    if (traversal_ == Traversal::Packed && is_bound_by_stores() && task_.allows_packs && task_.allows_packs())
      traversal_ = Traversal::Packs;
    return ceil_div(loop_.sizes.numel(),
                    int64_t{block_threads} * width * (traversal_ == Traversal::Packs ? several_packs : 1));
  }

  /// Whether large, dense outputs come from broadcast inputs alone. With one pack, too few stores would be in flight.
  bool is_bound_by_stores() const {
    const int64_t count = loop_.sizes.numel();
    if (count < fewest_for_several_packs || count % tuning_.pack_width() != 0 ||
        tuning_.input_bytes > most_bytes_for_several_packs)
      return false;
    for (size_t index = 0; index < operands_.size(); ++index) {
      const Strides& strides = loop_.operands[index].strides;
      if (is_input(index) ? std::ranges::count(strides, 0) == 0 : operands_[index].access != Access::Dense)
        return false;
    }
    return true;
  }

  bool has_rows() const {
    return loop_.ndim() > 1 && loop_.sizes[0] >= warp_threads && loop_.operands[0].strides[0] == 1;
  }

  bool suits_columns() const {
    const auto is_scattered = [&](const LoopOperand& operand) {
      return access_to(loop_, operand, tuning_.pack_width()) == Access::Scattered;
    };
    return loop_.operands.size() >= fewest_operands_for_columns && loop_.ndim() <= 3 &&
           (has_rows() || is_scattered(loop_.operands[0])) &&
           std::ranges::count_if(loop_.operands, is_scattered) >= fewest_operands_for_columns;
  }

  /// Strided operands get one element for each thread: with more, sectors leave the cache before they are used up.
  int64_t plan_columns() {
    const int height = has_rows() ? column_height : 1;
    traversal_ = has_rows() ? Traversal::Column : Traversal::Single;
    if (loop_.ndim() == 1) loop_.sizes.push_back(1);
    geometry_.columns = static_cast<uint32_t>(loop_.sizes[0]);
    geometry_.rows = static_cast<uint32_t>(loop_.sizes[1]);
    loop_.sizes[1] = ceil_div(loop_.sizes[1], height);
    geometry_.count = static_cast<uint32_t>(loop_.sizes.numel());
    return ceil_div(loop_.sizes.numel(), block_threads);
  }

  int64_t plan_tiles() {
    for (size_t index = 0; index < operands_.size(); ++index) {
      if (is_input(index) && Loop::runs_along(loop_.operands[index], 1)) operands_[index].access = Access::Transposed;
    }
    geometry_.columns = static_cast<uint32_t>(loop_.sizes[0]);
    geometry_.rows = static_cast<uint32_t>(loop_.sizes[1]);
    for (const int dim : {0, 1}) loop_.sizes[dim] = ceil_div(loop_.sizes[dim], tuning_.tile_side());
    return loop_.sizes.numel();
  }

  const PointwiseTask& task_;
  Loop loop_;
  Traversal traversal_ = Traversal::Tiled;
  Tuning tuning_{1, 0};
  Geometry geometry_{};
  std::vector<Operand> operands_;
};

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): each level halves a size
void split_and_launch(const Context& context, const PointwiseTask& task, Loop&& loop) {
  const std::optional<int> dim = oversized_dim(loop);
  if (!dim) {
    Launch(task, std::move(loop)).run(context);
    return;
  }
  // Cutting at a power of two keeps the second part aligned.
  const auto first_size = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(loop.sizes[*dim] / 2)));
  split_and_launch(context, task, loop.part(*dim, 0, first_size));
  split_and_launch(context, task, loop.part(*dim, first_size, loop.sizes[*dim]));
}

template <>
void run(Context& context, const backend::Pointwise& job) {
  const auto kernel = [&](Traversal traversal) { return kernel_for(context.gpu(), job.program, traversal); };
  const auto packs = [&] { return allows_packs(job.program); };
  split_and_launch(context, {job.program.results.size(), job.program.constants, kernel, packs}, std::move(job.loop));
}

}  // namespace wick::detail::cuda
