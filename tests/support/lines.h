// A tensor's values as plain lists, to check reductions and scans against.
#pragma once

#include "testing.h"

/// For each element in row-major order, its coordinates.
inline std::vector<Shape> coordinates_of(const Shape& shape) {
  std::vector<Shape> all(shape.numel(), shape);
  for (int64_t number = 0; number < shape.numel(); ++number) {
    int64_t rest = number;
    for (int dim = shape.size() - 1; dim >= 0; rest /= shape[dim--]) all[number][dim] = rest % shape[dim];
  }
  return all;
}

/// The row-major number of an element. Dimensions of size 1 are broadcast.
inline int64_t number_of(const Shape& coordinates, const Shape& shape) {
  int64_t number = 0;
  for (int dim = 0; dim < shape.size(); ++dim) number = number * shape[dim] + (shape[dim] > 1 ? coordinates[dim] : 0);
  return number;
}

inline Shape kept_shape(Shape shape, const Dims& dims) {
  for (int dim = 0; dim < shape.size(); ++dim) {
    if (dims.empty() || std::ranges::count(dims, dim) > 0) shape[dim] = 1;
  }
  return shape;
}

/// The values that go into each result of a reduction, all in row-major order.
template <TensorLike X>
std::vector<Values> lines_of(const X& x, const Dims& dims) {
  const Shape kept = kept_shape(x.shape(), dims);
  Values numbers(kept.numel());
  std::ranges::generate(numbers, [next = 0.0L]() mutable { return next++; });
  const Values owners = broadcast_values(host_tensor(numbers, kept, DType::Int64), x.shape());
  const Values elements = values(x);
  std::vector<Values> lines(kept.numel());
  for (size_t index = 0; index < elements.size(); ++index)
    lines[static_cast<size_t>(owners[index].real())].push_back(elements[index]);
  return lines;
}

inline Values for_each_line(const std::vector<Values>& lines, const std::function<Wide(const Values&)>& reduce) {
  Values results;
  for (const Values& line : lines) results.push_back(reduce(line));
  return results;
}

inline Wide total_of(const Values& line) { return std::accumulate(line.begin(), line.end(), Wide{}); }

inline Values rounded_to(DType dtype, const Values& exact) { return values(host_tensor(exact, {exact.size()}, dtype)); }

/// The largest distance over the size of the expected value, or over `least_size` if that is more.
inline double relative_distance(const Values& found, const Values& expected, long double least_size = 0) {
  if (found.size() != expected.size()) return inf;
  double largest = 0;
  for (size_t index = 0; index < found.size(); ++index) {
    if (Values{found[index]} == Values{expected[index]}) continue;
    const auto gap =
        static_cast<double>(std::abs(found[index] - expected[index]) / std::max(std::abs(expected[index]), least_size));
    if (std::isnan(gap)) return inf;
    largest = std::max(largest, gap);
  }
  return largest;
}

inline Dims draw_dims(Draw& draw, const Shape& shape) {
  Dims dims;
  for (int dim = 0; dim < shape.size(); ++dim) {
    if (draw.integer(0, 1) == 0) dims.push_back(dim);
  }
  return dims;
}

/// With any strides, and sometimes expanded.
inline AnyTensor<> draw_tensor(Draw& draw, const Shape& shape, DType dtype) {
  return draw.strided(draw.integer(0, 6) == 0 ? draw.narrower(shape) : shape, dtype).expand(shape);
}

/// As `Draw::shape`, with a dimension or more and none empty.
inline Shape draw_full_shape(Draw& draw, int most_dims, int64_t most_elements) {
  for (;;) {
    if (Shape shape = draw.shape(most_dims, most_elements); !shape.empty() && shape.numel() > 0) return shape;
  }
}

/// Lines that are very short, odd, or long enough to be cut into parts, along either dimension.
inline const std::vector<Shape> skinny_shapes{{100001, 3}, {3, 100001}, {9000, 40}, {40, 9000}, {700, 301}};
