// Each line is scanned in order, by one thread.
#include "cpu/runtime/parallel.h"

#include "strips.h"

namespace wick::detail::cpu {
namespace {

/// The tiles are dense. The keys may be null.
using ScanLoop = void (*)(Results results, void* totals, const void* values, const int64_t* keys, Tile tile);

template <class Reducer, class T>
void scan_tile(Results results, void* totals, const void* values, const int64_t* keys, Tile tile) {
  const auto advance = [&](Reducer::Total total, int64_t row, int64_t place) {
    total =
        Reducer::add(total, static_cast<const T*>(values)[place], keys != nullptr ? keys[place] : tile.first_row + row);
    put<Reducer>(results, place, total, {});
    return total;
  };
  auto* __restrict running = static_cast<Reducer::Total*>(totals);
  if (tile.columns == 1) {
    auto total = *running;
    for (int64_t row = 0; row < tile.rows; ++row) total = advance(total, row, row);
    *running = total;
    return;
  }
  for (int64_t row = 0; row < tile.rows; ++row) {
    for (int64_t column = 0; column < tile.columns; ++column)
      running[column] = advance(running[column], row, row * tile.columns + column);
  }
}

}  // namespace

template <>
void run(const backend::Scan& job) {
  const ReduceProblem& problem = job.problem;
  const Strips strips(problem);
  ScanLoop loop = nullptr;
  const ErasedReducer erased = visit_scanner(job.scanner, problem, [&]<class T, class Typed>(Tag<T>, Typed) {
    loop = scan_tile<Typed, T>;
    return ErasedReducer::of<Typed>();
  });
  parallel_for(strips.count(), strips.width() * problem.length(), [&](int64_t begin, int64_t end) {
    Evaluator evaluator(strips.schedule());
    const ResultWriter writer(strips, erased, strips.schedule().largest_tile);
    const TileBuffer totals(strips.width() * erased.total_size);
    for (int64_t strip = begin; strip < end; ++strip) {
      erased.clear(totals.data(), strips.width());
      for (int64_t position = 0; position < problem.length();) {
        const Tile tile = strips.tile(strip, position, problem.length());
        strips.evaluate(evaluator, tile);
        const auto* keys = problem.is_keyed() ? reinterpret_cast<const int64_t*>(evaluator.result(1)) : nullptr;
        loop(writer.results(), totals.data(), evaluator.result(0), keys, tile);
        writer.write(tile);
        position += tile.rows;
      }
    }
  });
}

}  // namespace wick::detail::cpu
