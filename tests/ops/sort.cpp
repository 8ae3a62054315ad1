#include <cstring>

#include "support/testing.h"

namespace {

/// Random bits, or few distinct values, with the dtype's special values mixed in.
AnyTensor<> hard_values(Draw& draw, const Shape& shape, DType dtype) {
  Values chosen = draw.values(shape.numel(), dtype);
  const std::vector<double> special{not_a_number, -not_a_number, 0.0, -0.0, inf, -inf};
  for (Wide& value : chosen) {
    if (dtype >= DType::Float16 && draw.integer(0, 9) == 0) value = draw.one_of(special);
  }
  AnyTensor<> x = host_tensor(chosen, shape, dtype);
  if (dtype == DType::Bool) return x;
  auto* data = x.visit([](const auto& typed) { return reinterpret_cast<std::byte*>(typed.data()); });
  for (int64_t index = 0; index < x.numel(); ++index) {
    const uint64_t bits = draw.integer(0, 19) == 0 ? ~uint64_t{0} : draw.bits();
    if (draw.integer(0, 1) == 0) std::memcpy(data + index * size_of(dtype), &bits, size_of(dtype));
  }
  return x;
}

template <class D>
void check_against_stable_sort(const AnyTensor<>& x, const SortOptions& options) {
  INFO(x.dtype(), x.shape(), x.strides(), " along ", options.dim, options.descending ? " descending" : "");
  const AnyTensor<> rows = x.transpose(options.dim, -1);
  const Values numbers = values(rows);
  const std::vector<std::string> bytes = host_bytes(rows);
  const int64_t length = rows.ndim() > 0 ? rows.size(-1) : 1;
  const auto is_below = [](long double a, long double b) { return a < b || (!std::isnan(a) && std::isnan(b)); };
  Values expected_indices;
  std::vector<std::string> expected_bytes;
  std::vector<int64_t> order(length);
  for (int64_t start = 0; start < x.numel(); start += length) {
    std::iota(order.begin(), order.end(), start);
    std::ranges::stable_sort(order, [&](int64_t a, int64_t b) {
      return is_below(numbers[options.descending ? b : a].real(), numbers[options.descending ? a : b].real());
    });
    for (const int64_t source : order) {
      expected_indices.emplace_back(source - start);
      expected_bytes.push_back(bytes[source]);
    }
  }

  const AnyTensor<D> input = mirror<D>(x);
  const auto as_rows = [&](const AnyTensor<D>& result) {
    REQUIRE(result.shape() == x.shape());
    REQUIRE(result.is_contiguous());
    return result.to(Cpu{}).transpose(options.dim, -1);
  };
  const auto [sorted_values, indices] = sort(input, options);
  REQUIRE(values(as_rows(indices)) == expected_indices);
  REQUIRE((host_bytes(as_rows(sorted_values)) == expected_bytes));
  REQUIRE(values(as_rows(argsort(input, options))) == expected_indices);
  REQUIRE((host_bytes(as_rows(sorted(input, options))) == expected_bytes));
  REQUIRE((host_bytes(input.to(Cpu{}).transpose(options.dim, -1)) == bytes));
}

}  // namespace

DEVICE_TEST("every ordered dtype, on both sides of each change of method") {
  Draw draw(10);
  for (int64_t edge = 2; edge <= 65536; edge *= 2) {
    for (const int64_t length : {edge, edge + 1}) {
      for (const DType dtype : ordered_dtypes) {
        const Shape shape{draw.integer(1, 1 + 4000 / length) + (length < 20000 ? 1 : 0), length};
        check_against_stable_sort<D>(hard_values(draw, shape, dtype), {.descending = draw.integer(0, 1) == 0});
      }
    }
  }
}

DEVICE_TEST("many long rows") {
  Draw draw(11);
  check_against_stable_sort<D>(hard_values(draw, {300, 8200}, DType::Float32), {.descending = true});
  check_against_stable_sort<D>(hard_values(draw, {5, 70001}, DType::Float64), {});
}

GPU_TEST("rows that are sorted in several groups agree with the CPU") {
  Generator generator{12};
  const auto check_shape = [&]<class T>(const Shape& shape) {
    const auto x = cast<T>(randn<float>(shape, generator, Cuda{}) * 50);
    const auto [on_gpu, gpu_indices] = sort(x);
    const auto [on_cpu, cpu_indices] = sort(x.to(Cpu{}));
    CHECK(sum(on_gpu.to(Cpu{}) != on_cpu).item() == 0);
    CHECK(sum(gpu_indices.to(Cpu{}) != cpu_indices).item() == 0);
  };
  check_shape.operator()<float>({301, 40001});
  check_shape.operator()<int8_t>({8200, 8200});
  check_shape.operator()<Half>({300, 9000});
  check_shape.operator()<double>({300, 9000});
  check_shape.operator()<int32_t>({3, 30000001});
}

DEVICE_TEST("any dimension and any strides") {
  Draw draw(13);
  for (int round = 0; round < 250; ++round) {
    const Shape shape = draw.shape(4, 10000);
    const auto x = draw.strided(draw.narrower(shape), draw.one_of(ordered_dtypes)).expand(shape);
    const int64_t dims = std::max(shape.size(), 1);
    check_against_stable_sort<D>(x, {.dim = draw.integer(-dims, dims - 1), .descending = round % 2 == 0});
  }
}

DEVICE_TEST("NaN is largest, and zeros tie") {
  const auto x = tensor<float>({2, not_a_number, -inf, -not_a_number, 1}, D{});
  CHECK(values(argsort(x)) == Values{2, 4, 0, 1, 3});
  CHECK(values(argsort(x, {.descending = true})) == Values{1, 3, 0, 4, 2});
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
