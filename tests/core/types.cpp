#include <bit>

#include "support/testing.h"

static_assert(Element<bool> && Element<Half> && Element<std::complex<double>> && !Element<char> &&
              !Element<long double>);
static_assert(Integral<uint8_t> && !Integral<bool> && !Integral<float>);
static_assert(Floating<BFloat16> && !Floating<std::complex<float>> && Complex<std::complex<float>>);
static_assert(Ordered<bool> && Ordered<Half> && !Ordered<std::complex<float>>);
static_assert(Solvable<float> && !Solvable<Half> && !Solvable<int>);
static_assert(Device<Cpu> && Device<Cuda> && !Device<int>);
static_assert(dtype_of<uint16_t> == DType::UInt16 && std::same_as<element_of<DType::BFloat16>, BFloat16>);
static_assert(sizeof(Half) == 2 && std::is_trivially_copyable_v<Half> && std::is_trivially_copyable_v<Shape>);
static_assert(std::is_base_of_v<std::runtime_error, Error> && std::is_base_of_v<Error, LinalgError>);

namespace {

/// The value of a 16-bit float, from the definition of its format.
double decode(unsigned bits, int fraction_bits) {
  const int exponent_bits = 15 - fraction_bits;
  const int bias = (1 << (exponent_bits - 1)) - 1;
  const int exponent = static_cast<int>(bits >> fraction_bits) & ((1 << exponent_bits) - 1);
  const double fraction = std::ldexp(bits & ((1U << fraction_bits) - 1), -fraction_bits);
  double magnitude = exponent == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, exponent - bias);
  if (exponent == 2 * bias + 1) magnitude = fraction == 0 ? inf : not_a_number;
  return bits >= 0x8000 ? -magnitude : magnitude;
}

/// Every value of T widens exactly, and doubles at and beside each midpoint round to nearest even.
template <class T, class D>
void check_every_value(int fraction_bits) {
  std::vector<T> all;
  Values exact;
  std::vector<double> wide;
  Values rounded;
  for (unsigned bits = 0; bits <= 0xffff; ++bits) {
    all.push_back(std::bit_cast<T>(static_cast<uint16_t>(bits)));
    const double value = decode(bits, fraction_bits);
    exact.emplace_back(value);
    if (!std::isfinite(value)) continue;
    const double next = decode(bits + 1, fraction_bits);
    const double middle = value + (std::isinf(next) ? value - decode(bits - 1, fraction_bits) : next - value) / 2;
    wide.insert(wide.end(), {middle, std::nextafter(middle, value), std::nextafter(middle, next)});
    rounded.insert(rounded.end(), {bits % 2 == 0 ? value : next, value, next});
  }
  CHECK(values(cast<float>(tensor<T>(all, D{}))) == exact);
  CHECK(values(cast<T>(cast<float>(tensor<T>(all, D{})))) == exact);
  const auto doubles = tensor<double>(wide, D{});
  CHECK(values(cast<T>(doubles)) == rounded);
  Values ties;
  for (size_t index = 0; index < rounded.size(); index += 3) ties.push_back(rounded[index]);
  CHECK(values(cast<T>(cast<float>(doubles[Slice{.step = 3}]))) == ties);
}

}  // namespace

DEVICE_TEST("Half and BFloat16 convert as their formats define") {
  check_every_value<Half, D>(10);
  check_every_value<BFloat16, D>(7);
}

HOST_TEST("Half and BFloat16 act as numbers") {
  const Half half = 1.5;
  CHECK(half * 2 == 3);
  CHECK(Half(0.1F).bits == 0x2e66);
  CHECK(BFloat16(257).bits == 0x4380);
  CHECK(std::isinf(float{Half(65520)}));
  CHECK(std::format("{:.2f}", half) == "1.50");
}

HOST_TEST("promotion follows PyTorch, and NumPy for the wide unsigned types") {
  // One row and one column for each DType, and each letter a DType in hexadecimal.
  const std::vector<std::string> table{"0123456789abcde", "11234234c9abcde", "22234234c9abcde", "33334334c9abcde",
                                       "44444444c9abcde", "5223456789abcde", "633346678bbbcde", "744447778ccccee",
                                       "8cccc8888ccccee", "999999bcc9bbcde", "aaaaaabccbabcde", "bbbbbbbccbbbcde",
                                       "cccccccccccccee", "dddddddeedddede", "eeeeeeeeeeeeeee"};
  for (size_t row = 0; row < table.size(); ++row) {
    std::string letters;
    for (const DType column : all_dtypes)
      letters += std::format("{:x}", static_cast<int>(promote(all_dtypes[row], column)));
    CHECK(letters == table[row]);
  }
}

HOST_TEST("Shape is a checked list of up to 16 integers") {
  const Shape shape{size_t{2}, 3, int64_t{4}};
  CHECK(shape == Shape(std::vector<int>{2, 3, 4}));
  CHECK(shape != Shape{2, 3});
  CHECK(shape.numel() == 24);
  CHECK(shape[-1] == 4);
  CHECK(Shape{}.numel() == 1);
  CHECK(std::format("{}", shape) == "[2, 3, 4]");
  CHECK_FAILS(shape[3], IndexError, "index 3 is out of range for [2, 3, 4]");
  CHECK_FAILS(Shape(std::vector<int>(17, 1)), ShapeError, "at most 16 dimensions");
}

HOST_TEST("without a GPU, using Cuda throws") {
  if (Cuda::available()) {
    CHECK_FAILS(zeros<float>({1}, Cuda{Cuda::count()}), DeviceError, "there is no GPU");
    CHECK(Cuda{} == Cuda{0});
  } else {
    CHECK(Cuda::count() == 0);
    CHECK_FAILS(zeros<float>({0}, Cuda{}), DeviceError, "Cuda: ");
    CHECK_FAILS(ones<float>({1}).to(Cuda{0}), DeviceError, "Cuda: ");
    CHECK_FAILS(Cuda{}.synchronize(), DeviceError, "Cuda: ");
    CHECK_FAILS(Stream{}, DeviceError, "Cuda: ");
  }
  CHECK_FAILS(Cuda{-1}, DeviceError, "cannot be negative");
}
