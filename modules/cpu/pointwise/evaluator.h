// Runs a program on one tile. Each step is one SIMD loop over the tile, so intermediate values stay in the cache.
#pragma once

#include <span>
#include <tuple>

#include "prefetcher.h"

namespace wick::detail::cpu {

/// Each step's loop, and its place in a thread's buffer. A computed value's place is reused after its last reader.
struct Schedule {
  struct Entry {
    BlockLoop loop = nullptr;
    std::span<const StepIndex> operands;
    int64_t element_size = 0;
    int64_t place = 0;
    size_t last_reader = 0;
  };

  const Program& program;
  int64_t largest_tile;
  std::vector<Entry> entries;
  int64_t buffer_bytes = 0;
  size_t loops = 0;
  std::vector<size_t> inputs;

  Schedule(const Program& scheduled, int64_t tile_size);

  /// With a single result, nothing reads an input after the last step, which can therefore write in place.
  bool may_write_directly() const {
    return program.results.size() == 1 && program.results.front() == entries.size() - 1 &&
           entries.back().loop != nullptr;
  }
};

/// One thread's run of a program over any number of tiles.
class Evaluator {
 public:
  /// Without a prefetcher, it asks for what follows each operand's tile.
  explicit Evaluator(const Schedule& schedule, Prefetcher* prefetcher = nullptr);

  /// Where the next run finds an input.
  Patch& input(size_t number) { return patches_[number]; }

  /// Where the next runs put a result, if they compute it.
  void redirect(size_t number, std::byte* place) {
    const StepIndex step = schedule_.program.results[number];
    if (schedule_.entries[step].loop != nullptr) slots_[step].value = place;
  }

  /// Call this when the elements of an input have changed.
  void forget(size_t number) { slots_[schedule_.inputs[number]].buffered = {}; }

  /// The last step, which must then have a loop, writes to `destination` if there is one.
  void run(const Tile& tile, std::byte* destination = nullptr);

  /// A dense tile, until the next run.
  std::byte* result(size_t number) const { return slots_[schedule_.program.results[number]].value; }

 private:
  using PatchIdentity = std::tuple<const std::byte*, int64_t, int64_t>;

  struct Slot {
    std::byte* value = nullptr;  ///< the step's place, or an input's own memory
    PatchIdentity buffered;      ///< which patch of an input its place holds
  };

  std::byte* place_of(size_t step) const { return buffer_.data() + schedule_.entries[step].place; }
  void prefetch_operands(int64_t first, int64_t count, const std::byte* destination) const;
  void run_loop(const Schedule::Entry& entry, std::byte* result, int64_t first, int64_t count) const;
  void load(size_t step, const Tile& tile);

  const Schedule& schedule_;
  TileBuffer buffer_;
  std::vector<Slot> slots_;
  std::vector<Patch> patches_;
  Prefetcher* prefetcher_;
};

}  // namespace wick::detail::cpu
