#include "support/ordering.h"

namespace {

template <class D>
void check_sort(const AnyTensor<>& x, const SortOptions& options) {
  INFO(x.dtype(), x.shape(), x.strides(), " along ", options.dim, options.descending ? " descending" : "");
  const Chosen expected = stable_window(x, options.dim, options.descending, 0, length_along(x, options.dim));
  const AnyTensor<D> input = mirror<D>(x);
  expected.check(sort(input, options));
  expected.check_indices(argsort(input, options).to(Cpu{}));
  expected.check_values(sorted(input, options).to(Cpu{}));
  REQUIRE((host_bytes(input.to(Cpu{})) == host_bytes(x)));
}

/// Enough rows for a full tile and a partial one, or two long ones.
Shape some_rows(Draw& draw, int64_t length) {
  return {4096 / length + draw.integer(1, length < 20000 ? 3 : 2), length};
}

template <class D>
void check_lengths(uint64_t seed, int64_t shortest, int64_t longest) {
  Draw draw(seed);
  for (int64_t edge = shortest; edge <= longest; edge *= 2) {
    for (const int64_t length : {edge, edge + 1}) {
      for (const DType dtype : ordered_dtypes) {
        check_sort<D>(spread_values(draw, some_rows(draw, length), dtype, draw.one_of(all_spreads)),
                      {.descending = draw.integer(0, 1) == 0});
      }
    }
  }
}

template <class D>
void check_segments(const AnyTensor<>& x, const std::vector<int64_t>& offsets, const SortOptions& options) {
  INFO(x.dtype(), x.shape(), x.strides(), " along ", options.dim, " in ", offsets.size() - 1, " segments");
  const int64_t length = length_along(x, options.dim);
  const Chosen expected(x, options.dim, [&](const Chosen::Row& row) {
    Chosen::Columns order(length);
    std::iota(order.begin(), order.end(), 0);
    for (size_t segment = 0; segment + 1 < offsets.size(); ++segment) {
      const int64_t start = offsets[segment];
      const auto own = stable_order({row.begin() + start, row.begin() + offsets[segment + 1]}, options.descending);
      std::ranges::transform(own, order.begin() + start, [&](int64_t column) { return start + column; });
    }
    return order;
  });
  std::vector<int64_t> starts(length);
  std::iota(starts.begin(), starts.end(), 0);
  for (size_t segment = 0; segment + 1 < offsets.size(); ++segment) {
    std::fill(starts.begin() + offsets[segment], starts.begin() + offsets[segment + 1], offsets[segment]);
  }
  Shape along = Shape::filled(x.ndim(), 1);
  if (x.ndim() > 0) along[options.dim] = length;
  const auto [sorted_values, indices] = segmented_sort(mirror<D>(x), tensor<int64_t>(offsets, D{}), options);
  expected.check_values(sorted_values.to(Cpu{}));
  expected.check_indices(indices.to(Cpu{}) + tensor<int64_t>(starts).view(along));
}

}  // namespace

DEVICE_TEST("sorting rows within a warp, on both sides of each power of two") { check_lengths<D>(10, 1, 512); }
DEVICE_TEST("sorting rows within a block, on both sides of each power of two") { check_lengths<D>(11, 1024, 8192); }
DEVICE_TEST("sorting long rows, on both sides of each power of two") { check_lengths<D>(12, 16384, 65536); }

DEVICE_TEST("sorting every spread of values in each kind of kernel") {
  Draw draw(13);
  for (const int64_t length : {7, 100, 1000, 3000, 13000, 20000}) {
    for (const DType dtype : key_dtypes) {
      for (const Spread spread : all_spreads) {
        CAPTURE(static_cast<int>(spread));
        check_sort<D>(spread_values(draw, some_rows(draw, length), dtype, spread),
                      {.descending = draw.integer(0, 1) == 0});
      }
    }
  }
}

DEVICE_TEST("sorting runs of near ties of every length") {
  // Far outliers coarsen the sketch that a tile is first sorted by, so that each run shares one digit.
  Draw draw(14);
  for (int64_t run = 2; run <= 40; ++run) {
    for (const int64_t length : {24, 1021}) {
      std::vector<int64_t> keys(length);
      for (int64_t column = 0; column < length; ++column) {
        keys[column] =
            (column / run + 1) * (int64_t{1} << 50) + (run % 2 == 0 ? 1000 - column % run : draw.integer(1, 99));
      }
      keys.back() = std::numeric_limits<int64_t>::max() - 1;
      keys.front() = 1;
      check_sort<D>(tensor<int64_t>(keys), {});
    }
  }
}

DEVICE_TEST("sorting a long row of 8-byte keys that differ only in their last bits") {
  Draw draw(32);
  for (const int64_t groups : {1, 2, 1000}) {
    std::vector<int64_t> keys(200001);
    for (int64_t& key : keys) key = (draw.integer(1, groups) << 50) + draw.integer(0, 100000);
    // These leave no room for the last bits beside an index.
    keys[77] = std::numeric_limits<int64_t>::min();
    keys[78] = groups == 2 ? keys[0] : std::numeric_limits<int64_t>::max();
    check_sort<D>(tensor<int64_t>(keys), {.descending = groups == 1000});
  }
}

DEVICE_TEST("sorting a row that is joined from a few sorted ones") {
  Draw draw(31);
  for (const int count : {1, 2, 3, 7, 16, 17}) {
    for (const DType dtype : key_dtypes) {
      const SortOptions options{.descending = draw.integer(0, 1) == 0};
      const int64_t longest = (count == 2 ? 150000 : 50000) / count;
      std::vector<AnyTensor<>> runs;
      for (int run = 0; run < count; ++run) {
        const int64_t length = run == 2 ? 1 : draw.integer(longest / 2, longest);
        runs.push_back(sorted(spread_values(draw, {length}, dtype, draw.one_of(all_spreads)), options));
      }
      check_sort<D>(cat(runs), options);
    }
  }
}

DEVICE_TEST("sorting any dimension with any strides") {
  Draw draw(15);
  for (int round = 0; round < 250; ++round) {
    const auto [x, dim] = any_rows(draw, 10000);
    check_sort<D>(x, {.dim = dim, .descending = round % 2 == 0});
  }
}

DEVICE_TEST("sorting long rows that are strided") {
  Draw draw(16);
  for (const DType dtype : key_dtypes) {
    for (const Shape& shape : {Shape{2, 1000, 11}, Shape{1, 3000, 7}, Shape{2, 16384, 2}, Shape{1, 16385, 3}}) {
      check_sort<D>(spread_values(draw, shape, dtype, draw.one_of(all_spreads)), {.dim = 1});
    }
    // These are sorted in place, in an odd or an even number of sweeps.
    for (int round = 0; round < 4; ++round) {
      check_sort<D>(spread_values(draw, {17000}, dtype, round > 0 ? Spread::FewBytes : Spread::Wild).flip(0), {});
    }
  }
}

DEVICE_TEST("sorting one row that the threads or many blocks share") {
  Draw draw(17);
  for (const DType dtype : {DType::UInt8, DType::Float16, DType::Float32, DType::Float64}) {
    check_sort<D>(spread_values(draw, {300001}, dtype, Spread::Wild), {.descending = dtype == DType::Float32});
  }
}

GPU_TEST("large sorts agree with the CPU") {
  Generator generator{12};
  const auto check_shape = [&]<class T>(const Shape& shape) {
    const auto x = cast<T>(randn<float>(shape, generator, Cuda{}) * 50);
    const auto [on_cpu, cpu_indices] = sort(x.to(Cpu{}));
    const auto [on_gpu, gpu_indices] = sort(x);
    CHECK(sum(on_gpu.to(Cpu{}) != on_cpu).item() == 0);
    CHECK(sum(gpu_indices.to(Cpu{}) != cpu_indices).item() == 0);
    CHECK(sum(sorted(x) != on_gpu).item() == 0);
    CHECK(sum(argsort(x) != gpu_indices).item() == 0);
  };
  check_shape.operator()<float>({301, 40001});
  check_shape.operator()<float>({1001, 8000});
  check_shape.operator()<Half>({300, 19000});
  check_shape.operator()<double>({300, 19000});
  check_shape.operator()<int32_t>({3, 30000001});
}

GPU_TEST("sorting more than 2^31 elements") {
  // Element i of a row is i mod 256, so the index at each position has a closed form.
  for (const Shape& shape : {Shape{1, (1L << 31) + 256}, Shape{3, 3 << 28}, Shape{(1 << 22) + 1, 512}}) {
    CAPTURE(shape);
    const int64_t repeats = shape[1] / 256;
    const auto digits = cast<uint8_t>(arange<int>(256, Cuda{}));
    const auto [sorted_values, indices] = sort(digits.expand({shape[0], repeats, 256}).contiguous().view(shape));
    const Shape runs{shape[0], 256, repeats};
    CHECK(sum(sum(sorted_values.view(runs) != digits.unsqueeze(1), {.dims = {2}})).item() == 0);
    indices.view(runs) -= digits.unsqueeze(1);
    CHECK(sum(indices.view(runs) != arange<int64_t>(0, shape[1], 256, Cuda{})).item() == 0);
  }
}

DEVICE_TEST("NaN is largest, and zeros tie") {
  for (const int64_t length : {5, 6, 32, 100, 1024, 5000, 16384, 20000, 70000}) {
    const auto x = full<float>({length}, 3, D{});
    x.narrow(0, 0, 5).assign(tensor<float>({2, not_a_number, -inf, -not_a_number, 1}, D{}));
    CHECK(values(argsort(x).narrow(0, 0, 3)) == Values{2, 4, 0});
    CHECK(values(argsort(x).narrow(0, length - 2, 2)) == Values{1, 3});
    CHECK(values(argsort(x, {.descending = true}).narrow(0, 0, 2)) == Values{1, 3});
  }
  const auto zeros = tensor<double>({0.0, -0.0, 0.0, -1}, D{});
  CHECK(values(argsort(zeros)) == Values{3, 0, 1, 2});
  CHECK(values(argsort(zeros, {.descending = true})) == Values{0, 1, 2, 3});
  CHECK(values(1 / sorted(zeros)) == Values{-1, inf, -inf, inf});
}

DEVICE_TEST("sorting expanded and empty tensors, and what cannot be sorted") {
  CHECK(values(argsort(tensor<int>({5}, D{}).expand({4}))) == Values{0, 1, 2, 3});
  CHECK(sort(empty<float>({2, 0}, D{})).indices.shape() == Shape{2, 0});
  CHECK_FAILS(sort(empty<float>({2}, D{}), {.dim = 1}), IndexError, "sort: dimension 1 is out of range");
  CHECK_FAILS(argsort(AnyTensor<D>(empty<std::complex<float>>({2}, D{}))), DTypeError,
              "argsort: the elements must be Ordered, and complex64 is not");
}

DEVICE_TEST("sort_by_key moves values of any dtype") {
  Draw draw(18);
  for (int round = 0; round < 100; ++round) {
    const auto [keys, dim] = any_rows(draw, 3000);
    const AnyTensor<> carried = draw.strided(keys.shape(), draw.one_of(all_dtypes));
    const SortOptions options{.dim = dim, .descending = round % 2 == 0};
    const auto [sorted_keys, moved] = sort_by_key(mirror<D>(keys), mirror<D>(carried), options);
    stable_window(keys, dim, options.descending, 0, length_along(keys, dim)).check_values(sorted_keys.to(Cpu{}));
    const Values key_rows = values(keys.transpose(dim, -1));
    const Values carried_rows = values(carried.transpose(dim, -1));
    Values expected;
    Chosen::Row row(length_along(keys, dim));
    for (size_t start = 0; start < key_rows.size(); start += row.size()) {
      for (size_t column = 0; column < row.size(); ++column) row[column] = key_rows[start + column].real();
      for (const int64_t column : stable_order(row, options.descending))
        expected.push_back(carried_rows[start + column]);
    }
    REQUIRE(values(moved.transpose(dim, -1)) == expected);
  }
  const auto points = tensor<float>({{1, 2}, {3, 4}, {5, 6}}, D{});
  CHECK(values(sort_by_key(tensor<int>({9, 7, 8}, D{}), points).values) == Values{3, 4, 5, 6, 1, 2});
  CHECK_FAILS(sort_by_key(tensor<int>({9, 7}, D{}), points), ShapeError,
              "sort_by_key: the values' shape [3, 2] must start with the keys' shape [2]");
}

DEVICE_TEST("segments of every length, mixed") {
  Draw draw(19);
  for (const DType dtype : key_dtypes) {
    std::vector<int64_t> lengths{0, 0, 1, 70000 * draw.integer(0, 1), 40000};
    for (int64_t edge = 1; edge <= 16384; edge *= 2) {
      lengths.insert(lengths.end(), {edge, edge + 1});
      for (int64_t more = 0; more < 3000 / edge; ++more) lengths.push_back(draw.integer(0, edge));
    }
    std::ranges::shuffle(lengths, std::mt19937_64(draw.bits()));
    std::vector<int64_t> offsets{draw.integer(0, 3)};
    for (const int64_t length : lengths) offsets.push_back(offsets.back() + length);
    check_segments<D>(spread_values(draw, {offsets.back() + draw.integer(0, 3)}, dtype, draw.one_of(all_spreads)),
                      offsets, {.descending = draw.integer(0, 1) == 0});
  }
}

DEVICE_TEST("segments along any dimension") {
  Draw draw(20);
  for (int round = 0; round < 100; ++round) {
    const auto [x, dim] = any_rows(draw, 3000);
    std::vector<int64_t> offsets(draw.integer(1, 6));
    for (int64_t& offset : offsets) offset = draw.integer(0, length_along(x, dim));
    std::ranges::sort(offsets);
    check_segments<D>(x, offsets, {.dim = dim, .descending = round % 2 == 0});
  }
}

DEVICE_TEST("what lies outside the segments stays, and bad offsets are refused") {
  const auto x = tensor<int>({9, 8, 3, 1, 2, 5, 4}, D{});
  const auto [sorted_values, indices] = segmented_sort(x, tensor<int32_t>({7, 5, 5, 2}, D{}).flip(0));
  CHECK(values(sorted_values) == Values{9, 8, 1, 2, 3, 4, 5});
  CHECK(values(indices) == Values{0, 0, 1, 2, 0, 1, 0});
  CHECK_FAILS(segmented_sort(x, tensor<int64_t>({0, 4, 3, 7}, D{})), ValueError,
              "segmented_sort: offsets must not decrease, but offset 2 is 3, after 4");
  CHECK_FAILS(segmented_sort(x, tensor<int64_t>({0, 8}, D{})), IndexError,
              "offset 1 is 8, but must be from 0 to the size, 7");
  CHECK_FAILS(segmented_sort(x, tensor<int64_t>({-1, 2}, D{})), IndexError, "offset 0 is -1");
  CHECK_FAILS(segmented_sort(x, tensor<uint64_t>({0, ~0UL}, D{})), IndexError, "offset 1 is 18446744073709551615");
  CHECK_FAILS(segmented_sort(x, empty<int64_t>({0}, D{})), ShapeError, "n segments need n + 1 offsets");
  CHECK_FAILS(segmented_sort(x, AnyTensor<D>(zeros<float>({2}, D{}))), DTypeError, "must be Integral");
}

DEVICE_TEST("CUB's sorts give what the default gives") {
  Draw draw(70);
  for (int round = 0; round < 60; ++round) {
    const auto [x, dim] = any_rows(draw, 10000);
    check_sort<D>(x, {.dim = dim, .descending = round % 2 == 0, .method = SortMethod::Cub});
  }
  for (const DType dtype : key_dtypes) {
    const AnyTensor<> x = spread_values(draw, {2, 30000}, dtype, Spread::Wild);
    const SortOptions options{.dim = 1, .descending = draw.integer(0, 1) == 0, .method = SortMethod::Cub};
    check_sort<D>(x, options);
    check_segments<D>(x, {3, 3, 4, 900, 900, 29000}, options);
    check_segments<D>(x.narrow(0, 0, 1), {0, 1, 5000, 30000}, options);
    const AnyTensor<D> input = x.to(D{});
    CHECK(equal(argsort(input, options), argsort(input, {.descending = options.descending})));
  }
}
