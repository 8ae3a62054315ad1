module;

#include <string>
#include <vector>

#include "backend/function_id.h"
#include "backend/index.h"
#include "backend/run.h"
#include "core/error.h"
#include "core/format_text.h"

module wick;

import :indices;

namespace wick::detail {
namespace {

/// One integer, as the user gave it.
std::string spell(const Array& integer) {
  if (is_signed_integer(integer.dtype)) return std::to_string(item_of<int64_t>(cast(integer, DType::Int64)));
  return std::to_string(item_of<uint64_t>(cast(integer, DType::UInt64)));
}

[[noreturn]] void refuse_offsets(std::string_view operation, const Array& offsets, int64_t length) {
  const std::vector<int64_t> all = to_vector<int64_t>(cast(offsets, DType::Int64));
  for (size_t position = 0;; ++position) {
    if (all.at(position) < 0 || all[position] > length) {
      throw IndexError(format_text("{}: offset {} is {}, but must be from 0 to the size, {}", operation, position,
                                   spell(select(offsets, 0, static_cast<int64_t>(position))), length));
    }
    if (position > 0 && all[position] < all[position - 1]) {
      throw ValueError(format_text("{}: offsets must not decrease, but offset {} is {}, after {}", operation, position,
                                   all[position], all[position - 1]));
    }
  }
}

}  // namespace

UserIndices::UserIndices(std::string_view operation, const Array& given, const Array& indexed, int dim, bool wraps)
    : operation_(operation),
      given_(unexpanded(given)),
      dim_(dim),
      size_(indexed.shape[dim]),
      lowest_(wraps ? -size_ : 0) {
  if (kind_of(given.dtype) != Kind::Integer)
    throw DTypeError(format_text("{}: the indices must be Integral, got {}", operation, given.dtype));
  check_same_device(operation, indexed, given);
  // The largest unsigned ones must not pass for negative.
  const Array bounded = given.dtype == DType::UInt64 ? compute<fn::Minimum>(given_, highest<int64_t>) : given_;
  wide_ = expand(cast(bounded, DType::Int64), given.shape);
}

Expression UserIndices::is_out_of_range() const {
  const Array wide = unexpanded(wide_);
  if (lowest_ == 0) {
    Array bits = wide;  // in which negative indices are the largest
    bits.dtype = DType::UInt64;
    return deferred<fn::GreaterEqual>(bits, size_);
  }
  return deferred<fn::LogicalOr>(deferred<fn::Less>(wide, lowest_), deferred<fn::GreaterEqual>(wide, size_));
}

void UserIndices::check() const {
  const Expression is_bad = is_out_of_range();
  if (!item_of<bool>(any(is_bad, {}))) return;
  const auto first = item_of<int64_t>(place_of_extreme(operation_, End::Largest, is_bad, {}));
  const std::string index = spell(select(reshape(given_, {-1}), 0, first));
  throw IndexError(
      format_text("{}: index {} is out of range for dimension {} of size {}{}", operation_, index, dim_, size_,
                  lowest_ == 0 && size_ > 0 && index.starts_with('-') ? "; here none counts from the end" : ""));
}

Segments check_offsets(std::string_view operation, const Array& given, int64_t length) {
  check_dtype(operation, given.dtype, kind_of(given.dtype) == Kind::Integer, "Integral");
  if (given.ndim() != 1 || given.numel() == 0) {
    throw ShapeError(
        format_text("{}: n segments need n + 1 offsets in one dimension, but the shape is {}", operation, given.shape));
  }
  const Array offsets = contiguous(cast(given, DType::Int64));
  const int64_t count = offsets.numel() - 1;
  // One array, so that there is one wait.
  const Array summary = allocate(operation, {3}, DType::Int64, offsets.device);
  assign(select(summary, 0, 0), select(offsets, 0, 0));
  assign(select(summary, 0, 1), select(offsets, 0, count));
  assign(select(summary, 0, 2), sum(compute<fn::Less>(narrow(offsets, 0, 1, count), narrow(offsets, 0, 0, count)), {}));
  const std::vector<int64_t> found = to_vector<int64_t>(summary);
  if (found[0] < 0 || found[1] > length || found[2] > 0) refuse_offsets(operation, given, length);
  return {offsets, found[0], found[1]};
}

void check_source(std::string_view operation, const Array& target, const Array& source) {
  check_same_device(operation, target, source);
  if (kind_of(source.dtype) > kind_of(target.dtype)) {
    throw DTypeError(
        format_text("{}: a source of type {} does not fit a target of type {}", operation, source.dtype, target.dtype));
  }
}

Array broadcast_along(Array vector, int dim, const Shape& shape) {
  const int64_t stride = vector.ndim() > 0 ? vector.strides[0] : 0;
  vector.shape = shape;
  vector.strides = Strides::filled(shape.size(), 0);
  vector.strides[dim] = stride;
  return vector;
}

void scatter_along(const Array& rows, int dim, const Array& indices, const Array& elements, bool wraps) {
  if (indices.numel() == 0) return;
  IndexedLoop operands = IndexedLoop::of(rows, dim, indices, elements, wraps);
  backend::run(rows.device, backend::Scatter{operands});
}

Array gather_along(std::string_view operation, const Array& source, int dim, const Array& indices) {
  Array elements = allocate(operation, indices.shape, source.dtype, source.device);
  if (elements.numel() == 0) return elements;
  IndexedLoop operands = IndexedLoop::of(source, dim, indices, elements);
  backend::run(source.device, backend::Gather{operands});
  return elements;
}

}  // namespace wick::detail
