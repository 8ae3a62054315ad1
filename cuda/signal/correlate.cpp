// Chooses between the direct correlation and overlap-save, and the tiles of the former.
#include <bit>

#include "backend/signal.h"
#include "core/error.h"
#include "core/format_text.h"
#include "kernels.h"
#include "launches.h"
#include "pointwise/source.h"
#include "runtime/context.h"

namespace wick::detail::cuda {
namespace {

using dsp::round_up;

constexpr int most_shared_bytes = 39 << 10;
constexpr int fewest_taps_to_turn = 8;

// In picoseconds of an H100, for floats.
constexpr double cost_of_term = 0.039;
constexpr double cost_of_copy = 0.4;
constexpr backend::BlockCosts block_costs{
    .call = 30e6, .row = 700, .element = 10.5, .level = 1.2, .longest_cheap = 8192};
// In copies of an element.
constexpr double cost_of_line = 100;
constexpr double cost_of_thread = 40;

/// Threads reuse inputs only along rows, so a tall, narrow kernel is turned.
void turn(DirectLaunch& launch) {
  dsp::Correlation& job = launch.job;
  dsp::BlockGrid& grid = launch.guard.grid;
  for (dsp::Extents* extents :
       {&job.input.sizes, &job.input.strides, &job.kernel.sizes, &job.kernel.strides, &job.output.sizes,
        &job.output.strides, &job.origin, &grid.sizes, &grid.hops, &grid.counts, &grid.number_steps}) {
    std::swap((*extents)[2], (*extents)[3]);
  }
}

bool is_by_columns(const dsp::Volumes& array) {
  return array.sizes[2] > 1 && array.strides[2] != 0 && std::abs(array.strides[2]) < std::abs(array.strides[3]);
}

Walk walk_of(const dsp::Volumes& array, int rows, int columns, int threads) {
  const auto [lines, length] = is_by_columns(array) ? std::pair(columns, rows) : std::pair(rows, columns);
  const unsigned segments = std::bit_floor<unsigned>(std::max(threads / warp_threads / lines, 1));
  return {is_by_columns(array), rows, columns, round_up(ceil_div<int>(length, segments), warp_threads),
          std::countr_zero(segments)};
}

/// The shape of a block's work.
struct Tiling {
  int element_size;
  int across;  ///< threads along a row
  int rows;
  int chunk_rows;
  int chunk_columns;

  int in_pack() const { return 16 / element_size; }
  int columns() const { return across * packs_in_thread * in_pack(); }
  int staged_rows() const { return rows + chunk_rows - 1; }
  int staged_columns() const { return columns() + chunk_columns - 1; }
  /// Rows of few threads continue each other's banks, and walks by columns meet several.
  int pitch() const { return (ceil_div(staged_columns(), in_pack()) | 1) * in_pack(); }
  int taps_pitch() const { return round_up(chunk_columns, in_pack()); }
  int shared_bytes() const { return (staged_rows() * pitch() + chunk_rows * taps_pitch()) * element_size; }

  int64_t tiles(const dsp::Extents& outputs) const {
    return outputs[0] * outputs[1] * ceil_div<int64_t>(outputs[2], rows) * ceil_div<int64_t>(outputs[3], columns());
  }

  /// Takes as much of the kernel at once as fits. False if not even a group does.
  bool fit_chunk(const dsp::Extents& taps) {
    constexpr int group = DirectLaunch::taps_in_group;
    chunk_columns = static_cast<int>(std::min<int64_t>(taps[3], 1024));
    chunk_rows = static_cast<int>(std::min<int64_t>(taps[2], 2048 / chunk_columns));
    while (shared_bytes() > most_shared_bytes) {
      if (chunk_rows > 1 && (chunk_rows > rows || chunk_columns <= std::max(columns(), group))) {
        chunk_rows = ceil_div(chunk_rows, 2);
      } else if (chunk_columns > group) {
        chunk_columns = round_up(chunk_columns / 2, group);
      } else {
        return false;
      }
    }
    return true;
  }

  double cost(const Gpu& gpu, const dsp::Correlation& job) const {
    const auto taps = static_cast<double>(dsp::taps_met(job, rows, columns()));
    const double chunks = std::max(taps / (chunk_rows * chunk_columns), 1.0);
    const auto copying = [](const dsp::Volumes& array, int height, int width) {
      return is_by_columns(array) ? width * (2.0 * round_up(height, warp_threads) + cost_of_line)
                                  : height * (width + cost_of_line);
    };
    const double copied =
        chunks * copying(job.input, staged_rows(), staged_columns()) + copying(job.output, rows, columns());
    const double of_tile =
        taps * rows * columns() * cost_of_term + (copied + across * rows * cost_of_thread + 500) * cost_of_copy;
    // A multiprocessor needs several warps to be busy.
    const int64_t fewest = int64_t{gpu.multiprocessors} * 2 * direct_threads / (across * rows);
    return static_cast<double>(std::max(tiles(job.output.sizes), fewest)) * of_tile;
  }
};

/// Returns its cost too.
std::pair<Tiling, double> cheapest_tiling(const Gpu& gpu, const dsp::Correlation& job, int element_size) {
  std::pair<Tiling, double> best{{}, std::numeric_limits<double>::infinity()};
  for (int threads = direct_threads; threads >= warp_threads; threads /= 2) {
    for (int across = threads; across >= 1; across /= 2) {
      Tiling tiling{element_size, across, threads / across, 0, 0};
      if (!tiling.fit_chunk(job.kernel.sizes)) continue;
      if (const double cost = tiling.cost(gpu, job); cost < best.second) best = {tiling, cost};
    }
  }
  return best;
}

}  // namespace

template <>
void run(Context& context, const backend::Correlate& job) {
  DirectLaunch launch{};
  launch.job = job.correlation();
  if (job.repairs != nullptr) launch.guard = job.repairs->guard;
  const dsp::Correlation& correlation = launch.job;
  const dsp::Extents& taps = correlation.kernel.sizes;
  if (taps[2] >= fewest_taps_to_turn && taps[2] > 4 * taps[3] && taps[3] < fewest_taps_to_turn) turn(launch);
  const DType total = dsp::total_dtype(job.output.dtype);
  const auto [tiling, cost] = cheapest_tiling(context.gpu(), correlation, static_cast<int>(size_of(total)));
  if (job.try_blocks && job.try_blocks(cost * dsp::cost_beside_blocks(job.output.dtype), block_costs)) return;

  const dsp::Extents& outputs = correlation.output.sizes;
  launch.tiles[0] = Divisor::of(outputs[1]);
  launch.tiles[1] = Divisor::of(ceil_div<int64_t>(outputs[2], tiling.rows));
  launch.tiles[2] = Divisor::of(ceil_div<int64_t>(outputs[3], tiling.columns()));
  launch.across_bits = std::countr_zero<unsigned>(tiling.across);
  launch.rows = tiling.rows;
  launch.chunk_rows = tiling.chunk_rows;
  launch.chunk_columns = Divisor::of(tiling.chunk_columns);
  launch.pitch = tiling.pitch();
  launch.taps_pitch = tiling.taps_pitch();
  launch.taps_offset = tiling.staged_rows() * tiling.pitch();
  const int threads = tiling.across * tiling.rows;
  launch.inputs = walk_of(correlation.input, tiling.staged_rows(), tiling.staged_columns(), threads);
  launch.outputs = walk_of(correlation.output, tiling.rows, tiling.columns(), threads);
  const KernelHandle kernel =
      signal_kernel(context.gpu(), format_text("Direct<{}, {}, {}, {}, {}>", type_name(job.input.dtype),
                                               type_name(job.kernel.dtype), type_name(job.output.dtype),
                                               taps[3] % DirectLaunch::taps_in_group, job.repairs != nullptr));
  // Mostly there is nothing to repair. One wave of blocks finds that out, with a thread for each tile.
  const int64_t tiles = tiling.tiles(outputs);
  const int64_t wave =
      std::min(tiles, int64_t{context.gpu().multiprocessors} * repairing_blocks * direct_threads / threads);
  const int64_t blocks = job.repairs != nullptr ? std::max(wave, ceil_div(tiles, threads)) : tiles;
  launch.tile_count = static_cast<uint32_t>(tiles);
  void* arguments[] = {&launch};
  context.launch(kernel.get(), blocks, threads, tiling.shared_bytes(), arguments);
}

}  // namespace wick::detail::cuda
