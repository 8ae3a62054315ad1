#include <utility>

#include "support/lines.h"

namespace {

/// A tensor, and random indices into one of its dimensions, with many repeats.
struct Indexed {
  AnyTensor<> x;
  int64_t dim;
  bool takes_slices;
  Shape moved;  ///< the shape of what is read or written
  AnyTensor<> index;

  Indexed(Draw& draw, const Shape& shape, DType dtype, bool slices)
      : x(draw.strided(shape, dtype)), dim(draw.integer(0, shape.size() - 1)), takes_slices(slices), moved(shape) {
    for (int64_t& size : moved) size = slices || draw.integer(0, 2) > 0 ? size : draw.integer(1, size);
    moved[dim] = draw.one_of<int64_t>({0, 1, 2, 7, 40, shape[dim]});
    const Shape index_shape = slices ? Shape{moved[dim]} : moved;
    Values indices(index_shape.numel());
    for (Wide& value : indices) value = static_cast<long double>(draw.integer(0, shape[dim] - 1));
    index = draw.strided(indices, index_shape, draw.one_of<DType>({DType::Int64, DType::Int64, DType::UInt16}));
  }

  /// For each moved element, its row-major number in x.
  std::vector<int64_t> places() const {
    const Values indices = values(index);
    std::vector<int64_t> found;
    for (Shape coordinates : coordinates_of(moved)) {
      coordinates[dim] = static_cast<int64_t>(indices[takes_slices ? coordinates[dim] : found.size()].real());
      found.push_back(number_of(coordinates, x.shape()));
    }
    return found;
  }
};

/// Integers wrap, and bools saturate.
Values as_stored(DType dtype, const Values& exact) {
  if (dtype >= DType::Float16) return rounded_to(dtype, exact);
  return values(cast(host_tensor(exact, {exact.size()}, DType::Int64), dtype));
}

}  // namespace

DEVICE_TEST("index_select and gather for any dimension, strides and dtype") {
  Draw draw(120);
  for (int round = 0; round < 300; ++round) {
    const Indexed given(draw, draw_full_shape(draw, 4, 3000), all_dtypes[round % all_dtypes.size()], round % 2 == 0);
    INFO(given.x.dtype(), given.x.shape(), given.x.strides(), given.moved, " along ", given.dim);
    const Values elements = values(given.x);
    Values expected;
    for (const int64_t place : given.places()) expected.push_back(elements[place]);
    const auto x = mirror<D>(given.x);
    const auto index = mirror<D>(given.index);
    const auto found = given.takes_slices ? index_select(x, given.dim, index) : gather(x, given.dim, index);
    REQUIRE(found.shape() == given.moved);
    REQUIRE(values(found) == expected);
  }
}

DEVICE_TEST("gather from more rows than a cache holds") {
  const auto x = arange<int>(40000 * 70, D{}).view({-1, 70});
  Generator generator{125};
  const auto index = randint(0, 40000, {30000, 70}, generator, D{});
  CHECK(equal(gather(x, 0, index), lazy(index) * 70 + x[0]));
}

DEVICE_TEST("copies and fills by index keep the last element, for any dimension, strides and dtype") {
  Draw draw(121);
  for (int round = 0; round < 240; ++round) {
    const DType dtype = all_dtypes[round % all_dtypes.size()];
    const Indexed given(draw, draw_full_shape(draw, 3, 3000), dtype, round % 2 == 0);
    INFO(dtype, given.x.shape(), given.x.strides(), given.moved, " along ", given.dim);
    const bool fills = round % 7 < 2;
    const AnyTensor<> source = draw_tensor(draw, given.moved, dtype);
    Values expected = values(given.x);
    const Values arriving = values(source);
    for (size_t next = 0; const int64_t place : given.places()) expected[place] = fills ? 1 : arriving[next++];
    const auto x = mirror<D>(given.x);
    const auto index = mirror<D>(given.index);
    if (given.takes_slices) {
      fills ? index_fill(x, given.dim, index, 1) : index_copy(x, given.dim, index, mirror<D>(source));
    } else {
      fills ? scatter(x, given.dim, index, 1) : scatter(x, given.dim, index, mirror<D>(source));
    }
    REQUIRE(values(x) == expected);
  }
}

DEVICE_TEST("the last of equal indices wins in short and long lines and slices, beside indices that are out of range") {
  Generator generator{126};
  for (const auto [lines, length, size] :
       {std::array{3001, 3, 5}, {7, 9000, 8191}, {140, 17000, 100}, {2, 40000, 300}, {3, 2000, 70000}, {9, 2, 900}}) {
    INFO(lines, " lines of ", length, " into ", size);
    const auto index = randint(-1, size + 1, {lines, length}, generator);
    std::vector<int> expected(lines * size, -1);
    for (int next = 0; const int64_t target : index.to_vector()) {
      if (target >= 0 && target < size) expected[next / length * size + target] = next;
      ++next;
    }
    const auto x = full<int>({lines, size}, -1, D{});
    scatter(x, 1, index.to(D{}), arange<int>(index.numel(), D{}).view(index.shape()), {.check = false});
    CHECK((x.to_vector() == expected));
  }
  const auto slices = zeros<int>({3, 2000}, D{});
  const auto source = arange<int>(4 * 2000, D{}).view({4, -1});
  CHECK_FAILS(index_copy(slices, 0, tensor<int>({2, 3, 2, 0}, D{}), source), IndexError, "index 3 is out of range");
  CHECK_FALSE(any(slices).item());
  index_copy(slices, 0, tensor<int>({2, 0, 2, 0}, D{}), source);
  CHECK(equal(slices, stack({source[3], source[0] * 0, source[2]})));
}

DEVICE_TEST("the last of many equal slices wins along either dimension, for few targets and many") {
  Generator generator{127};
  for (const auto [count, size, width] :
       {std::array{50000, 3, 1}, {3000, 2000, 12}, {700, 90000, 2}, {900, 900, 257}}) {
    const auto index = randint(-1, size + 1, {2 * count}, generator)[Slice{.step = 2}];
    std::vector<int> last(size, -1);
    for (int next = 0; const int64_t target : index.to_vector()) {
      if (target >= 0 && target < size) last[target] = next;
      ++next;
    }
    for (const int dim : {0, 1}) {
      INFO(count, " slices of ", width, " into ", size, " along ", dim);
      const auto along = [&](const Tensor<int, D>& line) {
        return line.unsqueeze(1).expand({line.numel(), width}).transpose(0, dim).contiguous();
      };
      const auto x = along(full<int>({size}, -1, D{}));
      index_copy(x, dim, mirror<D>(index), along(arange<int>(count, D{})), {.check = false});
      CHECK(equal(x, along(tensor<int>(last, D{}))));
    }
  }
}

DEVICE_TEST("gather goes on past a bad index, in rows of each length that the CPU treats apart") {
  Generator generator{131};
  constexpr int64_t rows = 3;
  constexpr int64_t picks = 301;
  for (const int64_t size : {127, 128, 32768, 32769}) {
    INFO(size);
    const auto index = randint(0, size, {rows, picks}, generator);
    index.ref({1, 70}) = size;
    index.ref({2, 31}) = -1;
    std::vector<int> expected;
    for (const int64_t place : index.to_vector()) {
      const int64_t row = std::ssize(expected) / picks;
      expected.push_back(place >= 0 && place < size ? static_cast<int>(1 + row * size + place) : 0);
    }
    const auto x = arange<int>(1, 1 + rows * size, D{}).view({rows, size});
    CHECK((gather(x, 1, index.to(D{}), {.check = false}).to_vector() == expected));
    CHECK_FAILS(gather(x, 1, index.to(D{})), IndexError, "is out of range");
  }
}

DEVICE_TEST("index_add and scatter_add for any dimension, strides and dtype") {
  Draw draw(122);
  for (int round = 0; round < 90; ++round) {
    const DType dtype = all_dtypes[round % all_dtypes.size()];
    const Indexed given(draw, draw_full_shape(draw, 3, 3000), dtype, round % 2 == 0);
    INFO(dtype, given.x.shape(), given.x.strides(), given.moved, " along ", given.dim);
    const AnyTensor<> source = draw_tensor(draw, given.moved, dtype);
    Values expected = values(given.x);
    const Values arriving = values(source);
    for (size_t next = 0; const int64_t place : given.places()) expected[place] += arriving[next++];
    const auto x = mirror<D>(given.x);
    const bool deterministic = round % 4 < 2;
    if (given.takes_slices) {
      index_add(x, given.dim, mirror<D>(given.index), mirror<D>(source), {.deterministic = deterministic});
    } else {
      scatter_add(x, given.dim, mirror<D>(given.index), mirror<D>(source), {.deterministic = deterministic});
    }
    REQUIRE(values(x) == as_stored(dtype, expected));
  }
}

DEVICE_TEST("index_add of runs of every length, beside indices that are out of range") {
  Draw draw(126);
  constexpr int64_t size = 70;
  constexpr int64_t width = 5;
  for (int round = 0; round < 60; ++round) {
    const DType dtype = all_dtypes[round % all_dtypes.size()];
    Values indices;
    for (int64_t index = -2; index < size + 2; ++index) {
      const int64_t repeats = draw.one_of<int64_t>({0, 0, 1, 1, 2, 3, 7, 63, 64, 65, 128, 150});
      for (int64_t repeat = 0; repeat < repeats; ++repeat) {
        indices.emplace_back(static_cast<long double>(index));
        std::swap(indices.back(), indices[draw.bits() % indices.size()]);
      }
    }
    const auto count = static_cast<int64_t>(indices.size());
    INFO(dtype, " with ", count);
    const AnyTensor<> x = draw.strided({size, width}, dtype);
    const AnyTensor<> source = draw_tensor(draw, {count, width}, dtype);
    Values expected = values(x);
    for (int64_t number = 0; const Wide& element : values(source)) {
      const auto index = static_cast<int64_t>(indices[number / width].real());
      if (index >= 0 && index < size) expected[index * width + number % width] += element;
      ++number;
    }
    const auto index = mirror<D>(host_tensor(indices, {count}, DType::Int64));
    REQUIRE(values(index_add(mirror<D>(x), 0, index, mirror<D>(source), {.check = false})) ==
            as_stored(dtype, expected));
  }
}

DEVICE_TEST("many slices are added and copied in order, when threads share them out") {
  Draw draw(127);
  constexpr int64_t size = 300;
  constexpr int64_t count = 2000;
  constexpr int64_t width = 70;
  Values indices(count);
  for (Wide& index : indices) index = static_cast<long double>(draw.integer(0, size - 1));
  const Values elements = draw.values(count * width, DType::Float32);
  Values sums(size * width);
  Values last(size * width);
  for (int64_t number = 0; number < count * width; ++number) {
    const int64_t place = static_cast<int64_t>(indices[number / width].real()) * width + number % width;
    sums[place] += elements[number];
    last[place] = elements[number];
  }
  const auto index = mirror<D>(host_tensor(indices, {count}, DType::Int64));
  const auto source = mirror<D>(host_tensor(elements, {count, width}, DType::Float32));
  const auto blank = [] { return AnyTensor<D>(zeros<float>({size, width}, D{})); };
  CHECK(values(index_add(blank(), 0, index, source, {.deterministic = false})) == sums);
  CHECK(values(index_copy(blank(), 0, index, source)) == last);
}

DEVICE_TEST("index_add keeps its precision, and repeats bit for bit") {
  const auto same = zeros<int64_t>({1}, D{});
  CHECK(index_add(zeros<Half>({1}, D{}), 0, same.expand({4096}), ones<Half>({4096}, D{})).item() == 4096);
  CHECK(index_add(zeros<float>({1}, D{}), 0, same.expand({1 << 20}), full<float>({1 << 20}, 0.1, D{})).item() ==
        0.1F * (1 << 20));
  const auto zeros_then_ones = cast<int64_t>(arange<int>(103, D{}) >= 100);
  const auto cancelling = cat({zeros<double>({100}, D{}), tensor<double>({1e16, 1, -1e16}, D{})});
  CHECK(values(index_add(zeros<double>({2, 2}, D{}), 0, zeros_then_ones, cancelling.unsqueeze(1).expand({103, 2}))) ==
        Values{0, 0, 1, 1});
  Generator generator{123};
  const auto index = randint(0, 9, {100000}, generator, D{});
  const auto source = randn<double>({100000, 3}, generator, D{});
  const auto first = index_add(zeros<double>({9, 3}, D{}), 0, index, source);
  for (int round = 0; round < 3; ++round) CHECK(equal(index_add(zeros<double>({9, 3}, D{}), 0, index, source), first));
  CHECK(allclose(index_add(zeros<double>({9, 3}, D{}), 0, index, source, {.alpha = -2, .deterministic = false}),
                 first * -2));
  const auto last = scatter(zeros<int>({1}, D{}), 0, same.expand({100000}), arange<int>(100000, D{}));
  CHECK(last.item() == 99999);
}

DEVICE_TEST("a bad index throws, writes nothing and leaves the device usable") {
  const auto x = arange<float>(6, D{}).view({2, 3});
  const auto source = ones<float>({2, 3}, D{});
  CHECK_FAILS(index_select(x, 1, tensor<int>({-1}, D{})), IndexError, "here none counts from the end");
  for (const int64_t bad : {int64_t{3}, int64_t{-4}, int64_t{1} << 40, std::numeric_limits<int64_t>::min()}) {
    const auto slices = tensor<int64_t>({0, bad, 99}, D{});
    const auto each = slices.expand({2, 3});
    const std::string rest = std::format(": index {} is out of range for dimension 1 of size 3", bad);
    const auto message = [&](const std::string& name) { return doctest::String((name + rest).c_str()); };
    CHECK_FAILS(index_select(x, 1, slices), IndexError, message("index_select"));
    CHECK_FAILS(index_select(x.narrow(0, 0, 0), 1, slices), IndexError, message("index_select"));
    CHECK_FAILS(gather(x, -1, each), IndexError, message("gather"));
    CHECK_FAILS(index_copy(x, 1, slices, source), IndexError, message("index_copy"));
    CHECK_FAILS(index_add(x, 1, slices, source), IndexError, message("index_add"));
    CHECK_FAILS(index_fill(x, 1, slices, 9), IndexError, message("index_fill"));
    CHECK_FAILS(scatter(x, 1, each, source), IndexError, message("scatter"));
    CHECK_FAILS(scatter(x, 1, each, 9), IndexError, message("scatter"));
    CHECK_FAILS(scatter_add(x, 1, each, source), IndexError, message("scatter_add"));
    CHECK(values(x) == Values{0, 1, 2, 3, 4, 5});

    CHECK(values(gather(x + 1, 1, each, {.check = false})) == Values{1, 0, 0, 4, 0, 0});
    CHECK(values(scatter(x.clone(), 1, each, source, {.check = false})) == Values{1, 1, 2, 1, 4, 5});
    CHECK(values(index_add(x.clone(), 1, slices, source, {.check = false})) == Values{1, 1, 2, 4, 4, 5});
  }
  CHECK_FAILS(gather(x[0], 0, tensor<int>({-1}, D{})), IndexError, "index -1 is out of range");
  CHECK_FAILS(take(x, tensor<uint64_t>({~uint64_t{0}}, D{})), IndexError,
              "take: index 18446744073709551615 is out of range");
  CHECK_FAILS(index_select(empty<float>({0}, D{}), 0, zeros<int>({1}, D{})), IndexError, "of size 0");
}

DEVICE_TEST("indexing refuses operands that do not fit") {
  const auto x = zeros<int>({2, 3}, D{});
  const auto index = zeros<int64_t>({3, 2}, D{});
  CHECK_FAILS(gather(x, 1, index), ShapeError,
              "gather: the index [3, 2] must have as many dimensions as the tensor [2, 3]");
  CHECK_FAILS(scatter(x, 0, index, x), ShapeError, "as the source [2, 3], and be no larger");
  CHECK_FAILS(index_fill(x, 0, index, 1), ShapeError, "the index must have one dimension");
  CHECK_FAILS(index_copy(x, 1, index[0], x), ShapeError, "need a source of shape [2, 2], got [2, 3]");
  CHECK_FAILS(index_select(x, 0, cast(index[0], DType::Float32)), DTypeError,
              "the indices must be Integral, got float32");
  CHECK_FAILS(index_add(x, 0, index[0], cast(x, DType::Float32)), DTypeError, "a source of type float32 does not fit");
  CHECK_FAILS(index_add(x, 0, index[0], x, {.alpha = 0.5}), ValueError, "index_add: ");
  CHECK_FAILS(index_fill(x[0].expand({2, 3}), 0, index[0], 1), ValueError, "index_fill: cannot write to a view");
  CHECK_FAILS(index_fill(x, 0, index[0], int64_t{1} << 40), ValueError, "index_fill: ");
}

DEVICE_TEST("negative, 0-d and overlapping indices") {
  const auto x = arange<int64_t>(6, D{}).view({2, 3});
  CHECK(values(take(x.transpose(0, 1), tensor<int>({{1, -1}, {-6, 2}}, D{}))) == Values{3, 5, 0, 1});
  CHECK(values(index_fill(x.clone(), 1, tensor<int>(-1, D{}), 9)) == Values{0, 1, 9, 3, 4, 9});
  CHECK(index_select(x, 0, x(0, 1)).shape() == Shape{1, 3});
  CHECK(gather(x(1, 1), 0, x(0, 0)).shape() == Shape{});
  const auto order = remainder(arange<int64_t>(1, 5001, D{}), 5000);
  scatter(order, 0, order, order);
  CHECK(values(order) == values(arange<int>(5000)));
  index_add(order, 0, order.flip(0), order);
  CHECK(values(order) == Values(5000, Wide{4999}));
}

DEVICE_TEST("masks for any strides and dtype") {
  Draw draw(124);
  for (int round = 0; round < 60; ++round) {
    const DType dtype = all_dtypes[round % all_dtypes.size()];
    const Shape shape = draw.shape(3, 9000);
    const AnyTensor<> x = draw.strided(shape, dtype);
    const AnyTensor<> mask = draw.strided(draw.narrower(shape), DType::Bool);
    const AnyTensor<> source = draw.strided(shape, dtype);
    INFO(dtype, shape, x.strides(), mask.shape());
    const Values marks = broadcast_values(mask, shape);
    const Values arriving = values(source);
    const std::vector<Shape> coordinates = coordinates_of(shape);
    Values filled = values(x);
    Values scattered = filled;
    Values selected;
    Values places;
    for (size_t index = 0; index < marks.size(); ++index) {
      if (marks[index] == Wide{}) continue;
      scattered[index] = arriving[selected.size()];
      selected.push_back(std::exchange(filled[index], 1));
      for (const int64_t coordinate : coordinates[index]) places.emplace_back(coordinate);
    }
    const auto on_device = mirror<D>(mask);
    REQUIRE(values(masked_select(mirror<D>(x), on_device)) == selected);
    const auto indices = nonzero(on_device.expand(shape));
    REQUIRE(indices.shape() == Shape{selected.size(), shape.size()});
    REQUIRE(values(indices) == places);
    REQUIRE(values(masked_fill(mirror<D>(x), on_device, 1)) == filled);
    REQUIRE(values(masked_scatter(mirror<D>(x), on_device, mirror<D>(source))) == scattered);
  }
}

DEVICE_TEST("masks that are long enough for threads to share") {
  constexpr int64_t count = 300001;
  const auto x = arange<int64_t>(count, D{});
  for (const int64_t step : {1, 7, 70000}) {
    CHECK(equal(masked_select(x, x % step == 0), x[Slice{.step = step}]));
    const auto groups = floor_divide(x, step);
    CHECK(equal(unique(groups, {.return_inverse = true}).inverse, groups));
  }
}

DEVICE_TEST("masks as expressions, and masks that do not fit") {
  const auto x = tensor<float>({0, -1, not_a_number, 2}, D{});
  CHECK(values(nonzero(x)) == Values{1, 2, 3});
  CHECK(values(masked_select(x, lazy(x) < 1)) == Values{0, -1});
  masked_fill(x, isnan(lazy(x.flip(0))), -inf);
  CHECK(values(x) == Values{0, -inf, not_a_number, 2});
  CHECK_FAILS(masked_scatter(x, x < 1, x.narrow(0, 0, 1)), ShapeError,
              "the mask has 2 true elements, but the source only 1");
  CHECK_FAILS(masked_fill(x, (x < 1).unsqueeze(1), 0), ShapeError, "masked_fill: a mask of shape [4, 1] does not fit");
  CHECK_FAILS(masked_select(x, AnyTensor<D>(x)), DTypeError, "masked_select: the mask must be bool, got float32");
  CHECK(values(x) == Values{0, -inf, not_a_number, 2});
}

DEVICE_TEST("index_select takes ids of any shape") {
  const auto table = arange<int>(24, D{}).view({2, 4, 3});
  const auto ids = tensor<int64_t>({{3, 1, 0}, {0, 2, 2}}, D{}).transpose(0, 1);
  const auto found = index_select(table, 1, ids);
  REQUIRE(found.shape() == Shape{2, 3, 2, 3});
  std::vector<int> expected;
  for (const int batch : {0, 12}) {
    for (const int id : {3, 0, 1, 2, 0, 2}) {
      for (const int column : {0, 1, 2}) expected.push_back(batch + 3 * id + column);
    }
  }
  CHECK(found.to_vector() == expected);
  CHECK(index_select(table, -1, zeros<int>({5, 0}, D{})).shape() == Shape{2, 4, 5, 0});
  CHECK(values(index_select(table(1, 1, 1), 0, zeros<int>({2, 1}, D{}))) == Values{16, 16});
  CHECK_FAILS(index_select(table, 2, ids), IndexError, "index 3 is out of range for dimension 2 of size 3");
}
