// Chooses a method for each job.
#include "sort.h"

#include "backend/index.h"
#include "backend/pointwise.h"
#include "segment_classes.h"

namespace wick::detail::cuda {
namespace {

/// How many rows to sort at a time, so that the scratch memory is no larger than the result. With both outputs, that
/// is all of them.
template <class Key>
int64_t rows_at_once(const SortRows<Key>& job) {
  constexpr int64_t most_scratch = 2 * (sizeof(Key) + sizeof(uint32_t));
  if (job.values != nullptr && job.indices != nullptr) return job.rows;
  const int64_t share = job.values != nullptr ? job.rows / 2 : job.rows * int64_t{sizeof(int64_t)} / most_scratch;
  return std::max(share, ceil_div(tuning::scratch_not_worth_saving, job.length * most_scratch));
}

template <class Key>
bool suits_warps(const Gpu& gpu, const SortRows<Key>& job) {
  const auto [first, count, nan_wins] = job.window;
  if (first > 0 || nan_wins || count > WarpSelect<Key>::most_winners) return false;
  if (job.length < std::max<int64_t>(tuning::shortest_row_for_warp, count * tuning::warp_columns_for_winner))
    return false;
  return job.length <= tuning::longest_row_for_lone_warp ||
         (job.rows >= tuning::warps_to_fill_multiprocessor * gpu.multiprocessors && job.length <= highest<uint32_t>);
}

template <class Key>
bool suits_tiles(const Gpu& gpu, const SortRows<Key>& job) {
  const int64_t longest =
      std::max<int64_t>(tuning::longest_row_to_sort, job.window.count * tuning::block_columns_for_winner);
  return job.length <= std::min<int64_t>(longest, TileSort<Key>::longest_row(gpu));
}

/// Finds the winners in the order of their columns, which a stable sort of them then keeps among ties.
template <class Key>
void select_and_sort(Context& context, const SortRows<Key>& job) {
  if (job.window.count <= tuning::most_winners_to_rank) {
    RadixSelect<Key>::select(context, job);
    if (job.window.count > 1) FewWinners<Key>::sort(context, job);
    return;
  }
  SortRows<Key> winners = job;
  winners.indices = context.scratch<int64_t>(job.rows * job.window.count);
  RadixSelect<Key>::select(context, winners);

  SortRows<Key> order = job.part(0, job.rows, job.window.count);
  order.input = job.values;
  sort_whole_rows(context, order);

  const Array indices = array_over(job.indices, {job.rows, job.window.count});
  IndexedLoop columns = IndexedLoop::of(array_over(winners.indices, indices.shape), 1, indices, indices);
  run(context, backend::Gather{columns});
}

/// Copies a strided input into the values, which are then sorted in place, or else into scratch memory.
Array contiguous_input(Context& context, const SortProblem& problem) {
  const Array& input = problem.input;
  Array copy = input;
  copy.strides = contiguous_strides(input.shape);
  Loop loop(input.shape, {{copy, input.shape}, {input, input.shape}});
  if (loop.is_dense(loop.operands[1])) return input;
  copy.data = loop.operands[0].data =
      problem.values != nullptr ? problem.values->data : context.scratch(input.numel() * input.element_size());
  run(context, backend::Pointwise{{{{Step::Action::Input, input.dtype}}, {0}, {}}, loop});
  return copy;
}

void sort_contiguous(Context& context, const SortProblem& problem) {
  visit_keys(problem, [&]<class Key>(const SortRows<Key>& rows) {
    if (problem.uses_cub) {
      GeneralSort<Key>::sort_rows(context, rows);
    } else if (rows.is_whole()) {
      sort_whole_rows(context, rows);
    } else if (suits_warps(context.gpu(), rows)) {
      WarpSelect<Key>::select(context, rows);
    } else if (suits_tiles(context.gpu(), rows)) {
      TileSort<Key>::sort_rows(context, rows);
    } else {
      select_and_sort(context, rows);
    }
  });
}

}  // namespace

template <class Key>
void sort_whole_rows(const Context& context, const SortRows<Key>& job) {
  const Gpu& gpu = context.gpu();
  if (job.length >= tuning::shortest_interpolated_row && InterpolationSort<Key>::takes(gpu, job))
    return InterpolationSort<Key>::sort_rows(context, job);
  if (job.length <= TileSort<Key>::longest_row(gpu)) return TileSort<Key>::sort_rows(context, job);
  if (SampleSort<Key>::suits(gpu, job)) return SampleSort<Key>::sort_rows(context, job);
  const bool can_sweep = job.length <= SweepSort<Key>::longest_row(gpu);
  const int64_t rows = even_part(job.rows, rows_at_once(job));
  for (int64_t first = 0; first < job.rows; first += rows) {
    const SortRows<Key> part = job.part(first * job.length, std::min(rows, job.rows - first), job.length);
    can_sweep ? SweepSort<Key>::sort_rows(context, part) : GeneralSort<Key>::sort_rows(context, part);
  }
}

template void sort_whole_rows(const Context& context, const SortRows<uint32_t>& job);
template void sort_whole_rows(const Context& context, const SortRows<uint64_t>& job);

template <>
void run(Context& context, const backend::Sort& job) {
  const auto& [input, values, indices, descending, window, uses_cub] = job.problem;
  if (input.shape[2] == 1) return sort_contiguous(context, job.problem);
  // Only tiles take rows that are interleaved.
  const int64_t length = input.shape[1];
  if (uses_cub || window.count < length || length > longest_tiled_row(context.gpu(), input.dtype))
    return job.transposed();
  sort_contiguous(context, {contiguous_input(context, job.problem), values, indices, descending, window});
}

template <>
void run(Context& context, const backend::SortByKey& job) {
  const auto bytes = static_cast<int>(job.payloads.element_size());
  visit_keys(job.problem, [&]<class Key>(const SortRows<Key>& rows) {
    if ((bytes != 4 && bytes != 8) || !SampleSort<Key>::suits(context.gpu(), rows, bytes)) return job.by_gathering();
    SampleSort<Key>::sort_by_key(context, rows, job.payloads, job.sorted_payloads);
  });
}

template <>
void run(Context& context, const backend::SegmentedSort& job) {
  const Array& offsets = job.offsets;
  visit_keys(job.problem, [&]<class Key>(const SortRows<Key>& row) {
    if (job.problem.uses_cub) return GeneralSort<Key>::sort_segments(context, row, offsets);
    const SegmentClasses classified =
        classify_segments(context, offsets, row.length, TileSort<Key>::longest_row(context.gpu()));
    std::vector<Segment> swept;
    for (const Segment segment : classified.long_segments) {
      if (segment.length <= SweepSort<Key>::longest_row(context.gpu())) {
        swept.push_back(segment);
      } else {
        GeneralSort<Key>::sort_rows(context, row.part(segment.start, 1, segment.length));
      }
    }
    if (!swept.empty()) SweepSort<Key>::sort_segments(context, row, swept);
    for (const auto& [segments, count, longest] : classified.short_classes) {
      TileSort<Key>::sort_segments(context, row, segments, count, longest);
    }
  });
}

int64_t longest_tiled_row(const Gpu& gpu, DType dtype) {
  return visit_order(dtype, false, [&]<class Key>(const KeyOrder<Key>&) { return TileSort<Key>::longest_row(gpu); });
}

}  // namespace wick::detail::cuda
