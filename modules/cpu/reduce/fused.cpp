// Programs with reductions. A thread takes a group of whole lines through the program in stages, each of which is a
// pointwise program over tiles and ends with the reductions that the next one needs. What a later stage reads again is
// kept in a buffer, so each input is read from memory once.
#include <algorithm>
#include <bit>
#include <deque>
#include <memory>

#include "cpu/runtime/parallel.h"

#include "reducer_loops.h"

namespace wick::detail::cpu {
namespace {

constexpr int64_t tile_size = 2048;
constexpr int64_t most_in_group = int64_t{1} << 18;  ///< elements, so that a group stays in the cache
constexpr int64_t fewest_columns = 16;
constexpr int64_t most_columns = 256;  ///< unless a tile holds more of them whole

/// How the lines are cut into groups and tiles. A tile has a row for each line, or else a column.
struct Grouping {
  bool has_rows;
  int64_t lines;      ///< in a group
  int64_t positions;  ///< in a tile

  explicit Grouping(const ReduceProblem& problem) : has_rows(has_long_rows(problem)) {
    const int64_t length = problem.length();
    const int64_t fitting = problem.runs_along ? tile_size / length : most_in_group / length;
    const int64_t most = std::max<int64_t>(most_columns, std::bit_floor<uint64_t>(tile_size / length));
    lines = std::min(std::clamp(fitting, has_rows ? 1 : fewest_columns, most), problem.across.sizes[0]);
    positions = std::min(length, tile_size / lines);
  }

  Tile tile(int64_t line_count, int64_t count) const {
    return {0, 0, 0, has_rows ? count : line_count, has_rows ? line_count : count};
  }

  Patch patch(std::byte* data, int64_t line_stride, int64_t position_stride) const {
    return has_rows ? Patch{data, position_stride, line_stride} : Patch{data, line_stride, position_stride};
  }
};

/// Some of a program's steps, as a pointwise program of their own.
struct Part {
  Program program;
  std::vector<StepIndex> reads;  ///< the whole program's step for each input
  std::vector<StepIndex> gives;  ///< and for each result
  std::unique_ptr<Schedule> schedule;
};

struct Stage {
  Part of_lines;  ///< runs first, once for each line
  Part of_tiles;
  std::vector<StepIndex> reductions;
};

/// The stages of a problem, and where each value that passes between them lies in a thread's buffer.
class Plan {
 public:
  const ReduceProblem& problem;
  Grouping grouping;
  std::vector<bool> varying;
  std::deque<Stage> stages;
  std::vector<int64_t> places;  ///< negative for a value that is not kept
  std::vector<ReducerLoops> loops;
  int64_t buffer_bytes = 0;

  explicit Plan(const ReduceProblem& planned)
      : problem(planned),
        grouping(planned),
        varying(planned.varying_steps()),
        places(steps().size(), -1),
        loops(steps().size()),
        stage_of_(steps().size()) {
    stages.resize(assign_stages() + 1);
    for (StepIndex index = 0; index < step_count(); ++index) {
      const Step& step = steps()[index];
      if (step.action != Step::Action::Reduce) continue;
      loops[index] = reducer_loops(reducer_of(step), problem.program.operand_dtype(step));
      stages[stage_of_[index]].reductions.push_back(index);
      stages[stage_of_[index]].of_tiles.gives.push_back(step.arguments[0]);
      reserve(index);
    }
    for (size_t output = 0; output < problem.program.results.size(); ++output) {
      Part& part = problem.varies(problem.inputs + output) ? stages.back().of_tiles : stages.back().of_lines;
      part.gives.push_back(problem.program.results[output]);
    }
    for (int stage = static_cast<int>(stages.size()) - 1; stage >= 0; --stage) {
      extract(stages[stage].of_tiles, stage, true);
      extract(stages[stage].of_lines, stage, false);
    }
  }

  const std::vector<Step>& steps() const { return problem.program.steps; }

  Epilogue epilogue(const Step& reduction) const {
    const auto constant = [&](int argument) {
      return problem.program.constants[steps()[reduction.arguments.at(argument)].arguments[0]];
    };
    return {constant(1).as<double>(), constant(2).as<double>(), constant(3).as<bool>()};
  }

 private:
  StepIndex step_count() const { return static_cast<StepIndex>(steps().size()); }

  /// A reduction runs as early as it can, and any other step as late. Returns the last stage.
  int assign_stages() {
    std::vector<int> earliest(steps().size());
    int last = 0;
    for (size_t index = 0; index < steps().size(); ++index) {
      for (const StepIndex operand : steps()[index].operands()) {
        earliest[index] =
            std::max(earliest[index], earliest[operand] + (steps()[operand].action == Step::Action::Reduce));
      }
      if (steps()[index].action == Step::Action::Reduce) last = std::max(last, earliest[index] + 1);
    }
    std::ranges::fill(stage_of_, last);
    for (size_t index = steps().size(); index-- > 0;) {
      if (steps()[index].action == Step::Action::Reduce) stage_of_[index] = earliest[index];
      for (const StepIndex operand : steps()[index].operands())
        stage_of_[operand] = std::min(stage_of_[operand], stage_of_[index]);
    }
    return last;
  }

  void reserve(StepIndex step) {
    const int64_t bytes = grouping.lines * (varying[step] ? problem.length() : 1) * size_of(steps()[step].dtype);
    places[step] =
        std::exchange(buffer_bytes, buffer_bytes + ceil_div(bytes, TileBuffer::line_bytes) * TileBuffer::line_bytes);
  }

  /// Whether the step is one of a part's own. What the part only reads, it asks an earlier part to keep.
  bool computes(StepIndex index, int stage, bool is_of_tiles) {
    const Step::Action action = steps()[index].action;
    if (action == Step::Action::Input || action == Step::Action::Reduce) return false;
    if (action == Step::Action::Constant || (stage_of_[index] == stage && varying[index] == is_of_tiles)) return true;
    if (places[index] < 0) {
      reserve(index);
      Stage& source = stages[stage_of_[index]];
      (varying[index] ? source.of_tiles : source.of_lines).gives.push_back(index);
    }
    return false;
  }

  void extract(Part& part, int stage, bool is_of_tiles) {
    std::vector<bool> is_needed(steps().size());
    std::vector<bool> is_own(steps().size());
    for (const StepIndex result : part.gives) is_needed[result] = true;
    for (StepIndex index = step_count(); index-- > 0;) {
      is_own[index] = is_needed[index] && computes(index, stage, is_of_tiles);
      if (!is_own[index]) continue;
      for (const StepIndex operand : steps()[index].operands()) is_needed[operand] = true;
    }
    std::vector<StepIndex> renumbered(steps().size());
    for (StepIndex index = 0; index < step_count(); ++index) {
      if (!is_needed[index]) continue;
      Step step = steps()[index];
      if (is_own[index]) {
        for (int position = 0; position < step.operand_count(); ++position)
          step.arguments.at(position) = renumbered[step.arguments.at(position)];
      } else {
        step = {Step::Action::Input, step.dtype, {static_cast<StepIndex>(part.reads.size())}};
        part.reads.push_back(index);
      }
      renumbered[index] = static_cast<StepIndex>(part.program.steps.size());
      part.program.steps.push_back(step);
    }
    for (const StepIndex result : part.gives) part.program.results.push_back(renumbered[result]);
    part.program.constants = problem.program.constants;
    part.schedule = std::make_unique<Schedule>(part.program, grouping.lines * (is_of_tiles ? grouping.positions : 1));
  }

  std::vector<int> stage_of_;
};

/// One thread's run of a plan over any number of groups.
class GroupRunner {
 public:
  explicit GroupRunner(const Plan& plan)
      : plan_(plan), problem_(plan.problem), buffer_(plan.buffer_bytes), starts_(problem_.across.operands.size()) {
    for (const Stage& stage : plan.stages) {
      evaluators_.emplace_back(*stage.of_lines.schedule);
      evaluators_.emplace_back(*stage.of_tiles.schedule, &prefetcher_);
      tile_loops_ += static_cast<int64_t>(stage.of_tiles.schedule->loops);
    }
    totals_.reserve(plan.steps().size());
    for (const ReducerLoops& loops : plan.loops) totals_.emplace_back(loops.total_size * plan.grouping.lines);
  }

  void run(int64_t first_line, int64_t lines) {
    lines_ = lines;
    for (size_t index = 0; index < starts_.size(); ++index) {
      const LoopOperand& operand = problem_.across.operands[index];
      starts_[index] = operand.data + problem_.across.offset(operand, first_line) * operand.element_size;
    }
    // The pieces of many rows that lie far apart would push each other out of the cache.
    if (plan_.grouping.has_rows || plan_.grouping.positions == problem_.length()) prefetch_next_group();
    auto evaluator = evaluators_.begin();
    for (const Stage& stage : plan_.stages) {
      const bool is_last = stage.reductions.empty();
      Evaluator& of_lines = *evaluator++;
      Evaluator& of_tiles = *evaluator++;
      evaluate(of_lines, stage.of_lines, 0, 1);
      for (const StepIndex step : stage.reductions) plan_.loops[step].clear(totals_[step].data(), lines);
      for (int64_t position = 0; position < problem_.length() && !stage.of_tiles.gives.empty();) {
        const int64_t count = std::min(plan_.grouping.positions, problem_.length() - position);
        is_last ? finish_tile(of_tiles, stage.of_tiles, position, count)
                : reduce_tile(of_tiles, stage, position, count);
        position += count;
      }
      for (const StepIndex step : stage.reductions) {
        plan_.loops[step].finish({kept(step, 0).data, nullptr}, totals_[step].data(), lines,
                                 plan_.epilogue(plan_.steps()[step]));
      }
      if (is_last) store(of_lines, false, 0, 1);
    }
  }

 private:
  Patch operand(size_t index, int64_t position) const {
    const LoopOperand& along = problem_.along.operands[index];
    return plan_.grouping.patch(starts_[index] + position * along.strides[0] * along.element_size,
                                problem_.across.operands[index].strides[0], along.strides[0]);
  }

  /// Takes it to lie beside this one.
  void prefetch_next_group() {
    prefetcher_.clear();
    const Tile whole = plan_.grouping.tile(lines_, problem_.length());
    const int64_t calls = std::max<int64_t>(tile_loops_ * ceil_div(whole.size(), Prefetcher::interval), 1);
    for (size_t index = 0; index < starts_.size(); ++index) {
      const LoopOperand& across = problem_.across.operands[index];
      if (across.strides[0] == 0 || !problem_.varies(index)) continue;
      prefetcher_.add(operand(index, 0), lines_ * across.strides[0], whole, across.element_size, calls);
    }
  }

  /// Tiles lie one after another, so each is dense.
  Patch kept(StepIndex step, int64_t position) const {
    std::byte* data = buffer_.data() + plan_.places[step];
    if (!plan_.varying[step]) return plan_.grouping.patch(data, 1, 0);
    const int64_t count = std::min(plan_.grouping.positions, problem_.length() - position);
    return {data + position * lines_ * size_of(plan_.steps()[step].dtype), 1,
            plan_.grouping.tile(lines_, count).columns};
  }

  void evaluate(Evaluator& evaluator, const Part& part, int64_t position, int64_t count,
                std::byte* destination = nullptr) {
    if (part.gives.empty()) return;
    for (size_t input = 0; input < part.reads.size(); ++input) {
      const Step& step = plan_.steps()[part.reads[input]];
      if (step.action != Step::Action::Input && position == 0) evaluator.forget(input);
      evaluator.input(input) =
          step.action == Step::Action::Input ? operand(step.arguments[0], position) : kept(part.reads[input], position);
    }
    for (size_t result = 0; result < part.gives.size(); ++result) {
      if (plan_.places[part.gives[result]] >= 0) evaluator.redirect(result, kept(part.gives[result], position).data);
    }
    evaluator.run(plan_.grouping.tile(lines_, count), destination);
  }

  void reduce_tile(Evaluator& evaluator, const Stage& stage, int64_t position, int64_t count) {
    evaluate(evaluator, stage.of_tiles, position, count);
    for (size_t result = 0; result < stage.reductions.size(); ++result) {
      const ReducerLoops& loops = plan_.loops[stage.reductions[result]];
      std::byte* totals = totals_[stage.reductions[result]].data();
      if (plan_.grouping.has_rows) {
        loops.add_rows(totals, {evaluator.result(result), lines_, count, count, position});
      } else {
        loops.add(totals, {evaluator.result(result), lines_, count, lines_, position, 1, nullptr});
      }
    }
  }

  void finish_tile(Evaluator& evaluator, const Part& part, int64_t position, int64_t count) {
    const Patch first = operand(problem_.inputs, position);
    if (problem_.program.results.size() == 1 && part.schedule->may_write_directly() &&
        plan_.grouping.tile(lines_, count).is_dense(first)) {
      return evaluate(evaluator, part, position, count, first.data);
    }
    evaluate(evaluator, part, position, count);
    store(evaluator, true, position, count);
  }

  /// The outputs that vary along the lines, or the others.
  void store(const Evaluator& evaluator, bool varies, int64_t position, int64_t count) const {
    const Tile tile = plan_.grouping.tile(lines_, count);
    size_t result = 0;
    for (size_t output = problem_.inputs; output < starts_.size(); ++output) {
      if (problem_.varies(output) != varies) continue;
      patch_copy(problem_.across.operands[output].element_size)(
          operand(output, position), {evaluator.result(result++), 1, tile.columns}, tile.columns, tile.rows);
    }
  }

  const Plan& plan_;
  const ReduceProblem& problem_;
  TileBuffer buffer_;
  Prefetcher prefetcher_;
  int64_t tile_loops_ = 0;
  std::deque<Evaluator> evaluators_;  ///< two for each stage
  std::vector<TileBuffer> totals_;    ///< by step
  std::vector<std::byte*> starts_;    ///< of the group, in each operand
  int64_t lines_ = 0;
};

}  // namespace

template <>
void run(const backend::FusedReduce& job) {
  const ReduceProblem& problem = job.problem;
  if (problem.along.ndim() > 1 || Grouping(problem).lines * problem.length() > most_in_group)
    return job.decomposition();
  const Plan plan(problem);
  const int64_t row = problem.across.sizes[0];
  const int64_t lines = plan.grouping.lines;
  const int64_t in_row = ceil_div(row, lines);
  parallel_for(problem.count() / row * in_row, lines * problem.length(), [&](int64_t begin, int64_t end) {
    GroupRunner runner(plan);
    for (int64_t group = begin; group < end; ++group) {
      const int64_t column = group % in_row * lines;
      runner.run(group / in_row * row + column, std::min(lines, row - column));
    }
  });
}

}  // namespace wick::detail::cpu
