#include "sharded.h"

namespace {

template <class X>
void check_balanced(const X& x) {
  const World world;
  CHECK(x.local().size(0) == (x.shape()[0] + world.size() - 1 - world.rank()) / world.size());
}

}  // namespace

DEVICE_TEST("sort gives one process's bits, in balanced shards") {
  Draw draw(226);
  for (int round = 0; round < 39; ++round) {
    const int64_t rows = draw.one_of<int64_t>({0, 1, 3, 100, 3000});
    const AnyTensor<> whole = awkward(draw, {rows}, ordered_dtypes[round % ordered_dtypes.size()]);
    const SortOptions options{.descending = round % 2 == 1};
    INFO(whole.dtype(), " ", rows);
    const AnySharded<D> x = spread<D>(draw, whole);
    const auto [sorted_values, indices] = sort(x, options);
    const auto expected = sort(whole, options);
    check_balanced(sorted_values);
    CHECK(bits(sorted_values.gather()) == bits(expected.values));
    CHECK(bits(indices.gather()) == bits(expected.indices));
    const AnyTensor<> payload = draw.strided({rows, 2}, DType::Complex64);
    CHECK(bits(sort_by_key(x, spread<D>(draw, payload), options).values.gather()) ==
          bits(index_select(payload, 0, expected.indices)));
  }
  CHECK_FAILS(sort(spread<D>(draw, ones<float>({4, 2}))), ShapeError, "must be a vector");
  CHECK_FAILS(sort_by_key(spread<D>(draw, ones<float>({4})), spread<D>(draw, ones<float>({5}))), ShapeError,
              "a row for each");
}

DEVICE_TEST("the ends of each integer type are in order") {
  Draw draw(227);
  const auto ends =
      tensor<int64_t>({std::numeric_limits<int64_t>::max(), -1, 0, std::numeric_limits<int64_t>::min(), -1, 127, -128});
  for (const DType dtype : dtypes_from(DType::Int8, DType::UInt64)) {
    const AnyTensor<> whole = cast(ends, dtype);
    CHECK(bits(sort(spread<D>(draw, whole)).indices.gather()) == bits(argsort(whole)));
    CHECK(bits(quantile(spread<D>(draw, whole), {0, 0.4, 1})) == bits(quantile(whole, {0, 0.4, 1})));
  }
}

DEVICE_TEST("unique and reduce_by_key give one process's groups") {
  Draw draw(228);
  for (int round = 0; round < 26; ++round) {
    const int64_t rows = draw.one_of<int64_t>({0, 2, 60, 2000});
    const AnyTensor<> keys = awkward(draw, {rows}, ordered_dtypes[round % ordered_dtypes.size()]);
    INFO(keys.dtype(), " ", rows);
    const AnySharded<D> x = spread<D>(draw, keys);
    const auto [distinct, inverse, counts] = unique(x);
    const auto expected = unique(keys);
    CHECK(bits(distinct.gather()) == bits(expected.values));
    CHECK(bits(inverse.gather()) == bits(expected.inverse));
    CHECK(bits(counts.gather()) == bits(expected.counts));
    CHECK(unique(x, {false, false}).counts.shape() == Shape{0});

    const ReduceByKeyOptions options{draw.one_of<Reduce>({Reduce::Sum, Reduce::Mean, Reduce::Min, Reduce::Max})};
    const AnyTensor<> terms =
        draw.strided({rows, 2}, options.reduce == Reduce::Mean || round % 2 == 0 ? DType::Float32 : DType::Int8);
    const auto groups = reduce_by_key(x, spread<D>(draw, terms), options);
    const auto totals = reduce_by_key(keys, terms, options);
    CHECK(bits(groups.keys.gather()) == bits(totals.keys));
    CHECK(groups.values.local().dtype() == totals.values.dtype());
    CHECK(distance(values(groups.values.gather()), values(totals.values)) <=
          (options.reduce == Reduce::Mean ? 1e-6 : 0));
  }
}

DEVICE_TEST("topk, median and quantile give one process's bits") {
  Draw draw(229);
  for (int round = 0; round < 39; ++round) {
    const Shape shape = draw.one_of<Shape>({{1}, {6}, {501}, {30, 3}, {8, 2, 2}, {9, 37}, {1400, 33}, {12000, 3}});
    const AnyTensor<> whole = awkward(draw, shape, ordered_dtypes[round % ordered_dtypes.size()]);
    const AnySharded<D> x = spread<D>(draw, whole);
    const int64_t dim = round % 5 == 0 ? -1 : 0;
    const std::optional<int64_t> along = round % 3 == 0 ? std::nullopt : std::optional(dim);
    INFO(whole.dtype(), shape, " ", round);
    const auto check = [](const auto& found, const auto& expected) {
      CHECK(bits(found.values) == bits(expected.values));
      CHECK(bits(found.indices) == bits(expected.indices));
    };
    const int64_t k = draw.integer(0, shape[dim]);
    check(topk(x, k, {dim, round % 2 == 0}), topk(whole, k, {dim, round % 2 == 0}));
    check(median(x, {along, round % 4 == 0}), median(whole, {along, round % 4 == 0}));
    const QuantileOptions options{along, round % 4 == 1, static_cast<Interpolation>(draw.integer(0, 4))};
    CHECK(bits(quantile(x, 0.37, options)) == bits(quantile(whole, 0.37, options)));
    const auto fractions = tensor<float>({0, 0.1, 0.5, 1});
    CHECK(bits(quantile(x, fractions, options)) == bits(quantile(whole, fractions, options)));
  }
  const AnySharded<D> x = spread<D>(draw, ones<float>({4}));
  CHECK_FAILS(topk(x, 5), ValueError, "k is 5");
  CHECK_FAILS(quantile(x, 1.5), ValueError, "q is 1.5");
  CHECK_FAILS(median(spread<D>(draw, ones<float>({0}))), ShapeError, "median");
}

DEVICE_TEST("knn gives one process's bits, also where only the roots of distances tie") {
  const World world;
  Draw draw(230);
  for (const DType dtype : {DType::Float32, DType::Float64, DType::Float64, DType::Int16}) {
    const auto lattice = [&](int64_t rows) {
      Values steps(rows * 3);
      for (Wide& step : steps) step = static_cast<double>(draw.integer(0, 9)) * (dtype == DType::Int16 ? 1 : 0.1);
      return host_tensor(steps, {rows, 3}, dtype);
    };
    const AnyTensor<> points = lattice(400);
    const AnyTensor<> queries = lattice(dtype == DType::Float32 ? 200 : 30);
    for (const int64_t k : {0, 1, 40, 400}) {
      const auto [distances, indices] = knn(queries.to(device_of<D>(world)), spread<D>(draw, points), k);
      const auto expected = knn(queries, points, k);
      CHECK(bits(distances) == bits(expected.distances));
      CHECK(bits(indices) == bits(expected.indices));
    }
  }
}

DEVICE_TEST("sort sends each element at most once, and selection no more for more rows") {
  const World world;
  constexpr int64_t rows = 50000;
  const auto x = shard(world, sin(arange<float>(rows, device_of<D>(world)) * (world.rank() + 1)));
  const int64_t for_counts = 1100 * world.size();
  CHECK(bytes_sent([&] { static_cast<void>(sort(x)); }) <= rows * (4 + 8) + for_counts);
  CHECK(bytes_sent([&] { static_cast<void>(median(x)); }) <= 1100);
  CHECK(bytes_sent([&] { static_cast<void>(quantile(x, 0.3)); }) <= 3 * 1100);
  CHECK(bytes_sent([&] { static_cast<void>(topk(x, 10)); }) <= 10 * (4 + 8));
  const auto wide = x.map([](const auto& own) { return own.unsqueeze(1).expand({-1, 2}); });
  CHECK(bytes_sent([&] { static_cast<void>(median(wide, {.dim = 0})); }) <= 2 * 1100);
  const auto few_rows = shard(world, x.local().view({10, -1}));
  CHECK(bytes_sent([&] { static_cast<void>(quantile(few_rows, 0.3, {.dim = 0})); }) <= rows * 4 + rows / 10 * 4);
  const auto equal = x.map([](const auto& own) { return zeros_like(own); });
  CHECK(bytes_sent([&] { check_balanced(sort(equal).values); }) <= for_counts);
  CHECK(bytes_sent([&] { static_cast<void>(unique(equal)); }) <= 2 * for_counts);
}
