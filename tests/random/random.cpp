#include <numbers>

#include "portable/random/distributions.h"
//
#include "support/testing.h"

namespace {

constexpr int count = 100001;

/// The largest gap between the samples' distribution and the true one, which exceeds 2 / sqrt(n) once in 1500 seeds.
double largest_gap(const Values& samples, bool imaginary, const std::function<double(double)>& distribution) {
  std::vector<double> ascending;
  for (const Wide sample : samples) ascending.push_back(static_cast<double>(imaginary ? sample.imag() : sample.real()));
  std::ranges::sort(ascending);
  double gap = 0;
  for (int rank = 0; rank < count; ++rank)
    gap = std::max(gap, std::abs(distribution(ascending[rank]) - 1.0 * rank / count));
  return gap;
}

/// Checks that each whole number from 0 up occurs within 4.5 standard deviations of its share, and no other does.
void check_shares(const Values& samples, const std::vector<double>& shares) {
  const auto total = static_cast<double>(samples.size());
  int64_t seen = 0;
  for (size_t value = 0; value < shares.size(); ++value) {
    CAPTURE(value);
    const int64_t found = std::ranges::count(samples, Wide(value));
    CHECK(std::abs(static_cast<double>(found) - total * shares[value]) <=
          4.5 * std::sqrt(total * shares[value] * (1 - shares[value])));
    seen += found;
  }
  CHECK(seen == std::ssize(samples));
}

template <class T, class D>
void check_continuous_laws() {
  const double allowed = 2 / std::sqrt(count) + epsilon(dtype_of<T>);
  const auto check = [&](const Tensor<T, D>& samples, const std::function<double(double)>& distribution) {
    CHECK(largest_gap(values(samples), false, distribution) < allowed);
  };
  const auto bell = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
  Generator generator{12};
  check(uniform<T>(-1, 3, {count}, generator, D{}), [](double x) { return (x + 1) / 4; });
  check(normal<T>(1, 3, {count}, generator, D{}), [&](double x) { return bell((x - 1) / 3); });
  check(log_normal<T>(1, 0.5, {count}, generator, D{}), [&](double x) { return bell((std::log(x) - 1) * 2); });
  check(exponential<T>(4, {count}, generator, D{}), [](double x) { return -std::expm1(-4 * x); });
  check(cauchy<T>(1, 2, {count}, generator, D{}),
        [](double x) { return 0.5 + std::atan((x - 1) / 2) / std::numbers::pi; });
  const auto narrow = uniform<T>(100, 102, {count}, generator, D{});
  CHECK(std::ranges::all_of(values(narrow), [](Wide value) { return value.real() >= 100 && value.real() < 102; }));
}

}  // namespace

HOST_TEST("Philox4x32-10 gives the known answers of Random123") {
  const auto words = [](uint64_t key, uint64_t low, uint64_t high) {
    const auto made = detail::Philox{key, low}.words(0, high);
    return std::vector(std::begin(made.values), std::end(made.values));
  };
  constexpr uint64_t ones = ~uint64_t{0};
  CHECK(words(0, 0, 0) == std::vector<uint32_t>{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
  CHECK(words(ones, ones, ones) == std::vector<uint32_t>{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd});
  CHECK(words(0x299f31d0a4093822, 0x85a308d3243f6a88, 0x0370734413198a2e) ==
        std::vector<uint32_t>{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});
}

DEVICE_TEST("rand is Philox4x32-10") {
  // The published answer for a zero counter and key, of which a float keeps each word's top 24 bits.
  Generator zero{0};
  CHECK(values(rand<float>({4}, zero, D{})) == Values{0x0.6627e8p0, 0x0.e169c5p0, 0x0.bc57acp0, 0x0.9b00dbp0});
}

DEVICE_TEST("a seed fixes the draws, and each call takes new ones") {
  Generator generator{7};
  Generator copy = generator;
  const Values first = values(rand<double>({1001}, generator, D{}));
  CHECK(first != values(rand<double>({1001}, generator, D{})));
  CHECK(first == values(rand<double>({7, 143}, copy, D{})));
  manual_seed(7);
  CHECK(first == values(rand<double>({1001}, D{})));
  manual_seed(8);
  CHECK(first != values(rand_like(empty<double>({1001}, D{}))));
  CHECK_FAILS(randn_like(AnyTensor<D>(empty<int>({1}, D{}))), DTypeError, "randn: the elements must be Inexact");
}

DEVICE_TEST("uniform and normal draws have their distributions") {
  manual_seed(11);
  for (const DType dtype : inexact_dtypes) {
    INFO(dtype);
    const bool is_complex = dtype >= DType::Complex64;
    const auto model = host_tensor(Values(count), {count}, dtype).to(D{});
    const Values uniform = values(rand_like(model));
    const double allowed = 2 / std::sqrt(count) + epsilon(dtype) / 2;
    CHECK(std::ranges::all_of(uniform, [](Wide value) { return value.real() >= 0 && value.real() < 1; }));
    CHECK(largest_gap(uniform, is_complex, [](double x) { return x; }) < allowed);
    const double scale = is_complex ? 1 : std::sqrt(2.0);
    CHECK(largest_gap(values(randn_like(model)), is_complex, [&](double x) { return std::erfc(-x / scale) / 2; }) <
          allowed);
  }
}

GPU_TEST("one seed gives the same draws on the CPU and the GPU") {
  for (const DType dtype : inexact_dtypes) {
    INFO(dtype);
    const auto model = host_tensor(Values(70001), {70001}, dtype);
    manual_seed(uint64_t{5} << 40);
    const Values uniform = values(rand_like(model));
    const Values normal = values(randn_like(model));
    manual_seed(uint64_t{5} << 40);
    CHECK(values(rand_like(model.to(Cuda{}))) == uniform);
    CHECK(distance(values(randn_like(model.to(Cuda{}))), normal) <= 16 * epsilon(dtype));
  }
}

DEVICE_TEST("a saved state repeats the draws that followed it") {
  Generator generator{3};
  (void)rand<float>({5}, generator, D{});
  const GeneratorState saved = generator.state();
  CHECK(saved == GeneratorState{3, 2});
  const Values next = values(randint(0, 1000, {50}, generator, D{}));
  generator.set_state(saved);
  CHECK(values(randint(0, 1000, {50}, generator, D{})) == next);
  default_generator().set_state(saved);
  CHECK(values(randint(0, 1000, {50}, D{})) == next);
}

DEVICE_TEST("continuous laws have their distributions") {
  check_continuous_laws<Half, D>();
  check_continuous_laws<BFloat16, D>();
  check_continuous_laws<float, D>();
  check_continuous_laws<double, D>();
  CHECK(all(isfinite(uniform<float>(-3e38, 3e38, {1000}, D{}))).item());
  CHECK(values(uniform<double>(2, 2, {2}, D{})) == Values{2, 2});
}

DEVICE_TEST("discrete laws have their shares") {
  Generator generator{13};
  check_shares(values(randint<int8_t>(-3, 2, {count}, generator, D{}) + 3), std::vector(5, 0.2));
  check_shares(values(randint<uint8_t>(0, 256, {count}, generator, D{})), std::vector(256, 1.0 / 256));
  check_shares(values(bernoulli(0.3, {count}, generator, D{})), {0.7, 0.3});
  check_shares(values(bernoulli<float>(1, {count}, generator, D{})), {0, 1});
  const auto flips = bernoulli(tensor<Half>({0, 0.25, 1}, D{}).expand({count, 3}), generator);
  for (const int64_t column : {0, 1, 2}) {
    const double p = std::array{0.0, 0.25, 1.0}.at(column);
    check_shares(values(flips.select(1, column)), {1 - p, p});
  }
  check_shares(values(minimum(geometric<int>(0.25, {count}, generator, D{}), 3)), {0, 0.25, 0.1875, 0.5625});
  check_shares(values(geometric<float>(1, {100}, generator, D{})), {0, 1});
}

DEVICE_TEST("randint is unbiased where a word holds the range unevenly") {
  // A remainder would favour the first third, and a plain product every third number.
  Generator generator{14};
  for (const int64_t third : {int64_t{1} << 30, int64_t{1} << 62}) {
    const auto x = randint(-third - third / 2, third + third / 2, {count}, generator, D{});
    check_shares(values(floor_divide(floor_divide(x, 2) + third / 4 * 3, third / 2)), std::vector(3, 1.0 / 3));
    check_shares(values(remainder(x, 3)), std::vector(3, 1.0 / 3));
  }
}

DEVICE_TEST("randint takes the first attempt of each word that is not rejected") {
  __extension__ using Product = unsigned __int128;
  const auto check = []<class Word>(Word range) {
    constexpr int lanes = detail::Philox::yield<Word>;
    constexpr Product words = Product{1} << 8 * sizeof(Word);
    std::vector<int64_t> expected;
    for (int64_t place = 0; place < 5003; ++place) {
      Product product = 0;
      uint64_t attempt = 0;
      do {
        product = Product{detail::Philox{21, 0}.bits<Word>(place / lanes, attempt++).values[place % lanes]} * range;
      } while (product % words < words % range);
      expected.push_back(static_cast<int64_t>(product / words) - 5);
    }
    Generator generator{21};
    CHECK(randint(-5, static_cast<int64_t>(range) - 5, {5003}, generator, D{}).to_vector() == expected);
  };
  for (const uint32_t range : {1000U, 70'000'000U, 3'000'000'000U}) check(range);
  for (const uint64_t range : {uint64_t{1} << 40, uint64_t{3} << 61}) check(range);
}

DEVICE_TEST("randperm gives each order equally often") {
  Generator generator{15};
  const auto order = randperm<int>(50000, generator, D{});
  CHECK(values(sorted(order)) == values(arange<int>(50000)));
  CHECK(randperm(0, D{}).shape() == Shape{0});
  Values ranks;
  for (int round = 0; round < 1200; ++round) {
    const std::vector<int64_t> three = randperm(3, generator, D{}).to_vector();
    ranks.emplace_back(2 * three[0] + (three[1] > three[2] ? 1 : 0));
  }
  check_shares(ranks, std::vector(6, 1.0 / 6));
}

DEVICE_TEST("multinomial follows its weights, and never draws a zero") {
  Generator generator{16};
  const auto weights = tensor<float>({0, 1, 0, 3, 4, 0}, D{});
  const std::vector shares{0.0, 0.125, 0.0, 0.375, 0.5, 0.0};
  check_shares(values(multinomial(weights, count, generator, {.replacement = true})), shares);
  check_shares(values(multinomial(cast<double>(weights) * 4e307, count, generator, {.replacement = true})), shares);
  check_shares(values(multinomial(cast<BFloat16>(weights).expand({count, 6}), 1, generator)), shares);
  const auto draws = multinomial((weights * 1e-40).expand({count, 6}), 3, generator);
  check_shares(values(draws.select(1, 0)), shares);
  // The second draw, summed over what came first.
  check_shares(values(draws.select(1, 1)),
               {0, 0.375 / 5 + 0.5 / 4, 0, 0.125 * 3 / 7 + 0.5 * 3 / 4, 0.125 * 4 / 7 + 0.375 * 4 / 5, 0});
  CHECK(values(sorted(draws)) == values(tensor<int>({1, 3, 4}).expand({count, 3})));
  CHECK(multinomial(ones<int>({1}, D{}), 1).item() == 0);
  CHECK(multinomial(ones<float>({0, 3}, D{}), 2).shape() == Shape{0, 2});
}

DEVICE_TEST("bad parameters are refused, and use up no draws") {
  manual_seed(17);
  CHECK_FAILS(uniform<float>(2, 1, {1}, D{}), ValueError,
              "uniform: low and high must ascend, and be finite in float32, got 2 and 1");
  CHECK_FAILS(uniform<Half>(0, 1e6, {1}, D{}), ValueError, "be finite in float16");
  CHECK_FAILS(normal<float>(0, -1, {1}, D{}), ValueError, "normal: the mean and the deviation");
  CHECK_FAILS(exponential<float>(0, {1}, D{}), ValueError, "exponential: the rate must be finite and above 0, got 0");
  CHECK_FAILS(cauchy<float>(not_a_number, 1, {1}, D{}), ValueError, "cauchy: the median and the scale");
  CHECK_FAILS(geometric<int>(0, {1}, D{}), ValueError, "geometric: p must be above 0");
  CHECK_FAILS(bernoulli(1.5, {1}, D{}), ValueError, "bernoulli: p must be from 0 to 1, got 1.5");
  CHECK_FAILS(bernoulli(tensor<float>({0.5, not_a_number}, D{})), ValueError, "must be from 0 to 1");
  Generator untouched(7);
  for (const int64_t place : {0, 77777, 100000}) {
    const auto chances = full<float>({100001}, 0.5, D{});
    chances[place].assign(place % 2 == 0 ? -1e-30 : 1.001);
    CHECK_FAILS(bernoulli(chances, untouched), ValueError, "must be from 0 to 1");
    CHECK(untouched.state().counter == 0);
    Generator used(8);
    CHECK(bernoulli(chances, used, {.check = false}).at({place}) == place % 2);
  }
  CHECK_FAILS(randint(3, 3, {1}, D{}), ValueError, "randint: low must be below high");
  CHECK_FAILS(randint<int8_t>(0, 129, {1}, D{}), ValueError, "randint: ");
  CHECK_FAILS(randperm<uint8_t>(257, D{}), ValueError, "randperm: ");
  const auto weights = tensor<float>({{1, 1, 1}, {0, 2, 0}}, D{});
  CHECK_FAILS(multinomial(weights, 2), ValueError, "each line needs 2 or more positive weights, but one has 1");
  CHECK_FAILS(multinomial(weights, 4), ValueError, "cannot draw 4 of 3 without replacement");
  for (const double bad : {-1.0, inf, not_a_number}) {
    weights(0, 0).assign(bad);
    CHECK_FAILS(multinomial(weights, 1), ValueError, "the weights must be finite, and 0 or more");
  }
  CHECK(default_generator().state() == GeneratorState{17, 0});
  CHECK(amax(multinomial(weights, 99, {.replacement = true, .check = false})).item() < 3);
}

GPU_TEST("one seed gives the same uniform and integer draws of every law on both devices") {
  const auto draws = [](auto device) {
    Generator generator{18};
    const auto weights = rand<float>({7, 3001}, generator, device);
    return std::vector{values(uniform<float>(-0.3, 7.1, {9001}, generator, device)),
                       values(uniform<Half>(-0.3, 7.1, {9001}, generator, device)),
                       values(uniform<double>(-0.3, 7.1, {9001}, generator, device)),
                       values(randint<int16_t>(-7, 3000, {9001}, generator, device)),
                       values(randint(-7, 3000, {9005}, generator, device)),
                       values(randint(-7, 3000, {9001}, generator, device)),
                       values(randint(1, 7000000000000000000, {9001}, generator, device)),
                       values(bernoulli(0.4, {9001}, generator, device)),
                       values(bernoulli(weights, generator)),
                       values(geometric<int>(0.01, {9001}, generator, device)),
                       values(randperm(9001, generator, device)),
                       values(multinomial(weights, 500, generator)),
                       values(multinomial(weights, 500, generator, {.replacement = true}))};
  };
  CHECK((draws(Cuda{}) == draws(Cpu{})));
}

DEVICE_TEST("bernoulli compares each probability with a draw of a double") {
  Generator generator{19};
  for (const DType dtype : {DType::Float16, DType::BFloat16, DType::Float32, DType::Float64}) {
    const auto probabilities = cast(AnyTensor<D>(rand<float>({33, 101}, generator, D{})), dtype).mT();
    Generator same{generator.state()};
    CHECK(values(bernoulli(probabilities, generator)) == values(rand<double>({101, 33}, same, D{}) < probabilities));
  }
}

DEVICE_TEST("normal takes a mean and a deviation for each draw") {
  const auto means = tensor<float>({{-5}, {100}}, D{}).expand({2, 40000});
  const auto deviations = tensor<double>({{0}, {3}}, D{});
  Generator generator(5);
  const Tensor<double, D> draws = normal(means, deviations, generator);
  REQUIRE(draws.shape() == means.shape());
  CHECK(all(draws[0] == -5).item());
  CHECK(std::abs(mean(draws[1]).item() - 100) < 0.06);
  CHECK(std::abs(stddev(draws[1]).item() - 3) < 0.05);
  const Tensor<Half, D> halves = normal(cast<Half>(means), 2, generator);
  CHECK(std::abs(stddev(cast<float>(halves[0])).item() - 2) < 0.04);
  CHECK(values(normal(7, lazy(deviations) * 0)) == Values{7, 7});
  CHECK_FAILS(normal(means, -deviations), ValueError, "normal: the deviations must be 0 or more");
  CHECK_FAILS(normal(means, not_a_number), ValueError, "0 or more");
  CHECK_FAILS(normal(AnyTensor(cast<int>(means)), 1), DTypeError, "Floating");
}
