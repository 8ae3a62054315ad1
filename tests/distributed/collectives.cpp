#include "sharded.h"

DEVICE_TEST("all_reduce and reduce_scatter combine the ranks' tensors, of any type and size") {
  const World world;
  Draw draw(220);
  for (int round = 0; round < 30; ++round) {
    const DType dtype = all_dtypes[round % all_dtypes.size()];
    const auto reduce =
        dtype >= DType::Complex64 ? Reduce::Sum : draw.one_of<Reduce>({Reduce::Sum, Reduce::Min, Reduce::Max});
    const Shape shape = draw.one_of<Shape>({{0, 2}, {1}, {7, 3}, {20001}});
    Values expected;
    AnyTensor<D> own;
    for (int rank = 0; rank < world.size(); ++rank) {
      const AnyTensor<> part = draw.strided(shape, dtype);
      if (rank == world.rank()) own = mirror<D>(part);
      const Values terms = values(part);
      if (rank == 0) expected = terms;
      for (size_t index = 0; rank > 0 && index < terms.size(); ++index) {
        const auto [less, more] = std::minmax({expected[index].real(), terms[index].real()});
        expected[index] =
            reduce == Reduce::Sum ? expected[index] + terms[index] : (reduce == Reduce::Min ? less : more);
      }
    }
    INFO(dtype, shape);
    const bool wraps = dtype >= DType::Int8 && dtype <= DType::UInt64;
    const AnyTensor<> whole = cast(host_tensor(expected, shape, wraps ? DType::Int64 : dtype), dtype);
    CHECK(values(all_reduce(world, own, {reduce})) == values(whole));
    const AnyTensor<D> rows = reduce_scatter(world, own, {reduce});
    CHECK(rows.size(0) == (shape[0] + world.size() - 1 - world.rank()) / world.size());
    CHECK(values(all_gather(world, rows)) == values(whole));
  }
  const auto number = full<float>({}, world.rank() + 1, device_of<D>(world));
  CHECK(all_reduce(world, lazy(number) * 2, {Reduce::Mean}).item() == world.size() + 1);
  CHECK(all_reduce(world, number, {Reduce::Prod}).item() == doctest::Approx(std::tgamma(world.size() + 1)));
  CHECK(std::isnan(all_reduce(world, number * (world.rank() == 0 ? not_a_number : 1), {Reduce::Max}).item()));
  CHECK(values(all_gather(world, number)) == values(arange<int>(1, world.size() + 1)));
  check_same_everywhere(all_reduce(world, sin(arange<float>(50000, device_of<D>(world)) * number)));
}

DEVICE_TEST("broadcast copies the root's tensor, whose shape the others need not know") {
  const World world;
  const D device = device_of<D>(world);
  const int root = world.size() - 1;
  const auto x = arange<int>(6, device).view({2, 3}).transpose(0, 1) + world.rank();
  const auto expected = arange<int>(6).view({2, 3}).transpose(0, 1) + root;
  CHECK(bits(broadcast(world, x, root)) == bits(expected));
  CHECK(bits(broadcast(world, world.rank() == root ? x : empty<int>({0}, device), root)) == bits(expected));
  CHECK_FAILS(broadcast(world, x, world.size()), IndexError, "the root is");
}

DEVICE_TEST("all_to_all sends uneven rows") {
  const World world;
  const auto count = [](int from, int to) { return (3 * from + 2 * to) % 4; };
  std::vector<int64_t> counts;
  std::vector<int> outgoing;
  Values expected;
  for (int other = 0; other < world.size(); ++other) {
    counts.push_back(count(world.rank(), other));
    for (int index = 0; index < 2 * counts.back(); ++index) outgoing.push_back(100 * world.rank() + 10 * other + index);
    for (int index = 0; index < 2 * count(other, world.rank()); ++index)
      expected.emplace_back(100 * other + 10 * world.rank() + index);
  }
  const auto x = tensor<int>(outgoing, device_of<D>(world)).view({outgoing.size() / 2, 2});
  CHECK(values(all_to_all(world, x, counts)) == expected);
  counts[0] += world.rank() == 0 ? 1 : 0;
  CHECK_FAILS(all_to_all(world, x, counts), ShapeError, "the counts add up to");
  CHECK_FAILS(all_to_all(world, x, {-1}), ValueError, "needs a count of rows");
}

DEVICE_TEST("shards know their places, map sends nothing, and rebalance evens them out") {
  const World world;
  Draw draw(221);
  for (const int64_t rows : {0, 1, 4, 23, 1000}) {
    const AnyTensor<> whole = draw.strided({rows, 2}, DType::Int16);
    const AnySharded<D> x = spread<D>(draw, whole);
    CHECK(x.shape() == whole.shape());
    CHECK(values(x.local()) == values(whole.narrow(0, x.offset(), x.local().size(0))));
    const AnySharded<D> even = rebalance(x);
    CHECK(even.local().size(0) == (rows + world.size() - 1 - world.rank()) / world.size());
    CHECK(bits(even.gather()) == bits(whole));
    CHECK(bytes_sent([&] { static_cast<void>(rebalance(even)); }) == 0);
    const auto first = [](const auto& own) { return cast<float>(lazy(own.select(1, 0))) / 2; };
    CHECK(bytes_sent([&] { static_cast<void>(x.map(first)); }) == 0);
    const Sharded<float, D> mapped = x.map(first);
    CHECK(values(mapped.gather()) == values(eval(first(whole))));
  }
}

DEVICE_TEST("an error on one rank is thrown on all, with its message, and the world goes on") {
  const World world;
  const D device = device_of<D>(world);
  const bool is_last = world.rank() == world.size() - 1;
  const auto x = shard(world, ones<double>({3, 2}, device));
  const auto failing = [&](const auto& fail) {
    return x.map([&](const auto& rows) { return is_last ? fail(rows) : rows; });
  };
  CHECK_FAILS(failing([](const auto& rows) { return rows.select(1, 7); }), IndexError, "7");
  CHECK_FAILS(failing([](const auto& rows) { return rows[0][0]; }), ShapeError, "must keep the rows");
  CHECK_FAILS(failing([&](const auto&) { return empty<double>({int64_t{1} << 57}, device); }), OutOfMemory, "");
  const auto spoilt = failing([](const auto& rows) { return rows * not_a_number; });
  CHECK_FAILS(qr(spoilt), LinalgError, "NaN or infinity");
  CHECK_FAILS(lstsq(spoilt, x), LinalgError, "NaN or infinity");
  if (world.size() > 1) {
    const std::string message = std::format("map on rank {}: mine", world.size() - 1);
    CHECK_FAILS(
        failing([](const auto& rows) -> Tensor<double, D> { throw std::logic_error(rows.ndim() == 2 ? "mine" : ""); }),
        Error, message.c_str());
  }
  CHECK(sum(x).item() == 6 * world.size());
}

DEVICE_TEST("calls that differ between the ranks are refused on all") {
  const World world;
  if (world.size() == 1) return;
  const D device = device_of<D>(world);
  const int odd = world.rank() == 1 ? 1 : 0;
  const auto x = ones<float>({2, 3 + odd}, device);
  CHECK_FAILS(all_reduce(world, x), ShapeError,
              "all_reduce: the ranks' shapes differ: rank 0 has [2, 3], and rank 1 has [2, 4]");
  CHECK_FAILS(shard(world, x), ShapeError, "rank 0 has [any, 3], and rank 1 has [any, 4]");
  CHECK_FAILS(broadcast(world, x, 0), ShapeError, "broadcast on rank 1: the root has the shape [2, 3]");
  CHECK_FAILS(all_gather(world, cast(x(0, 0), odd == 1 ? DType::Int32 : DType::Float32)), DTypeError,
              "rank 1 has int32");
  const auto s = shard(world, x[0]);
  CHECK_FAILS(odd == 1 ? mean(s) : sum(s), ValueError, "the ranks' calls differ: rank 0 has sum, and rank 1 has mean");
  CHECK_FAILS(topk(s, 1 + odd), ValueError, "arguments differ");
  CHECK_FAILS(s.map([&](const auto& rows) { return rows.unsqueeze(1).expand({-1, 1 + odd}); }), ShapeError,
              "shapes differ");
  const auto points = shard(world, ones<float>({2, 1}, device));
  CHECK_FAILS(knn(full<float>({1, 1}, odd, device), points, 1), ValueError, "queries");
  CHECK(sum(s).item() == 3 * world.size() + 1);
}

DEVICE_TEST("messages of more than 2^31 bytes") {
  const World world;
  if (environment("WICK_LARGE_TESTS") != "1" || world.size() != 2) return;
  constexpr int64_t rows = (int64_t{1} << 28) + 5;
  const auto x = arange<int64_t>(world.rank() == 0 ? rows : 0, device_of<D>(world));
  const auto is_whole = [&](const auto& found) {
    return found.numel() == rows && sum(found).item() == rows * (rows - 1) / 2;
  };
  CHECK(is_whole(broadcast(world, x, 0)));
  CHECK(is_whole(all_gather(world, x)));
  CHECK(is_whole(all_to_all(world, x, {0, x.numel()})) == (world.rank() == 1));
}
