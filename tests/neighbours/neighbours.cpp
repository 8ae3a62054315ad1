#include "support/testing.h"

namespace {

/// For each query, or each `step`-th, against a plain loop in double precision.
template <class Found>
void check_nearest(const Found& found, const AnyTensor<>& queries, const AnyTensor<>& points, int64_t k,
                   int64_t step = 1) {
  INFO(queries.dtype(), queries.shape(), points.shape(), " k ", k);
  REQUIRE(found.indices.shape() == Shape{queries.size(0), k});
  REQUIRE(found.distances.shape() == found.indices.shape());
  const std::vector<double> from = cast<double>(queries).to_vector();
  const std::vector<double> to = cast<double>(points).to_vector();
  const std::vector<double> distances = cast<double>(found.distances).to_vector();
  const std::vector<int64_t> indices = cast<int64_t>(found.indices).to_vector();
  const int64_t dimension = points.size(1);
  const double tolerance = epsilon(found.distances.dtype());
  int64_t faults = 0;
  for (int64_t query = 0; query < queries.size(0); query += step) {
    std::vector<std::pair<double, int64_t>> all;
    for (int64_t point = 0; point < points.size(0); ++point) {
      double square = 0;
      for (int64_t axis = 0; axis < dimension; ++axis) {
        const double gap = from[query * dimension + axis] - to[point * dimension + axis];
        const double term = gap * gap;
        square += term;
      }
      all.emplace_back(square, point);
    }
    std::ranges::partial_sort(all, all.begin() + k);
    for (int64_t place = 0; place < k; ++place) {
      const double exact = std::sqrt(all[place].first);
      const bool is_right = indices[query * k + place] == all[place].second &&
                            std::abs(distances[query * k + place] - exact) <= tolerance * exact;
      faults += is_right ? 0 : 1;
    }
  }
  REQUIRE(faults == 0);
}

/// Random points, a grid with many ties, copies of a few, and clusters that are tight and far from the origin.
std::vector<Tensor<double>> clouds(int64_t count, int64_t dimension, Generator& generator) {
  const auto normal = randn<double>({count, dimension}, generator);
  const auto few = index_select(normal, 0, randint(0, 2, {count}, generator));
  return {normal, floor(normal * 2) * 0.1, few, normal * 1e-3 + 1e4, few * 1e4 + normal * 1e-2};
}

}  // namespace

DEVICE_TEST("knn is a plain loop, for any dimension, k and spread of points") {
  Generator generator{190};
  for (const auto& [queries, points, dimension] : std::vector<std::array<int64_t, 3>>{
           {1, 1, 1}, {3, 700, 2}, {40, 1100, 1}, {40, 1100, 3}, {40, 1100, 5}, {33, 530, 37}, {9, 60, 4096}}) {
    for (const Tensor<double>& cloud : clouds(queries + points, dimension, generator)) {
      for (const DType dtype : {DType::Float32, DType::Float64}) {
        const AnyTensor<> from = cast(cloud.narrow(0, points - 1, queries), dtype);
        const AnyTensor<> to = cast(cloud.narrow(0, 0, points), dtype).mT().contiguous().mT();
        const NeighbourIndex index{mirror<D>(to)};
        for (const int64_t k : {int64_t{1}, std::min<int64_t>(7, points), points / 8, points}) {
          check_nearest(knn(mirror<D>(from), mirror<D>(to), k), from, to, k);
          check_nearest(knn(mirror<D>(from), index, k), from, to, k);
        }
      }
    }
  }
}

DEVICE_TEST("knn of more queries and points than it takes at once") {
  Generator generator{191};
  for (const auto& [count, dimension, k] :
       {std::array<int64_t, 3>{6000, 2, 5}, {2100, 20, 3}, {4500, 2, 600}, {20000, 3, 250}}) {
    const auto points = cast<float>(randint(0, 40, {count, dimension}, generator));
    const auto cloud = points.to(D{});
    check_nearest(knn(cloud, cloud, k), points, points, k, 97);
  }
}

DEVICE_TEST("knn of so many pairs that a GPU builds a tree or a filter") {
  Generator generator{197};
  for (const auto& [queries, points, dimension] : std::vector<std::array<int64_t, 3>>{{2000, 2500, 1},
                                                                                      {9000, 40000, 3},
                                                                                      {20000, 70, 4},
                                                                                      {3000, 700, 2},
                                                                                      {300, 5000, 5},
                                                                                      {700, 9000, 33},
                                                                                      {70, 2300, 200}}) {
    for (const Tensor<double>& cloud : clouds(queries + points, dimension, generator)) {
      for (const auto& [dtype, k] : {std::pair{DType::Float32, 1}, {DType::Float64, 8}, {DType::Float32, 70}}) {
        const AnyTensor<> from = cast(cloud.narrow(0, points - 20, queries), dtype);
        const AnyTensor<> to = cast(cloud.narrow(0, 0, points), dtype);
        check_nearest(knn(from.to(D{}), to.to(D{}), k), from, to, k, queries / 23);
      }
    }
  }
}

GPU_TEST("a tree answers queries whose walks are too long to take together") {
  Generator generator{189};
  const auto directions = randn<float>({20000, 3}, generator);
  const auto sphere = directions / sqrt(sum(directions * directions, {.dims = {1}, .keepdim = true}));
  const auto queries = randn<float>({12001, 3}, generator) * 1e-3;
  check_nearest(knn(queries.to(Cuda{}), sphere.to(Cuda{}), 3), queries, sphere, 3, 61);
}

GPU_TEST("a filter takes its queries in batches and its points in chunks") {
  Generator generator{198};
  const auto points = floor(randn<float>({150000, 12}, generator) * 8);
  const auto queries = points.narrow(0, 0, 40000) + 0.5;
  check_nearest(knn(queries.to(Cuda{}), points.to(Cuda{}), 9), queries, points, 9, 401);
}

DEVICE_TEST("knn of queries far beyond the points, and of coordinates whose squares a double cannot hold") {
  Generator generator{192};
  for (const int64_t dimension : {2, 30}) {
    const auto points = randn<double>({600, dimension}, generator);
    const auto queries = randn<double>({50, dimension}, generator);
    const auto far = queries * logspace<double>(0, 60, 50).unsqueeze(1);
    check_nearest(knn(far.to(D{}), NeighbourIndex{points.to(D{})}, 4), far, points, 4);
    const auto plain = knn(queries.to(D{}), points.to(D{}), 4);
    for (const double unit : {0x1p-800, 0x1p-390, 0x1p390, 0x1p800}) {
      CAPTURE(unit);
      const auto scaled = knn((queries * unit).to(D{}), NeighbourIndex{lazy(points.to(D{})) * unit}, 4);
      CHECK(equal(scaled.indices, plain.indices));
      CHECK(equal(scaled.distances, plain.distances * unit));
    }
  }
}

DEVICE_TEST("a huge coordinate spoils no other distance in knn") {
  constexpr double huge = std::numeric_limits<double>::max();
  const auto points = tensor<double>({3e-13, huge, 1e-13, -1e200, 2, 1e150}, D{}).unsqueeze(1);
  const auto [distances, indices] = knn(tensor<double>({{0}, {huge}}, D{}), points, 6);
  CHECK(values(indices[0]) == Values{2, 0, 4, 5, 3, 1});
  CHECK(values(distances[0]) == Values{1e-13, 3e-13, 2, 1e150, 1e200, huge});
  CHECK(values(indices[1].narrow(0, 0, 2)) == Values{1, 0});
  const NeighbourIndex line{arange<double>(100, D{}).unsqueeze(1)};
  CHECK(values(knn(tensor<double>({{7.75}, {-huge}}, D{}), line, 2).indices) == Values{8, 7, 0, 1});
}

DATA_TEST("knn of the handwritten digits, which have many ties") {
  const AnyTensor<> digits = cast(load_npy(data_file("dense/digits_x.npy")), DType::Float32);
  check_nearest(knn(digits.to(D{}), digits.to(D{}), 20), digits, digits, 20, 3);
}

DEVICE_TEST("knn takes any real types, and an index keeps its own points") {
  const auto points = tensor<int>({{0, 0}, {3, 4}, {-3, 4}, {1, 0}}, D{});
  const NeighbourIndex index{points};
  const auto origin = zeros<uint8_t>({1, 2}, D{});
  const Tensor<double, D> distances = knn(origin, points, 4).distances;
  CHECK(values(distances) == Values{0, 1, 5, 5});
  points.assign(9);
  const Neighbours<Tensor<Half, D>> found = knn(cast<Half>(origin), index, 3);
  CHECK(values(found.indices) == Values{0, 3, 1});
  CHECK(knn(origin, index, 0).indices.shape() == Shape{1, 0});
  CHECK(knn(origin.narrow(0, 0, 0), index, 2).distances.shape() == Shape{0, 2});
  CHECK(knn(origin, points.narrow(0, 0, 0), 0).distances.shape() == Shape{1, 0});
  CHECK(values(knn(origin.narrow(1, 0, 0), points.narrow(1, 0, 0), 2).indices) == Values{0, 1});
}

DEVICE_TEST("knn and cdist name what is wrong with their arguments") {
  const auto points = zeros<float>({5, 3}, D{});
  const auto spoilt = points.clone();
  spoilt(4, 2).assign(not_a_number);
  CHECK_FAILS(knn(points, points, 6), ValueError, "knn: k must be from 0 to the number of points, 5, got 6");
  CHECK_FAILS(knn(points, NeighbourIndex{points}, -1), ValueError, "got -1");
  CHECK_FAILS(knn(points.mT(), points, 1), ShapeError, "knn: the dimensions differ: points have 5 and 3 coordinates");
  CHECK_FAILS(knn(points[0], points, 1), ShapeError, "the queries must have the shape [count, dimension], got [3]");
  CHECK_FAILS(knn(spoilt, points, 1), ValueError, "knn: a coordinate of the queries is NaN or infinite");
  CHECK_FAILS(knn(points, 1 / points, 1), ValueError, "knn: a coordinate of the points is NaN or infinite");
  CHECK_FAILS(NeighbourIndex{spoilt}, ValueError, "NeighbourIndex: a coordinate of the points");
  CHECK_FAILS(knn(cast(points, DType::Complex64), points, 1), DTypeError, "knn");
  CHECK_FAILS(cdist(points, spoilt), ValueError, "cdist: a coordinate of b is NaN or infinite");
  CHECK_FAILS(cdist(points, points.mT()), ShapeError, "cdist: the dimensions differ");
  CHECK_FAILS(cdist(points[0], points), ShapeError, "cdist: the shapes must be");
  CHECK_FAILS(cdist(points, points, {.p = -1}), ValueError, "cdist: p must be 0 or more");
  for (const double p : {0.0, 1.0, 2.0, 3.0, inf})
    CHECK(values(cdist(points, spoilt, {p, false})[0]) == Values{0, 0, 0, 0, not_a_number});
}

DEVICE_TEST("cdist for each p, with batches that broadcast") {
  const auto a = tensor<int>({{1, 1, 1}, {4, -3, 1}}, D{});
  const auto b = stack({a, a * 0}).narrow(1, 0, 1);
  const Tensor<double, D> distances = cdist(a, b);
  CHECK(distances.shape() == Shape{2, 2, 1});
  CHECK(values(distances) == Values{0, 5, std::sqrt(3.0), std::sqrt(26.0)});
  CHECK(values(cdist(a, b, {.p = 0})) == Values{0, 2, 3, 3});
  CHECK(values(cdist(a, b, {.p = 1})) == Values{0, 7, 3, 8});
  CHECK(values(cdist(a, b, {.p = inf})) == Values{0, 4, 1, 4});
  CHECK(cdist(a, b, {.p = 3}).at({0, 1, 0}) == doctest::Approx(std::cbrt(91)).epsilon(1e-14));
  for (const double unit : {0x1p-1000, 0x1p1000})
    CHECK(cdist(cast<double>(a) * unit, cast<double>(b) * unit).at({0, 1, 0}) / unit ==
          doctest::Approx(5).epsilon(1e-14));
  const auto tiny = full<double>({1, 3}, 1e-300, D{});
  CHECK(std::log10(cdist(tiny, tiny * 0, {.p = 0.001}).item()) == doctest::Approx(1000 * std::log10(3) - 300));
  CHECK(values(cdist(a.narrow(1, 0, 0), a.narrow(1, 0, 0))) == Values(4, 0));
  CHECK(cdist(a.narrow(0, 0, 0), b).shape() == Shape{2, 0, 1});
}

DEVICE_TEST("cdist of many points gives the bits that it gives of each") {
  Generator generator{199};
  for (const int64_t dimension : {1, 19, 1100}) {
    const auto a = randn<double>({2, 70, dimension}, generator);
    a(0, 3).assign(a(0, 3) * 0x1p-600);
    a(0, 4).assign(0);
    a(0, 5).assign(a(0, 5) * 0x1p600);
    a(1, 6, 0).assign(not_a_number);
    a(1, 7, 0).assign(inf);
    const auto from = a.to(D{});
    const auto to = from.narrow(1, 0, 67);
    for (const double p : {1.0, 2.0, inf}) {
      INFO(dimension, " dimensions, p ", p);
      CHECK(values(cdist(from, to, {p, false})) == values(cdist(from.unsqueeze(2), to.unsqueeze(1), {p, false})));
    }
  }
}

DEVICE_TEST("cdist of batches that share either operand") {
  Generator generator{196};
  for (const auto& [left, right] : std::vector<std::pair<Shape, Shape>>{{{17, 99}, {3, 20, 99}},
                                                                        {{3, 17, 99}, {3, 20, 99}},
                                                                        {{3, 17, 9}, {3, 20, 9}},
                                                                        {{2, 1, 17, 99}, {3, 20, 99}},
                                                                        {{4, 1, 1, 9}, {1, 5, 1, 9}}}) {
    const auto a = randn<float>(left, generator);
    const auto b = randn<float>(right, generator);
    const auto gaps = cast<double>(a).unsqueeze(-2) - b.unsqueeze(-3);
    CHECK(allclose(cdist(a.to(D{}), b.to(D{})).to(Cpu{}), sqrt(sum(gaps * gaps, {.dims = {-1}})),
                   {.rtol = 0x1p-23, .atol = 0}));
  }
}

DEVICE_TEST("cdist keeps the digits of near points") {
  Generator generator{193};
  for (const int64_t dimension : {3, 100}) {
    for (const Tensor<double>& cloud : clouds(140, dimension, generator)) {
      const auto a = cast<float>(cloud).view({2, 70, dimension});
      const auto b = a[1].narrow(0, 0, 50);
      const auto gaps = cast<double>(a).unsqueeze(2) - b;
      const auto exact = sqrt(sum(gaps * gaps, {.dims = {3}}));
      CHECK(allclose(cdist(a.to(D{}), b.to(D{})).to(Cpu{}), exact, {.rtol = 0x1p-23, .atol = 0}));
    }
  }
  const auto many = cast<float>(randint(0, 3, {2100, 96}, generator));
  const auto gaps = lazy(cast<double>(many[-1])) - many;
  CHECK(allclose(cdist(many.to(D{}), many.to(D{}))[-1].to(Cpu{}), sqrt(sum(gaps * gaps, {.dims = {1}})),
                 {.rtol = 0x1p-23, .atol = 0}));
}
