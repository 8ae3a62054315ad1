// Runs a program tile by tile.
#include "backend/pointwise.h"
#include "cpu/runtime/parallel.h"
#include "evaluator.h"

namespace wick::detail::cpu {

template <>
void run(const backend::Pointwise& job) {
  const Program& program = job.program;
  const bool is_chain = std::ranges::count_if(program.steps, &Step::operand_count) > 1;
  const Tiling tiling(std::move(job.loop), is_chain ? Tiling::short_tile : Tiling::long_tile);
  const Schedule schedule(program, tiling.largest_tile());
  const std::span outputs = std::span(tiling.operands()).first(program.results.size());
  const std::span inputs = std::span(tiling.operands()).subspan(outputs.size());
  const bool may_write_directly = schedule.may_write_directly();
  parallel_for(tiling.count(), tiling.largest_tile(), [&](int64_t begin, int64_t end) {
    Evaluator evaluator(schedule);
    for (int64_t index = begin; index < end; ++index) {
      const Tile tile = tiling.tile(index);
      for (size_t input = 0; input < inputs.size(); ++input) evaluator.input(input) = tiling.patch(inputs[input], tile);
      if (const Patch first = tiling.patch(outputs.front(), tile); may_write_directly && tile.is_dense(first)) {
        evaluator.run(tile, first.data);
        continue;
      }
      evaluator.run(tile);
      for (size_t output = 0; output < outputs.size(); ++output) {
        patch_copy(outputs[output].element_size)(tiling.patch(outputs[output], tile),
                                                 {evaluator.result(output), 1, tile.columns}, tile.columns, tile.rows);
      }
    }
  });
}

}  // namespace wick::detail::cpu
