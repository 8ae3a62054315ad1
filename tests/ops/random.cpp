#include "support/testing.h"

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
  constexpr int count = 100001;
  // The largest gap between the samples' distribution and the true one, which exceeds 2 / sqrt(n) once in 1500 seeds.
  const auto largest_gap = [](const Values& samples, bool imaginary, const auto& distribution) {
    std::vector<double> ascending;
    for (const Wide sample : samples)
      ascending.push_back(static_cast<double>(imaginary ? sample.imag() : sample.real()));
    std::ranges::sort(ascending);
    double gap = 0;
    for (int rank = 0; rank < count; ++rank)
      gap = std::max(gap, std::abs(distribution(ascending[rank]) - 1.0 * rank / count));
    return gap;
  };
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
