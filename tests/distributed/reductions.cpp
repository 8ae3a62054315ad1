#include "sharded.h"

DEVICE_TEST("reductions of shards are those of the whole tensor, with the same bits on every rank") {
  Draw draw(222);
  for (int round = 0; round < 30; ++round) {
    const DType dtype = all_dtypes[round % all_dtypes.size()];
    const Shape shape = draw.one_of<Shape>({{2}, {300}, {40, 3}, {9, 2, 4}});
    const AnyTensor<> whole = draw.strided(shape, dtype);
    const AnySharded<D> x = spread<D>(draw, whole);
    const ReduceOptions options{.dims = draw.one_of<Dims>({{}, {0}, {-1}, shape.size() > 1 ? Dims{-1, 0} : Dims{0}}),
                                .keepdim = round % 4 == 0};
    INFO(dtype, shape, options.dims);
    const auto check = [&](const AnyTensor<D>& found, const AnyTensor<>& expected) {
      CHECK(found.shape() == expected.shape());
      CHECK(found.dtype() == expected.dtype());
      const double scale = 1 + distance(values(expected), Values(expected.numel()));
      CHECK(distance(values(found), values(expected)) <= 4 * epsilon(expected.dtype()) * scale);
      check_same_everywhere(found);
    };
    check(sum(x, options), sum(whole, options));
    check(mean(x, options), mean(whole, options));
    const VarianceOptions unbiased{
        .dims = options.dims, .keepdim = options.keepdim, .correction = round % 2 == 0 ? 1.0 : 0.0};
    check(var(x, unbiased), var(whole, unbiased));
    if (dtype >= DType::Complex64) continue;
    check(amin(x, options), amin(whole, options));
    check(amax(x, options), amax(whole, options));
  }
}

DEVICE_TEST("reductions of shards neither overflow nor cancel on the way") {
  Draw draw(223);
  const auto signs = cat({ones<double>({6}), -ones<double>({5})});
  CHECK(values(sum(spread<D>(draw, signs * 0x1p1023))) == Values{0x1p1023});
  CHECK(values(sum(spread<D>(draw, cast<float>(signs) * 0x1p127))) == Values{0x1p127});
  CHECK(values(mean(spread<D>(draw, full<double>({9}, 0x1p1023)))) == Values{0x1p1023});
  CHECK(values(sum(spread<D>(draw, ones<Half>({4000})))) == Values{4000});
  for (int round = 0; round < 4; ++round) {
    CHECK(values(sum(spread<D>(draw, tensor<double>({1e16, 1, -1e16})))) == Values{1});
    CHECK(distance(values(var(spread<D>(draw, arange<double>(101) + 1e15))), Values{858.5}) < 1e-12);
    CHECK(distance(values(var(spread<D>(draw, arange<int64_t>(101) + (int64_t{1} << 62)))), Values{858.5}) < 1e-12);
  }
}

DEVICE_TEST("reductions of no rows") {
  Draw draw(224);
  const AnySharded<D> x = spread<D>(draw, zeros<float>({0, 2}));
  CHECK(values(sum(x, {.dims = {0}})) == Values{0, 0});
  CHECK(values(mean(x)) == Values{not_a_number});
  CHECK(values(var(spread<D>(draw, ones<float>({1})))) == Values{not_a_number});
  CHECK_FAILS(amax(x), ShapeError, "amax");
  CHECK_FAILS(sum(x, {.dims = {2}}), IndexError, "sum");
  CHECK_FAILS(sum(spread<D>(draw, ones<float>({7})), {.dims = {0, 0}}), Error, "sum");
}

DEVICE_TEST("a histogram of shards has the bits of the whole tensor's") {
  const World world;
  Draw draw(225);
  for (const DType dtype : ordered_dtypes) {
    const AnyTensor<> whole = draw.strided({draw.one_of<int64_t>({0, 3, 500}), 2}, dtype);
    const AnySharded<D> x = spread<D>(draw, whole);
    INFO(dtype, whole.shape());
    const auto check = [](const auto& found, const auto& expected) {
      CHECK(distance(values(found.hist), values(expected.hist)) <= epsilon(expected.hist.dtype()));
      CHECK(bits(found.bin_edges) == bits(expected.bin_edges));
    };
    check(histogram(x, 7), histogram(whole, 7));
    const HistogramOptions density{Interval{-1, 50}, whole.numel() > 100};
    check(histogram(x, 5, density), histogram(whole, 5, density));
    const auto edges = tensor<double>({-3, 0, 0.5, 4});
    check(histogram(x, edges.to(device_of<D>(world))), histogram(whole, edges));
    const auto narrow = tensor<float>({-30, 0.1, 0.7, 400});
    const HistogramOptions of_edges{.density = density.density};
    check(histogram(x, narrow.to(device_of<D>(world)), of_edges), histogram(whole, narrow, of_edges));
  }
}

DEVICE_TEST("a reduction sends partial results, however many rows there are") {
  const World world;
  const auto x = shard(world, ones<float>({20000, 8}, device_of<D>(world)));
  constexpr int64_t partial = 8 * sizeof(double);
  CHECK(bytes_sent([&] { static_cast<void>(sum(x, {.dims = {0}})); }) <= partial);
  CHECK(bytes_sent([&] { static_cast<void>(amax(x, {.dims = {0}})); }) <= partial);
  CHECK(bytes_sent([&] { static_cast<void>(var(x, {.dims = {0}})); }) <= 3 * partial);
  CHECK(bytes_sent([&] { static_cast<void>(histogram(x, 8)); }) <= 2 * partial);
}

DEVICE_TEST("a reduction of shards takes one dimension as dim, and shards print their own rows") {
  const World world;
  const auto x = shard(world, tensor<int>({{1, 3}}, device_of<D>(world)));
  CHECK(values(sum(x, {.dim = 0})) == Values{world.size(), 3 * world.size()});
  CHECK(values(var(x, {.dim = 1})) == Values(world.size(), 2));
  CHECK(to_string(x) == std::format("sharded(local={},\n        offset={},\n        shape=[{}, 2])", x.local(),
                                    world.rank(), world.size()));
  CHECK(to_string(sort(x.map([](const auto& rows) {
          return rows.select(1, 0);
        }))).starts_with("SortedShards(values=sharded(local=tensor([1]"));
}
