module;

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "backend/function_id.h"
#include "backend/run.h"
#include "backend/shape.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

namespace wick::detail {
namespace {

int64_t product(const Shape& shape, int begin, int end) {
  return Shape(std::span(shape.begin() + begin, end - begin)).numel();
}

void check_some(std::string_view operation, const Arrays& parts) {
  if (parts.items.empty()) throw ValueError(format_text("{}: there must be at least one tensor", operation));
}

Array join(std::string_view operation, std::vector<Array> parts, int64_t along) {
  // As in PyTorch, a tensor of shape [0] goes with any other.
  const auto has_shape = [](const Array& part) { return part.shape != Shape{0}; };
  const auto shaped = std::ranges::find_if(parts, has_shape);
  const Array model = shaped != parts.end() ? *shaped : parts.front();
  if (model.ndim() == 0) throw ShapeError(format_text("{}: cannot join 0-d tensors; stack them", operation));
  const int dim = wrap_dim(operation, along, model.ndim());
  Shape shape = model.shape;
  shape[dim] = 0;
  DType dtype = model.dtype;
  for (size_t index = 0; index < parts.size(); ++index) {
    const Array& part = parts[index];
    check_same_device(operation, model, part);
    dtype = promote(dtype, part.dtype);
    if (!has_shape(part)) continue;
    Shape expected = model.shape;
    if (part.ndim() == model.ndim()) expected[dim] = part.shape[dim];
    if (part.shape != expected) {
      throw ShapeError(format_text("{}: tensor {} has the shape {}, but must agree with {} except in dimension {}",
                                   operation, index, part.shape, model.shape, dim));
    }
    if (__builtin_add_overflow(shape[dim], part.shape[dim], &shape[dim]))
      throw ShapeError(format_text("{}: the size of dimension {} overflows", operation, dim));
  }

  Array result = allocate(operation, shape, dtype, model.device);
  if (result.numel() == 0) return result;
  std::erase_if(parts, [](const Array& part) { return part.numel() == 0; });
  const auto is_plain = [&](const Array& part) { return part.dtype == dtype && is_contiguous(part); };
  const auto copy_each = [&] {
    int64_t start = 0;
    for (const Array& part : parts) {
      assign(narrow(result, dim, start, part.shape[dim]), part);
      start += part.shape[dim];
    }
  };
  if (std::ranges::all_of(parts, is_plain)) {
    backend::run(result.device, backend::Concatenate{parts, product(shape, 0, dim), result, copy_each});
  } else {
    copy_each();
  }
  return result;
}

Arrays parts_of(const Array& x, int dim, int64_t size, int64_t count) {
  Arrays parts;
  for (int64_t start = 0; count > 0; --count, start += size)
    parts.add(narrow(x, dim, start, std::min(size, x.shape[dim] - start)));
  return parts;
}

/// Each shift is from 0 up to the size.
// NOLINTNEXTLINE(misc-no-recursion): one level for each dimension
void roll_into(const Array& target, const Array& x, const Shape& shifts, int dim) {
  if (dim == x.ndim()) return assign(target, x);
  const int64_t rest = x.shape[dim] - shifts[dim];
  roll_into(narrow(target, dim, shifts[dim], rest), narrow(x, dim, 0, rest), shifts, dim + 1);
  if (shifts[dim] > 0)
    roll_into(narrow(target, dim, 0, shifts[dim]), narrow(x, dim, rest, shifts[dim]), shifts, dim + 1);
}

}  // namespace

Arrays::Arrays() = default;
Arrays::Arrays(const Array& first, const Array& second) : items{first, second} {}
Arrays::Arrays(Arrays&& other) noexcept = default;
Arrays::~Arrays() = default;
void Arrays::add(const Array& array) { items.push_back(array); }
size_t Arrays::size() const { return items.size(); }
const Array& Arrays::at(size_t index) const { return items[index]; }

Array cat(const Arrays& parts, const JoinOptions& options) {
  const TraceScope traced("cat");
  check_some("cat", parts);
  return join("cat", parts.items, options.dim);
}

Array stack(const Arrays& parts, const JoinOptions& options) {
  const TraceScope traced("stack");
  check_some("stack", parts);
  const Shape& shape = parts.at(0).shape;
  const int dim = wrap_dim("stack", options.dim, shape.size() + 1);
  std::vector<Array> slices;
  for (const Array& part : parts.items) {
    if (part.shape != shape) {
      throw ShapeError(
          format_text("stack: tensor {} has the shape {}, but the first has {}", slices.size(), part.shape, shape));
    }
    slices.push_back(unsqueeze(part, dim));
  }
  return join("stack", std::move(slices), dim);
}

Arrays split(const Array& x, int64_t size, const JoinOptions& options) {
  const int dim = existing_dim("split", x, options.dim);
  const int64_t whole = x.shape[dim];
  if (size < std::min<int64_t>(whole, 1))
    throw ValueError(format_text("split: the size must be 1 or more, got {}", size));
  return parts_of(x, dim, size, whole == 0 ? 1 : (whole - 1) / size + 1);
}

Arrays split(const Array& x, const int64_t* sizes, size_t count, const JoinOptions& options) {
  const int dim = existing_dim("split", x, options.dim);
  const auto refuse = [&](std::string_view fault) {
    throw ShapeError(
        format_text("split: the sizes must add up to {}, that of dimension {}, but {}", x.shape[dim], dim, fault));
  };
  Arrays parts;
  int64_t start = 0;
  for (const int64_t size : std::span(sizes, count)) {
    if (size < 0 || size > x.shape[dim] - start) refuse(format_text("a size of {} follows a total of {}", size, start));
    parts.add(narrow(x, dim, start, size));
    start += size;
  }
  if (start != x.shape[dim]) refuse(format_text("their total is {}", start));
  return parts;
}

Arrays chunk(const Array& x, int64_t chunks, const JoinOptions& options) {
  const int dim = existing_dim("chunk", x, options.dim);
  if (chunks < 1) throw ValueError(format_text("chunk: there must be 1 chunk or more, got {}", chunks));
  return x.shape[dim] == 0 ? parts_of(x, dim, 0, chunks) : split(x, (x.shape[dim] - 1) / chunks + 1, options);
}

Array repeat(const Array& x, const Shape& counts) {
  const TraceScope traced("repeat");
  if (counts.size() < x.ndim() || std::ranges::any_of(counts, [](int64_t count) { return count < 0; })) {
    throw ShapeError(format_text("repeat: each dimension of {} needs a count of 0 or more, got {}", x.shape, counts));
  }
  Shape given = x.shape;
  while (given.size() < counts.size()) given.insert(0, 1);
  Shape shape = given;
  for (int dim = 0; dim < shape.size(); ++dim) {
    if (__builtin_mul_overflow(given[dim], counts[dim], &shape[dim]))
      throw ShapeError(format_text("repeat: the size of {} repeated by {} overflows", x.shape, counts));
  }
  Array result = allocate("repeat", shape, x.dtype, x.device);
  if (result.numel() == 0) return result;
  // Each dimension becomes two, so only so many are repeated at once, between the outer and the inner ones.
  constexpr int most_at_once = Shape::max_size / 2 - 1;
  Array tiled = x;
  for (int end = shape.size(); end > 0; end -= most_at_once) {
    const int first = std::max(end - most_at_once, 0);
    Shape once{product(given, 0, first)};
    Shape repeated = once;
    for (int dim = first; dim < end; ++dim) {
      for (const int64_t size : {int64_t{1}, given[dim]}) once.push_back(size);
      for (const int64_t size : {counts[dim], given[dim]}) repeated.push_back(size);
    }
    once.push_back(-1);
    repeated.push_back(-1);
    tiled = expand(reshape(tiled, once), repeated);
  }
  assign(view(result, tiled.shape), tiled);
  return result;
}

Array roll(const Array& x, const Shape& shifts, const RollOptions& options) {
  const TraceScope traced("roll");
  const Dims given = given_dims("roll", options.dims, options.dim);
  const bool is_flat = given.empty();
  const Dims dims = is_flat ? Dims{0} : given;
  if (shifts.size() != dims.size())
    throw ValueError(format_text("roll: the shifts {} need as many dimensions, got {}", shifts, given));
  const Array source = is_flat || x.ndim() == 0 ? reshape(x, {x.numel()}) : x;
  Shape totals = Shape::filled(source.ndim(), 0);
  for (int index = 0; index < dims.size(); ++index) {
    const int dim = wrap_dim("roll", dims[index], source.ndim());
    totals[dim] =
        fn::Remainder::apply(totals[dim] + fn::Remainder::apply(shifts[index], source.shape[dim]), source.shape[dim]);
  }
  Array result = allocate("roll", x.shape, x.dtype, x.device);
  if (result.numel() > 0) roll_into(view(result, source.shape), source, totals, 0);
  return result;
}

Array flatten(const Array& x, const FlattenOptions& options) {
  const int first = wrap_dim("flatten", options.start_dim, x.ndim());
  const int last = wrap_dim("flatten", options.end_dim, x.ndim());
  if (first > last) throw ValueError(format_text("flatten: start_dim {} comes after end_dim {}", first, last));
  Shape shape = x.ndim() > 0 ? x.shape : Shape{1};
  shape[first] = product(shape, first, last + 1);
  for (int dim = last; dim > first; --dim) shape.erase(dim);
  return reshape(x, shape);
}

Array diag(const Array& x, const DiagonalOptions& options) {
  const TraceScope traced("diag");
  if (x.ndim() == 2) return clone(diagonal(x, options.diagonal, 0, 1));
  if (x.ndim() != 1)
    throw ShapeError(format_text("diag: x must be a vector or a matrix, but has the shape {}", x.shape));
  // Beyond this bound, the size overflows either way.
  constexpr int64_t farthest = int64_t{1} << 40;
  const int64_t order = std::min(x.numel(), farthest) + std::abs(std::clamp(options.diagonal, -farthest, farthest));
  Array matrix = full("diag", {order, order}, 0, x.dtype, x.device);
  assign(diagonal(matrix, options.diagonal, 0, 1), x);
  return matrix;
}

Array triangle_mask(bool is_upper, int64_t diagonal, const Shape& matrix, DeviceId device) {
  // One line with an element for each diagonal, which each row sees from one element further back.
  const int64_t main = matrix[0] + 1;
  const int64_t chosen = main + std::clamp(diagonal, -main, matrix[1]);
  const Array line = full("triangle", {main + matrix[1] + 1}, !is_upper, DType::Bool, device);
  assign(slice(line, 0, {.start = is_upper ? chosen : chosen + 1}), is_upper);
  return as_strided(line, matrix, {-1, 1}, main);
}

Array triangle(const Array& x, bool is_upper, const DiagonalOptions& options) {
  const std::string_view operation = is_upper ? "triu" : "tril";
  const TraceScope traced(operation);
  check_has_matrices(operation, x);
  Array result = allocate(operation, x.shape, x.dtype, x.device);
  if (result.numel() == 0) return result;
  compute_into<fn::Where>(result, triangle_mask(is_upper, options.diagonal, {x.shape[-2], x.shape[-1]}, x.device), x,
                          false);
  return result;
}

}  // namespace wick::detail
