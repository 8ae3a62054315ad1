// Pairwise reductions. The tree depends only on the shape, so any number of threads gives the same bits.
#include <bit>
#include <cstring>

#include "cpu/runtime/parallel.h"

#include "reducer_loops.h"

namespace wick::detail::cpu {
namespace {

constexpr int64_t fewest_lanes = 32;
constexpr int64_t leaf_rows = 256;
constexpr int64_t enough_tasks = 256;

/// One thread's reduction of parts of strips. A narrow strip gives each line several lanes, to fill the vectors.
class StripReducer {
 public:
  StripReducer(const Strips& strips, const ReducerLoops& loops, int64_t part_length)
      : strips_(strips),
        loops_(loops),
        evaluator_(strips.schedule()),
        lanes_in_line_(lanes_for(strips)),
        level_bytes_(strips.width() * lanes_in_line_ * loops.total_size),
        levels_(level_bytes_ * (1 + std::bit_width(static_cast<uint64_t>(part_length / leaf_rows)))),
        lane_positions_(strips.width() * lanes_in_line_) {}

  /// A total for each line of the strip, until the next call.
  const std::byte* reduce(int64_t strip, int64_t begin, int64_t end) {
    strip_ = strip;
    if (const int64_t columns = strips_.tile(strip, begin, end).columns; columns != line_count_) {
      line_count_ = columns;
      for (int64_t lane = 0; lane < lanes(); ++lane) lane_positions_[lane] = lanes_in_line_ > 1 ? lane / columns : 0;
    }
    std::byte* totals = levels_.data();
    reduce_halves(totals, begin, end);
    for (int64_t half = lanes() / 2; half >= line_count_; half /= 2)
      loops_.merge(totals, totals + half * loops_.total_size, half);
    return totals;
  }

 private:
  static int64_t lanes_for(const Strips& strips) {
    const int64_t wanted = std::min(ceil_div(fewest_lanes, strips.width()), strips.problem().along.sizes[0]);
    return strips.has_rows() ? 1 : static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(wanted)));
  }

  int64_t lanes() const { return line_count_ * lanes_in_line_; }

  // NOLINTNEXTLINE(misc-no-recursion): each level halves the range
  void reduce_halves(std::byte* totals, int64_t begin, int64_t end) {
    const int64_t leaf = leaf_rows * (strips_.has_rows() ? fewest_lanes : lanes_in_line_);
    if (end - begin <= leaf) {
      loops_.clear(totals, lanes());
      while (begin < end) {
        const Tile tile = strips_.tile(strip_, begin, end);
        strips_.has_rows() ? add_rows(totals, tile) : add_columns(totals, tile);
        begin += tile.rows;
      }
      return;
    }
    const int64_t middle = begin + ceil_div(end - begin, 2 * leaf) * leaf;
    reduce_halves(totals, begin, middle);
    reduce_halves(totals + level_bytes_, middle, end);
    loops_.merge(totals, totals + level_bytes_, lanes());
  }

  bool is_input() const { return strips_.problem().program.steps.size() == 1; }

  void add_rows(std::byte* totals, const Tile& tile) {
    if (const Patch input = strips_.patch(0, tile); is_input() && input.row_stride == 1) {
      return loops_.add_rows(totals,
                             {input.data, tile.columns, tile.rows, input.column_stride, tile.first_row, input.data});
    }
    strips_.evaluate(evaluator_, tile);
    const std::byte* factors = evaluator_.result(strips_.problem().program.results.size() - 1);
    loops_.add_rows(totals, {evaluator_.result(0), tile.columns, tile.rows, tile.rows, tile.first_row, factors});
  }

  void add_columns(std::byte* totals, const Tile& tile) {
    LaneValues values{nullptr,        lanes(),        tile.rows / lanes_in_line_, lanes(),
                      tile.first_row, lanes_in_line_, lane_positions_.data()};
    if (const Patch input = strips_.patch(0, tile); is_input() && lanes_in_line_ == 1 && input.column_stride == 1) {
      values.data = input.data;
      values.row_stride = input.row_stride;
    } else {
      strips_.evaluate(evaluator_, tile);
      values.data = evaluator_.result(0);
    }
    loops_.add(totals, values);
    if (const int64_t rest = tile.rows % lanes_in_line_; rest > 0) {
      values.data += values.rows * lanes() * size_of(strips_.problem().value_dtype());
      values.first_position += tile.rows - rest;
      values.lanes = rest * line_count_;
      values.rows = 1;
      loops_.add(totals, values);
    }
  }

  const Strips& strips_;
  const ReducerLoops& loops_;
  Evaluator evaluator_;
  int64_t lanes_in_line_;
  int64_t level_bytes_;
  TileBuffer levels_;  ///< the totals at each depth of the tree
  std::vector<int64_t> lane_positions_;
  int64_t strip_ = 0;
  int64_t line_count_ = 0;
};

/// The operands of the last step become the program's results.
ReduceProblem without_last_step(ReduceProblem problem) {
  const std::span operands = problem.program.steps.back().operands();
  problem.program.results.assign(operands.begin(), operands.end());
  problem.program.steps.pop_back();
  return problem;
}

void reduce_strips(const ReduceProblem& problem, const ReducerLoops& loops, const Epilogue& epilogue) {
  const Strips strips(problem, has_long_rows(problem));
  const int64_t length = problem.length();
  const auto write = [&](const ResultWriter& writer, int64_t strip, const std::byte* totals) {
    const Tile tile = strips.tile(strip, 0, 1);
    loops.finish(writer.results(), totals, tile.columns, epilogue);
    writer.write(tile);
  };
  // A few strips are cut into parts, for the threads to share.
  const int64_t wanted_parts = std::min(enough_tasks / strips.count(), length * strips.width() / (4 * parallel_grain));
  const int64_t part_length = ceil_div(length, std::max<int64_t>(wanted_parts, 1) * leaf_rows) * leaf_rows;
  const int64_t parts = ceil_div(length, part_length);
  const int64_t part_bytes = strips.width() * loops.total_size;
  const TileBuffer of_parts(parts > 1 ? strips.count() * parts * part_bytes : 0);
  parallel_for(strips.count() * parts, strips.width() * std::min(part_length, length), [&](int64_t begin, int64_t end) {
    StripReducer worker(strips, loops, part_length);
    const ResultWriter writer(strips, loops, strips.width());
    for (int64_t task = begin; task < end; ++task) {
      const int64_t start = task % parts * part_length;
      const std::byte* totals = worker.reduce(task / parts, start, std::min(start + part_length, length));
      if (parts == 1) {
        write(writer, task, totals);
      } else {
        std::memcpy(of_parts.data() + task * part_bytes, totals, part_bytes);
      }
    }
  });
  if (parts == 1) return;
  const ResultWriter writer(strips, loops, strips.width());
  for (int64_t strip = 0; strip < strips.count(); ++strip) {
    std::byte* totals = of_parts.data() + strip * parts * part_bytes;
    for (int64_t part = 1; part < parts; ++part)
      loops.merge(totals, totals + part * part_bytes, strips.tile(strip, 0, 1).columns);
    write(writer, strip, totals);
  }
}

}  // namespace

template <>
void run(const backend::Reduce& job) {
  // A second pass costs less here than a running total whose scale changes.
  if (job.in_two_passes) return job.in_two_passes();
  const ReduceProblem& problem = job.problem;
  ReducerLoops loops = reducer_loops(job.reducer, problem.value_dtype());
  const RowLoop with_last_step = has_long_rows(problem) ? loop_with_last_step(job.reducer, problem.program) : nullptr;
  if (with_last_step == nullptr) return reduce_strips(problem, loops, job.epilogue);
  loops.add_rows = with_last_step;
  reduce_strips(without_last_step(problem), loops, job.epilogue);
}

}  // namespace wick::detail::cpu
