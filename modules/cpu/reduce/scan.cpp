// Each line is scanned in order, by one thread.
#include "cpu/runtime/parallel.h"

#include "strips.h"

namespace wick::detail::cpu {
namespace {

/// Fewer neighbouring lines are scanned one after another, each with its total in a register.
constexpr int64_t fewest_side_by_side = 8;

/// They take turns this often, so that the processor overlaps their chains of additions.
constexpr int64_t rows_to_overlap = 16;

/// The tiles are dense, and transposed if they have rows. The keys may be null.
using ScanLoop = void (*)(Results results, void* totals, const void* values, const int64_t* keys, Tile tile,
                          bool has_rows);

template <class Reducer, class T>
concept RealProduct = NativeReal<T> && is_same<Reducer, reducers::Product<T>>;

/// Multiplies with no branch. If some product needs rescaling, it returns false and leaves the total as it was.
template <NativeReal T>
bool multiply_unscaled(double* products, typename reducers::Product<T>::Total& total, const T* factors, int64_t count) {
  constexpr double limit = reducers::Product<T>::largest_rest;
  if (total.exponent != 0) return false;
  double product = total.rest;
  double least = 1;
  double greatest = 1;
  for (int64_t index = 0; index < count; ++index) {
    products[index] = product *= factors[index];
    least = std::min(least, std::abs(product));
    greatest = std::max(greatest, std::abs(product));
  }
  if (least < 1 / limit || greatest > limit) return false;
  total.rest = product;
  return true;
}

template <class Reducer, class T>
Reducer::Total next_total(typename Reducer::Total total, T value, int64_t position) {
  if constexpr (RealProduct<Reducer, T>) {
    return Reducer::times(total, value);
  } else {
    return Reducer::add(total, value, position);
  }
}

template <class Reducer, class T>
void scan_tile(Results results, void* totals, const void* values, const int64_t* keys, Tile tile, bool has_rows) {
  const auto advance = [&](Reducer::Total total, int64_t row, int64_t place) {
    total = next_total<Reducer>(total, static_cast<const T*>(values)[place],
                                keys != nullptr ? keys[place] : tile.first_row + row);
    put<Reducer>(results, place, total, {});
    return total;
  };
  auto* __restrict running = static_cast<Reducer::Total*>(totals);
  if (has_rows || tile.columns < fewest_side_by_side) {
    const int64_t step = has_rows ? 1 : tile.columns;
    const int64_t run = has_rows || tile.columns == 1 ? tile.rows : rows_to_overlap;
    for (int64_t first = 0; first < tile.rows; first += run) {
      const int64_t end = std::min(first + run, tile.rows);
      for (int64_t line = 0; line < tile.columns; ++line) {
        const int64_t start = has_rows ? line * tile.rows : line;
        if constexpr (RealProduct<Reducer, T>) {
          if (has_rows && multiply_unscaled(reinterpret_cast<double*>(results.first) + start, running[line],
                                            static_cast<const T*>(values) + start, tile.rows))
            continue;
        }
        auto total = running[line];
        for (int64_t row = first; row < end; ++row) total = advance(total, row, start + row * step);
        running[line] = total;
      }
    }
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
  const Strips strips(problem, problem.runs_along);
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
        loop(writer.results(), totals.data(), evaluator.result(0), keys, tile, strips.has_rows());
        writer.write(tile);
        position += tile.rows;
      }
    }
  });
}

}  // namespace wick::detail::cpu
