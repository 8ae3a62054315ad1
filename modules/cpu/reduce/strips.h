// What reductions and scans share. They take a strip of neighbouring lines at once, in tiles with a column for each.
// Those tiles are turned into rows where the lines run through memory.
#pragma once

#include <bit>
#include <utility>

#include "backend/reduce.h"
#include "cpu/pointwise/evaluator.h"

namespace wick::detail::cpu {

/// Where a reducer's results and second results go.
struct Results {
  std::byte* first;
  std::byte* second;
};

/// What is known of a reducer whose type is erased.
struct ErasedReducer {
  int64_t total_size;
  DType result_dtype;
  bool has_second;
  void (*clear)(void* totals, int64_t count);

  template <class Reducer>
  static ErasedReducer of() {
    using Total = Reducer::Total;
    return {sizeof(Total), kernel_dtype<decltype(Reducer::finish({}, {}))>, HasSecond<Reducer>,
            [](void* totals, int64_t count) { std::fill_n(static_cast<Total*>(totals), count, Reducer::identity()); }};
  }
};

template <class Reducer>
WICK_HOST_DEVICE void put(Results results, int64_t place, typename Reducer::Total total, const Epilogue& epilogue) {
  reinterpret_cast<decltype(Reducer::finish(total, epilogue))*>(results.first)[place] =
      Reducer::finish(total, epilogue);
  if constexpr (HasSecond<Reducer>) {
    reinterpret_cast<decltype(Reducer::second(total))*>(results.second)[place] = Reducer::second(total);
  }
}

/// Whether its lines run through memory, and are long enough to be reduced where they lie. Others are transposed.
inline bool has_long_rows(const ReduceProblem& problem) { return problem.runs_along && problem.along.sizes[0] >= 24; }

class Strips {
 public:
  explicit Strips(const ReduceProblem& problem, bool has_rows)
      : problem_(problem),
        has_rows_(has_rows),
        tile_size_(has_rows && problem.program.steps.size() > problem.inputs ? 1024 : Tiling::long_tile),
        width_(std::min(fitting_width(), row())),
        height_(std::min(tile_size_ / width_, problem.along.sizes[0])),
        schedule_(problem.program, width_ * height_) {}

  const ReduceProblem& problem() const { return problem_; }
  const Schedule& schedule() const { return schedule_; }
  int64_t count() const { return problem_.count() / row() * ceil_div(row(), width_); }
  int64_t width() const { return width_; }
  bool has_rows() const { return has_rows_; }

  /// The largest that starts at a position and ends by `end`. Its first column is its first line.
  Tile tile(int64_t strip, int64_t position, int64_t end) const {
    const int64_t in_row = ceil_div(row(), width_);
    const int64_t column = strip % in_row * width_;
    const int64_t run = problem_.along.sizes[0] - position % problem_.along.sizes[0];
    return {strip / in_row * row() + column, position, 0, std::min(width_, row() - column),
            std::min({height_, run, end - position})};
  }

  Patch patch(size_t operand, const Tile& tile) const {
    const LoopOperand& across = problem_.across.operands[operand];
    const LoopOperand& along = problem_.along.operands[operand];
    const int64_t offset =
        problem_.across.offset(across, tile.first_column) + problem_.along.offset(along, tile.first_row);
    return {across.data + offset * across.element_size, across.strides[0], along.strides[0]};
  }

  /// As the buffers hold them: with a row for each line, if the strips have rows.
  Tile turned(const Tile& tile) const { return has_rows_ ? Tile{0, 0, 0, tile.rows, tile.columns} : tile; }
  Patch turned(const Patch& patch) const {
    return has_rows_ ? Patch{patch.data, patch.row_stride, patch.column_stride} : patch;
  }

  void evaluate(Evaluator& evaluator, const Tile& tile) const {
    for (size_t input = 0; input < problem_.inputs; ++input) evaluator.input(input) = turned(patch(input, tile));
    evaluator.run(turned(tile));
  }

 private:
  static constexpr int64_t widest = 512;

  /// Lines that run through memory are taken one at a time, or if they are short, as many as a tile holds whole.
  int64_t fitting_width() const {
    if (!problem_.runs_along) return widest;
    const int64_t run = problem_.along.sizes[0];
    if (has_rows_) return std::max<int64_t>(tile_size_ / run, 1);
    return std::min<int64_t>(widest, std::bit_floor<uint64_t>(tile_size_ / run));
  }

  int64_t row() const { return problem_.across.sizes[0]; }

  const ReduceProblem& problem_;
  bool has_rows_;
  int64_t tile_size_;  ///< less where computed rows should stay in the nearest cache
  int64_t width_;
  int64_t height_;
  Schedule schedule_;
};

/// Takes a tile of results to the outputs.
class ResultWriter {
 public:
  ResultWriter(const Strips& strips, const ErasedReducer& reducer, int64_t most_results)
      : strips_(strips),
        skips_first_(reducer.has_second && strips.problem().across.operands.size() == strips.problem().inputs + 1),
        cast_(skips_first_ || reducer.result_dtype == strips.problem().output_dtype
                  ? nullptr
                  : cast_loop(strips.problem().output_dtype, reducer.result_dtype)),
        part_bytes_(most_results * size_of(DType::Complex128)),
        buffer_(3 * part_bytes_) {}

  Results results() const { return {buffer_.data(), buffer_.data() + part_bytes_}; }

  void write(const Tile& tile) const {
    const ReduceProblem& problem = strips_.problem();
    Results finished = results();
    if (skips_first_) finished.first = finished.second;
    const Tile held = strips_.turned(tile);
    for (size_t output = problem.inputs; output < problem.across.operands.size(); ++output) {
      const Patch target = strips_.turned(strips_.patch(output, tile));
      std::byte* values = output == problem.inputs ? finished.first : finished.second;
      if (cast_ != nullptr && output == problem.inputs) {
        const void* source =
            std::exchange(values, held.is_dense(target) ? target.data : buffer_.data() + 2 * part_bytes_);
        cast_(values, &source, held.size());
      }
      if (values == target.data) continue;
      patch_copy(problem.across.operands[output].element_size)(target, {values, 1, held.columns}, held.columns,
                                                               held.rows);
    }
  }

 private:
  const Strips& strips_;
  bool skips_first_;
  BlockLoop cast_;
  int64_t part_bytes_;
  TileBuffer buffer_;
};

}  // namespace wick::detail::cpu
