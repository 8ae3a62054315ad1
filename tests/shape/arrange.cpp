#include "support/lines.h"

namespace {

/// The values of a result whose element at some coordinates is that of x at `source(coordinates)`, or else 0.
Values rearranged(const AnyTensor<>& x, const Shape& shape, const std::function<bool(Shape&)>& source) {
  const Values elements = values(x);
  Values result;
  for (Shape coordinates : coordinates_of(shape))
    result.push_back(source(coordinates) ? elements[number_of(coordinates, x.shape())] : 0);
  return result;
}

}  // namespace

DEVICE_TEST("cat for any dimension, strides, dtype and number of parts") {
  Draw draw(140);
  for (int round = 0; round < 150; ++round) {
    const DType dtype = all_dtypes[round % all_dtypes.size()];
    const int64_t count = round % 11 == 0 ? 300 : draw.integer(1, 5);
    Shape shape = draw_full_shape(draw, 3, count > 5 ? 20 : 2000);
    const int64_t dim = draw.integer(0, shape.size() - 1);
    INFO(dtype, shape, " along ", dim);
    std::vector<AnyTensor<D>> parts;
    std::vector<Values> expected(shape.numel() / shape[dim]);
    while (std::ssize(parts) < count) {
      shape[dim] = round % 4 == 0 ? 16 : draw.one_of<int64_t>({0, 1, 3, 4, 9});
      const AnyTensor<> part = draw.strided(shape, dtype);
      parts.push_back(mirror<D>(round % 2 == 0 ? part.contiguous() : part));
      for (size_t line = 0; const Values& piece : lines_of(part, {dim})) {
        expected[line].insert(expected[line].end(), piece.begin(), piece.end());
        ++line;
      }
    }
    const auto joined = cat(parts, {dim});
    REQUIRE(joined.is_contiguous());
    REQUIRE((lines_of(joined, {dim}) == expected));
  }
}

DEVICE_TEST("cat and stack promote, copy, and name what does not fit") {
  const auto a = tensor<int>({1, 2}, D{});
  CHECK(values(stack({a, a + 2})) == Values{1, 2, 3, 4});
  CHECK(values(stack({a, a + 2}, {.dim = -1})) == Values{1, 3, 2, 4});
  CHECK(stack({a[0], a[1]}).shape() == Shape{2});
  CHECK(cat({a}).data() != a.data());
  CHECK(cat({Tensor<int, D>{}, a.unsqueeze(0)}, {.dim = 1}).shape() == Shape{1, 2});
  CHECK(values(cat<AnyTensor<D>>({a, tensor<double>({0.5}, D{})})) == Values{1, 2, 0.5});
  CHECK_FAILS(cat({a, a.unsqueeze(0)}), ShapeError, "cat: tensor 1 has the shape [1, 2], but must agree with [2]");
  CHECK_FAILS(cat({a[0]}), ShapeError, "0-d");
  CHECK_FAILS(stack({a, a.narrow(0, 0, 1)}), ShapeError, "stack: tensor 1 has the shape [1], but the first has [2]");
  CHECK_FAILS(cat(std::vector<AnyTensor<D>>{}), ValueError, "at least one tensor");
}

DEVICE_TEST("split and chunk give views") {
  const auto x = arange<int>(10, D{}).view({2, 5});
  const auto sizes = [](const std::vector<Tensor<int, D>>& parts) {
    Shape found;
    for (const auto& part : parts) found.push_back(part.size(1));
    return found;
  };
  CHECK(sizes(split(x, 2, {.dim = 1})) == Shape{2, 2, 1});
  CHECK(sizes(split(x, {1, 0, 4}, {.dim = -1})) == Shape{1, 0, 4});
  CHECK(sizes(chunk(x, 4, {.dim = 1})) == Shape{2, 2, 1});
  CHECK(sizes(chunk(x.narrow(1, 0, 0), 2, {.dim = 1})) == Shape{0, 0});
  CHECK(split(x, std::numeric_limits<int64_t>::max()).size() == 1);
  CHECK(chunk(x, 2)[1].data() == x[1].data());
  CHECK(values(split(AnyTensor<D>(x), std::vector<int64_t>{4, 1}, {.dim = 1})[1]) == Values{4, 9});
  CHECK_FAILS(split(x, 0), ValueError, "split: the size must be 1 or more");
  CHECK_FAILS(split(x, {1, 2}), ShapeError, "the sizes must add up to 2");
  CHECK_FAILS(split(x, {1, 0}), ShapeError, "their total is 1");
  CHECK_FAILS(chunk(x, 0), ValueError, "1 chunk or more");
}

DEVICE_TEST("repeat, roll, tril and triu for any strides and dtype") {
  Draw draw(141);
  for (int round = 0; round < 90; ++round) {
    const Shape shape = draw.shape(3, 600);
    const AnyTensor<> x = draw_tensor(draw, shape, all_dtypes[round % all_dtypes.size()]);
    const auto on_device = mirror<D>(x);
    INFO(x.dtype(), shape, x.strides());
    Shape counts{draw.integer(1, 2)};
    Shape shifts;
    Dims dims;
    for (int dim = 0; dim < shape.size(); ++dim) {
      counts.push_back(draw.integer(1, 3));
      shifts.push_back(draw.integer(-700, 700));
      dims.push_back(dim);
    }
    const auto tiled = repeat(on_device, counts);
    REQUIRE(tiled.numel() == counts.numel() * shape.numel());
    const Values repeated = rearranged(x, tiled.shape(), [&](Shape& at) {
      at.erase(0);
      for (int dim = 0; dim < shape.size(); ++dim) at[dim] %= shape[dim];
      return true;
    });
    REQUIRE(values(tiled) == repeated);
    if (shape.empty()) continue;
    const Values rolled = rearranged(x, shape, [&](Shape& at) {
      for (int dim = 0; dim < shape.size(); ++dim) at[dim] = (at[dim] - shifts[dim] + 700 * shape[dim]) % shape[dim];
      return true;
    });
    REQUIRE(values(roll(on_device, shifts, {dims})) == rolled);
    if (shape.size() < 2) continue;
    const auto diagonal = draw.one_of<int64_t>({0, 0, 1, -1, 3, -3, 1000, -1000});
    REQUIRE(values(tril(on_device, {diagonal})) ==
            rearranged(x, shape, [&](Shape& at) { return at[-1] - at[-2] <= diagonal; }));
    REQUIRE(values(triu(on_device, {diagonal})) ==
            rearranged(x, shape, [&](Shape& at) { return at[-1] - at[-2] >= diagonal; }));
  }
}

DEVICE_TEST("flatten, diag, broadcast_tensors, and the edges of the others") {
  const auto x = arange<int>(6, D{}).view({2, 3});
  CHECK(flatten(x).data() == x.data());
  CHECK(values(flatten(x.transpose(0, 1))) == Values{0, 3, 1, 4, 2, 5});
  CHECK(flatten(empty<int>({2, 0, 3, 4}, D{}), {.start_dim = 1, .end_dim = 2}).shape() == Shape{2, 0, 4});
  CHECK(flatten(x(0, 0)).shape() == Shape{1});
  CHECK(values(diag(x, {.diagonal = 1})) == Values{1, 5});
  CHECK(values(diag(x[1].narrow(0, 0, 2), {.diagonal = -1})) == Values{0, 0, 0, 3, 0, 0, 0, 4, 0});
  const auto [column, row] = broadcast_tensors(x.narrow(1, 0, 1), cast<float>(x[0]));
  CHECK(values(column) == Values{0, 0, 0, 3, 3, 3});
  CHECK(values(row) == Values{0, 1, 2, 0, 1, 2});
  constexpr int64_t least = std::numeric_limits<int64_t>::min();
  CHECK(values(roll(x, 2)) == Values{4, 5, 0, 1, 2, 3});
  CHECK(values(roll(x, {least, 1}, {.dims = {1, -1}})) == Values{1, 2, 0, 4, 5, 3});
  CHECK(values(triu(x, {least})) == values(x));
  CHECK(repeat(x, {0, 2}).shape() == Shape{0, 6});
  CHECK(repeat(ones<bool>(Shape::filled(9, 2), D{}), Shape::filled(9, 2)).shape() == Shape::filled(9, 4));
  const auto bits = arange<int>(512, D{}).view(Shape::filled(9, 2));
  const auto wide = repeat(bits, {2, 1, 3, 1, 1, 1, 1, 1, 2});
  const auto longer = cat({bits, bits});
  const auto deeper = cat({longer, longer, longer}, {.dim = 2});
  CHECK(equal(wide, cat({deeper, deeper}, {.dim = -1})));
  CHECK_FAILS(repeat(x, {2}), ShapeError, "repeat: each dimension of [2, 3] needs a count");
  CHECK_FAILS(repeat(x, {1, int64_t{1} << 62}), ShapeError, "overflows");
  CHECK_FAILS(roll(x, {1, 1}), ValueError, "roll: the shifts [1, 1] need as many dimensions");
  CHECK_FAILS(diag(x[0], {least}), ShapeError, "overflows");
  CHECK_FAILS(tril(x[0]), ShapeError, "tril: a matrix needs 2 dimensions or more");
  CHECK_FAILS(flatten(x, {.start_dim = 1, .end_dim = 0}), ValueError, "comes after");
  CHECK_FAILS(broadcast_tensors(x, x.transpose(0, 1)), ShapeError, "broadcast_tensors: cannot broadcast");
}

DEVICE_TEST("pad continues each dimension as NumPy does, however wide the border") {
  Draw draw(213);
  for (int round = 0; round < 150; ++round) {
    const auto mode = static_cast<PadMode>(round % 5);
    Shape given;
    for (int64_t dims = draw.integer(1, 3); dims > 0; --dims) given.push_back(draw.integer(1, 5));
    const AnyTensor<> x = draw.strided(given, draw.one_of(all_dtypes));
    PadOptions options{.mode = mode};
    Shape shape = given;
    for (int64_t dim = -draw.integer(1, given.size()); dim < 0; ++dim) {
      options.before.push_back(draw.integer(0, 13));
      options.after.push_back(draw.integer(0, 13));
      shape[dim] += options.before[-1] + options.after[-1];
    }
    const auto inside = [&](int64_t at, int64_t size) {
      if (mode == PadMode::Edge || size == 1) return std::clamp<int64_t>(at, 0, size - 1);
      const int64_t repeated = mode == PadMode::Symmetric ? 1 : 0;
      while (at < 0 || at >= size) {
        const int64_t mirrored = at < 0 ? -at - repeated : 2 * size - 2 - at + repeated;
        at = mode == PadMode::Wrap ? at + (at < 0 ? size : -size) : mirrored;
      }
      return at;
    };
    const auto source = [&](Shape& at) {
      for (int dim = -options.before.size(); dim < 0; ++dim) {
        at[dim] -= options.before[dim];
        if (mode == PadMode::Constant && (at[dim] < 0 || at[dim] >= given[dim])) return false;
        at[dim] = inside(at[dim], given[dim]);
      }
      return true;
    };
    REQUIRE(values(pad(mirror<D>(x), options)) == rearranged(x, shape, source));
  }
}

DEVICE_TEST("the edges of pad") {
  const auto x = arange<int8_t>(3, D{});
  CHECK(values(pad(lazy(x) + 1, {.after = {2}, .value = 7})) == Values{1, 2, 3, 7, 7});
  CHECK(values(pad(x.narrow(0, 0, 0), {.before = {2}, .value = 7})) == Values{7, 7});
  CHECK(values(pad(x[1], {})) == Values{1});
  CHECK(pad(zeros<float>({0, 2}, D{}), {{1}, {1}, PadMode::Edge}).shape() == Shape{0, 4});
  CHECK_FAILS(pad(x.narrow(0, 0, 0), {{1}, {1}, PadMode::Wrap}), ShapeError, "only a constant can pad it");
  CHECK_FAILS(pad(x, {.before = {-1}}), ValueError, "pad: the widths must be 0 or more");
  CHECK_FAILS(pad(x, {.before = {1, 1}}), ShapeError, "more widths");
  CHECK_FAILS(pad(x.view({1, 3}), {{1}, {1, 1}}), ValueError, "as many widths");
  CHECK_FAILS(pad(x, {.before = {1}, .value = 300}), ValueError, "pad");
  CHECK_FAILS(pad(x, {.before = {std::numeric_limits<int64_t>::max()}}), ShapeError, "overflows");
}
