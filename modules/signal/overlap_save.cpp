// Correlation by transforms of blocks; portable/signal/blocks.h has the method.
module;

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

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

constexpr int64_t shortest_side = 64;  ///< unless one block is all; in shorter rows, the work on each row dominates

/// The blocks along one dimension.
struct Side {
  int64_t size;
  int64_t hop;
  int64_t count;
  double cost;  ///< that it adds to an element
};

/// Powers of two, and last one block for all outputs, which may be 3 or 5 times such a power.
std::vector<Side> sides_along(const dsp::Correlation& job, int dim, const backend::BlockCosts& costs) {
  const int64_t taps = job.kernel.sizes[dim];
  const int64_t outputs = job.output.sizes[dim];
  if (taps == 1) return {{1, 1, outputs, 0}};
  std::vector<Side> sides;
  const auto add = [&](int64_t size, int64_t hop) {
    const double doublings = std::log2(static_cast<double>(size) / static_cast<double>(costs.longest_cheap));
    sides.push_back({size, hop, ceil_div(outputs, hop), costs.element / 2 + costs.level * std::max(doublings, 0.0)});
  };
  // The windows of a single block may wrap, from the zeros after the input to those before it.
  const int64_t reach = outputs + taps - 1;
  const int64_t whole =
      std::max({std::min(job.origin[dim] + job.input.sizes[dim], reach), reach - job.origin[dim], taps, outputs});
  const auto power_from = [](int64_t least) {
    return static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max<int64_t>(least, 2)));
  };
  for (int64_t size = power_from(std::max(taps + taps / 2, shortest_side)); size < whole; size *= 2)
    add(size, size - taps + 1);
  add(std::min({power_from(whole), 3 * power_from(ceil_div(whole, 3)), 5 * power_from(ceil_div(whole, 5))}), outputs);
  return sides;
}

/// Returns its cost too.
std::pair<BlockGrid, double> cheapest_grid(const dsp::Correlation& job, const backend::BlockCosts& costs) {
  std::pair<BlockGrid, double> best{{}, std::numeric_limits<double>::infinity()};
  const int64_t batch = job.output.sizes[0];
  const std::array sides{sides_along(job, 1, costs), sides_along(job, 2, costs), sides_along(job, 3, costs)};
  for (const Side& z : sides[0]) {
    for (const Side& y : sides[1]) {
      for (const Side& x : sides[2]) {
        const BlockGrid grid{{1, z.size, y.size, x.size},
                             {1, z.hop, y.hop, x.hop},
                             {batch, z.count, y.count, x.count},
                             {z.count * y.count * x.count, y.count * x.count, x.count, 1}};
        // The kernel is one more block.
        const double elements =
            static_cast<double>(grid.sizes.volume()) * static_cast<double>(grid.counts.volume() + 1);
        const int64_t row = x.size > 1 ? x.size : y.size > 1 ? y.size : z.size;
        const double cost = costs.call + elements * (costs.row / static_cast<double>(row) + costs.element / 2 + z.cost +
                                                     y.cost + x.cost);
        if (cost < best.second) best = {grid, cost};
      }
    }
  }
  return best;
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
    const Array filter = prepare_filter(exponents);
    const int64_t blocks = grid_.counts.volume();
    const int64_t most = part_bytes(filter.device, true) / (grid_.sizes.volume() * size_of(dtype_));
    const Array scratch = allocate_spectra(even_part(blocks, std::max<int64_t>(most, 1)));
    for (int64_t first = 0; first < blocks; first += scratch.shape[0]) {
      const Array spectra = slice(scratch, 0, {.stop = blocks - first});
      load(spectra, job_.input, ordered(job_.origin), first, slice(exponents, 0, {.start = first + 1}));
      is_complex() ? compute_into<fn::Multiply>(spectra, spectra, filter)
                   : run_on_halves<dsp::ApplyFilter>(spectra, filter);
      store(spectra, first);
    }
  }

 private:
  Extents ordered(const Extents& extents) const {
    Extents result{};
    for (int dim = 0; dim < Extents::count; ++dim) result[dim] = extents[static_cast<int>(order_[dim])];
    return result;
  }

  bool is_complex() const { return kind_of(dtype_) == Kind::Complex; }

  /// Real blocks are transformed as complex ones of half the length.
  Array allocate_spectra(int64_t count) const {
    return allocate("convolve", {count, grid_.sizes[1], grid_.sizes[2], grid_.sizes[3] / (is_complex() ? 1 : 2)},
                    spectrum_dtype(dtype_), job_.input.device);
  }

  Array prepare_filter(const Array& exponents) const {
    const Array spectrum = allocate_spectra(1);
    load(spectrum, kind_of(job_.kernel.dtype) == Kind::Complex ? compute<fn::Conj>(job_.kernel) : job_.kernel, {}, 0,
         exponents);
    if (is_complex())
      return evaluate(deferred<fn::Multiply>(deferred<fn::Conj>(spectrum), 1 / static_cast<double>(spectrum.numel())));
    Array factors = allocate("convolve", {3, spectrum.shape[1], spectrum.shape[2], spectrum.shape[3] / 2 + 1},
                             spectrum.dtype, spectrum.device);
    run_on_halves<dsp::PrepareFilter>(spectrum, factors, 32);
    return factors;
  }

  template <class Work>
  static void run_on_halves(const Array& spectra, const Array& factors, int64_t length = 384) {
    const dsp::Pieces pieces{spectra.numel() / spectra.shape[3], factors.shape[3], length};
    backend::run(spectra.device, backend::RunOnPieces<Work>{{}, pieces, spectra, factors, factors});
  }

  static dsp::Pieces pieces_of(const Array& blocks) { return {blocks.numel() / blocks.shape[3], blocks.shape[3]}; }

  void load(const Array& spectra, const Array& x, const Extents& origin, int64_t first, const Array& exponents) const {
    const Array blocks = signal_under(spectra, grid_.sizes[3], dtype_);
    backend::run(x.device, backend::RunOnPieces<dsp::LoadBlocks>{
                               {grid_, origin, first}, pieces_of(blocks), permute(x, order_), blocks, exponents});
    transform_scratch(spectra, spectra, rank_, false);
  }

  void store(const Array& spectra, int64_t first) const {
    Array blocks = signal_under(spectra, grid_.sizes[3], dtype_);
    transform_scratch(spectra, spectra, rank_, true);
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
  const auto [grid, cost] = cheapest_grid(job.correlation(), costs);
  if (cost >= direct_cost) return false;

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
