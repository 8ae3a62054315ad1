// Chooses a method for each job.
#include "sort.h"

#include "census.h"
#include "move/move.h"

namespace wick::detail::cuda {
namespace {

/// With both outputs, a method's scratch memory is smaller than the result. With one, the rows take turns to keep it
/// so.
template <class Key>
int64_t rows_at_once(const SortRows<Key>& job) {
  constexpr int64_t most_scratch = 2 * (sizeof(Key) + sizeof(uint32_t));
  if (job.values != nullptr && job.indices != nullptr) return job.rows;
  const int64_t share = job.values != nullptr ? job.rows / 2 : job.rows * int64_t{sizeof(int64_t)} / most_scratch;
  return std::max(share, ceil_div(tuning::scratch_not_worth_saving, job.length * most_scratch));
}

template <class Key>
void sort_whole_rows(const Context& context, const SortRows<Key>& job) {
  if (job.length <= TileSort<Key>::longest_row(context.gpu())) return TileSort<Key>::sort_rows(context, job);
  const auto method = job.length <= SweepSort<Key>::longest_row(context.gpu()) ? SweepSort<Key>::sort_rows
                                                                               : GeneralSort<Key>::sort_rows;
  const int64_t rows = ceil_div(job.rows, ceil_div(job.rows, rows_at_once(job)));
  for (int64_t first = 0; first < job.rows; first += rows) {
    method(context, job.part(first * job.length, std::min(rows, job.rows - first), job.length));
  }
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

  const auto as_rows = [&](int64_t* data) {
    return Array{.data = reinterpret_cast<std::byte*>(data),
                 .shape = {job.rows, job.window.count},
                 .strides = {job.window.count, 1},
                 .dtype = DType::Int64};
  };
  move(context, {Move::Kind::Gather, as_rows(winners.indices), 1, as_rows(job.indices), as_rows(job.indices)});
}

}  // namespace

void sort(Context& context, const SortJob& job) {
  visit_keys(job, [&]<class Key>(const SortRows<Key>& rows) {
    if (rows.is_whole()) {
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

void sort_segments(Context& context, const SortJob& job, const Array& offsets) {
  visit_keys(job, [&]<class Key>(const SortRows<Key>& row) {
    const Census census = take_census(context, offsets, row.length, TileSort<Key>::longest_row(context.gpu()));
    std::vector<Segment> swept;
    for (const Segment segment : census.long_segments) {
      if (segment.length <= SweepSort<Key>::longest_row(context.gpu())) {
        swept.push_back(segment);
      } else {
        GeneralSort<Key>::sort_rows(context, row.part(segment.start, 1, segment.length));
      }
    }
    if (!swept.empty()) SweepSort<Key>::sort_segments(context, row, swept);
    for (const auto& [segments, count, longest] : census.short_classes) {
      TileSort<Key>::sort_segments(context, row, segments, count, longest);
    }
  });
}

int64_t longest_tiled_row(const Gpu& gpu, DType dtype) {
  return visit_order(dtype, false, [&]<class Key>(const KeyOrder<Key>&) { return TileSort<Key>::longest_row(gpu); });
}

}  // namespace wick::detail::cuda
