module;

#include <algorithm>
#include <bitset>
#include <optional>
#include <span>
#include <variant>

#include "core/array.h"
#include "core/format_text.h"

module wick;

namespace wick::detail {
namespace {

void drop_dim(Array& array, int dim) {
  array.shape.erase(dim);
  array.strides.erase(dim);
}

/// Keeps `count` positions of a dimension, `step` apart from `first` on.
void keep_positions(Array& array, int dim, int64_t first, int64_t count, int64_t step = 1) {
  array.shape[dim] = count;
  if (array.numel() == 0) return;
  array.data += first * array.strides[dim] * array.element_size();
  if (count > 1) array.strides[dim] *= step;
}

/// Replaces a size of -1 by what the other sizes leave.
Shape resolve_shape(std::string_view operation, const Array& array, const Shape& requested) {
  Shape shape = requested;
  int64_t* const open = std::ranges::find(shape, -1);
  if (open != shape.end()) *open = 1;
  if (std::ranges::count(shape, -1) > 0) {
    throw ShapeError(format_text("{}: the shape {} has more than one size of -1", operation, requested));
  }
  check_shape(operation, shape, array.dtype);
  if (open != shape.end()) {
    if (shape.numel() == 0) {
      throw ShapeError(format_text("{}: the -1 in the shape {} could be any size", operation, requested));
    }
    *open = array.numel() / shape.numel();
  }
  if (shape.numel() != array.numel()) {
    throw ShapeError(format_text("{}: the {} elements of {} cannot take the shape {}", operation, array.numel(),
                                 array.shape, requested));
  }
  return shape;
}

}  // namespace

int existing_dim(std::string_view operation, const Array& array, int64_t dim) {
  if (array.ndim() == 0) throw IndexError(format_text("{}: a 0-d tensor has no dimension {}", operation, dim));
  return wrap_dim(operation, dim, array.ndim());
}

int64_t size_along(const Array& array, int64_t dim) { return array.shape[existing_dim("size", array, dim)]; }

std::optional<Array> try_view(std::string_view operation, const Array& array, const Shape& shape) {
  Array result = array;
  result.shape = resolve_shape(operation, array, shape);
  result.strides = contiguous_strides(result.shape);
  if (is_contiguous(array)) return result;

  // Each new dimension is cut from a run of evenly spaced elements, which grows by the old dimensions that continue it.
  const Array source = squeeze(array);
  int next = source.ndim() - 1;
  int64_t run = 1;
  int64_t stride = 1;
  for (int dim = result.ndim() - 1; dim >= 0; --dim) {
    const int64_t size = result.shape[dim];
    for (; run % size != 0; run *= source.shape[next--]) {
      if (run == 1) stride = source.strides[next];
      if (source.strides[next] != stride * run) return std::nullopt;
    }
    result.strides[dim] = stride;
    stride *= size;
    run /= size;
  }
  return result;
}

Array view(const Array& array, const Shape& shape) {
  if (std::optional<Array> result = try_view("view", array, shape)) return *std::move(result);
  throw ShapeError(format_text("view: the shape {} with strides {} cannot be seen as {} without a copy; use reshape",
                               array.shape, array.strides, shape));
}

Array expand(const Array& array, const Shape& shape) {
  const auto refuse = [&](std::string_view reason) {
    return ShapeError(format_text("expand: cannot expand {} to {}: {}", array.shape, shape, reason));
  };
  if (shape.size() < array.ndim()) throw refuse("it would lose dimensions");
  Array result = array;
  result.shape = shape;
  result.strides = Strides::filled(shape.size(), 0);
  for (int dim = -array.ndim(); dim < 0; ++dim) {
    if (shape[dim] == -1 || shape[dim] == array.shape[dim]) {
      result.shape[dim] = array.shape[dim];
      result.strides[dim] = array.strides[dim];
    } else if (array.shape[dim] != 1) {
      throw refuse(format_text("only a size of 1 stretches, and dimension {} has size {}", array.ndim() + dim,
                               array.shape[dim]));
    }
  }
  check_shape("expand", result.shape, array.dtype);
  return result;
}

Array permute(const Array& array, const Dims& dims) {
  const auto refuse = [&] {
    return ValueError(format_text("permute: {} does not name each of the {} dimensions once", dims, array.ndim()));
  };
  if (dims.size() != array.ndim()) throw refuse();
  Array result = array;
  std::bitset<Shape::max_size> named;
  for (int dim = 0; dim < dims.size(); ++dim) {
    const int source = wrap_dim("permute", dims[dim], array.ndim());
    if (named[source]) throw refuse();
    named[source] = true;
    result.shape[dim] = array.shape[source];
    result.strides[dim] = array.strides[source];
  }
  return result;
}

Array transpose(Array array, int64_t dim0, int64_t dim1) {
  const int a = wrap_dim("transpose", dim0, array.ndim());
  const int b = wrap_dim("transpose", dim1, array.ndim());
  if (a != b) {
    std::swap(array.shape[a], array.shape[b]);
    std::swap(array.strides[a], array.strides[b]);
  }
  return array;
}

Array squeeze(Array array) {
  for (int dim = array.ndim() - 1; dim >= 0; --dim) {
    if (array.shape[dim] == 1) drop_dim(array, dim);
  }
  return array;
}

Array squeeze(Array array, int64_t dim) {
  const int wrapped = wrap_dim("squeeze", dim, array.ndim());
  if (array.ndim() > 0 && array.shape[wrapped] == 1) drop_dim(array, wrapped);
  return array;
}

Array unsqueeze(Array array, int64_t dim) {
  const int wrapped = wrap_dim("unsqueeze", dim, array.ndim() + 1);
  array.strides.insert(wrapped, wrapped < array.ndim() ? array.strides[wrapped] * array.shape[wrapped] : 1);
  array.shape.insert(wrapped, 1);
  return array;
}

Array flip(Array array, int64_t dim) {
  const int wrapped = wrap_dim("flip", dim, array.ndim());
  if (array.ndim() > 0) keep_positions(array, wrapped, array.shape[wrapped] - 1, array.shape[wrapped], -1);
  return array;
}

Array narrow(Array array, int64_t dim, int64_t start, int64_t length) {
  const int wrapped = existing_dim("narrow", array, dim);
  const int64_t size = array.shape[wrapped];
  const int64_t first = start < 0 ? start + size : start;
  if (first < 0 || length < 0 || length > size - first) {
    throw IndexError(format_text("narrow: {} elements from index {} do not lie within dimension {} of size {}", length,
                                 start, wrapped, size));
  }
  keep_positions(array, wrapped, first, length);
  return array;
}

Array select(Array array, int64_t dim, int64_t index) {
  const int wrapped = existing_dim("select", array, dim);
  const int64_t size = array.shape[wrapped];
  if (index < -size || index >= size) {
    throw IndexError(format_text("select: index {} is out of range for dimension {} of size {}", index, wrapped, size));
  }
  keep_positions(array, wrapped, index < 0 ? index + size : index, 1);
  drop_dim(array, wrapped);
  return array;
}

Array slice(Array array, int64_t dim, const Slice& range) {
  const int wrapped = existing_dim("slice", array, dim);
  if (range.step == 0) throw ValueError("slice: the step cannot be 0");
  const int64_t size = array.shape[wrapped];
  const bool forwards = range.step > 0;
  const int64_t low = forwards ? 0 : -1;
  const int64_t high = low + size;
  const auto position = [&](std::optional<int64_t> given, int64_t otherwise) {
    return given ? std::clamp(*given < 0 ? *given + size : *given, low, high) : otherwise;
  };
  const int64_t first = position(range.start, forwards ? low : high);
  const int64_t distance = position(range.stop, forwards ? high : low) - first;
  const bool is_empty = forwards ? distance <= 0 : distance >= 0;
  keep_positions(array, wrapped, first, is_empty ? 0 : (distance + (forwards ? -1 : 1)) / range.step + 1, range.step);
  return array;
}

Array subscript(Array array, std::span<const Subscript> subscripts) {
  if (std::ssize(subscripts) > array.ndim()) {
    throw IndexError(format_text("index: {} subscripts are too many for the shape {}", subscripts.size(), array.shape));
  }
  // From the last, so that dropping a dimension does not renumber those still to come.
  for (int64_t dim = std::ssize(subscripts) - 1; dim >= 0; --dim) {
    const Subscript& given = subscripts[dim];
    array = std::holds_alternative<Slice>(given) ? slice(std::move(array), dim, std::get<Slice>(given))
                                                 : select(std::move(array), dim, std::get<int64_t>(given));
  }
  return array;
}

int64_t offset_of(std::string_view operation, const Array& array, const Shape& index) {
  if (index.size() != array.ndim()) {
    throw IndexError(
        format_text("{}: the index {} does not have one entry for each size of {}", operation, index, array.shape));
  }
  int64_t offset = 0;
  for (int dim = 0; dim < index.size(); ++dim) {
    const int64_t size = array.shape[dim];
    if (index[dim] < -size || index[dim] >= size)
      throw IndexError(format_text("{}: the index {} is out of range for the shape {}", operation, index, array.shape));
    offset += (index[dim] < 0 ? index[dim] + size : index[dim]) * array.strides[dim];
  }
  return offset;
}

Array element_at(Array array, const Shape& index) {
  array.data += offset_of("at", array, index) * array.element_size();
  array.shape = array.strides = {};
  return array;
}

Array unfold(Array array, int64_t dim, int64_t size, int64_t step) {
  const int wrapped = wrap_dim("unfold", dim, array.ndim());
  const bool is_number = array.ndim() == 0;  // which unfolds as a vector of one
  if (is_number) array = unsqueeze(std::move(array), 0);
  if (step < 1) throw ValueError(format_text("unfold: the step must be positive, got {}", step));
  if (size < 0 || size > array.shape[wrapped]) {
    throw ShapeError(format_text("unfold: a window of {} does not fit in dimension {} of size {}", size, wrapped,
                                 array.shape[wrapped]));
  }
  array.shape.push_back(size);
  array.strides.push_back(array.strides[wrapped]);
  keep_positions(array, wrapped, 0, (array.shape[wrapped] - size) / step + 1, step);
  check_shape("unfold", array.shape, array.dtype);
  if (is_number) drop_dim(array, 0);
  return array;
}

Array diagonal(Array array, int64_t offset, int64_t dim1, int64_t dim2) {
  const int rows = existing_dim("diagonal", array, dim1);
  const int columns = existing_dim("diagonal", array, dim2);
  if (rows == columns) throw ValueError(format_text("diagonal: {} and {} are the same dimension", dim1, dim2));
  offset = std::clamp(offset, -array.shape[rows], array.shape[columns]);
  const int64_t first_row = std::max<int64_t>(-offset, 0);
  const int64_t first_column = std::max<int64_t>(offset, 0);
  const int64_t length = std::min(array.shape[rows] - first_row, array.shape[columns] - first_column);
  keep_positions(array, rows, first_row, length);
  keep_positions(array, columns, first_column, length);
  const int64_t stride = array.strides[rows] + array.strides[columns];
  drop_dim(array, std::max(rows, columns));
  drop_dim(array, std::min(rows, columns));
  array.shape.push_back(length);
  array.strides.push_back(stride);
  return array;
}

Array as_strided(Array array, const Shape& shape, const Strides& strides, std::optional<int64_t> offset) {
  array = with_layout("as_strided", std::move(array), shape, strides);
  if (array.numel() == 0) return array;
  const int64_t stored = array.memory ? array.memory->size() / array.element_size() : 0;
  const int64_t first = offset.value_or(array.memory ? (array.data - array.memory->data()) / array.element_size() : 0);
  const Extent extent = extent_of("as_strided", array);
  if (first < -extent.begin / array.element_size() || first > stored - extent.end / array.element_size()) {
    throw IndexError(
        format_text("as_strided: the shape {} with strides {} from offset {} reaches outside the {} stored elements",
                    shape, strides, first, stored));
  }
  array.data = array.memory->data() + first * array.element_size();
  return array;
}

Array with_layout(std::string_view operation, Array array, const Shape& shape, const Strides& strides) {
  check_shape(operation, shape, array.dtype);
  if (strides.size() != shape.size()) {
    throw ShapeError(format_text("{}: the shape {} and the strides {} differ in length", operation, shape, strides));
  }
  array.shape = shape;
  array.strides = strides;
  return array;
}

Array unexpanded(Array array) {
  for (int dim = 0; dim < array.ndim(); ++dim) {
    if (array.strides[dim] == 0) array.shape[dim] = std::min<int64_t>(array.shape[dim], 1);
  }
  return array;
}

Array real_parts(Array array) {
  array.shape = {2 * array.numel()};
  array.strides = {1};
  array.dtype = real_dtype(array.dtype);
  return array;
}

}  // namespace wick::detail
