#include <map>

#include "support/testing.h"

DEVICE_TEST("unique_consecutive finds the runs of elements and of slices") {
  const auto x = tensor<float>({{2, 2, -0.0F, 0}, {not_a_number, not_a_number, 2, 2}}, D{});
  const auto [distinct, inverse, counts] = unique_consecutive(x);
  CHECK(values(distinct) == Values{2, 0, not_a_number, not_a_number, 2});
  CHECK(std::signbit(distinct.at({1})));
  CHECK(inverse.shape() == x.shape());
  CHECK(values(inverse) == Values{0, 0, 1, 1, 2, 3, 4, 4});
  CHECK(values(counts) == Values{2, 2, 1, 1, 2});
  const auto columns = unique_consecutive(x, {.return_counts = false, .dim = 1});
  CHECK(values(columns.values) == Values{2, 2, 0, not_a_number, not_a_number, 2});
  CHECK(values(columns.inverse) == Values{0, 1, 2, 2});
  CHECK(columns.counts.numel() == 0);
  CHECK(unique_consecutive(empty<int>({0, 2}, D{})).values.shape() == Shape{0});
  CHECK(values(unique_consecutive(tensor<int>(7, D{})).counts) == Values{1});
  CHECK_FAILS(unique_consecutive(x, {.dim = 2}), IndexError, "unique_consecutive");
}

DEVICE_TEST("reduce_by_key is a loop over a map") {
  Generator generator{194};
  // The longer tables are hashed, and the last has too many keys for that.
  for (const auto& [count, bound] :
       {std::pair{9000, 1}, {9000, 7}, {9000, 1000000}, {70000, 7}, {70000, 1500}, {70000, 5000}}) {
    const auto keys = randint(-bound, bound, {count}, generator) * 1000003;
    const auto rows = cast<float>(randint(-50, 50, {2, count}, generator)).mT();
    std::map<int64_t, std::vector<double>> groups;
    const std::vector<float> second = rows.select(1, 1).to_vector();
    for (size_t place = 0; const int64_t key : keys.to_vector()) groups[key].push_back(second[place++]);
    Values distinct;
    std::map<Reduce, Values> expected;
    for (const auto& [key, group] : groups) {
      distinct.emplace_back(key);
      double total = 0;
      for (const double value : group) total += value;
      expected[Reduce::Sum].emplace_back(total);
      expected[Reduce::Mean].emplace_back(static_cast<float>(total / static_cast<double>(group.size())));
      expected[Reduce::Min].emplace_back(std::ranges::min(group));
      expected[Reduce::Max].emplace_back(std::ranges::max(group));
    }
    for (const auto& [reduce, results] : expected) {
      const auto found = reduce_by_key(keys.to(D{}), mirror<D>(rows), {reduce});
      CHECK(values(found.keys) == distinct);
      CHECK(values(found.values.select(1, 1)) == results);
    }
  }
}

DEVICE_TEST("reduce_by_key of float keys, of no keys, and of bad arguments") {
  const auto keys = tensor<float>({not_a_number, 0.5, -0.0F, 0.5, 0}, D{});
  const auto bytes = tensor<uint8_t>({1, 200, 3, 200, 5}, D{});
  const auto [distinct, sums] = reduce_by_key(keys, bytes);
  CHECK(values(distinct) == Values{0, 0.5, not_a_number});
  CHECK(values(sums) == Values{8, 400, 1});
  CHECK(values(reduce_by_key(keys, bytes, {Reduce::Prod}).values) == Values{15, 40000, 1});
  CHECK(reduce_by_key(keys.narrow(0, 0, 0), empty<float>({0, 3}, D{})).values.shape() == Shape{0, 3});
  CHECK_FAILS(reduce_by_key(keys, bytes.narrow(0, 0, 4)), ShapeError, "reduce_by_key: keys [n] need values [n, ...]");
  CHECK_FAILS(reduce_by_key(keys, bytes, {Reduce::Mean}), DTypeError, "reduce_by_key");
}

DEVICE_TEST("many elements go into few sums and bins as in a plain loop") {
  Generator generator{195};
  constexpr int64_t count = 150000;
  const auto indices = randint(0, 99, {count}, generator);
  const auto terms = randint(-128, 128, {count, 2}, generator);
  Values sums(200);
  Values bins(3);
  const std::vector<int64_t> all = terms.to_vector();
  for (size_t place = 0; const int64_t index : indices.to_vector()) {
    for (int column = 0; column < 2; ++column, ++place) {
      sums[2 * index + column] += all[place];
      if (all[place] >= -100 && all[place] <= 90) bins[all[place] < 0 ? 0 : (all[place] < 2 ? 1 : 2)] += 1;
    }
  }
  const auto rows = full<float>({100, 2}, -0.0, D{});
  index_add(rows, 0, indices.to(D{}), cast<float>(terms).to(D{}));
  CHECK(values(rows) == sums);
  CHECK(std::signbit(rows.at({99, 1})));
  const auto line = zeros<double>({100}, D{});
  scatter_add(line, 0, indices.to(D{}), cast<double>(terms).to(D{}).select(1, 1));
  CHECK(values(line) == values(rows.select(1, 1)));
  const auto large = full<float>({1}, 1e30, D{});
  index_add(large, 0, zeros<int>({2}, D{}), tensor<float>({-1e30F, 1}, D{}));
  if (std::same_as<D, Cpu>) CHECK(large.item() == 1);  // which adds in order
  const auto edges = tensor<double>({-100, -0.5, 2, 90}, D{});
  for (const DType dtype : {DType::Int8, DType::Int32, DType::Int64, DType::Float16, DType::Float32})
    CHECK(values(histogram(cast(terms, dtype).to(D{}), edges).hist) == bins);
  CHECK(values(histogram(terms.to(D{}) * 1.0, tensor<double>({-inf, inf}, D{})).hist) == Values{2 * count});
}
