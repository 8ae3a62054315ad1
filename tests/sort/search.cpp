#include "support/ordering.h"

namespace {

std::vector<Chosen::Row> slices_of(const AnyTensor<>& x, int64_t dim) {
  std::vector<Chosen::Row> slices(x.size(dim));
  for (int64_t index = 0; index < x.size(dim); ++index) {
    for (const Wide value : values(x.select(dim, index))) slices[index].push_back(value.real());
  }
  return slices;
}

/// `found` has the unique slices of `x` along `dim`.
template <class X>
void check_unique(const AnyTensor<>& x, int64_t dim, const Unique<X>& found) {
  const std::vector<Chosen::Row> slices = slices_of(x, dim);
  std::vector<int64_t> order(slices.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](int64_t a, int64_t b) {
    return std::ranges::lexicographical_compare(slices[a], slices[b], is_below);
  });
  const AnyTensor<> distinct = found.values.to(Cpu{});
  Values inverse(slices.size());
  Values counts;
  for (size_t place = 0; place < order.size(); ++place) {
    if (place == 0 || slices[order[place]] != slices[order[place - 1]]) {
      const auto number = static_cast<int64_t>(counts.size());
      REQUIRE((host_bytes(distinct.select(dim, number)) == host_bytes(x.select(dim, order[place]))));
      counts.emplace_back(0);
    }
    counts.back() += 1;
    inverse[order[place]] = counts.size() - 1;
  }
  REQUIRE(distinct.size(dim) == std::ssize(counts));
  REQUIRE(values(found.counts) == counts);
  REQUIRE(values(found.inverse) == inverse);
}

}  // namespace

DEVICE_TEST("searchsorted counts what is below, along any dimension") {
  Draw draw(40);
  for (int round = 0; round < 150; ++round) {
    const auto [x, dim] = any_rows(draw, 2000);
    if (x.ndim() == 0) continue;
    const AnyTensor<> ascending = sorted(x.flip(dim), {.dim = dim, .descending = true}).flip(dim);
    Shape shape = x.shape();
    shape[dim] = draw.integer(0, 9);
    const AnyTensor<> wanted = round % 3 == 0 ? x : spread_values(draw, shape, x.dtype(), Spread::Wild);
    const bool right = round % 2 == 0;
    const Values rows = values(ascending.transpose(dim, -1));
    Values expected = values(wanted.transpose(dim, -1));
    for (int64_t index = 0; index < wanted.numel(); ++index) {
      const auto row = rows.begin() + index / wanted.size(dim) * x.size(dim);
      const long double value = expected[index].real();
      expected[index] = std::count_if(row, row + x.size(dim), [&](Wide other) {
        return right ? !is_below(value, other.real()) : is_below(other.real(), value);
      });
    }
    INFO(x.dtype(), x.shape(), " along ", dim);
    const auto found = searchsorted(mirror<D>(ascending), mirror<D>(wanted), {.dim = dim, .right = right});
    REQUIRE(values(found.transpose(dim, -1)) == expected);
  }
}

DEVICE_TEST("searchsorted with many values") {
  Generator generator{43};
  for (const Shape& sizes : {Shape{1, 100003, 3000000}, Shape{200, 5, 600}, Shape{200, 1801, 600}}) {
    const auto draw_rows = [&](int64_t length) { return floor(randn<double>({sizes[0], length}, generator) * 3000); };
    const auto ascending = sorted(draw_rows(sizes[1]));
    const auto drawn = draw_rows(sizes[2]);
    const auto in_order = sorted(drawn);
    for (const auto& [wanted, right] : {std::pair{drawn, false}, {drawn, true}, {in_order, false}, {in_order, true}}) {
      std::vector<int64_t> expected(wanted.numel());
      for (int64_t index = 0; index < wanted.numel(); ++index) {
        const double* row = ascending.data() + index / sizes[2] * sizes[1];
        const auto [first, last] = std::equal_range(row, row + sizes[1], wanted.data()[index]);
        expected[index] = (right ? last : first) - row;
      }
      CHECK((searchsorted(ascending.to(D{}), wanted.to(D{}), {.right = right}).to_vector() == expected));
    }
  }
}

DEVICE_TEST("searchsorted with one row, other dtypes and scalars") {
  const auto edges = tensor<uint8_t>({1, 3, 3, 200}, D{});
  const auto found = searchsorted(edges, tensor<float>({{-1, 2.5}, {3, not_a_number}}, D{}));
  CHECK(found.shape() == Shape{2, 2});
  CHECK(values(found) == Values{0, 1, 1, 4});
  CHECK(searchsorted(edges, 3, {.right = true}).item() == 3);
  CHECK(searchsorted(edges, 3.5).item() == 3);
  CHECK(searchsorted(tensor<Half>({2048}, D{}), 2049).item() == 1);
  CHECK(searchsorted(edges, 256).item() == 4);
  CHECK(searchsorted(edges, -1).item() == 0);
  CHECK(values(searchsorted(edges.view({2, 2}), 2)) == Values{1, 0});
  CHECK(searchsorted(tensor<int>({16777216, 16777217}, D{}), tensor<float>({16777216}, D{}), {.right = true}).item() ==
        1);
  CHECK(values(searchsorted(empty<float>({0}, D{}), edges)) == Values{0, 0, 0, 0});
  CHECK_FAILS(searchsorted(edges.view({2, 2}), edges.view({4, 1})), ShapeError,
              "searchsorted: the shapes [2, 2] and [4, 1] must be the same but for dimension 1");
}

DEVICE_TEST("unique elements, with their inverse and counts") {
  Draw draw(41);
  for (int round = 0; round < 80; ++round) {
    const AnyTensor<> x =
        round > 0 ? any_rows(draw, 2000).first : spread_values(draw, {40000}, DType::Int16, Spread::Wild);
    INFO(x.dtype(), x.shape(), x.strides());
    const auto found = unique(mirror<D>(x));
    REQUIRE(found.inverse.shape() == x.shape());
    check_unique(x.reshape({x.numel()}), 0, found);
    const auto bare = unique(mirror<D>(x), {.return_inverse = false, .return_counts = false});
    REQUIRE((host_bytes(bare.values.to(Cpu{})) == host_bytes(found.values.to(Cpu{}))));
    REQUIRE(bare.inverse.numel() + bare.counts.numel() == 0);
  }
  const auto [distinct, inverse, counts] = unique(tensor<float>({-0.0, not_a_number, 2, 0.0, not_a_number}, D{}));
  CHECK(values(1 / distinct) == Values{-inf, 0.5, not_a_number, not_a_number});
  CHECK(values(inverse) == Values{0, 2, 1, 0, 3});
  CHECK(values(counts) == Values{2, 1, 1, 1});
}

DEVICE_TEST("unique slices along any dimension") {
  Draw draw(42);
  for (int round = 0; round < 150; ++round) {
    const Shape shape{draw.integer(0, 3), draw.integer(0, 60), draw.integer(1, 3)};
    const std::vector<double> choices{0.0, -0.0, 1, round % 3 == 0 ? not_a_number : 1};
    Values elements(shape.numel());
    for (Wide& element : elements) element = draw.one_of(choices);
    const AnyTensor<> x = draw.strided(elements, shape, round % 3 == 0 ? DType::Float32 : draw.one_of(ordered_dtypes));
    const int64_t dim = round % 4 > 0 ? 1 : draw.integer(-3, 2);
    INFO(x.dtype(), shape, " along ", dim);
    check_unique(x, dim, unique(mirror<D>(x), {.dim = dim}));
  }
}

DEVICE_TEST("searchsorted of so many elements that the row becomes a tree") {
  Draw draw(71);
  constexpr int64_t distinct = 4099;
  for (const DType dtype : {DType::Int8, DType::Float32, DType::Int64}) {
    for (const int64_t length : {1, 900, 60000, 700001}) {
      const AnyTensor<> row = sorted(spread_values(draw, {length}, dtype, Spread::Wild));
      const AnyTensor<> own =
          index_select(row, 0, cast<int64_t>(linspace<double>(0, static_cast<double>(length - 1), 2000)));
      const AnyTensor<> wanted = cat({own, spread_values(draw, {distinct - 2000}, dtype, Spread::Wild)});
      const bool right = draw.integer(0, 1) == 0;
      Chosen::Row ascending;
      for (const Wide value : values(row)) ascending.push_back(value.real());
      std::vector<int64_t> places;
      for (const Wide value : values(wanted)) {
        places.push_back((right ? std::ranges::upper_bound(ascending, value.real(), is_below)
                                : std::ranges::lower_bound(ascending, value.real(), is_below)) -
                         ascending.begin());
      }
      INFO(dtype, " in ", length);
      const auto found = searchsorted(row.to(D{}), flatten(wanted.to(D{}).expand({512, distinct})), {.right = right});
      CHECK(all(found.view({512, distinct}) == tensor<int64_t>(places, D{})).item());
    }
  }
}

DEVICE_TEST("unique of many elements, with few distinct values and with more than a table holds") {
  Draw draw(72);
  Generator generator{73};
  for (const DType dtype : key_dtypes) {
    for (const auto& [distinct, spread] :
         {std::pair{1, Spread::Smooth}, {3000, Spread::Smooth}, {5000, Spread::Clustered}, {50, Spread::Wild}}) {
      const AnyTensor<> x =
          index_select(spread_values(draw, {distinct}, dtype, spread), 0, randint(0, distinct, {70000}, generator));
      INFO(dtype, " with ", distinct);
      check_unique(x, 0, unique(x.to(D{})));
    }
  }
}
