#include "support/testing.h"

static_assert(std::same_as<decltype(sum(Tensor<bool>{})), Tensor<int64_t>>);
static_assert(std::same_as<decltype(sum(Tensor<uint8_t>{})), Tensor<int64_t>>);
static_assert(std::same_as<decltype(sum(Tensor<uint32_t>{})), Tensor<uint64_t>>);
static_assert(std::same_as<decltype(sum(Tensor<Half, Cuda>{})), Tensor<Half, Cuda>>);
static_assert(std::same_as<decltype(mean(Tensor<int>{})), Tensor<double>>);
static_assert(std::same_as<decltype(mean(AnyTensor<>{})), AnyTensor<>>);

namespace {

/// The values are small multiples of 1/4, so the totals are exact until they are rounded for the result.
template <class D>
void check_against_loop(const AnyTensor<>& x, const Dims& dims) {
  INFO(x.dtype(), x.shape(), x.strides(), " over ", dims);
  Shape kept = x.shape();
  for (int dim = 0; dim < x.ndim(); ++dim) {
    if (dims.empty() || std::ranges::count(dims, dim) > 0) kept[dim] = 1;
  }
  const Values elements = values(x);
  Values numbers(kept.numel());
  for (size_t index = 0; index < numbers.size(); ++index) numbers[index] = static_cast<long double>(index);
  const Values destinations = broadcast_values(host_tensor(numbers, kept, DType::Int64), x.shape());
  Values totals(kept.numel());
  for (size_t index = 0; index < elements.size(); ++index)
    totals[static_cast<size_t>(destinations[index].real())] += elements[index];

  const auto sums = sum(mirror<D>(x), {.dims = dims, .keepdim = true});
  REQUIRE(sums.shape() == kept);
  REQUIRE(values(sums) == values(host_tensor(totals, kept, sums.dtype())));
  if (x.numel() == 0) return;
  const int64_t count = x.numel() / kept.numel();
  for (Wide& total : totals) total /= static_cast<long double>(count);
  const auto means = mean(mirror<D>(x), {.dims = dims});
  REQUIRE(distance(values(means), totals) <= 100 * epsilon(means.dtype()));
}

}  // namespace

DEVICE_TEST("sum and mean over any dimensions, strides and dtypes") {
  Draw draw(7);
  for (int round = 0; round < 900; ++round) {
    const Shape shape = draw.shape(4, 40000);
    Dims dims;
    for (int dim = 0; dim < shape.size(); ++dim) {
      if (draw.integer(0, 1) == 0) dims.push_back(dim);
    }
    const Shape stored = round % 7 == 0 ? draw.narrower(shape) : shape;
    check_against_loop<D>(draw.strided(stored, all_dtypes[round % all_dtypes.size()]).expand(shape), dims);
  }
}

DEVICE_TEST("long and skinny reductions") {
  Draw draw(8);
  for (const Shape& shape : {Shape{100001, 3}, Shape{3, 100000}, Shape{9000, 40}, Shape{2, 50000, 4}}) {
    for (const DType dtype : {DType::Float32, DType::Int8, DType::BFloat16}) {
      const auto x = host_tensor(draw.values(shape.numel(), dtype), shape, dtype);
      for (const Dims& dims : {Dims{}, Dims{0}, Dims{1}}) {
        check_against_loop<D>(x, dims);
        check_against_loop<D>(x.flip(0).flip(-1), dims);
      }
    }
  }
}

DEVICE_TEST("sums keep their precision") {
  CHECK(mean(ones<Half>({70000}, D{})).item() == 1);
  CHECK(sum(ones<BFloat16>({1000}, D{})).item() == 1000);
  constexpr int count = 1 << 23;
  const auto tenths = full<float>({count, 2}, 0.1, D{});
  constexpr double exact = count * double{0.1F};
  CHECK(distance(values(sum(tenths)), {2 * exact}) < 2 * exact * 4e-6);
  CHECK(distance(values(sum(tenths, {.dims = {0}})), {exact, exact}) < exact * 4e-6);
  CHECK(mean(full<int64_t>({4}, int64_t{1} << 62, D{})).item() == 0x1p62);
  CHECK(sum(full<int32_t>({4}, 1 << 30, D{})).item() == int64_t{1} << 32);
}

DEVICE_TEST("sums repeat bit for bit") {
  Generator generator{9};
  const auto x = randn<float>({3000, 700}, generator, D{});
  for (const Dims& dims : {Dims{}, Dims{0}, Dims{1}}) {
    const auto first = sum(x, {.dims = dims}).to_vector();
    for (int round = 0; round < 3; ++round) CHECK(sum(x, {.dims = dims}).to_vector() == first);
  }
}

DEVICE_TEST("reductions of nothing, of one number and of NaN") {
  const auto none = empty<float>({2, 0}, D{});
  CHECK(values(sum(none, {.dims = {-1}})) == Values{0, 0});
  CHECK(values(mean(none)) == Values{not_a_number});
  CHECK(sum(none, {.dims = {0}}).shape() == Shape{0});
  CHECK(sum(tensor<int>(5, D{}), {.dims = {0}}).item() == 5);
  CHECK(values(sum(tensor<double>({{1, not_a_number}, {inf, 1}}, D{}), {.dims = {1}})) == Values{not_a_number, inf});
  CHECK_FAILS(sum(none, {.dims = {2}}), IndexError, "sum: dimension 2 is out of range");
  CHECK_FAILS(mean(none, {.dims = {1, -1}}), ValueError, "mean: [1, -1] names dimension 1 twice");
}
