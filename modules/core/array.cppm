// What the members of Tensor and AnyTensor do, on erased arrays: layout, views and copies.
module;

#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "../backend/array.h"

export module wick:array;

import :types;
import :scalar;

export namespace wick {

/// As Python's `start:stop:step`: negative positions count from the end, and positions outside are clamped.
struct Slice {
  std::optional<int64_t> start{};
  std::optional<int64_t> stop{};
  int64_t step = 1;
};

struct CopyOptions {
  /// Whether a copy between devices is only queued, through pinned memory. A result on the CPU may be read once the
  /// stream has got that far, and a pinned source must stay as it is until then.
  bool non_blocking = false;
};

/// The shape that both stretch to. They are aligned at their ends, and a size of 1 stretches.
[[nodiscard]] Shape broadcast_shapes(const Shape& a, const Shape& b);

}  // namespace wick

namespace wick::detail {

// Layout

/// Wraps a negative dimension. As in PyTorch, a 0-d tensor accepts 0 and -1.
int wrap_dim(std::string_view operation, int64_t dim, int ndim);

/// As `wrap_dim`, for operations that need a real dimension, which a 0-d tensor lacks.
int existing_dim(std::string_view operation, const Array& array, int64_t dim);

/// Throws ShapeError for a negative size, or for more bytes than an int64_t counts.
void check_shape(std::string_view operation, const Shape& shape, DType dtype);

void check_same_device(std::string_view operation, const Array& a, const Array& b);

/// Throws ShapeError if a choice, such as of a largest element, has no candidates.
void check_choice(std::string_view operation, const Shape& shape, int64_t candidates);

/// Throws ShapeError unless matrices or vectors of these shapes can be multiplied.
void check_inner_sizes(std::string_view operation, const Shape& a, const Shape& b);

Shape broadcast(std::string_view operation, const Shape& a, const Shape& b);
int64_t size_along(const Array& array, int64_t dim);
bool is_contiguous(const Array& array);

/// Bytes relative to `data`: from the first that a non-empty array touches to just past the last.
struct Extent {
  int64_t begin;
  int64_t end;
};

/// Throws ShapeError if the strides overflow.
Extent extent_of(std::string_view operation, const Array& array);

/// Uninitialised and contiguous.
Array allocate(std::string_view operation, const Shape& shape, DType dtype, DeviceId device);
Array allocate_pinned(std::string_view operation, const Shape& shape, DType dtype);

// Overlap

/// The dimensions from the slowest to the fastest.
Dims order_in_memory(const Array& array);

/// Whether the memory is not read-only, and the strides prove that no two elements share it.
bool is_writable(const Array& array);
void check_writable(std::string_view operation, const Array& array, std::string_view name);

/// Whether the memory that two non-empty arrays span overlaps.
bool may_overlap(const Array& a, const Array& b);

/// Whether writing to `target` could change an element of `input` that is yet to be read.
bool interferes(const Array& target, const Array& input);

// Views

using Subscript = std::variant<int64_t, Slice>;

/// Nothing if the elements would have to move.
std::optional<Array> try_view(std::string_view operation, const Array& array, const Shape& shape);
Array view(const Array& array, const Shape& shape);
Array reshape(const Array& array, const Shape& shape);
Array expand(const Array& array, const Shape& shape);
Array permute(const Array& array, const Dims& dims);
Array transpose(Array array, int64_t dim0, int64_t dim1);
Array squeeze(Array array);
Array squeeze(Array array, int64_t dim);
Array unsqueeze(Array array, int64_t dim);
Array flip(Array array, int64_t dim);
Array narrow(Array array, int64_t dim, int64_t start, int64_t length);
Array select(Array array, int64_t dim, int64_t index);
Array slice(Array array, int64_t dim, const Slice& range);
Array subscript(Array array, std::span<const Subscript> subscripts);
Array unfold(Array array, int64_t dim, int64_t size, int64_t step);
Array diagonal(Array array, int64_t offset, int64_t dim1, int64_t dim2);
Array as_strided(Array array, const Shape& shape, const Strides& strides, std::optional<int64_t> offset);

/// Checks only the shape, and that the strides match it in length.
Array with_layout(std::string_view operation, Array array, const Shape& shape, const Strides& strides);

/// The same elements with each expanded dimension shrunk back to size 1.
Array unexpanded(Array array);

/// The parts of a contiguous complex array, as a flat real one.
Array real_parts(Array array);

// Copies

/// Broadcasts and converts. The source may overlap the target or be on another device.
void assign(const Array& target, const Array& source, const CopyOptions& options = {});
void assign(const Array& target, const Scalar& value);

/// A contiguous copy.
Array clone(const Array& array);

/// These return the array itself if it already is as asked.
Array contiguous(const Array& array);
Array to_device(const Array& array, DeviceId device, const CopyOptions& options = {});
Array pinned(const Array& array);
Array cast(const Array& array, DType dtype);

/// The part of `assign` for a source on another device.
void assign_across(const Array& target, const Array& source, const CopyOptions& options);

/// Writes the only element to host memory.
void read_item(const Array& array, void* item);
Array element_at(Array array, const Shape& index);

/// The only element, whose dtype is T's. This waits for the GPU.
template <class T>
T item_of(const Array& single) {
  T item{};
  read_item(single, &item);
  return item;
}

/// Instantiated for each Element.
template <class T>
std::vector<T> to_vector(const Array& array);

}  // namespace wick::detail
