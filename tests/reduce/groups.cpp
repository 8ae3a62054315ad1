#include "support/lines.h"

namespace {

Wide reduce_segment(const Values& segment, Reduce reduce) {
  if (reduce == Reduce::Sum) return total_of(segment);
  if (reduce == Reduce::Mean) return total_of(segment).real() / static_cast<long double>(segment.size());
  long double extreme = reduce == Reduce::Min ? inf : -inf;
  for (const Wide value : segment)
    extreme = reduce == Reduce::Min ? std::min(extreme, value.real()) : std::max(extreme, value.real());
  return extreme;
}

}  // namespace

DEVICE_TEST("segment_reduce for any mix of lengths, dimension and strides") {
  Draw draw(130);
  for (int round = 0; round < 42; ++round) {
    const Shape shape = round < 10 ? skinny_shapes[round / 2] : draw_full_shape(draw, 3, 9000);
    const int64_t dim = round < 10 ? round % 2 : draw.integer(0, shape.size() - 1);
    const AnyTensor<> x = draw_tensor(draw, shape, inexact_dtypes[round % 3 + 1]);
    const auto reduce = draw.one_of<Reduce>({Reduce::Sum, Reduce::Mean, Reduce::Min, Reduce::Max});
    std::vector<int64_t> offsets{draw.integer(0, shape[dim] / 4)};
    while (offsets.size() < 12)
      offsets.push_back(std::min(offsets.back() + draw.one_of<int64_t>({0, 1, 2, 5, shape[dim] / 3}), shape[dim]));
    INFO(x.dtype(), shape, x.strides(), " along ", dim, " by ", reduce);
    const auto result = segment_reduce(mirror<D>(x), tensor<int>(offsets, D{}), {reduce, dim});
    REQUIRE(result.size(dim) == 11);
    Values expected;
    Values found;
    for (const Values& line : lines_of(x, {dim})) {
      for (size_t index = 1; index < offsets.size(); ++index)
        expected.push_back(reduce_segment({line.begin() + offsets[index - 1], line.begin() + offsets[index]}, reduce));
    }
    for (const Values& line : lines_of(result, {dim})) found.insert(found.end(), line.begin(), line.end());
    REQUIRE(relative_distance(found, expected) <= epsilon(x.dtype()));
  }
}

DEVICE_TEST("segment_reduce of integers, extremes and bad offsets") {
  const auto x = tensor<int8_t>({9, 2, 3, -4, 100, 101}, D{});
  const auto offsets = tensor<int>({1, 4, 4, 6}, D{});
  CHECK(values(segment_reduce(x, offsets)) == Values{1, 0, 201});
  CHECK(values(segment_reduce(lazy(x) - 1, offsets, {Reduce::Prod})) == Values{-10, 1, 9900});
  CHECK(values(segment_reduce(x, offsets, {Reduce::Max})) == Values{3, -128, 101});
  CHECK_FAILS(segment_reduce(x, offsets, {Reduce::Mean}), DTypeError, "must be Inexact for a mean");
  const auto wild = tensor<double>({not_a_number, inf, 1, 1, 1e308, 1e308}, D{});
  CHECK(values(segment_reduce(wild, offsets, {Reduce::Mean})) == Values{inf, not_a_number, 1e308});
  CHECK(values(segment_reduce(empty<float>({0}, D{}), zeros<int>({2}, D{}))) == Values{0});
  CHECK_FAILS(segment_reduce(x, offsets + 1), IndexError, "segment_reduce: offset 3 is 7");
  CHECK_FAILS(segment_reduce(x, offsets.flip(0)), ValueError, "offsets must not decrease");
}

DEVICE_TEST("bincount counts, or sums weights") {
  Draw draw(131);
  for (const int64_t bins : {1, 100, 20000}) {
    Values elements(70001);
    const Values weights = draw.values(70001, DType::Float32);
    Values counts(bins + 2);
    Values sums(bins + 2);
    for (size_t index = 0; index < elements.size(); ++index) {
      const int64_t bin = draw.integer(0, bins - 1);
      elements[index] = static_cast<long double>(bin);
      counts[bin] += 1;
      sums[bin] += weights[index];
    }
    const auto x = mirror<D>(draw.strided(elements, {70001}, bins == 100 ? DType::UInt8 : DType::Int64));
    CHECK(values(bincount(x, {.minlength = bins + 2})) == counts);
    CHECK(values(bincount(x, mirror<D>(draw.strided(weights, {70001}, DType::Float32)), {.minlength = bins + 2})) ==
          sums);
  }
  const auto x = tensor<int>({3, 0, 3}, D{});
  CHECK(values(bincount(x)) == Values{1, 0, 0, 2});
  CHECK(bincount(x.narrow(0, 0, 0)).shape() == Shape{0});
  CHECK_FAILS(bincount(lazy(x) - 1), ValueError, "bincount: the elements must be 0 or more, got -1");
  CHECK_FAILS(bincount(x, ones<float>({2}, D{})), ShapeError, "the weights must have the elements' shape [3], got [2]");
  CHECK_FAILS(bincount(full<uint64_t>({1}, ~uint64_t{0}, D{})), ShapeError, "overflow a size");
}

DEVICE_TEST("histogram puts each element between the edges that it returns") {
  Generator generator{132};
  const auto x = round(randn<float>({300, 70}, generator, D{}) * 10) / 10;
  for (const HistogramOptions options : {HistogramOptions{}, {.range = Interval{-1, 2}}}) {
    const auto [hist, bin_edges] = histogram(x.transpose(0, 1), 30, options);
    const std::vector<float> edges = bin_edges.to_vector();
    Values expected(30);
    for (const float value : x.to_vector()) {
      for (size_t bin = 0; bin < 30; ++bin)
        expected[bin] += value >= edges[bin] && (value < edges[bin + 1] || (bin == 29 && value == edges[30])) ? 1 : 0;
    }
    CHECK(values(hist) == expected);
    if (!options.range) CHECK(total_of(expected) == Wide{21000});
  }
  CHECK(values(histogram(tensor<int>({-3, 16777217}, D{}), 1).bin_edges) == Values{-3, 16777217});
}

DEVICE_TEST("histogram with edges, weights, densities and bad ranges") {
  const auto x = tensor<double>({0, 1, 1, 3, 4, not_a_number, -inf}, D{});
  const auto edges = tensor<int>({0, 1, 3}, D{});
  CHECK(values(histogram(x, edges).hist) == Values{1, 3});
  CHECK(values(histogram(x, edges, {.density = true}).hist) == Values{0.25, 0.375});
  CHECK(values(histogram(x, edges, arange<int>(1, 8, D{})).hist) == Values{1, 9});
  const auto [hist, bin_edges] = histogram(full<int>({3}, 7, D{}), 2);
  CHECK(values(hist) == Values{0, 3});
  CHECK(values(bin_edges) == Values{6.5, 7, 7.5});
  CHECK(values(histogram(empty<float>({0}, D{}), 2).hist) == Values{0, 0});
  CHECK_FAILS(histogram(x, 3), ValueError, "histogram: the range must be finite");
  CHECK_FAILS(histogram(x, 0), ValueError, "1 bin or more");
  CHECK_FAILS(histogram(x, edges.flip(0)), ValueError, "the edges must ascend");
}
