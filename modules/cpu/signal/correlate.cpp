// The direct correlation. A thread copies what a tile meets into the type of its totals, with zeros beyond the edges.
#include <algorithm>
#include <span>
#include <vector>

#include "backend/signal.h"
#include "core/dispatch.h"
#include "cpu/pointwise/block_loops.h"
#include "cpu/runtime/parallel.h"
#include "taps.h"

namespace wick::detail::cpu {
namespace {

using dsp::Chunk;
using dsp::Extents;
using dsp::Rectangle;
using dsp::Repair;

constexpr int widest_tile = 2048;
constexpr int widest_tile_of_rows = 256;  ///< where windows have several rows, which the next outputs read again
constexpr int elements_in_tile = 8192;
constexpr int most_taps_in_chunk = 1024;

// In nanoseconds of one Zen 5 core, for floats.
constexpr double cost_of_term = 0.024;
constexpr backend::BlockCosts block_costs{
    .call = 20000, .row = 50, .element = 3.6, .level = 0.3, .longest_cheap = 4096};

struct Tiling {
  int rows;
  int columns;
  int chunk_rows;
  int chunk_columns;
  Extents counts;

  explicit Tiling(const dsp::Correlation& job) : counts(job.output.sizes) {
    const Extents& taps = job.kernel.sizes;
    columns = static_cast<int>(std::min<int64_t>(counts[3], taps[2] > 1 ? widest_tile_of_rows : widest_tile));
    rows = static_cast<int>(std::min<int64_t>(
        counts[2], taps[2] > 1 ? elements_in_tile / widest_tile_of_rows : ceil_div(widest_tile, columns + 64)));
    chunk_columns = static_cast<int>(std::min<int64_t>(taps[3], most_taps_in_chunk));
    chunk_rows = static_cast<int>(std::min<int64_t>(taps[2], std::min(most_taps_in_chunk / chunk_columns, 64)));
    counts[2] = ceil_div(counts[2], rows);
    counts[3] = ceil_div(counts[3], columns);
  }

  Rectangle tile(uint64_t number, const Extents& outputs) const {
    Extents start{};
    for (int dim = Extents::count - 1; dim >= 0; --dim) start[dim] = dsp::take_index(number, counts[dim]);
    start[2] *= rows;
    start[3] *= columns;
    return {start, static_cast<int>(std::min<int64_t>(rows, outputs[2] - start[2])),
            static_cast<int>(std::min<int64_t>(columns, outputs[3] - start[3]))};
  }
};

/// One thread's work.
template <class T>
class TileSums {
 public:
  TileSums(const backend::Correlate& job, const Tiling& tiling)
      : job_(job),
        correlation_(job.correlation()),
        tiling_(tiling),
        totals_pitch_(dsp::round_up(tiling.columns, in_group)),
        pitch_(totals_pitch_ + dsp::round_up(tiling.chunk_columns - 1, in_group / 4)),
        totals_(tiling.rows * totals_pitch_),
        windows_((tiling.rows + tiling.chunk_rows - 1) * pitch_),
        turned_(ComplexNumber<T> ? windows_.size() : 0),
        taps_(tiling.chunk_rows * tiling.chunk_columns),
        gathered_(pitch_) {}

  void run(const Rectangle& tile) {
    Repair repair = job_.repairs != nullptr ? dsp::repair_of(correlation_, job_.repairs->guard, tile) : Repair{true};
    if (!repair.is_needed()) return;
    if (!repair.recomputes) {
      read(job_.output, correlation_.output, tile, totals_.data(), totals_pitch_);
      repair.recomputes =
          repair.doubtful_size > 0 && dsp::has_doubtful_run(tile, totals_.data(), totals_pitch_, repair.doubtful_size);
      if (!repair.recomputes && !repair.adds_non_finite) return;
    }
    if (repair.recomputes) std::ranges::fill(totals_, T{});
    dsp::for_each_chunk(correlation_, tile, tiling_.chunk_rows, tiling_.chunk_columns, [&](const Chunk& chunk) {
      const Rectangle met{chunk.input_start, tile.rows + chunk.taps.rows - 1, tile.columns + chunk.taps.columns - 1};
      read(job_.input, correlation_.input, met, windows_.data(), pitch_);
      read(job_.kernel, correlation_.kernel, chunk.taps, taps_.data(), chunk.taps.columns);
      if (crosses_edge(tile, chunk) && has_non_finite_tap(chunk.taps)) {
        add_inside(tile, chunk);
      } else if (job_.repairs == nullptr || has_non_finite_tap(chunk.taps) || keep_terms(met, !repair.recomputes)) {
        add(tile, chunk.taps);
      }
      return job_.repairs == nullptr || !is_all_nan(tile);
    });
    const BlockLoop cast = cast_loop(job_.output.dtype, kernel_dtype<T>);
    for (int row = 0; row < tile.rows; ++row) {
      const int64_t offset = correlation_.output.offset(tile.start) + row * correlation_.output.strides[2];
      const void* const totals = &totals_[row * totals_pitch_];
      cast(job_.output.data + offset * job_.output.element_size(), &totals, tile.columns);
    }
  }

 private:
  using Lane = RealPart<T>;
  static constexpr int in_group = group_bytes / sizeof(T);
  static constexpr int step = ComplexNumber<T> ? 2 : 1;

  void read(const Array& array, const dsp::Volumes& volumes, const Rectangle& part, T* target, int pitch) {
    const BlockLoop cast = cast_loop(kernel_dtype<T>, array.dtype);
    const int64_t size = array.element_size();
    const int64_t begin = std::clamp<int64_t>(-part.start[3], 0, part.columns);
    const int64_t end = std::clamp<int64_t>(volumes.sizes[3] - part.start[3], begin, part.columns);
    Extents at = part.start;
    at[3] += begin;
    for (int row = 0; row < part.rows; ++row, ++at[2], target += pitch) {
      const int64_t count = volumes.has_row(at) ? end - begin : 0;
      std::fill(target, target + begin, T{});
      std::fill(target + begin + count, target + part.columns, T{});
      if (count == 0) continue;
      Patch source{array.data + volumes.offset(at) * size, volumes.strides[3], 0};
      if (source.column_stride != 1) {
        const Patch line{reinterpret_cast<std::byte*>(gathered_.data()), 1, 0};
        patch_copy(size)(line, source, count, 1);
        source = line;
      }
      const void* const elements = source.data;
      cast(target + begin, &elements, count);
    }
  }

  /// Returns whether there are any.
  bool keep_terms(const Rectangle& met, bool adds_non_finite) {
    int count = 0;
    for (int row = 0; row < met.rows; ++row) {
      for (T& input : std::span(&windows_[row * pitch_], met.columns))
        count += dsp::keep_term(input, adds_non_finite) ? 1 : 0;
    }
    return count > 0;
  }

  bool has_non_finite_tap(const Rectangle& taps) const {
    return std::ranges::any_of(std::span(taps_.data(), taps.rows * taps.columns), dsp::is_non_finite<T>);
  }

  bool is_all_nan(const Rectangle& tile) const {
    for (int row = 0; row < tile.rows; ++row) {
      if (!std::ranges::all_of(std::span(&totals_[row * totals_pitch_], tile.columns), dsp::is_all_nan<T>))
        return false;
    }
    return true;
  }

  bool crosses_edge(const Rectangle& tile, const Chunk& chunk) const {
    const Extents& start = chunk.input_start;
    const Extents& sizes = correlation_.input.sizes;
    return start[2] < 0 || start[2] + tile.rows + chunk.taps.rows - 1 > sizes[2] || start[3] < 0 ||
           start[3] + tile.columns + chunk.taps.columns - 1 > sizes[3];
  }

  void add(const Rectangle& tile, const Rectangle& taps) {
    // The imaginary parts of the taps meet the inputs times i.
    if constexpr (ComplexNumber<T>)
      std::ranges::transform(windows_, turned_.begin(), [](T x) { return T{-x.imag, x.real}; });
    const AddTaps loop = add_taps(kernel_dtype<Lane>);
    for (int row = 0; row < tile.rows; ++row) {
      for (int part = 0; part < step; ++part) {
        loop({&totals_[row * totals_pitch_], tile.columns * step, &(part == 0 ? windows_ : turned_)[row * pitch_],
              pitch_ * step, reinterpret_cast<const Lane*>(taps_.data()) + part, taps.rows, taps.columns, step});
      }
    }
  }

  void add_inside(const Rectangle& tile, const Chunk& chunk) {
    for (int row = 0; row < tile.rows; ++row) {
      for (int column = 0; column < tile.columns; ++column) {
        T& total = totals_[row * totals_pitch_ + column];
        total = fn::Add::apply(
            total, dsp::sum_inside(correlation_.input, chunk, row, column, &windows_[row * pitch_ + column], pitch_,
                                   taps_.data(), chunk.taps.columns));
      }
    }
  }

  const backend::Correlate& job_;
  dsp::Correlation correlation_;
  const Tiling& tiling_;
  int totals_pitch_;
  int pitch_;
  std::vector<T> totals_;
  std::vector<T> windows_;
  std::vector<T> turned_;
  std::vector<T> taps_;
  std::vector<Opaque<16>> gathered_;
};

}  // namespace

template <>
void run(const backend::Correlate& job) {
  const dsp::Correlation correlation = job.correlation();
  const Tiling tiling(correlation);
  const DType dtype = dsp::total_dtype(job.output.dtype);
  const int64_t columns = dsp::round_up(tiling.columns, group_bytes / static_cast<int>(size_of(dtype)));
  const int64_t terms = dsp::taps_met(correlation, tiling.rows, tiling.columns) * tiling.rows * columns;
  const double cost = static_cast<double>(terms) * static_cast<double>(tiling.counts.volume()) * cost_of_term *
                      dsp::cost_beside_blocks(job.output.dtype);
  if (job.try_blocks && job.try_blocks(cost, block_costs)) return;

  visit_dtype(BlasElements{} + Types<uint32_t, uint64_t>{}, dtype, [&]<class T>(Tag<T>) {
    parallel_for(tiling.counts.volume(), tiling.rows * columns + terms / 16, [&](int64_t begin, int64_t end) {
      TileSums<T> sums(job, tiling);
      for (int64_t number = begin; number < end; ++number) sums.run(tiling.tile(number, correlation.output.sizes));
    });
  });
}

}  // namespace wick::detail::cpu
