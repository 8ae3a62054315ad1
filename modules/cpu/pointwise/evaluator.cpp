#include "evaluator.h"

#include <map>
#include <utility>

namespace wick::detail::cpu {

Schedule::Schedule(const Program& scheduled, int64_t tile_size)
    : program(scheduled), largest_tile(tile_size), entries(program.steps.size()) {
  for (size_t index = 0; index < entries.size(); ++index) {
    for (const StepIndex operand : program.steps[index].operands()) entries[operand].last_reader = index;
  }
  for (const StepIndex result : program.results) entries[result].last_reader = entries.size();

  std::multimap<int64_t, int64_t> free_by_width;
  for (size_t index = 0; index < entries.size(); ++index) {
    const Step& step = program.steps[index];
    Entry& entry = entries[index];
    if (step.action == Step::Action::Cast) entry.loop = cast_loop(step.dtype, program.operand_dtype(step));
    if (step.action == Step::Action::Call) entry.loop = call_loop(step.function, program.operand_dtype(step));
    if (entry.loop != nullptr) ++loops;
    entry.element_size = size_of(step.dtype);
    entry.operands = step.operands();
    if (step.action == Step::Action::Input) inputs.push_back(index);
    const auto reusable = entry.loop != nullptr ? free_by_width.find(size_of(step.dtype)) : free_by_width.end();
    if (reusable != free_by_width.end()) {
      entry.place = free_by_width.extract(reusable).mapped();
    } else {
      entry.place = buffer_bytes;
      buffer_bytes += ceil_div(tile_size * size_of(step.dtype), TileBuffer::line_bytes) * TileBuffer::line_bytes;
    }
    for (const StepIndex operand : step.operands()) {
      Entry& read = entries[operand];
      if (read.loop == nullptr || read.last_reader != index) continue;
      free_by_width.emplace(size_of(program.steps[operand].dtype), read.place);
      read.last_reader = 0;  // it may be an operand twice
    }
  }
}

Evaluator::Evaluator(const Schedule& schedule, Prefetcher* prefetcher)
    : schedule_(schedule),
      buffer_(schedule.buffer_bytes),
      slots_(schedule.entries.size()),
      patches_(schedule.inputs.size()),
      prefetcher_(prefetcher) {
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
  for (const size_t index : schedule_.inputs) load(index, tile);
  const int64_t count = tile.size();
  // A lone loop from memory to memory keeps it busy by itself.
  const bool prefetches = schedule_.loops > (destination != nullptr ? 1 : 0);
  const int64_t share = prefetches ? ceil_div(count, static_cast<int64_t>(schedule_.loops)) : 0;
  int64_t ahead = count;
  for (size_t index = 0; index < slots_.size(); ++index) {
    const Schedule::Entry& entry = schedule_.entries[index];
    if (entry.loop == nullptr) continue;
    std::byte* result = destination != nullptr && index + 1 == slots_.size() ? destination : slots_[index].value;
    if (prefetcher_ == nullptr) {
      if (share > 0) prefetch_operands(std::exchange(ahead, ahead + share), share, destination);
      run_loop(entry, result, 0, count);
      continue;
    }
    for (int64_t first = 0; first < count; first += Prefetcher::interval) {
      prefetcher_->advance();
      run_loop(entry, result, first, std::min(Prefetcher::interval, count - first));
    }
  }
}

inline void Evaluator::run_loop(const Schedule::Entry& entry, std::byte* result, int64_t first, int64_t count) const {
  std::array<const void*, most_arguments> arguments{};
  std::ranges::transform(entry.operands, arguments.begin(), [&](StepIndex operand) {
    return slots_[operand].value + first * schedule_.entries[operand].element_size;
  });
  entry.loop(result + first * entry.element_size, arguments.data(), count);
}

/// Asks for some elements beyond each operand's tile, so that memory is busy while the steps compute.
void Evaluator::prefetch_operands(int64_t first, int64_t count, const std::byte* destination) const {
  const auto prefetch_after = [&](const std::byte* data, const Schedule::Entry& entry) {
    prefetch(reinterpret_cast<uintptr_t>(data) + first * entry.element_size, count * entry.element_size);
  };
  for (const size_t index : schedule_.inputs) {
    const Slot& slot = slots_[index];
    if (slot.value != place_of(index)) prefetch_after(slot.value, schedule_.entries[index]);
  }
  if (destination != nullptr) prefetch_after(destination, schedule_.entries.back());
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
