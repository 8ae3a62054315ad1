// Sums by index with a total for each target, where those are fewer than the elements. Parts of the elements, which
// only the shapes decide, have totals of their own, so any threads give the same bits.
#include <algorithm>
#include <memory>
#include <vector>

#include "backend/index.h"
#include "cpu/runtime/parallel.h"
#include "portable/reducers.h"

namespace wick::detail::cpu {
namespace {

constexpr int64_t most_parts = 16;

/// So many elements for each total repay another part.
constexpr int64_t elements_for_total = 32;

template <class T, class Element>
void add_with_totals(const backend::AddByIndex& job) {
  using Sum = reducers::Sum<Element>;
  const int64_t length = job.indices.shape[0];
  const bool has_columns = job.indices.ndim() > 1;
  const int64_t width = has_columns ? job.indices.shape[1] : 1;
  const int64_t size = job.rows.shape[0];
  const int64_t parts =
      std::clamp<int64_t>(std::min(length / size / elements_for_total, length * width / parallel_grain), 1, most_parts);
  // The gap keeps the parts in different cache lines.
  constexpr int64_t gap = 64;
  const auto totals = std::make_unique<typename Sum::Total[]>(parts * (size * width + gap));
  std::vector<uint8_t> is_named(parts * (size + gap));
  const auto target = [&](int64_t index, int64_t column) -> T& {
    return job.rows.as<T>()[index * job.rows.strides[0] + (has_columns ? column * job.rows.strides[1] : 0)];
  };
  for (int64_t index = 0; index < size; ++index) {
    for (int64_t column = 0; column < width; ++column)
      totals[index * width + column] = Sum::add(Sum::identity(), convert<Element>(target(index, column)), 0);
  }
  parallel_for(parts, length * width / parts, [&](int64_t begin, int64_t end) {
    const int64_t index_step = job.indices.strides[0];
    const int64_t row_step = job.elements.strides[0];
    const int64_t column_step = has_columns ? job.elements.strides[1] : 0;
    const auto* const indices = job.indices.as<uint64_t>();
    const auto* const elements = job.elements.as<Element>();
    const auto add_part = [=](auto columns, Sum::Total* own, uint8_t* own_names, int64_t first, int64_t last) {
      for (int64_t position = first; position < last; ++position) {
        const uint64_t index = indices[position * index_step];
        if (index >= static_cast<uint64_t>(size)) continue;
        own_names[index] = 1;
        for (int64_t column = 0; column < columns; ++column) {
          auto& total = own[index * columns + column];
          total = Sum::add(total, elements[position * row_step + column * column_step], 0);
        }
      }
    };
    for (int64_t part = begin; part < end; ++part) {
      const auto with_columns = [&](auto columns) {
        add_part(columns, &totals[part * (size * width + gap)], &is_named[part * (size + gap)], length * part / parts,
                 length * (part + 1) / parts);
      };
      width == 1 ? with_columns(std::integral_constant<int64_t, 1>{}) : with_columns(width);
    }
  });
  parallel_for(size, parts * width, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      bool has_terms = false;
      for (int64_t part = 0; part < parts; ++part) has_terms |= is_named[part * (size + gap) + index] != 0;
      for (int64_t column = 0; has_terms && column < width; ++column) {
        auto total = totals[index * width + column];
        for (int64_t part = 1; part < parts; ++part)
          total = Sum::combine(total, totals[part * (size * width + gap) + index * width + column]);
        target(index, column) = convert<T>(Sum::finish(total, {}));
      }
    }
  });
}

}  // namespace

template <>
void run(const backend::AddByIndex& job) {
  const Array& indices = job.indices;
  const bool has_slices = indices.ndim() == 2 && (indices.strides[1] == 0 || indices.shape[1] == 1);
  // Sorting the indices of slices costs little, and gives all threads work where there would be few parts.
  // Integers need no totals, so they get them only for the sake of several parts.
  const int64_t fewest_for_target = kind_of(job.rows.dtype) == Kind::Integer ? 2 * elements_for_total : 1;
  const bool suits_totals =
      job.dim == 0 && job.rows.shape[0] > 0 &&
      (indices.ndim() == 1 ? job.rows.shape[0] <= indices.shape[0] / fewest_for_target
                           : has_slices && 8 * elements_for_total * job.rows.shape[0] <= indices.shape[0]);
  if (!suits_totals) return job.otherwise();
  visit_summed(job.rows.dtype, job.elements.dtype,
               [&]<class T, class Element>(Tag<T>, Tag<Element>) { add_with_totals<T, Element>(job); });
}

}  // namespace wick::detail::cpu
