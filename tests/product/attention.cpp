#include <optional>

#include "support/testing.h"

namespace {

using Any = AnyTensor<>;

/// By plain loops, for operands whose batches broadcast to that of `shape`, the result's. A mask is additive.
Values by_loops(const Shape& shape, const Any& queries, const Any& keys, const Any& vals,
                const std::optional<Any>& mask, const AttentionOptions& options) {
  const int64_t rows = shape[-2];
  const int64_t columns = shape[-1];
  const int64_t count = keys.size(-2);
  const int64_t size = keys.size(-1);
  const auto read = [&](const Any& x, int64_t height, int64_t width) {
    Shape whole = shape;
    whole[-2] = height;
    whole[-1] = width;
    std::vector<double> reals;
    for (const Wide value : broadcast_values(x, whole)) reals.push_back(static_cast<double>(value.real()));
    return reals;
  };
  const auto q = read(queries, rows, size);
  const auto k = read(keys, count, size);
  const auto v = read(vals, count, columns);
  const auto added = mask ? read(*mask, rows, count) : std::vector<double>();
  Values result;
  for (int64_t row = 0; row < shape.numel() / columns; ++row) {
    const int64_t first_key = row / rows * count;
    std::vector<double> scores(options.is_causal ? std::min(count, row % rows + 1) : count);
    for (int64_t key = 0; key < std::ssize(scores); ++key) {
      const double product =
          std::inner_product(&q[row * size], &q[row * size] + size, &k[(first_key + key) * size], 0.0);
      scores[key] = product * options.scale.value_or(1 / std::sqrt(size)) + (mask ? added[row * count + key] : 0);
    }
    const double largest = std::ranges::max(scores);
    std::vector<double> sums(columns);
    double total = 0;
    for (int64_t key = 0; key < std::ssize(scores) && largest != -inf; ++key) {
      const double weight = std::exp(scores[key] - largest);
      total += weight;
      for (int64_t column = 0; column < columns; ++column)
        sums[column] += weight * v[(first_key + key) * columns + column];
    }
    for (const double sum : sums) result.emplace_back(total == 0 ? 0 : sum / total);
  }
  return result;
}

/// The values must be at most 1 in size.
template <class D>
void check_attention(const Any& queries, const Any& keys, const Any& vals, const std::optional<Any>& mask,
                     const AttentionOptions& options) {
  INFO(queries.dtype(), queries.shape(), queries.strides(), keys.shape(), vals.shape(), " causal ", options.is_causal,
       " masked ", mask.has_value());
  const auto [q, k, v] = std::array{mirror<D>(queries), mirror<D>(keys), mirror<D>(vals)};
  const auto result = mask ? scaled_dot_product_attention(q, k, v, mirror<D>(*mask), options)
                           : scaled_dot_product_attention(q, k, v, options);
  REQUIRE(result.dtype() == queries.dtype());
  const auto added = mask && mask->dtype() == DType::Bool ? std::optional<Any>(where(*mask, 0.0, -inf)) : mask;
  // Half types round the weights and the result. In the others, the scores' errors matter too.
  const double bound = epsilon(result.dtype()) * (size_of(result.dtype()) == 2 ? 1 : 16);
  REQUIRE(distance(values(result), by_loops(result.shape(), queries, keys, vals, added, options)) <= bound);
}

struct Draws {
  Generator generator;
  DType dtype;

  Any normal(const Shape& shape) { return cast(randn<float>(shape, generator), dtype); }
  Any fractions(const Shape& shape) { return cast(rand<float>(shape, generator) * 2 - 1, dtype); }
};

const std::vector<DType> real_dtypes = dtypes_from(DType::Float16, DType::Float64);

}  // namespace

DEVICE_TEST("attention agrees with plain loops at any lengths and sizes") {
  for (const DType dtype : real_dtypes) {
    Draws draws{Generator{130}, dtype};
    for (const auto [queries, keys, size, value_size] : {std::array{1, 1, 8, 8},
                                                         {64, 64, 64, 64},
                                                         {65, 63, 32, 72},
                                                         {130, 333, 128, 128},
                                                         {270, 129, 80, 24},
                                                         {3, 2500, 64, 64},
                                                         {70, 1090, 8, 120},
                                                         {17, 40, 7, 5},
                                                         {9, 70, 136, 16}}) {
      for (const bool is_causal : {false, true}) {
        check_attention<D>(draws.normal({2, queries, size}), draws.normal({2, keys, size}),
                           draws.fractions({2, keys, value_size}), {}, {.is_causal = is_causal});
      }
    }
  }
}

DEVICE_TEST("attention of many heads, which may share their keys") {
  for (const auto [dtype, queries, size] : {std::tuple(DType::Float16, 190, 16),
                                            {DType::BFloat16, 250, 8},
                                            {DType::Float16, 66, 72},
                                            {DType::Float32, 190, 4}}) {
    Draws draws{Generator{131}, dtype};
    const Any keys = draws.normal({3, 15, 1, 150, size});
    const Any vals = draws.fractions({3, 15, 1, 150, size});
    for (const bool is_causal : {false, true})
      check_attention<D>(draws.normal({3, 15, 3, queries, size}), keys, vals, {}, {.is_causal = is_causal});
  }
  Draws draws{Generator{132}, DType::Float16};
  check_attention<D>(draws.normal({17, 1100, 8}), draws.normal({1000, 8}), draws.fractions({1000, 8}), {},
                     {.is_causal = true});
  check_attention<D>(draws.normal({2, 1, 2, 1, 5, 8}), draws.normal({2, 1, 3, 9, 8}), draws.fractions({9, 8}), {}, {});
}

DEVICE_TEST("attention takes any strides, and keeps the heads where the queries have them") {
  Draw draw(133);
  for (int round = 0; round < 24; ++round) {
    const DType dtype = real_dtypes[round % real_dtypes.size()];
    const auto operand = [&](const Shape& shape) {
      return draw.strided(draw.fractions(shape.numel(), dtype), shape, dtype);
    };
    const int64_t keys = draw.integer(1, 80);
    check_attention<D>(operand({2, 3, draw.integer(1, 80), 16}), operand({3, keys, 16}), operand({2, 1, keys, 8}), {},
                       {.is_causal = round % 3 == 0, .scale = draw.one_of<double>({-0.5, 0, 0.3, 1})});
  }
  Draws draws{Generator{134}, DType::Float16};
  const Any parts = draws.fractions({2, 70, 3, 4, 32}).permute({2, 0, 3, 1, 4});
  check_attention<D>(parts[0], parts[1], parts[2].flip(2), {}, {.is_causal = true, .scale = 2});
  const auto moved = mirror<D>(parts);
  CHECK(scaled_dot_product_attention(moved[0], moved[1], moved[2]).transpose(1, 2).is_contiguous());
  CHECK(scaled_dot_product_attention(moved[0].contiguous(), moved[1], moved[2]).is_contiguous());
}

DEVICE_TEST("attention with masks, which may hide all of a query's keys") {
  for (const DType dtype : real_dtypes) {
    Draws draws{Generator{135}, dtype};
    const Any queries = draws.normal({2, 3, 70, 16});
    const Any keys = draws.normal({2, 3, 140, 16});
    const Any vals = draws.fractions({2, 3, 140, 16});
    const Any padding = arange<int>(140) >= tensor<int>({100, 140}).view({2, 1, 1, 1});
    const Any sparse = draws.fractions({140, 70}).mT() > 0.97;
    for (const Any& mask : {padding, sparse, draws.normal({3, 70, 140}), Any(where(sparse, 1.0F, -inf))}) {
      for (const bool is_causal : {false, true})
        check_attention<D>(queries, keys, vals, mask, {.is_causal = is_causal});
    }
  }
}

DEVICE_TEST("attention whose scores rise or fall along many keys, also with a mask") {
  for (const DType dtype : {DType::Float16, DType::BFloat16}) {
    Draws draws{Generator{138}, dtype};
    const Any keys = cast(linspace<float>(0, 60, 700).unsqueeze(1) + draws.normal({700, 8}), dtype);
    const Any vals = draws.fractions({700, 8});
    for (const int64_t queries : {5, 700}) {
      for (const double scale : {0.1, 1.0})
        check_attention<D>(draws.normal({queries, 8}), keys, vals, {}, {.is_causal = queries > 5, .scale = scale});
    }
    check_attention<D>(draws.normal({5, 8}), keys, vals, Any(arange<int>(700) > 400), {});
  }
}

DEVICE_TEST("attention keeps its range") {
  // The scores are far past 65504, and the larger of them wins alone.
  const auto queries = full<Half>({1, 8}, 60000, D{});
  const auto keys = tensor<Half>({{59000}, {60000}, {-60000}}, D{}).expand({3, 8}).contiguous();
  const auto vals = tensor<Half>({{1}, {2}, {3}}, D{}).expand({3, 8}).contiguous();
  CHECK(values(scaled_dot_product_attention(queries, keys, vals)) == Values(8, 2));
  // The lowest float hides no key, but leaves no digits of the scores.
  const auto lowest = full<float>({}, std::numeric_limits<float>::lowest(), D{});
  CHECK(values(scaled_dot_product_attention(queries * 0 + 1, keys, vals, lowest)) == Values(8, 2));
  // Each weight is below the least normal Half.
  const auto many = ones<Half>({300000, 8}, D{});
  CHECK(distance(values(scaled_dot_product_attention(queries * 0, many, many)), Values(8, 1)) <=
        epsilon(DType::Float16));
  // Here one key outweighs each of the others 2^25 times, which is the worst case for sums of floats.
  const auto outlier = zeros<Half>({131072, 8}, D{});
  outlier(0, 0).assign(17.4);
  const auto in_heads =
      scaled_dot_product_attention(ones<Half>({140, 1, 8}, D{}), outlier, many.narrow(0, 0, 131072), {.scale = 1});
  CHECK(amax(abs(in_heads - 1)).item() <= epsilon(DType::Float16) + 131072 * 0x1p-25);
  const auto huge = full<float>({600, 8}, 0x1p127, D{});
  CHECK(distance(values(scaled_dot_product_attention(zeros<float>({1, 8}, D{}), huge, huge) / 0x1p127), Values(8, 1)) <
        1e-5);
  CHECK(all(isnan(scaled_dot_product_attention(queries * not_a_number, keys, vals))).item());
}

DEVICE_TEST("attention of nothing, of mixed types, and its errors") {
  const auto x = ones<float>({2, 3, 4}, D{});
  CHECK(values(scaled_dot_product_attention(x, x.narrow(1, 0, 0), x.narrow(1, 0, 0))) == Values(24, 0));
  CHECK(scaled_dot_product_attention(x.narrow(1, 0, 0), x, x).shape() == Shape{2, 0, 4});
  const auto pair = tensor<float>({{1}, {3}}, D{});
  CHECK(values(scaled_dot_product_attention(pair.narrow(1, 0, 0), pair.narrow(1, 0, 0), pair)) == Values{2, 2});
  const Tensor<double, D> mixed = scaled_dot_product_attention(cast<Half>(x), lazy(x) * 2, cast<double>(x));
  CHECK(distance(values(mixed), Values(24, 1)) < 1e-15);
  CHECK_FAILS(scaled_dot_product_attention(x, x.mT(), x), ShapeError, "[..., n, e], got [2, 3, 4], [2, 4, 3] and");
  CHECK_FAILS(scaled_dot_product_attention(x, x, x.mT()), ShapeError, "the queries, keys and values must be");
  CHECK_FAILS(scaled_dot_product_attention(x[0][0], x, x), ShapeError, "the queries, keys and values must be");
  CHECK_FAILS(scaled_dot_product_attention(x, x, x, ones<bool>({5, 2, 3, 3}, D{})), ShapeError,
              "the mask [5, 2, 3, 3] does not broadcast to the scores [2, 3, 3]");
  const AnyTensor<D> whole = ones<int>({3, 3}, D{});
  CHECK_FAILS(scaled_dot_product_attention(x, x, x, whole), DTypeError, "bool or Floating");
  CHECK_FAILS(scaled_dot_product_attention(whole, whole, whole), DTypeError, "Floating");
  CHECK_FAILS(scaled_dot_product_attention(x, x, x, {.scale = 1e39}), ValueError,
              "the scale must be finite in float32");
  const auto lone = ones<Half>({64, 1}, D{}).mT();
  CHECK(values(scaled_dot_product_attention(lone, lone, lone)) == Values(64, 1));
}

GPU_TEST("attention of halves stores no scores where it is one kernel, and few elsewhere") {
  Generator generator{136};
  const auto x = randn<Half>({40, 3000, 64}, generator, Cuda{});
  const auto extra_bytes = [&](const auto& operand, auto& result) {
    Cuda{}.reset_peak_memory();
    const int64_t before = Cuda{}.memory_stats().allocated;
    result = scaled_dot_product_attention(operand, operand, operand, {.is_causal = true});
    return Cuda{}.memory_stats().peak_allocated - before - result.numel() * size_of(result.dtype());
  };
  Tensor<Half, Cuda> halves;
  Tensor<float, Cuda> floats;
  const bool has_kernel = Cuda{}.properties().architecture >= 80 && environment("WICK_TEST_GPU") != "t4";
  CHECK(extra_bytes(x, halves) < (has_kernel ? 1 << 20 : 1 << 30));
  CHECK(extra_bytes(cast<float>(x), floats) < 1 << 30);  // all scores would take 1.4 GB
  CHECK(amax(abs(halves - floats)).item() <= epsilon(DType::Float16) * amax(abs(floats)).item());
}
