#include "evaluator.h"

#include <map>

namespace wick::detail::cpu {

Schedule::Schedule(const Program& scheduled, int64_t tile_size)
    : program(scheduled), largest_tile(tile_size), entries(program.steps.size()) {
  const auto operands_of = [](const Step& step) { return std::span(step.arguments).first(step.operand_count()); };
  for (size_t index = 0; index < entries.size(); ++index) {
    for (const StepIndex operand : operands_of(program.steps[index])) entries[operand].last_reader = index;
  }
  for (const StepIndex result : program.results) entries[result].last_reader = entries.size();

  std::multimap<int64_t, int64_t> free_by_width;
  for (size_t index = 0; index < entries.size(); ++index) {
    const Step& step = program.steps[index];
    Entry& entry = entries[index];
    if (step.action == Step::Action::Cast) entry.loop = cast_loop(step.dtype, program.operand_dtype(step));
    if (step.action == Step::Action::Call) entry.loop = call_loop(step.function, program.operand_dtype(step));
    if (entry.loop != nullptr) ++loops;
    if (step.action == Step::Action::Input) inputs.push_back(index);
    const auto reusable = entry.loop != nullptr ? free_by_width.find(size_of(step.dtype)) : free_by_width.end();
    if (reusable != free_by_width.end()) {
      entry.place = free_by_width.extract(reusable).mapped();
    } else {
      entry.place = buffer_bytes;
      buffer_bytes += ceil_div(tile_size * size_of(step.dtype), TileBuffer::line_bytes) * TileBuffer::line_bytes;
    }
    for (const StepIndex operand : operands_of(step)) {
      Entry& read = entries[operand];
      if (read.loop == nullptr || read.last_reader != index) continue;
      free_by_width.emplace(size_of(program.steps[operand].dtype), read.place);
      read.last_reader = 0;  // it may be an operand twice
    }
  }
}

Evaluator::Evaluator(const Schedule& schedule)
    : schedule_(schedule),
      buffer_(schedule.buffer_bytes),
      slots_(schedule.entries.size()),
      patches_(schedule.inputs.size()) {
  for (size_t index = 0; index < slots_.size(); ++index) {
    const Step& step = schedule.program.steps[index];
    slots_[index].value = place_of(index);
    if (step.action != Step::Action::Constant) continue;
    Constant constant = schedule.program.constants[step.arguments[0]];
    patch_copy(size_of(step.dtype))({place_of(index), 1, 0}, {reinterpret_cast<std::byte*>(&constant), 0, 0},
                                    schedule.largest_tile, 1);
  }
}

void Evaluator::run(const Tile& tile, std::byte* destination) {
  size_t loops_run = 0;
  for (size_t index = 0; index < slots_.size(); ++index) {
    const Step& step = schedule_.program.steps[index];
    if (step.action == Step::Action::Input) {
      load(index, tile);
    } else if (const BlockLoop loop = schedule_.entries[index].loop) {
      if (schedule_.loops > 1) prefetch_next_tile(loops_run++, tile, destination);
      std::array<const void*, most_arguments> arguments{};
      std::ranges::transform(step.arguments, arguments.begin(),
                             [&](StepIndex operand) { return slots_[operand].value; });
      const bool writes_directly = destination != nullptr && index + 1 == slots_.size();
      loop(writes_directly ? destination : place_of(index), arguments.data(), tile.size());
    }
  }
}

/// Asks for part of what follows each operand's tile, so that memory is busy while the steps compute.
void Evaluator::prefetch_next_tile(size_t part, const Tile& tile, const std::byte* destination) const {
  const auto prefetch_after = [&](const std::byte* data, const Step& step) {
    const int64_t bytes = tile.size() * size_of(step.dtype);
    const int64_t share = ceil_div(bytes, static_cast<int64_t>(schedule_.loops));
    const auto start = reinterpret_cast<uintptr_t>(data) + bytes + part * share;
    for (int64_t offset = 0; offset < share; offset += TileBuffer::line_bytes) {
      __builtin_prefetch(reinterpret_cast<const void*>(start + offset), 0, 2);  // NOLINT(performance-no-int-to-ptr)
    }
  };
  const std::vector<Step>& steps = schedule_.program.steps;
  for (const size_t index : schedule_.inputs) {
    if (slots_[index].value != place_of(index)) prefetch_after(slots_[index].value, steps[index]);
  }
  if (destination != nullptr) prefetch_after(destination, steps.back());
}

void Evaluator::load(size_t step, const Tile& tile) {
  const Step& input = schedule_.program.steps[step];
  const Patch& patch = patches_[input.arguments[0]];
  Slot& slot = slots_[step];
  slot.value = tile.is_dense(patch) ? patch.data : place_of(step);
  const PatchIdentity wanted{patch.data, tile.columns, tile.rows};
  if (tile.is_dense(patch) || slot.buffered == wanted) return;
  patch_copy(size_of(input.dtype))({slot.value, 1, tile.columns}, patch, tile.columns, tile.rows);
  slot.buffered = wanted;
}

}  // namespace wick::detail::cpu
