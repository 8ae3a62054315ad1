// Sums by sorted indices, as a segmented reduction. A thread adds up a fixed chunk of consecutive positions, so a long
// run is shared among threads. It stores the total of each run that begins and ends inside its chunk. For the run at
// the chunk's start it writes partial sums instead: what the chunk before left over, and its own part. Each destination
// has one writer and no atomics are used, so the bits repeat.
#include "backend/index.h"
#include "portable/reducers.h"
#include "runtime/context.h"

namespace wick::detail::cuda {
namespace {

constexpr int threads = 128;

/// Where chunks lie one after the other in memory, short ones keep the accesses of a warp close together.
/// 4 was the fastest on an H100.
constexpr int chunk_length_along_memory = 4;
constexpr int usual_chunk_length = 64;
template <class T, class Element>
class ChunkAdder {
 public:
  ChunkAdder(const Context& context, const backend::AddSorted& job, int chunk_length, Array& partial_sums)
      : dim_(job.dim),
        ndim_(job.ascending.ndim()),
        length_(job.ascending.shape[dim_]),
        chunk_length_(chunk_length),
        indexed_{job.rows.shape[dim_], job.rows.strides[dim_]},
        rows_(job.rows, dim_),
        ascending_(job.ascending, dim_),
        order_(job.order, dim_),
        elements_(job.elements, dim_),
        parts_(partial_sums = allocate_parts(context, job), dim_) {
    std::ranges::copy(partial_sums.shape, chunks_);
    chunks_[dim_] /= 2 * terms;
  }

  int64_t count() const { return Shape(std::span(chunks_, ndim_)).numel(); }

  /// Chunks are numbered in row-major order.
  __device__ __forceinline__ void operator()(int64_t number) const {
    Cursor cursor = start_of(number);
    auto of_first_run = Sum::identity();
    auto total = Sum::identity();
#pragma unroll 1
    for (int done = 0; done < chunk_length_ && cursor.left > 0; done += batch) {
      // A batch is loaded before any of it is stored, so that its loads overlap.
      Position positions[batch];
#pragma unroll
      for (Position& position : positions) position = load_next(cursor);
#pragma unroll
      for (Position& position : positions) {
        total = Sum::add(total, position.element, 0);
        if (!position.ends_run) continue;
        total = Sum::add(total, convert<Element>(position.in_row), 0);
        if (position.ends_first_run) of_first_run = total;
        if (position.target != nullptr) *position.target = convert<T>(Sum::finish(total, {}));
        total = Sum::identity();
      }
    }
    const bool is_one_run = cursor.left > 0 && cursor.index == cursor.first_index;
    write_part(cursor, 2 * cursor.chunk + 1, is_one_run ? total : of_first_run);
    // What is left over goes to the next chunk. The last has none, and so writes the zero that the first one needs.
    write_part(cursor, cursor.left > 0 ? 2 * cursor.chunk + 2 : 0, is_one_run ? Sum::identity() : total);
  }

 private:
  using Sum = reducers::Sum<Element>;
  using Part = decltype(Sum::finish({}, {}));
  /// A partial sum of doubles is followed by its rounding error.
  static constexpr int terms = is_same<RealPart<Element>, double> ? 2 : 1;
  static constexpr int batch = 4;

  /// `ascending` and `order` point at the next position, and the others at the line's start.
  struct Cursor {
    T* rows;
    const int64_t* ascending;
    const int64_t* order;
    const Element* elements;
    Part* parts;
    int64_t chunk = 0;
    int64_t first_index = 0;
    int64_t index = 0;
    int left = 0;  ///< positions in the line, counted only to just beyond the chunk
  };

  struct Position {
    Element element;
    bool ends_run;
    bool ends_first_run;
    T* target;  ///< null unless a total is to be stored there
    T in_row;
  };

  Array allocate_parts(const Context& context, const backend::AddSorted& job) const {
    Shape shape = job.ascending.shape;
    shape[dim_] = ceil_div<int64_t>(length_, chunk_length_) * 2 * terms;
    const std::shared_ptr<Memory> memory = allocate(context.gpu(), shape.numel() * sizeof(Part));
    return {memory, memory->data(), shape, contiguous_strides(shape), kernel_dtype<Part>, job.rows.device};
  }

  __device__ __forceinline__ Cursor start_of(int64_t number) const {
    Cursor cursor{rows_.data, ascending_.data, order_.data, elements_.data, parts_.data};
#pragma unroll 1
    for (int dim = ndim_ - 1; dim >= 0; --dim) {
      const int64_t coordinate = number % chunks_[dim];
      number /= chunks_[dim];
      if (dim == dim_) cursor.chunk = coordinate;
      cursor.rows += coordinate * rows_.strides[dim];
      cursor.ascending += coordinate * ascending_.strides[dim];
      cursor.order += coordinate * order_.strides[dim];
      cursor.elements += coordinate * elements_.strides[dim];
      cursor.parts += coordinate * parts_.strides[dim];
    }
    const int64_t first = cursor.chunk * chunk_length_;
    cursor.ascending += first * ascending_.step;
    cursor.order += first * order_.step;
    cursor.index = cursor.first_index = *cursor.ascending;
    cursor.left = static_cast<int>(length_ - first > chunk_length_ ? chunk_length_ + 1 : length_ - first);
    return cursor;
  }

  /// Past the end of the line lie zeros.
  __device__ __forceinline__ Position load_next(Cursor& cursor) const {
    Position loaded{};
    const int64_t index = cursor.index;
    const int left = cursor.left--;
    if (left > 0) loaded.element = cursor.elements[*cursor.order * elements_.step];
    if (left > 1) {
      cursor.order += order_.step;
      cursor.ascending += ascending_.step;
      cursor.index = *cursor.ascending;
    }
    loaded.ends_run = left == 1 || cursor.index != index;
    loaded.ends_first_run = loaded.ends_run && index == cursor.first_index;
    if (int64_t offset = 0; loaded.ends_run && indexed_.find(index, offset)) {
      loaded.in_row = cursor.rows[offset];
      if (!loaded.ends_first_run) loaded.target = cursor.rows + offset;
    }
    return loaded;
  }

  __device__ __forceinline__ void write_part(const Cursor& cursor, int64_t number, typename Sum::Total total) const {
    Part* const part = cursor.parts + number * terms * parts_.step;
    const Part rounded = part[0] = Sum::finish(total, {});
    if constexpr (terms == 2) {
      part[parts_.step] =
          fn::Isfinite::apply(rounded) ? Sum::finish(Sum::add(total, fn::Negate::apply(rounded), 0), {}) : Part{};
    }
  }

  int dim_;
  int ndim_;
  int64_t length_;
  int chunk_length_;
  int64_t chunks_[Shape::max_size]{};
  IndexedDim indexed_;
  StridedArray<T> rows_;
  StridedArray<int64_t> ascending_;
  StridedArray<int64_t> order_;
  StridedArray<Element> elements_;
  StridedArray<Part> parts_;
};

template <class Adder>
__global__ void __launch_bounds__(threads) add_sorted_kernel(const __grid_constant__ Adder add_chunk, int64_t chunks) {
  const int64_t chunk = int64_t{blockIdx.x} * threads + threadIdx.x;
  if (chunk < chunks) add_chunk(chunk);
}

}  // namespace

template <>
void run(Context& context, const backend::AddSorted& job) {
  const bool runs_along_memory = contiguous_strides(job.ascending.shape)[job.dim] == 1;
  const int chunk_length = runs_along_memory ? chunk_length_along_memory : usual_chunk_length;
  Array partial_sums;
  visit_summed(job.rows.dtype, job.elements.dtype, [&]<class T, class Element>(Tag<T>, Tag<Element>) {
    const ChunkAdder<T, Element> adder(context, job, chunk_length, partial_sums);
    context.launch(add_sorted_kernel<ChunkAdder<T, Element>>, ceil_div(adder.count(), threads), threads, 0, adder,
                   adder.count());
  });
  job.store_split_runs(partial_sums, chunk_length);
}

}  // namespace wick::detail::cuda
