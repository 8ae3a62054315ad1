#include "support/testing.h"

namespace {

template <class D>
Tensor<int, D> counting(const Shape& shape) {
  return arange<int>(shape.numel(), D{}).reshape(shape);
}

}  // namespace

DEVICE_TEST("views that reorder") {
  const auto x = counting<D>({2, 3});
  CHECK(values(x.transpose(0, -1)) == Values{0, 3, 1, 4, 2, 5});
  CHECK(values(x.flip(1)) == Values{2, 1, 0, 5, 4, 3});
  CHECK(x.flip(0).strides() == Strides{-3, 1});
  CHECK(values(counting<D>({2, 2, 2}).permute({2, 0, 1})) == Values{0, 2, 4, 6, 1, 3, 5, 7});
  CHECK(x.unsqueeze(-1).unsqueeze(0).shape() == Shape{1, 2, 3, 1});
  CHECK(x.view({1, 6, 1}).squeeze().shape() == Shape{6});
  CHECK(x.view({1, 6, 1}).squeeze(0).squeeze(0).shape() == Shape{6, 1});
  CHECK(x(0, 0).flip(0).transpose(0, -1).squeeze(0).permute({}).ndim() == 0);
  CHECK_FAILS(x.permute({0, 0}), ValueError, "permute: [0, 0] does not name each of the 2 dimensions once");
  CHECK_FAILS(x.transpose(0, 2), IndexError, "transpose: dimension 2 is out of range: it must be from -2 to 1");
}

DEVICE_TEST("views that select") {
  const auto x = counting<D>({3, 4});
  CHECK(values(x[-1]) == Values{8, 9, 10, 11});
  CHECK(values(x.select(1, 2)) == Values{2, 6, 10});
  CHECK(values(x.narrow(1, -3, 2)) == Values{1, 2, 5, 6, 9, 10});
  CHECK(x.narrow(0, 3, 0).shape() == Shape{0, 4});
  CHECK(values(x(Slice{.start = 1}, 0)) == Values{4, 8});
  CHECK(values(x(1, Slice{.step = -2})) == Values{7, 5});
  CHECK(values(x.diagonal()) == Values{0, 5, 10});
  CHECK(values(x.diagonal(2)) == Values{2, 7});
  CHECK(values(x.diagonal(-1)) == Values{4, 9});
  CHECK(x.diagonal(9).shape() == Shape{0});
  CHECK(values(counting<D>({2, 2, 2}).diagonal(0, 2, 0)) == Values{0, 5, 2, 7});
  CHECK(values(counting<D>({7}).unfold(0, 3, 2)) == Values{0, 1, 2, 2, 3, 4, 4, 5, 6});
  CHECK(x.unfold(0, 2, 1).shape() == Shape{2, 4, 2});
  CHECK(x(0, 0).unfold(0, 1, 1).shape() == Shape{1});
  CHECK_FAILS(x[3], IndexError, "select: index 3 is out of range for dimension 0 of size 3");
  CHECK_FAILS(x(0, 0, 0), IndexError, "3 subscripts are too many");
  CHECK_FAILS(x(0, 0)[0], IndexError, "a 0-d tensor has no dimension");
  CHECK_FAILS(split(x(0, 0), 1), IndexError, "a 0-d tensor has no dimension");
  CHECK_FAILS(x.narrow(1, 2, 3), IndexError, "narrow: 3 elements from index 2");
  CHECK_FAILS(x.slice(0, {.step = 0}), ValueError, "the step cannot be 0");
  CHECK_FAILS(x.unfold(0, 4, 1), ShapeError, "a window of 4 does not fit");
  CHECK_FAILS(x.diagonal(0, 1, -1), ValueError, "the same dimension");
}

DEVICE_TEST("slices are Python's") {
  constexpr int64_t huge = std::numeric_limits<int64_t>::max();
  const auto x = counting<D>({5});
  CHECK(values(x[Slice{1, 4, 2}]) == Values{1, 3});
  CHECK(values(x[Slice{-2, 99}]) == Values{3, 4});
  CHECK(values(x[Slice{-99, -3}]) == Values{0, 1});
  CHECK(values(x[Slice{99, 1, -1}]) == Values{4, 3, 2});
  CHECK(values(x[Slice{2, -99, -1}]) == Values{2, 1, 0});
  CHECK(values(x[Slice{3, 1}]).empty());
  CHECK(values(x[Slice{.step = huge}]) == Values{0});
  CHECK(values(x[Slice{.step = -huge - 1}]) == Values{4});
}

DEVICE_TEST("expand repeats without a copy") {
  const auto column = counting<D>({2, 1});
  const auto wide = column.expand({2, -1, 3});
  CHECK(wide.strides() == Strides{0, 1, 0});
  CHECK(wide.data() == column.data());
  CHECK(values(wide) == Values{0, 0, 0, 1, 1, 1, 0, 0, 0, 1, 1, 1});
  CHECK(column.expand({2, 0}).numel() == 0);
  CHECK_FAILS(column.expand({3, 3}), ShapeError, "only a size of 1 stretches, and dimension 0 has size 2");
  CHECK_FAILS(column.expand({2}), ShapeError, "lose dimensions");
  CHECK_FAILS(column.expand({-1, 2, 1}), ShapeError, "negative size");
  CHECK(broadcast_shapes({5, 1, 0}, {3, 1}) == Shape{5, 3, 0});
  CHECK_FAILS(broadcast_shapes({2}, {0}), ShapeError, "sizes 2 and 0 differ in dimension 0");
}

DEVICE_TEST("as_strided stays within the storage") {
  const auto x = counting<D>({6})[Slice{.start = 2}];
  CHECK(values(x.as_strided({2, 2}, {1, 2})) == Values{2, 4, 3, 5});
  CHECK(values(x.as_strided({3}, {-2}, 4)) == Values{4, 2, 0});
  CHECK_FAILS(x.as_strided({3}, {2}), IndexError, "reaches outside the 6 stored elements");
  CHECK_FAILS(x.as_strided({2}, {-1}, 0), IndexError, "reaches outside");
  CHECK_FAILS(x.as_strided({5}, {int64_t{1} << 62}), ShapeError, "overflow");
  CHECK_FAILS(x.as_strided({2}, {1, 1}), ShapeError, "differ in length");
}

DEVICE_TEST("reshape and view") {
  const auto x = counting<D>({4, 6});
  CHECK(x.reshape({2, -1, 3}).shape() == Shape{2, 4, 3});
  CHECK(x.transpose(0, 1).view({3, 2, 2, 2}).strides() == Strides{2, 1, 12, 6});
  CHECK(empty<int>({0, 4}, D{}).reshape({-1, 2}).shape() == Shape{0, 2});
  CHECK_FAILS(x.transpose(0, 1).view({24}), ShapeError, "without a copy; use reshape");
  CHECK_FAILS(x.reshape({5, -1}), ShapeError, "reshape: the 24 elements of [4, 6] cannot take the shape [5, -1]");
  CHECK_FAILS(x.reshape({-1, -1}), ShapeError, "more than one size of -1");
  CHECK_FAILS(empty<int>({0}, D{}).reshape({0, -1}), ShapeError, "could be any size");
}

HOST_TEST("reshape keeps the order of the elements, and copies only when no strides would do") {
  Draw draw(1);
  const auto factorise = [&] {
    Shape shape = Shape::filled(static_cast<int>(draw.integer(1, 4)), 1);
    for (const int factor : {2, 2, 2, 3, 3}) shape[draw.integer(0, shape.size() - 1)] *= factor;
    return shape;
  };
  for (int round = 0; round < 2000; ++round) {
    const Shape to = factorise();
    const auto x = get<int>(draw.strided(factorise(), DType::Int32));
    const auto reshaped = x.reshape(to);
    INFO(x.shape(), x.strides(), to);
    REQUIRE(values(reshaped) == values(x));

    // The strides that a view would need are the steps from the first element along each dimension.
    const auto [storage, offset] = storage_of(x);
    const Values places = values(arange<int>(storage.numel()).as_strided(x.shape(), x.strides(), offset));
    bool has_view = true;
    for (int64_t element = 0; element < 72; ++element) {
      Wide place = places[0];
      for (int64_t dim = to.size() - 1, step = 1; dim >= 0; step *= to[dim--]) {
        if (to[dim] > 1) place += static_cast<long double>(element / step % to[dim]) * (places[step] - places[0]);
      }
      has_view = has_view && place == places[element];
    }
    REQUIRE((reshaped.data() == x.data()) == has_view);
  }
}
