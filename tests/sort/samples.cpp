// The sample sort, called directly so that its inputs can be small. CUB's sort is the reference.
#include <cstring>

#include "sort/sort.h"
//
#include "support/ordering.h"

using namespace wick::detail;

namespace {

constexpr int64_t one_level = int64_t{cuda::tuning::mean_leaf} * 16;
constexpr int64_t two_levels = int64_t{cuda::tuning::mean_leaf} * 23 * 23;
const std::vector<DType> wide_dtypes{DType::UInt32, DType::Float32, DType::Int64, DType::Float64};

bool has_same_bits(const AnyTensor<Cuda>& a, const AnyTensor<Cuda>& b) {
  const AnyTensor<> first = a.to(Cpu{});
  const AnyTensor<> second = b.to(Cpu{});
  return std::memcmp(first.erased().data, second.erased().data, a.numel() * size_of(a.dtype())) == 0;
}

/// Calls `method(context, rows)`.
template <class Method>
void with_rows(const AnyTensor<Cuda>& x, const Array* sorted_values, const Array* indices, bool descending,
               const Method& method) {
  const cuda::Context context(cuda::Gpu::at(current_gpu()));
  visit_keys(SortProblem{x.unsqueeze(2).erased(), sorted_values, indices, descending, {0, x.size(1)}},
             [&](const auto& rows) { method(context, rows); });
}

void check_samples(const AnyTensor<>& given, bool descending) {
  INFO(given.dtype(), given.shape(), descending ? " descending" : "");
  const AnyTensor<Cuda> x = given.to(Cuda{});
  const auto expected = sort(x, {.descending = descending, .method = SortMethod::Cub});
  const auto fits = [&](int64_t payload_bytes) {
    const auto of_keys = size_of(x.dtype()) == 4 ? cuda::SampleSort<uint32_t>::fits : cuda::SampleSort<uint64_t>::fits;
    return of_keys(cuda::Gpu::at(current_gpu()), static_cast<int>(payload_bytes));
  };
  // Sweeps are its fallback.
  const auto longest_swept =
      size_of(x.dtype()) == 4 ? cuda::SweepSort<uint32_t>::longest_row : cuda::SweepSort<uint64_t>::longest_row;
  if (!fits(0) || x.size(1) > longest_swept(cuda::Gpu::at(current_gpu()))) {
    REQUIRE(equal(argsort(x, {.descending = descending}), expected.indices));
    return;
  }
  const auto sort_rows = []<class Key>(const cuda::Context& context, const SortRows<Key>& rows) {
    cuda::SampleSort<Key>::sort_rows(context, rows);
  };
  const AnyTensor<Cuda> sorted_values = zeros_like(x);
  const auto indices = zeros<int64_t>(x.shape(), Cuda{});
  with_rows(x, &sorted_values.erased(), nullptr, descending, sort_rows);
  with_rows(x, nullptr, &indices.erased(), descending, sort_rows);
  REQUIRE(has_same_bits(sorted_values, expected.values));
  REQUIRE(equal(indices, expected.indices));

  for (const DType dtype : {DType::Int32, DType::Int64}) {
    if (!fits(size_of(dtype))) continue;
    const AnyTensor<Cuda> payloads = cast(arange<int64_t>(x.numel(), Cuda{}).view(x.shape()) * 3, dtype);
    const AnyTensor<Cuda> moved = zeros_like(payloads);
    sorted_values.assign(0);
    with_rows(x, &sorted_values.erased(), nullptr, descending,
              [&]<class Key>(const cuda::Context& context, const SortRows<Key>& rows) {
                cuda::SampleSort<Key>::sort_by_key(context, rows, payloads.erased(), moved.erased());
              });
    REQUIRE(has_same_bits(sorted_values, expected.values));
    REQUIRE(equal(moved, gather(payloads, 1, expected.indices)));
  }

  if (x.size(1) >= two_levels) return;
  indices.assign(0);
  with_rows(x, &x.erased(), &indices.erased(), descending, sort_rows);
  REQUIRE(has_same_bits(x, expected.values));
  REQUIRE(equal(indices, expected.indices));
}

}  // namespace

GPU_TEST("the sample sort of every spread of values, in one level and in two") {
  Draw draw(60);
  for (const Shape& shape : {Shape{5, 16385}, Shape{2, 70001}, Shape{1, two_levels + 5}}) {
    for (const DType dtype : wide_dtypes) {
      for (const Spread spread : all_spreads) {
        CAPTURE(static_cast<int>(spread));
        check_samples(spread_values(draw, shape, dtype, spread), draw.integer(0, 1) == 0);
      }
    }
  }
}

GPU_TEST("the sample sort of rows whose samples mislead it") {
  Generator generator{61};
  // All that is not sampled lies in a few clumps. One overflows a bucket of the first level, 200 overflow leaves,
  // and 350 make too many of them large.
  for (const auto& [length, clumps] :
       {std::pair{one_level, 1}, {two_levels, 1}, {two_levels, 200}, {two_levels, 350}}) {
    const auto spread = rand<double>({2, length}, generator);
    const auto x = floor(spread * clumps) / clumps + rand<double>({2, length}, generator) * 1e-6;
    const cuda::SampleColumns columns{length, length / cuda::tuning::mean_leaf * cuda::tuning::samples_for_leaf};
    for (int64_t sample = 0; sample < columns.count; ++sample)
      x.data()[columns[sample]] = spread.data()[columns[sample]];
    for (const DType dtype : {DType::Float32, DType::Float64}) check_samples(cast(x, dtype), false);
  }
}

GPU_TEST("sorts of so many elements that they are sampled") {
  Generator generator{62};
  constexpr int64_t count = cuda::tuning::fewest_bytes_for_two_levels / sizeof(float);
  for (const Shape& shape : {Shape{count / 20000 + 1, 20000}, Shape{5, count / 5 + 1}, Shape{count + 1}}) {
    for (const DType dtype : {DType::Float32, DType::Int64}) {
      INFO(dtype, shape);
      const AnyTensor<Cuda> x = cast(randn<float>(shape, generator, Cuda{}) * 1e7, dtype).flip(0);
      const auto expected = sort(x, {.method = SortMethod::Cub});
      const auto found = sort(x);
      CHECK(equal(found.values, expected.values));
      CHECK(equal(found.indices, expected.indices));
      CHECK(equal(sorted(x), expected.values));
      const auto payloads = rand<float>(shape, generator, Cuda{});
      CHECK(equal(sort_by_key(x.contiguous(), payloads).values, gather(payloads, -1, expected.indices)));
    }
  }
}
