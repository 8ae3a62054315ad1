#include <sstream>
#include <variant>

#include "support/testing.h"

static_assert(std::is_assignable_v<Tensor<float>&, Tensor<float>> &&
              !std::is_assignable_v<Tensor<float>, Tensor<float>>);
static_assert(!std::is_assignable_v<AnyTensor<>, AnyTensor<>>);
static_assert(std::is_convertible_v<Tensor<Half, Cuda>, AnyTensor<Cuda>> &&
              !std::is_convertible_v<Tensor<Half, Cuda>, AnyTensor<>>);
static_assert(std::variant_size_v<AnyTensor<>::Variant> == 15);

DEVICE_TEST("copies alias, and clones do not") {
  const auto x = tensor<int>({{1, 2, 3}, {4, 5, 6}}, D{});
  const auto alias = x;  // NOLINT(performance-unnecessary-copy-initialization)
  const auto copy = x.clone();
  alias[0].assign(9);
  CHECK(x.to_vector() == std::vector{9, 9, 9, 4, 5, 6});
  CHECK(copy.to_vector() == std::vector{1, 2, 3, 4, 5, 6});
  CHECK(x.contiguous().data() == x.data());
  CHECK(x.to(D{}).data() == x.data());
  CHECK(x.device() == D{});
  CHECK(x.strides() == Strides{3, 1});
  CHECK(x.size(-1) == 3);
  CHECK(x.at({1, -1}) == 6);
  CHECK(x(1, 0).item() == 4);
  CHECK_FAILS(x.item(), ShapeError, "item: the tensor must have one element, but has the shape [2, 3]");
  CHECK_FAILS(x.at({2, 0}), IndexError, "at: the index [2, 0] is out of range for the shape [2, 3]");
  CHECK_FAILS(x.at({1}), IndexError, "one entry for each size");
  CHECK_FAILS(x.size(2), IndexError, "size: dimension 2 is out of range");
}

DEVICE_TEST("a new or moved-from tensor is empty") {
  auto x = ones<bool>({2}, D{});
  const auto taken = std::move(x);
  CHECK(taken.to_vector() == std::vector{true, true});
  CHECK(x.shape() == Shape{0});  // NOLINT(bugprone-use-after-move)
  CHECK((Tensor<double, D>{} + 1).to_vector().empty());
  CHECK(AnyTensor<D>{}.numel() == 0);
}

DEVICE_TEST("AnyTensor holds a tensor of any dtype") {
  const auto typed = arange<int16_t>(4, D{});
  const AnyTensor<D> any = typed;
  CHECK(any.dtype() == DType::Int16);
  CHECK(get<int16_t>(any).data() == typed.data());
  CHECK(any.visit([]<class T>(const Tensor<T, D>&) { return sizeof(T); }) == 2);
  CHECK(cast<double>(any.reshape({2, 2})[1]).to_vector() == std::vector{2.0, 3.0});
  CHECK((any * 0.5).dtype() == DType::Float32);
  CHECK((any < 2).to_vector() == std::vector{true, true, false, false});
  CHECK_FAILS(get<float>(any), DTypeError, "get: the tensor holds int16, not float32");
}

DEVICE_TEST("sizes past the limits are refused, and the library goes on") {
  CHECK_FAILS(empty<float>({2, -1}, D{}), ShapeError, "empty: the shape [2, -1] has a negative size");
  CHECK_FAILS(zeros<double>({int64_t{1} << 31, int64_t{1} << 31}, D{}), ShapeError, "overflows");
  CHECK_FAILS(empty<float>({0, int64_t{1} << 62}, D{}), ShapeError, "overflows");
  CHECK_FAILS(empty<float>({int64_t{1} << 50}, D{}), OutOfMemory, "empty: no room for a float32 tensor");
  const auto column = ones<float>({1}, D{}).expand({int64_t{1} << 40, 1});
  CHECK_FAILS(column + column.transpose(0, 1), ShapeError, "add: the size of a float32 tensor");
  CHECK(sum(ones<float>({5}, D{})).item() == 5);
}

DEVICE_TEST("more than 2^31 elements") {
  constexpr int64_t count = (int64_t{1} << 31) + 6;
  const auto x = zeros<uint8_t>({count}, D{});
  x[-1].assign(7);
  x += 1;
  CHECK(sum(x).item() == count + 7);
  CHECK(x[Slice{.start = -3}].to_vector() == std::vector<uint8_t>{1, 1, 8});
  CHECK(x.flip(0)[Slice{.step = count - 1}].to_vector() == std::vector<uint8_t>{8, 1});
  CHECK(sum(x.view({2, -1}), {.dims = {1}}).to_vector() == std::vector{count / 2, count / 2 + 7});
}

DEVICE_TEST("tensors print as nested lists") {
  const std::string end = std::same_as<D, Cpu> ? ")" : ", device=cuda:0)";
  const auto x = tensor<float>({{1, -2.5}, {300, 0.125}}, D{});
  CHECK(std::format("{}", x) == "tensor([[    1,  -2.5],\n        [  300, 0.125]], dtype=float32" + end);
  CHECK(std::format("{:.1f}", x[0]) == "tensor([ 1.0, -2.5], dtype=float32" + end);
  CHECK(std::format("{}", AnyTensor<D>(tensor<int8_t>(65, D{}))) == "tensor(65, dtype=int8" + end);
  CHECK(to_string(x[0] > 0) == "tensor([ true, false], dtype=bool" + end);
  CHECK(to_string(tensor<std::complex<float>>(std::complex(1.0, -2.0), D{})) == "tensor(1-2i, dtype=complex64" + end);
  CHECK(to_string(empty<Half>({0, 3}, D{})) == "tensor([], shape=[0, 3], dtype=float16" + end);
  CHECK(to_string(arange<int>(2000, D{})) ==
        "tensor([   0,    1,    2, ..., 1997, 1998, 1999], shape=[2000], dtype=int32" + end);
  CHECK(to_string(zeros<int>({2, 1, 1}, D{})) == "tensor([[[0]],\n\n        [[0]]], dtype=int32" + end);
  std::ostringstream stream;
  stream << x << x.shape() << x.dtype() << Cpu{};
  CHECK(stream.str() == to_string(x) + "[2, 2]float32cpu");
}
