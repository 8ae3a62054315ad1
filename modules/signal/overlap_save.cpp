// Correlation by transforms of blocks; portable/signal/blocks.h has the method.
module;

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "backend/function_id.h"
#include "backend/run.h"
#include "backend/signal.h"
#include "core/error.h"

module wick.signal;

import :overlap_save;

namespace wick::detail {
namespace {

using dsp::BlockExponents;
using dsp::BlockGrid;
using dsp::Extents;

double extra_cost(int64_t side, const backend::BlockCosts& costs) {
  return costs.level * std::max(std::log2(static_cast<double>(side) / static_cast<double>(costs.longest_cheap)), 0.0);
}

/// Chooses the cheapest side along one dimension: a power of two, or for a single block 3 or 5 times one.
void choose_side(BlockGrid& grid, const dsp::Correlation& job, int dim, const backend::BlockCosts& costs) {
  const int64_t taps = job.kernel.sizes[dim];
  const int64_t outputs = job.output.sizes[dim];
  grid.sizes[dim] = grid.hops[dim] = 1;
  grid.counts[dim] = outputs;
  if (taps == 1) return;
  // The windows of a single block may wrap, from the zeros after the input to those before it.
  const int64_t reach = outputs + taps - 1;
  const int64_t whole =
      std::max({std::min(job.origin[dim] + job.input.sizes[dim], reach), reach - job.origin[dim], taps, outputs});
  double least = std::numeric_limits<double>::infinity();
  for (int64_t power = 2; power < 2 * whole; power *= 2) {
    for (const int64_t side : {power, 3 * power, 5 * power}) {
      if (side < (side == power ? std::min(whole, taps + taps / 2) : whole)) continue;
      const int64_t hop = side >= whole ? outputs : side - taps + 1;
      const int64_t count = ceil_div(outputs, hop);
      const double cost = static_cast<double>(side * count) * (costs.element + extra_cost(side, costs));
      if (cost >= least) continue;
      least = cost;
      grid.sizes[dim] = side;
      grid.hops[dim] = hop;
      grid.counts[dim] = count;
    }
  }
}

BlockGrid plan_blocks(const dsp::Correlation& job, const backend::BlockCosts& costs) {
  BlockGrid grid{};
  int64_t blocks = 1;
  for (int dim = Extents::count - 1; dim >= 0; --dim) {
    choose_side(grid, job, dim, costs);
    grid.number_steps[dim] = blocks;
    blocks *= grid.counts[dim];
  }
  return grid;
}

double cost_of(const BlockGrid& grid, const backend::BlockCosts& costs) {
  double of_element = costs.element;
  for (const int64_t side : grid.sizes.values) of_element += extra_cost(side, costs);
  return costs.call +
         of_element * static_cast<double>(grid.sizes.volume()) * static_cast<double>(grid.counts.volume() + 1);
}

int bits_of(int64_t count) { return std::bit_width(static_cast<uint64_t>(count - 1)); }

/// The job with the dimensions that are transformed last, as the blocks have them.
class OverlapSave {
 public:
  OverlapSave(const backend::Correlate& job, const BlockGrid& grid)
      : job_(job), dtype_(dsp::block_dtype(job.output.dtype)), order_{0, 1, 2, 3} {
    const auto* const first = std::stable_partition(
        order_.begin(), order_.end(), [&](int64_t dim) { return grid.sizes[static_cast<int>(dim)] == 1; });
    rank_ = static_cast<int>(order_.end() - first);
    grid_ = {ordered(grid.sizes), ordered(grid.hops), ordered(grid.counts), ordered(grid.number_steps)};
  }

  /// Writes the output, and the exponents of the kernel and of each block.
  void run(const Array& exponents) const {
    const Array filter = allocate_spectra(1);
    const Array kernel = kind_of(job_.kernel.dtype) == Kind::Complex ? compute<fn::Conj>(job_.kernel) : job_.kernel;
    load(filter, kernel, {}, 0, exponents);
    assign(filter, deferred<fn::Multiply>(deferred<fn::Conj>(filter), 1 / static_cast<double>(grid_.sizes.volume())));

    const int64_t blocks = grid_.counts.volume();
    const int64_t most = cache_bytes(filter.device) / (filter.numel() * filter.element_size());
    const Array scratch = allocate_spectra(even_part(blocks, std::max<int64_t>(most, 1)));
    for (int64_t first = 0; first < blocks; first += scratch.shape[0]) {
      const Array spectra = slice(scratch, 0, {.stop = blocks - first});
      load(spectra, job_.input, ordered(job_.origin), first, slice(exponents, 0, {.start = first + 1}));
      compute_into<fn::Multiply>(spectra, spectra, filter);
      store(spectra, first);
    }
  }

 private:
  Extents ordered(const Extents& extents) const {
    Extents result{};
    for (int dim = 0; dim < Extents::count; ++dim) result[dim] = extents[static_cast<int>(order_[dim])];
    return result;
  }

  Array allocate_spectra(int64_t count) const {
    const int64_t bins = kind_of(dtype_) == Kind::Complex ? grid_.sizes[3] : grid_.sizes[3] / 2 + 1;
    return allocate("convolve", {count, grid_.sizes[1], grid_.sizes[2], bins}, spectrum_dtype(dtype_),
                    job_.input.device);
  }

  dsp::Pieces pieces_of(const Array& blocks) const {
    return {blocks.numel() / blocks.shape[3], blocks.shape[3],
            std::clamp<int64_t>(std::bit_floor<uint64_t>(grid_.sizes[3] / 8), 64, 512)};
  }

  void load(const Array& spectra, const Array& x, const Extents& origin, int64_t first, const Array& exponents) const {
    const Array blocks = signal_under(spectra, grid_.sizes[3], dtype_);
    const dsp::Pieces pieces = pieces_of(blocks);
    const int64_t in_block = pieces.rows / blocks.shape[0] * pieces.in_row();
    const int slowest = Extents::count - rank_;
    const int64_t taps = job_.kernel.shape[order_[slowest]];
    const int64_t in_cell =
        std::max(ceil_div(in_block, BlockExponents::most_cells), in_block * taps / (2 * grid_.sizes[slowest]));
    backend::run(x.device,
                 backend::RunOnPieces<dsp::LoadBlocks>{
                     {grid_, origin, first, pieces.in_row(), in_cell}, pieces, permute(x, order_), blocks, exponents});
    transform_scratch(spectra, blocks, rank_, false);
  }

  void store(const Array& spectra, int64_t first) const {
    Array blocks = signal_under(spectra, grid_.sizes[3], dtype_);
    transform_scratch(blocks, spectra, rank_, true);
    for (int dim = 1; dim < Extents::count; ++dim) blocks = narrow(blocks, dim, 0, grid_.hops[dim]);
    backend::run(blocks.device, backend::RunOnPieces<dsp::StoreBlocks>{
                                    {grid_, first}, pieces_of(blocks), permute(job_.output, order_), blocks, blocks});
  }

  const backend::Correlate& job_;
  DType dtype_;
  Dims order_;
  int rank_;
  BlockGrid grid_;
};

}  // namespace

bool try_overlap_save(const backend::Correlate& job, double direct_cost, const backend::BlockCosts& costs) {
  if (direct_cost <= costs.call || job.kernel.numel() == 1) return false;
  const BlockGrid grid = plan_blocks(job.correlation(), costs);
  if (cost_of(grid, costs) >= direct_cost) return false;

  const Array exponents = full("convolve", {grid.counts.volume() + 1, sizeof(BlockExponents) / sizeof(int32_t)}, 0,
                               DType::Int32, job.input.device);
  OverlapSave(job, grid).run(exponents);
  const backend::Correlate::Repairs repairs{
      {.grid = grid,
       .exponents = exponents.as<BlockExponents>(),
       .block_bits = bits_of(grid.sizes.volume()),
       .kernel_bits = bits_of(job.kernel.numel()),
       .is_double = real_dtype(dsp::block_dtype(job.output.dtype)) == DType::Float64,
       .is_exact = kind_of(job.output.dtype) < Kind::Real},
      exponents};
  backend::Correlate repairing = job;
  repairing.repairs = &repairs;
  backend::run(job.input.device, repairing);
  return true;
}

}  // namespace wick::detail
