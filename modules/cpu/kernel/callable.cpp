// Runs a user's callable tile by tile: on the tensors' own memory where it can, and otherwise on copies.
#include <cstring>

#include "backend/kernel.h"
#include "cpu/pointwise/tiling.h"
#include "cpu/runtime/parallel.h"

namespace wick::detail::cpu {
namespace {

void run_tiles(const BlockCallable& callable, const Tiling& tiling, const std::function<void(size_t)>& before_write,
               int64_t begin, int64_t end) {
  const size_t count = tiling.operands().size() / 2;
  const std::span targets = std::span(tiling.operands()).first(count);
  const std::span sources = std::span(tiling.operands()).last(count);
  std::vector<TileBuffer> copies;
  std::vector<TileBuffer> originals;
  for (const LoopOperand& source : sources) {
    copies.emplace_back(tiling.largest_tile() * source.element_size);
    originals.emplace_back(tiling.largest_tile() * source.element_size);
  }
  for (int64_t index = begin; index < end; ++index) {
    const Tile tile = tiling.tile(index);
    const auto copy_of = [&](size_t operand) { return Patch{copies[operand].data(), 1, tile.columns}; };
    const auto bytes_of = [&](size_t operand) { return tile.size() * sources[operand].element_size; };
    std::array<void*, operand_names.size()> blocks{};
    OperandSet copied;
    for (size_t operand = 0; operand < count; ++operand) {
      const Patch patch = tiling.patch(sources[operand], tile);
      copied[operand] = before_write || !tile.is_dense(patch);
      blocks.at(operand) = copied[operand] ? copies[operand].data() : patch.data;
      if (!copied[operand]) continue;
      patch_copy(sources[operand].element_size)(copy_of(operand), patch, tile.columns, tile.rows);
      std::memcpy(originals[operand].data(), copies[operand].data(), bytes_of(operand));
    }

    callable.run(callable.callable, blocks.data(), tile.size());

    OperandSet changed;
    for (size_t operand = 0; operand < count; ++operand) {
      changed[operand] =
          copied[operand] && std::memcmp(originals[operand].data(), copies[operand].data(), bytes_of(operand)) != 0;
      if (changed[operand] && before_write) before_write(operand);
    }
    for (size_t operand = 0; operand < count; ++operand) {
      if (!changed[operand]) continue;
      patch_copy(targets[operand].element_size)(tiling.patch(targets[operand], tile), copy_of(operand), tile.columns,
                                                tile.rows);
    }
  }
}

}  // namespace
template <>
void run(const backend::ApplyCallable& job) {
  const Tiling tiling(std::move(job.loop), Tiling::short_tile);
  const auto run_some = [&](int64_t begin, int64_t end) {
    run_tiles(job.callable, tiling, job.before_write, begin, end);
  };
  if (job.callable.is_parallel) {
    parallel_for(tiling.count(), tiling.largest_tile(), run_some);
  } else {
    run_some(0, tiling.count());
  }
}

}  // namespace wick::detail::cpu
