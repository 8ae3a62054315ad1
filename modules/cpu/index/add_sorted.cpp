// Adds runs of elements to their rows. The thread whose chunk a run starts in takes all of it.
#include <algorithm>
#include <utility>

#include "backend/index.h"
#include "cpu/runtime/cache.h"
#include "cpu/runtime/parallel.h"
#include "portable/reducers.h"

namespace wick::detail::cpu {
namespace {

template <class T, class Element>
class RunAdder {
 public:
  explicit RunAdder(const backend::AddSorted& job)
      : indexed_{job.rows.shape[job.dim], job.rows.strides[job.dim]},
        rows_(job.rows, job.dim),
        ascending_(job.ascending, job.dim),
        order_(job.order, job.dim),
        elements_(job.elements, job.dim),
        lines_(job.ascending.shape),
        length_(std::exchange(lines_[job.dim], 1)) {
    const int last = lines_.size() - 1;
    if (ascending_.strides[last] == 0 && order_.strides[last] == 0 && rows_.strides[last] == 1 &&
        elements_.strides[last] == 1)
      width_ = std::exchange(lines_[last], 1);
  }

  void run() const {
    const int64_t chunks = ceil_div(length_, chunk_length);
    parallel_for(lines_.numel() * chunks, std::min(length_, chunk_length) * width_, [&](int64_t begin, int64_t end) {
      for (int64_t number = begin; number < end; ++number)
        add_chunk(line_at(number / chunks), number % chunks * chunk_length);
    });
  }

 private:
  using Sum = reducers::Sum<Element>;
  static constexpr int64_t chunk_length = 64;
  static constexpr int64_t most_columns = 256;
  static constexpr int64_t prefetch_distance = 4;

  struct Line {
    T* rows;
    const int64_t* ascending;
    const int64_t* order;
    const Element* elements;
  };

  Line line_at(int64_t number) const {
    Line line{rows_.data, ascending_.data, order_.data, elements_.data};
    for (int dim = lines_.size() - 1; dim >= 0; number /= lines_[dim--]) {
      const int64_t coordinate = number % lines_[dim];
      line.rows += coordinate * rows_.strides[dim];
      line.ascending += coordinate * ascending_.strides[dim];
      line.order += coordinate * order_.strides[dim];
      line.elements += coordinate * elements_.strides[dim];
    }
    return line;
  }

  void add_chunk(const Line& line, int64_t first) const {
    const auto index_at = [&](int64_t position) { return line.ascending[position * ascending_.step]; };
    const int64_t chunk_end = std::min(first + chunk_length, length_);
    while (first > 0 && first < chunk_end && index_at(first) == index_at(first - 1)) ++first;
    for (int64_t end = first; first < chunk_end; first = end) {
      while (end < length_ && index_at(end) == index_at(first)) ++end;
      int64_t offset = 0;
      if (!indexed_.find(index_at(first), offset)) continue;
      if (width_ == 1) {
        add_run<1>(line, first, end, line.rows + offset, 0);
      } else {
        for (int64_t column = 0; column < width_; column += most_columns)
          add_run<most_columns>(line, first, end, line.rows + offset, column);
      }
    }
  }

  template <int64_t capacity>
  void add_run(const Line& line, int64_t first, int64_t end, T* row, int64_t first_column) const {
    const int64_t columns = capacity == 1 ? 1 : std::min(capacity, width_ - first_column);
    const auto elements_at = [&](int64_t position) {
      return line.elements + line.order[position * order_.step] * elements_.step + first_column;
    };
    row += first_column;
    // The processor cannot foresee the order.
    const auto prefetch_after = [&](int64_t position) {
      const int64_t coming = std::min(position + prefetch_distance, length_ - 1);
      prefetch(reinterpret_cast<uintptr_t>(elements_at(coming)), columns * sizeof(Element));
    };
    // Most runs are short, and one loop then does all.
    const auto add_at_once = [&](auto*... elements) {
#pragma omp simd
      for (int64_t column = 0; column < columns; ++column) {
        auto total = Sum::add(Sum::identity(), convert<Element>(row[column]), 0);
        ((total = Sum::add(total, elements[column], 0)), ...);
        row[column] = convert<T>(Sum::finish(total, {}));
      }
    };
    if (end - first <= 2) {
      prefetch_after(first);
      if (end - first == 1) return add_at_once(elements_at(first));
      prefetch_after(first + 1);
      return add_at_once(elements_at(first), elements_at(first + 1));
    }
    typename Sum::Total totals[capacity];
    for (int64_t column = 0; column < columns; ++column)
      totals[column] = Sum::add(Sum::identity(), convert<Element>(row[column]), 0);
    for (int64_t position = first; position < end; ++position) {
      const Element* elements = elements_at(position);
      prefetch_after(position);
      for (int64_t column = 0; column < columns; ++column)
        totals[column] = Sum::add(totals[column], elements[column], 0);
    }
    for (int64_t column = 0; column < columns; ++column) row[column] = convert<T>(Sum::finish(totals[column], {}));
  }

  IndexedDim indexed_;
  StridedArray<T> rows_;
  StridedArray<int64_t> ascending_;
  StridedArray<int64_t> order_;
  StridedArray<Element> elements_;
  Shape lines_;
  int64_t length_;

  int64_t width_ = 1;  ///< neighbouring lines that share their indices, and are added together
};

}  // namespace

template <>
void run(const backend::AddSorted& job) {
  visit_summed(job.rows.dtype, job.elements.dtype,
               [&]<class T, class Element>(Tag<T>, Tag<Element>) { RunAdder<T, Element>(job).run(); });
}

}  // namespace wick::detail::cpu
