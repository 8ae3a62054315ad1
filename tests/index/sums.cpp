#include "support/testing.h"

namespace {

template <class D, class T>
Tensor<T> sums_by_index(const Tensor<int64_t>& indices, const Tensor<T>& terms, int64_t targets) {
  const auto sums = zeros<T>({targets}, D{});
  index_add(sums, 0, indices.to(D{}), terms.to(D{}));
  return sums.to(Cpu{});
}

template <class D, class T>
void check_sums() {
  Generator generator{200};
  constexpr int64_t count = 200000;
  const auto terms = randn<T>({count}, generator) * exp(randn<T>({count}, generator) * 5);
  const std::vector<T> all = terms.to_vector();
  for (const int64_t targets : {2, 5000, 30000, 2000000}) {
    const auto even = randint(0, targets, {count}, generator);
    for (const Tensor<int64_t>& indices : {even, where(rand<float>({count}, generator) < 0.95, 1, even)}) {
      std::vector<long double> exact(targets);
      std::vector<long double> sizes(targets);
      for (size_t place = 0; const int64_t index : indices.to_vector()) {
        exact[index] += all[place];
        sizes[index] += std::abs(all[place++]);
      }
      const Tensor<T> found = sums_by_index<D>(indices, terms, targets);
      int64_t faults = 0;
      for (size_t target = 0; const T total : found.to_vector()) {
        faults += std::abs(total - exact[target]) <= 4 * epsilon(found.dtype()) * sizes[target] ? 0 : 1;
        ++target;
      }
      CAPTURE(targets);
      CHECK(faults == 0);
      CHECK(equal(found, sums_by_index<D>(indices, terms, targets)));
    }
  }
}

template <class T>
void check_exact_sums() {
  using Limits = std::numeric_limits<T>;
  constexpr T most = Limits::max();
  constexpr T least = Limits::denorm_min();
  constexpr T endless = Limits::infinity();
  const std::vector<std::pair<std::vector<T>, T>> cases{{{most, 1, -most}, 1},
                                                        {{most, most, -most}, most},
                                                        {{most, most, -most, -most, least}, least},
                                                        {{-most, -most}, -endless},
                                                        {{least, least, least}, 3 * least},
                                                        {{1, endless, -most}, endless},
                                                        {{endless, -endless}, Limits::quiet_NaN()},
                                                        {{Limits::quiet_NaN(), 1}, Limits::quiet_NaN()}};
  for (const auto& [terms, total] : cases) {
    const auto indices = zeros<int64_t>({std::ssize(terms)});
    CHECK(values(sums_by_index<Cuda>(indices, tensor<T>(terms), 2)) == Values{total, 0});
  }
}

}  // namespace

DEVICE_TEST("float sums by index are accurate and repeat, for few targets, many, and one that takes most") {
  check_sums<D, float>();
  check_sums<D, double>();
}

DEVICE_TEST("sums into more targets than the cache holds, beside indices that are out of range") {
  Generator generator{201};
  constexpr int64_t targets = 180001;
  for (const int64_t count : {targets, 64 * targets}) {
    const auto indices = randint(-2, targets + 2, {count}, generator);
    const auto terms = round(randn<double>({count}, generator) * 9);
    std::vector<double> expected(targets, 3);
    const std::vector<double> all = terms.to_vector();
    for (size_t place = 0; const int64_t index : indices.to_vector()) {
      if (index >= 0 && index < targets) expected[index] += all[place];
      ++place;
    }
    const auto columns = full<double>({2, targets}, 3, D{}).mT().contiguous().mT();
    index_add(columns[1], 0, indices.to(D{}), terms.to(D{}), {.check = false});
    CHECK(columns[1].to_vector() == expected);
    CHECK(columns[0].to_vector() == std::vector<double>(targets, 3));
  }
}

DEVICE_TEST("a sum by index that is zero has the sign that a plain loop gives") {
  const auto sums = full<float>({3}, -0.0, D{});
  index_add(sums, 0, tensor<int>({0, 0, 1}, D{}), tensor<float>({1, -1, 0}, D{}));
  CHECK(values(1 / sums) == Values{inf, inf, -inf});
}

GPU_TEST("sums into few targets are exact over the whole range") {
  check_exact_sums<float>();
  check_exact_sums<double>();
}

DEVICE_TEST("counts and bins of stretches that start anywhere, for few bins and many") {
  Generator generator{201};
  for (const int64_t bins : {3, 4095, 4096, 70000}) {
    const auto numbers = randint(0, bins, {100000}, generator);
    for (const int64_t start : {0, 1, 3}) {
      const Slice stretch{start, 99990 + start * start};
      Values counts(bins);
      for (const int64_t number : numbers[stretch].to_vector()) counts[number] += 1;
      INFO(bins, " bins from ", start);
      CHECK(values(bincount(numbers.to(D{})[stretch], {.minlength = bins})) == counts);
      for (const DType dtype : {DType::Int32, DType::Float32, DType::Float64}) {
        const HistogramOptions options{.range = Interval{-0.5, static_cast<double>(bins) - 0.5}};
        CHECK(values(histogram(cast(numbers, dtype).to(D{})[stretch], bins, options).hist) == counts);
      }
    }
  }
}
