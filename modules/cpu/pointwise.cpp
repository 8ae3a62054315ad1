// Runs a program tile by tile. Each step is one SIMD loop over a tile, so intermediate values stay in the cache.
#include <map>
#include <span>

#include "parallel.h"
#include "primitives.h"
#include "tiling.h"

namespace wick::detail::cpu {
namespace {

/// Each step's loop, and its place in a thread's buffer. A computed value's place is reused after its last reader.
struct Schedule {
  struct Entry {
    BlockLoop loop = nullptr;
    int64_t place = 0;
    size_t last_reader = 0;
  };

  std::vector<Entry> entries;
  int64_t buffer_bytes = 0;
  size_t loops = 0;
  std::vector<size_t> inputs;

  Schedule(const Program& program, int64_t tile_size) : entries(program.steps.size()) {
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
};

/// One thread's run of a program over any number of tiles.
class Evaluator {
 public:
  Evaluator(const Program& program, const Schedule& schedule, const Tiling& tiling)
      : program_(program),
        schedule_(schedule),
        tiling_(tiling),
        buffer_(schedule.buffer_bytes),
        slots_(program.steps.size()) {
    for (size_t index = 0; index < slots_.size(); ++index) {
      const Step& step = program.steps[index];
      slots_[index].value = place_of(index);
      if (step.action != Step::Action::Constant) continue;
      Constant constant = program.constants[step.arguments[0]];
      patch_copy(size_of(step.dtype))({place_of(index), 1, 0}, {reinterpret_cast<std::byte*>(&constant), 0, 0},
                                      tiling.largest_tile(), 1);
    }
  }

  void run(const Tile& tile) {
    const size_t last = slots_.size() - 1;
    const Patch first_output = tiling_.patch(tiling_.operands().front(), tile);
    // With a single output, nothing reads an input after the last step, which can therefore write in place.
    const bool writes_directly = program_.results.size() == 1 && program_.results.front() == last &&
                                 schedule_.entries[last].loop != nullptr && tile.is_dense(first_output);
    size_t loops_run = 0;
    for (size_t index = 0; index <= last; ++index) {
      const Step& step = program_.steps[index];
      if (step.action == Step::Action::Input) {
        load(index, tiling_.operands()[program_.results.size() + step.arguments[0]], tile);
      } else if (const BlockLoop loop = schedule_.entries[index].loop) {
        if (schedule_.loops > 1) prefetch_next_tile(loops_run++, tile);
        std::array<const void*, most_arguments> arguments{};
        std::ranges::transform(step.arguments, arguments.begin(),
                               [&](StepIndex operand) { return slots_[operand].value; });
        loop(writes_directly && index == last ? first_output.data : place_of(index), arguments.data(), tile.size());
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
  using PatchIdentity = std::tuple<const std::byte*, int64_t, int64_t>;

  struct Slot {
    std::byte* value = nullptr;  ///< the step's place, or an input's own memory
    PatchIdentity buffered;      ///< which patch of an input its place holds
  };

  std::byte* place_of(size_t step) const { return buffer_.data() + schedule_.entries[step].place; }

  /// Asks for part of what follows each input's tile, so that memory is busy while the steps compute.
  void prefetch_next_tile(size_t part, const Tile& tile) const {
    for (const size_t index : schedule_.inputs) {
      if (slots_[index].value == place_of(index)) continue;
      const int64_t bytes = tile.size() * size_of(program_.steps[index].dtype);
      const int64_t share = ceil_div(bytes, static_cast<int64_t>(schedule_.loops));
      const auto start = reinterpret_cast<uintptr_t>(slots_[index].value) + bytes + part * share;
      for (int64_t offset = 0; offset < share; offset += TileBuffer::line_bytes) {
        __builtin_prefetch(reinterpret_cast<const void*>(start + offset), 0, 2);  // NOLINT(performance-no-int-to-ptr)
      }
    }
  }

  void load(size_t step, const LoopOperand& input, const Tile& tile) {
    const Patch patch = tiling_.patch(input, tile);
    Slot& slot = slots_[step];
    slot.value = tile.is_dense(patch) ? patch.data : place_of(step);
    const PatchIdentity wanted{patch.data, tile.columns, tile.rows};
    if (tile.is_dense(patch) || slot.buffered == wanted) return;
    patch_copy(input.element_size)({slot.value, 1, tile.columns}, patch, tile.columns, tile.rows);
    slot.buffered = wanted;
  }

  const Program& program_;
  const Schedule& schedule_;
  const Tiling& tiling_;
  TileBuffer buffer_;
  std::vector<Slot> slots_;
};

}  // namespace

void pointwise(const Program& program, Loop loop) {
  const Tiling tiling(std::move(loop));
  const Schedule schedule(program, tiling.largest_tile());
  parallel_for(tiling.count(), tiling.largest_tile(), [&](int64_t begin, int64_t end) {
    Evaluator evaluator(program, schedule, tiling);
    for (int64_t index = begin; index < end; ++index) evaluator.run(tiling.tile(index));
  });
}

}  // namespace wick::detail::cpu
