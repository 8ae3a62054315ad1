// The host's side of the kernels that work along lines.
#pragma once

#include <bit>
#include <string>

#include "backend/reduce.h"
#include "plan.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

inline int power_of_two_from(int64_t count, int most) {
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::clamp<int64_t>(count, 1, most))));
}

/// How a kernel reads its inputs: what `Values` takes.
struct Packing {
  int width = 1;
  uint32_t repeated = 0;

  std::string reader() const;
};

/// The widest packs, of up to 16 bytes and `widest` elements, that run along or across the lines of the first
/// `operands` operands, but for those with a bit in `ignored`. Edges are elements before a line's first pack, or after
/// its last.
Packing choose_packing(const ReduceProblem& problem, bool runs_along, size_t operands, bool allows_edges,
                       int widest = 16, uint32_t ignored = 0);

/// Whether an operand is the same in all iterations of its loop.
inline bool is_broadcast(const LoopOperand& operand) {
  return std::ranges::all_of(operand.strides, [](int64_t stride) { return stride == 0; });
}

/// A bit for each of the loop's first operands that is broadcast.
uint32_t broadcast_operands(const Loop& loop, size_t operands);

// As the kernels' source spells them.
std::string reducer_name(ReducerId reducer, DType values);
std::string scanner_name(ScannerId scanner, DType values, bool is_keyed);

/// A kernel that NVRTC is to compile.
struct ReduceKernel {
  std::string type;
  const Program* program;  ///< null if it has no Body

  std::string source() const;
};

struct ReduceLaunch {
  const ReduceProblem& problem;
  ReducePlan plan;
  std::vector<ReduceOperand> operands;

  explicit ReduceLaunch(const ReduceProblem& job);

  /// A block has this many lines. Returns how many blocks cover them once.
  int64_t share_lines(int64_t lines_in_block);

  std::array<void*, 3> arguments(size_t first_operand = 0);

  void run(const Context& context, const void* kernel, int64_t blocks, int threads, size_t first_operand = 0);
  void run(const Context& context, const ReduceKernel& kernel, int64_t blocks, int threads, size_t first_operand = 0);
};

}  // namespace wick::detail::cuda
