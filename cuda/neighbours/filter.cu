// A search in many dimensions. Products of halves, less the bounds of rounding.cuh, rule out the points beyond a
// query's reach, and the others get their exact distances. The first reach comes from the nearest points of groups in a
// sample. Points are then taken in chunks, and each chunk shortens the reach for the next.
#include <bit>

#include "backend/sort.h"
#include "pointwise/pack.cuh"
#include "portable/nearest.h"
#include "rounding.cuh"
#include "runtime/for_each.cuh"

namespace wick::detail::cuda {
namespace {

constexpr int threads = 128;
constexpr int64_t most_signs = int64_t{1} << 30;
constexpr int64_t most_query_halves = int64_t{1} << 26;
constexpr int64_t most_maxima = int64_t{1} << 24;
constexpr int64_t fewest_panels_in_chunk = 256;
constexpr int64_t points_for_sampled_one = 16;
constexpr int64_t fewest_sampled_panels = 16;
constexpr int64_t groups_for_neighbour = 4;
constexpr int64_t blocks_in_multiprocessor = 10;  ///< one after the other
constexpr int64_t threads_to_fill_gpu = 1 << 18;

/// Rounds the points `first + order[position]`, and calls `finish(position, rounded, exists)` for them and the padding.
template <int lines, class Finish>
__global__ void __launch_bounds__(threads) round_kernel(Rounding rounding, Coordinates points, int64_t first,
                                                        SpreadOrder order, uint4* halves, Finish finish) {
  const int64_t position = (int64_t{blockIdx.x} * threads + threadIdx.x) / packs_in_step;
  const bool exists = position < order.count();
  uint4* const line = halves + position / lines * rounding.steps() * packs_in_step * lines + position % lines;
  const RoundedPoint rounded = rounding.round(points, exists ? first + order[position] : -1, line, lines);
  if (this_lane() % packs_in_step == 0) finish(position, rounded, exists);
}

struct WritePointTerms {
  Rounding rounding;
  float* for_reach;
  float* for_sign;

  __device__ __forceinline__ void operator()(int64_t position, RoundedPoint point, bool exists) const {
    for_reach[position] = exists ? rounding.term_for_reach(point) : -INFINITY;
    for_sign[position] = exists ? rounding.term_for_sign(point) : -INFINITY;
  }
};

/// The queries that are searched together.
struct Batch {
  int64_t count;
  int k;
  double* squares;
  int64_t* indices;
  RoundedPoint* rounded;
  float* terms;

  __device__ __forceinline__ Nearest<int> nearest(int64_t query) const {
    return {squares + query * k, indices + query * k, k};
  }

  __device__ __forceinline__ void operator()(int64_t query, RoundedPoint point, bool exists) const {
    rounded[query] = point;
    terms[query] = 0;
    if (exists) nearest(query).clear();
  }
};

struct StartReach {
  Rounding rounding;
  Batch batch;
  const float* scores;  ///< the k-th greatest of each query's groups

  __device__ __forceinline__ void operator()(Point point) const {
    const RoundedPoint query = batch.rounded[point.position];
    batch.terms[point.position] = rounding.term_for_sign(query, rounding.reach_of_score(query, scores[point.position]));
  }
};

struct Chunk {
  const uint4* signs;
  int vectors;  ///< of signs, for each query
  int64_t first_point;
  bool is_last;
};

/// One lane's share of the points that a query has not ruled out. Most vectors of signs have none, so it first looks at
/// many at once.
class Survivors {
 public:
  __device__ __forceinline__ Survivors(const uint4* signs, int vectors, int member, int team)
      : signs_(signs), vectors_(vectors), team_(team), first_(member - at_once * team) {}

  /// The next one's position in the chunk, or -1.
  __device__ __forceinline__ int next() {
    while (bits_ == 0) {
      if (word_ % 4 == 3 && !find_vector()) return -1;
      bits_ = ~reinterpret_cast<const uint32_t*>(signs_)[++word_];
    }
    const int bit = __clz(static_cast<int>(bits_));
    bits_ ^= 1U << (31 - bit);
    return word_ / words_in_panel * points_in_panel + point_of_bit(word_ % words_in_panel, bit);
  }

 private:
  static constexpr int at_once = 32;

  __device__ __forceinline__ bool find_vector() {
    while (marked_ == 0) {
      if (first_ + at_once * team_ >= vectors_) return false;
      first_ += at_once * team_;
      const int count = min(ceil_div(vectors_ - first_, team_), at_once);
#pragma unroll 8
      for (int step = 0; step < count; ++step) {
        const uint4 signs = signs_[first_ + step * team_];
        marked_ |= ~(signs.x & signs.y & signs.z & signs.w) != 0 ? 1U << step : 0;
      }
    }
    word_ = 4 * (first_ + (__ffs(static_cast<int>(marked_)) - 1) * team_) - 1;
    marked_ &= marked_ - 1;
    return true;
  }

  const uint4* signs_;
  int vectors_;
  int team_;
  int first_;
  uint32_t marked_ = 0;
  int word_ = 3;
  uint32_t bits_ = 0;
};

/// The same as `squared_distance`, with wider loads where the points are aligned for them.
template <class Query, class T>
__device__ __forceinline__ double exact_square(const Query* query, const T* point, int dimension, bool has_packs) {
  if (!has_packs) return squared_distance(query, point, dimension);
  double total = 0;
#pragma unroll 4
  for (int pack = 0; pack < dimension / 4; ++pack) {
    const auto from = reinterpret_cast<const Pack<Query, 4>*>(query)[pack];
    const auto to = reinterpret_cast<const Pack<T, 4>*>(point)[pack];
#pragma unroll
    for (int lane = 0; lane < 4; ++lane) total += squared_gap(from[lane], to[lane]);
  }
  return total;
}

/// A team of neighbouring lanes for each query. They find distances side by side, and take turns at its heap.
template <class Query, class T>
__global__ void __launch_bounds__(threads)
    rank_kernel(Rounding rounding, Batch batch, const Query* queries, const T* points, int dimension, SpreadOrder order,
                Chunk chunk, int team) {
  const int64_t query = (int64_t{blockIdx.x} * threads + threadIdx.x) / team;
  const int member = this_lane() % team;
  const bool exists = query < batch.count;
  const bool has_packs = dimension % 4 == 0 && reinterpret_cast<uint64_t>(queries) % (4 * sizeof(Query)) == 0 &&
                         reinterpret_cast<uint64_t>(points) % (4 * sizeof(T)) == 0;
  const uint32_t earlier_members = ((1U << member) - 1) << (this_lane() - member);
  const Nearest<int> nearest = batch.nearest(query);
  Survivors survivors(chunk.signs + query * chunk.vectors, exists ? chunk.vectors : 0, member, team);
  for (int position = 0; lanes_where((position = survivors.next()) >= 0) != 0;) {
    Candidate candidate{};
    bool is_waiting = position >= 0 && chunk.first_point + position < order.count();
    if (is_waiting) {
      candidate.index = order[chunk.first_point + position];
      candidate.square =
          exact_square(queries + query * dimension, points + candidate.index * dimension, dimension, has_packs);
    }
    for (;;) {
      __syncwarp();
      is_waiting = is_waiting && candidate < nearest.worst();
      __syncwarp();
      const uint32_t waiting = lanes_where(is_waiting);
      if (waiting == 0) break;
      if (is_waiting && (waiting & earlier_members) == 0) {
        nearest.offer(candidate);
        is_waiting = false;
      }
    }
  }
  if (!exists || member != 0) return;
  if (chunk.is_last) return nearest.sort();
  const float term = rounding.term_for_sign(batch.rounded[query], rounding.reach_of_square(nearest.worst().square));
  batch.terms[query] = fminf(batch.terms[query], term);
}

class Filter : public Searchable {
 public:
  Filter(Context& context, const Array& points)
      : order_(points.shape[0]),
        panels_(ceil_div(order_.count(), points_in_panel)),
        centre_and_spread_(own<double>(context.gpu(), points.shape[1] + 1)),
        rounding_(centre_and_spread_, points.shape[1]),
        halves_(own<uint4>(context.gpu(), panels_ * points_in_panel * packs())),
        terms_{rounding_, own<float>(context.gpu(), panels_ * points_in_panel),
               own<float>(context.gpu(), panels_ * points_in_panel)} {
    find_centre_and_spread(context, points, centre_and_spread_);
    context.launch(round_kernel<points_in_tile, WritePointTerms>, panels_ * points_in_panel * packs_in_step / threads,
                   threads, 0, rounding_, Coordinates(points), 0, order_, halves_, terms_);
  }

  void search(Context& context, const backend::FindNearest& job) const override {
    record_stream();
    const int64_t count = job.queries.shape[0];
    const int64_t most = std::min({most_signs / (std::min(panels_, fewest_panels_in_chunk) * points_in_panel),
                                   most_query_halves / (packs() * halves_in_pack),
                                   most_maxima / (groups_for_neighbour * job.squares.shape[1] + words_in_panel)});
    const int64_t at_once = even_part(count, most);
    for (int64_t first = 0; first < count; first += at_once)
      search_batch(context.gpu(), job, first, std::min(at_once, count - first));
  }

 private:
  int64_t packs() const { return rounding_.steps() * packs_in_step; }

  /// For so many panels, from `first` on.
  Scores scores_of(const Gpu& gpu, const uint4* queries, int64_t tiles, int64_t first, int64_t panels,
                   const float* terms) const {
    const int64_t for_waves = blocks_in_multiprocessor * gpu.multiprocessors / tiles;
    const int64_t for_one_wave = gpu.multiprocessors / tiles;
    return {.queries = queries,
            .points = halves_ + first * points_in_panel * packs(),
            .query_terms = nullptr,
            .point_terms = terms + first * points_in_panel,
            .steps = rounding_.steps(),
            .query_tiles = static_cast<int>(tiles),
            .panels = static_cast<int>(panels),
            .parts = static_cast<int>(
                std::clamp<int64_t>(std::max(std::min(for_waves, panels / 4), for_one_wave), 1, panels))};
  }

  /// The k-th nearest of the groups' nearest points is at least as far as the k-th nearest of all.
  void start_reaches(const Gpu& gpu, const Batch& batch, const uint4* queries, int64_t tiles) const {
    Context context(gpu);
    const int64_t parts = ceil_div(groups_for_neighbour * batch.k, words_in_panel);
    const int64_t panels =
        std::min(std::max({panels_ / points_for_sampled_one, fewest_sampled_panels, parts}), panels_);
    Scores scores = scores_of(gpu, queries, tiles, 0, panels, terms_.for_reach);
    scores.parts = static_cast<int>(std::max<int64_t>(scores.parts, std::min(parts, panels)));
    const int64_t groups = scores.parts * words_in_panel;
    auto* const maxima = context.scratch<float>(tiles * queries_in_tile * groups);
    write_maxima(context, scores, maxima);
    auto* const chosen = context.scratch<float>(batch.count);
    const Array values = array_over(chosen, {batch.count, 1, 1});
    const Array places = array_over(context.scratch<int64_t>(batch.count), values.shape);
    run(context,
        backend::Sort{{array_over(maxima, {batch.count, groups, 1}), &values, &places, true, {batch.k - 1, 1}}});
    for_each_point(context, {1, batch.count, 1}, StartReach{rounding_, batch, chosen});
  }

  void search_batch(const Gpu& gpu, const backend::FindNearest& job, int64_t first, int64_t count) const {
    Context context(gpu);
    const int64_t k = job.squares.shape[1];
    const int64_t tiles = ceil_div(count, queries_in_tile);
    const int64_t padded = tiles * queries_in_tile;
    const Batch batch{count,
                      static_cast<int>(k),
                      job.squares.as<double>() + first * k,
                      job.indices.as<int64_t>() + first * k,
                      context.scratch<RoundedPoint>(padded),
                      context.scratch<float>(padded)};
    auto* const halves = context.scratch<uint4>(padded * packs());
    context.launch(round_kernel<queries_in_tile, Batch>, padded * packs_in_step / threads, threads, 0, rounding_,
                   Coordinates(job.queries), first, {count, 1}, halves, batch);
    start_reaches(gpu, batch, halves, tiles);

    const int64_t in_chunk =
        even_part(panels_, std::max(most_signs / (padded * points_in_panel), fewest_panels_in_chunk));
    auto* const signs = context.scratch<uint32_t>(padded * in_chunk * words_in_panel);
    for (int64_t panel = 0; panel < panels_; panel += in_chunk) {
      Scores scores = scores_of(gpu, halves, tiles, panel, std::min(in_chunk, panels_ - panel), terms_.for_sign);
      scores.query_terms = batch.terms;
      write_signs(context, scores, signs);
      rank(context, job, first, batch,
           {reinterpret_cast<const uint4*>(signs), scores.panels * words_in_panel / 4, panel * points_in_panel,
            panel + in_chunk >= panels_});
    }
  }

  void rank(const Context& context, const backend::FindNearest& job, int64_t first, const Batch& batch,
            Chunk chunk) const {
    const auto dimension = static_cast<int>(job.points.shape[1]);
    const auto team = static_cast<int>(std::min<uint64_t>(
        std::bit_ceil<uint64_t>(std::min<int64_t>(threads_to_fill_gpu * batch.k / batch.count, chunk.vectors)),
        warp_threads));
    job.visit([&]<class Query, class T>(const Query* queries, const T* points) {
      context.launch(rank_kernel<Query, T>, ceil_div(batch.count * team, threads), threads, 0, rounding_, batch,
                     queries + first * dimension, points, dimension, order_, chunk, team);
    });
  }

  SpreadOrder order_;  ///< of the points in the tiles
  int64_t panels_;
  double* centre_and_spread_;
  Rounding rounding_;
  uint4* halves_;
  WritePointTerms terms_;
};

}  // namespace

std::shared_ptr<const Searchable> build_filter(Context& context, const Array& points) {
  return std::make_shared<Filter>(context, points);
}

}  // namespace wick::detail::cuda
