// Runs a program tile by tile. Each step is one SIMD loop over a tile, so intermediate values stay in the cache.
#include <memory>

#include "parallel.h"
#include "primitives.h"
#include "tiling.h"

namespace wick::detail::cpu {
namespace {

/// One thread's run of a program over any number of tiles.
class Evaluator {
 public:
  Evaluator(const Program& program, const Tiling& tiling) : program_(program), tiling_(tiling) {
    int64_t bytes = 0;
    for (const Step& step : program.steps) bytes += buffer_bytes(step);
    buffers_ = std::make_unique_for_overwrite<Line[]>(bytes / sizeof(Line));
    auto* buffer = reinterpret_cast<std::byte*>(buffers_.get());
    slots_.reserve(program.steps.size());
    for (const Step& step : program.steps) {
      slots_.push_back({.buffer = buffer, .value = buffer, .loop = loop_of(step)});
      if (step.action == Step::Action::Constant) {
        Constant constant = program.constants[step.arguments[0]];
        patch_copy(size_of(step.dtype))({buffer, 1, 0}, {reinterpret_cast<std::byte*>(&constant), 0, 0},
                                        tiling.largest_tile(), 1);
      }
      buffer += buffer_bytes(step);
    }
  }

  void run(const Tile& tile) {
    const size_t last = slots_.size() - 1;
    const Patch first_output = tiling_.patch(tiling_.operands().front(), tile);
    // With a single output, nothing reads an input after the last step, which can therefore write in place.
    const bool writes_directly = program_.results.size() == 1 && program_.results.front() == last &&
                                 slots_[last].loop != nullptr && tile.is_dense(first_output);
    for (size_t index = 0; index <= last; ++index) {
      const Step& step = program_.steps[index];
      Slot& slot = slots_[index];
      if (step.action == Step::Action::Input) {
        load(slot, tiling_.operands()[program_.results.size() + step.arguments[0]], tile);
      } else if (slot.loop != nullptr) {
        const std::array<const void*, 3> arguments{slots_[step.arguments[0]].value, slots_[step.arguments[1]].value,
                                                   slots_[step.arguments[2]].value};
        slot.loop(writes_directly && index == last ? first_output.data : slot.buffer, arguments.data(), tile.size());
      }
    }
    if (writes_directly) return;
    for (size_t output = 0; output < program_.results.size(); ++output) {
      const LoopOperand& operand = tiling_.operands()[output];
      patch_copy(operand.element_size)(tiling_.patch(operand, tile),
                                       {slots_[program_.results[output]].value, 1, tile.columns}, tile.columns,
                                       tile.rows);
    }
  }

 private:
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };

  struct Slot {
    std::byte* buffer;
    std::byte* value;  ///< the buffer, or an input's own memory
    BlockLoop loop;
    std::tuple<const std::byte*, int64_t, int64_t> buffered{};  ///< which patch of an input the buffer holds
  };

  int64_t buffer_bytes(const Step& step) const {
    constexpr auto line = static_cast<int64_t>(sizeof(Line));
    return ceil_div(tiling_.largest_tile() * size_of(step.dtype), line) * line;
  }

  BlockLoop loop_of(const Step& step) const {
    if (step.action == Step::Action::Cast) return cast_loop(step.dtype, program_.operand_dtype(step));
    if (step.action == Step::Action::Call) return call_loop(step.function, program_.operand_dtype(step));
    return nullptr;
  }

  void load(Slot& slot, const LoopOperand& input, const Tile& tile) {
    const Patch patch = tiling_.patch(input, tile);
    if (tile.is_dense(patch)) {
      slot.value = patch.data;
      return;
    }
    slot.value = slot.buffer;
    const std::tuple<const std::byte*, int64_t, int64_t> wanted{patch.data, tile.columns, tile.rows};
    if (slot.buffered == wanted) return;
    patch_copy(input.element_size)({slot.buffer, 1, tile.columns}, patch, tile.columns, tile.rows);
    slot.buffered = wanted;
  }

  const Program& program_;
  const Tiling& tiling_;
  std::unique_ptr<Line[]> buffers_;
  std::vector<Slot> slots_;
};

}  // namespace

void pointwise(const Program& program, Loop loop) {
  const Tiling tiling(std::move(loop));
  parallel_for(tiling.count(), tiling.largest_tile(), [&](int64_t begin, int64_t end) {
    Evaluator evaluator(program, tiling);
    for (int64_t index = begin; index < end; ++index) evaluator.run(tiling.tile(index));
  });
}

}  // namespace wick::detail::cpu
