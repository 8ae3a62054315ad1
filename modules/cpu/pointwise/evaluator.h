// Runs a program on one tile. Each step is one SIMD loop over the tile, so intermediate values stay in the cache.
#pragma once

#include <span>
#include <tuple>

#include "tiling.h"

namespace wick::detail::cpu {

/// Each step's loop, and its place in a thread's buffer. A computed value's place is reused after its last reader.
struct Schedule {
  struct Entry {
    BlockLoop loop = nullptr;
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
};

/// One thread's run of a program over any number of tiles.
class Evaluator {
 public:
  explicit Evaluator(const Schedule& schedule);

  /// Where the next run finds an input.
  Patch& input(size_t number) { return patches_[number]; }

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
  void prefetch_next_tile(size_t part, const Tile& tile, const std::byte* destination) const;
  void load(size_t step, const Tile& tile);

  const Schedule& schedule_;
  TileBuffer buffer_;
  std::vector<Slot> slots_;
  std::vector<Patch> patches_;
};

}  // namespace wick::detail::cpu
