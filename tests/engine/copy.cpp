#include <span>

#include "support/testing.h"

namespace {

/// What a small value becomes in `dtype`.
Wide converted(Wide value, DType from, DType to) {
  if (to == DType::Bool) return value == Wide{0} ? 0 : 1;
  if (to >= DType::Complex64) return value;
  if (to >= DType::Float16) return value.real();
  const long double whole = std::trunc(value.real());
  if (to < DType::UInt8 || whole >= 0) return whole;
  return from >= DType::Float16 ? 0 : whole + std::ldexp(1.0L, static_cast<int>(8 * size_of(to)));
}

}  // namespace

DEVICE_TEST("casts between all dtypes") {
  Draw draw(2);
  for (const DType from : all_dtypes) {
    const Values source = draw.values(9001, from);
    const auto x = host_tensor(source, {9001}, from).to(D{});
    for (const DType to : all_dtypes) {
      INFO(from, " to ", to);
      Values expected;
      for (const Wide value : source) expected.push_back(converted(value, from, to));
      const auto result = cast(x, to);
      CHECK(result.dtype() == to);
      CHECK(values(result) == expected);
    }
  }
}

DEVICE_TEST("floats saturate as integers, and integers wrap") {
  for (const DType dtype : {DType::Float32, DType::Float64}) {
    const auto x = host_tensor({not_a_number, inf, -inf, 1e30, -1e30, -0.9, 2147483648.0}, {7}, dtype).to(D{});
    CHECK(values(cast<int8_t>(x)) == Values{0, 127, -128, 127, -128, 0, 127});
    CHECK(values(cast<uint8_t>(x)) == Values{0, 255, 0, 255, 0, 0, 255});
    CHECK(values(cast<int32_t>(x)) == Values{0, 0x1p31 - 1, -0x1p31, 0x1p31 - 1, -0x1p31, 0, 0x1p31 - 1});
    CHECK(values(cast<int64_t>(x)) == Values{0, 0x1p63L - 1, -0x1p63, 0x1p63L - 1, -0x1p63, 0, 0x1p31});
    CHECK(values(cast<uint64_t>(x)) == Values{0, 0x1p64L - 1, 0, 0x1p64L - 1, 0, 0, 0x1p31});
    CHECK(values(cast<bool>(x)) == Values{1, 1, 1, 1, 1, 1, 1});
  }
  CHECK(values(cast<uint8_t>(tensor<int>({-1, 256, 300}, D{}))) == Values{255, 0, 44});
}

DEVICE_TEST("rows of each length around a vector's are copied forwards and backwards, and no further") {
  constexpr int64_t room = 140;
  for (const DType dtype : {DType::UInt8, DType::Float16, DType::Float32, DType::Complex128}) {
    for (int64_t length = 1; length < room - 3; ++length) {
      INFO(dtype, " ", length);
      const auto source = cast(arange<int>(1, length + 1, D{}), dtype);
      const auto target = cast(zeros<int>({2, room}, D{}), dtype);
      target[0].narrow(0, 3, length).assign(source);
      target[1].narrow(0, 3, length).assign(source.flip(0));
      Values expected(2 * room);
      for (int64_t place = 0; place < length; ++place) {
        expected[3 + place] = place + 1;
        expected[room + 3 + place] = length - place;
      }
      REQUIRE(values(target) == expected);
    }
  }
}

DEVICE_TEST("assign copies between any strides and touches nothing else") {
  Draw draw(3);
  for (int round = 0; round < 600; ++round) {
    const auto dtype =
        draw.one_of<DType>({DType::UInt8, DType::Float16, DType::Float32, DType::Int64, DType::Complex128});
    const Shape shape = draw.shape(4, 40000);
    const AnyTensor<> source = draw.strided(draw.narrower(shape), dtype);
    const AnyTensor<> before = draw.strided(Values(shape.numel()), shape, dtype);
    INFO(dtype, source.shape(), source.strides(), " into ", shape, before.strides());
    const Values expected = broadcast_values(source, shape);
    const AnyTensor<D> target = mirror<D>(before);
    target.assign(mirror<D>(source));

    const auto [storage, offset] = storage_of(before);
    const AnyTensor<> after = target.as_strided(storage.shape(), storage.strides(), 0).to(Cpu{});
    REQUIRE(values(after.as_strided(shape, before.strides(), offset)) == expected);
    const auto nonzeros = [](const Values& all) { return all.size() - std::ranges::count(all, Wide{0}); };
    REQUIRE(nonzeros(values(after)) == nonzeros(expected));
  }
}

DEVICE_TEST("assign takes a source on any device, in any dtype") {
  const auto target = zeros<double>({2, 2}, D{});
  target.transpose(0, 1).assign(tensor<int>({1, 0, 2})[Slice{.step = 2}]);
  CHECK(values(target) == Values{1, 1, 2, 2});
  CHECK(values(zeros<int>({2, 2}).assign(target.flip(0))) == Values{2, 2, 1, 1});
  CHECK_FAILS(target[0].assign(target), ShapeError,
              "assign: a result of shape [2, 2] does not fit the target's shape [2]");
  CHECK_FAILS(zeros<uint8_t>({1}, D{}).assign(256), ValueError, "assign: the scalar 256 does not fit in uint8");
}

DEVICE_TEST("writing over an input gives what copying it first would") {
  const auto square = tensor<int>({{1, 2}, {3, 4}}, D{});
  square += square.transpose(0, 1);
  CHECK(values(square) == Values{2, 5, 5, 8});
  const auto line = tensor<int>({1, 2, 3, 4}, D{});
  line[Slice{.start = 1}] += line[Slice{.stop = -1}];
  CHECK(values(line) == Values{1, 3, 5, 7});

  const auto many = arange<int>(1, 100001, D{});
  many.assign(many.flip(0));
  many -= many[0];
  many += many;
  Values expected;
  for (int index = 0; index < 100000; ++index) expected.emplace_back(-2 * index);
  CHECK(values(many) == expected);
}

DEVICE_TEST("a view whose elements share memory cannot be written") {
  const auto one = zeros<float>({1}, D{});
  CHECK_FAILS(one.expand({3}) += 1, ValueError, "add: cannot write to a view, whose elements may share memory");
  CHECK_FAILS(zeros<float>({4}, D{}).unfold(0, 2, 1).assign(1), ValueError, "assign: cannot write");
  CHECK(one.item() == 0);
  one.expand({1, 1}) += 1;
  CHECK(one.item() == 1);
}

GPU_TEST("a long copy of ordinary memory arrives whole, in the stream's order") {
  const StreamGuard guard{Stream{}};
  for (const int64_t count : {(1 << 21) - 1, 1 << 21, (5 << 20) + 3}) {
    std::vector<int32_t> numbers(count + 1);
    std::iota(numbers.begin(), numbers.end(), -1);
    const auto on_gpu = from_pointer(numbers.data() + 1, {count}).to(Cuda{});
    CHECK(equal(on_gpu, arange<int32_t>(count, Cuda{})));
    on_gpu -= 1;
    numbers.pop_back();
    CHECK((on_gpu.to_vector() == numbers));
    CHECK(std::ranges::equal(on_gpu.to(Cpu{}).pin_memory().to(Cuda{}).to(Cpu{}).span(), numbers));
  }
  const auto host = ones<float>({1 << 22});
  CHECK_FAILS(Graph::capture([&] { (void)host.to(Cuda{}); }), ValueError, "to: a graph cannot capture");
}
