#include <list>
#include <ranges>

#include "support/testing.h"

DEVICE_TEST("constant tensors") {
  CHECK(values(zeros<Half>({2}, D{})) == Values{0, 0});
  CHECK(values(ones<std::complex<double>>({}, D{})) == Values{1});
  CHECK(values(full<int64_t>({2}, -(int64_t{1} << 62) - 1, D{})) == Values{-0x1p62L - 1, -0x1p62L - 1});
  CHECK(values(eye<float>(2, 3, D{})) == Values{1, 0, 0, 0, 1, 0});
  CHECK(eye<bool>(0, D{}).shape() == Shape{0, 0});
  for (const DType dtype : all_dtypes) {
    const auto model = cast(empty<bool>({0, 5000}, D{}), dtype);
    CHECK(empty_like(model).shape() == model.shape());
    const auto x = host_tensor(Values(5000), {5000}, dtype).to(D{});
    CHECK(values(ones_like(x)) == Values(5000, Wide{1}));
    CHECK(zeros_like(x).dtype() == dtype);
  }
  CHECK_FAILS(full<int8_t>({1}, 128, D{}), ValueError, "full: the scalar 128 does not fit in int8");
  CHECK_FAILS(full<float>({1}, std::complex(0.0, 1.0), D{}), ValueError, "0+1i does not fit in float32");
}

DEVICE_TEST("arange") {
  CHECK(values(arange<int>(4, D{})) == Values{0, 1, 2, 3});
  CHECK(values(arange<int8_t>(5, -4, -3, D{})) == Values{5, 2, -1});
  CHECK(values(arange<uint8_t>(254, 256, D{})) == Values{254, 255});
  CHECK(values(arange<uint8_t>(1, -1, -1, D{})) == Values{1, 0});
  CHECK(values(arange<int64_t>((int64_t{1} << 62) + 1, (int64_t{1} << 62) + 3, D{})) ==
        Values{0x1p62L + 1, 0x1p62L + 2});
  CHECK(values(arange<Half>(0, 1, 0.25, D{})) == Values{0, 0.25, 0.5, 0.75});
  CHECK(arange<double>(1, 2, 0.1, D{}).at({7}) == 1 + 7 * 0.1);
  CHECK(arange<float>(3, 1, D{}).numel() == 0);
  CHECK_FAILS(arange<int>(0, 1, 0, D{}), ValueError, "the step cannot be 0");
  CHECK_FAILS(arange<int>(0, 1, 0.5, D{}), ValueError, "int32 needs whole numbers");
  CHECK_FAILS(arange<uint8_t>(300, D{}), ValueError, "299 does not fit in uint8");
  CHECK_FAILS(arange<float>(inf, D{}), ValueError, "must be finite");
  CHECK_FAILS(arange<float>(1e30, D{}), ShapeError, "overflow");
}

DEVICE_TEST("linspace and logspace") {
  CHECK(values(linspace<float>(0, 1, 5, D{})) == Values{0, 0.25, 0.5, 0.75, 1});
  CHECK(linspace<double>(0.1, 0.7, 1000, D{}).at({-1}) == 0.7);
  CHECK(values(linspace<double>(-1.5e308, 1.5e308, 3, D{})) == Values{-1.5e308, 0, 1.5e308});
  CHECK(values(linspace<int>(3, 9, 1, D{})) == Values{3});
  CHECK(linspace<float>(0, 1, 0, D{}).numel() == 0);
  CHECK(values(logspace<float>(0, 3, 4, D{})) == Values{1, 10, 100, 1000});
  CHECK(values(logspace<float>(-1, 1, 3, 2, D{})) == Values{0.5, 1, 2});
  CHECK_FAILS(linspace<float>(0, 1, -1, D{}), ValueError, "cannot be negative");
}

DEVICE_TEST("tensors from lists and ranges") {
  CHECK(tensor<float>(2.5, D{}).shape() == Shape{});
  CHECK(tensor<float>({2.5}, D{}).shape() == Shape{1});
  CHECK(tensor<float>({}, D{}).shape() == Shape{0});
  CHECK(tensor<float>({{1}, {2}}, D{}).shape() == Shape{2, 1});
  CHECK(tensor<float>({{1, 2}}, D{}).shape() == Shape{1, 2});
  CHECK(values(tensor<BFloat16>({{{1, 2.5F}}, {{true, -4.0}}}, D{})) == Values{1, 2.5, 1, -4});
  CHECK(values(tensor<std::complex<float>>({std::complex(1.0, 2.0), 3}, D{})) == Values{Wide(1, 2), 3});
  CHECK(values(tensor<int>(std::vector{1, 2}, D{})) == Values{1, 2});
  CHECK(values(tensor<double>(std::list{1, 2}, D{})) == Values{1, 2});
  CHECK(values(tensor<bool>(std::vector{true, false}, D{})) == Values{1, 0});
  CHECK(values(tensor<Half>(std::views::iota(3, 5), D{})) == Values{3, 4});
  CHECK(tensor<int>(std::vector<int>{}, D{}).shape() == Shape{0});
  CHECK_FAILS(tensor<int>({{1, 2}, {3}}, D{}), ShapeError, "ragged");
  CHECK_FAILS(tensor<int>({1, {2, 3}}, D{}), ShapeError, "ragged");
  CHECK_FAILS(tensor<uint8_t>({-1}, D{}), ValueError, "tensor: the scalar -1 does not fit in uint8");
}

DEVICE_TEST("from_pointer shares memory, and gives it back once") {
  const auto owner = arange<float>(6, D{});
  int releases = 0;
  {
    const auto row = from_pointer(owner.data() + 5, {2, 3}, {-3, -1}, D{}, [&] { ++releases; })[1];
    row *= 10;
    CHECK(releases == 0);
  }
  CHECK(releases == 1);
  CHECK(values(owner) == Values{0, 10, 20, 3, 4, 5});
  const float* released = nullptr;
  (void)from_pointer(owner.data(), {6}, {1}, D{}, [&](const float* data) { released = data; });
  CHECK(released == owner.data());
  owner.assign(from_pointer(owner.data() + 5, {6}, {-1}, D{}));
  CHECK(values(owner) == Values{5, 4, 3, 20, 10, 0});
  CHECK_FAILS(from_pointer<float>(nullptr, {1}, {1}, D{}), ValueError, "the pointer is null");
}

GPU_TEST("from_pointer refuses host memory as a GPU's") {
  float on_host = 0;
  CHECK_FAILS(from_pointer(&on_host, {1}, {1}, Cuda{}), ValueError, "not to memory of cuda:0");
}
