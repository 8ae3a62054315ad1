// Single elements and raw memory.
#include <span>
#include <utility>

#include "support/testing.h"

HOST_TEST("ref and span reach the elements themselves") {
  const auto x = arange<int>(12).view({3, 4});
  x.transpose(0, 1).flip(0).ref({0, -1}) = 99;
  CHECK(x.data()[11] == 99);
  CHECK(&x(1, 2).ref({}) == x.data() + 6);
  CHECK(x[1].span().data() == x.data() + 4);
  CHECK(x[1].span().size() == 4);
  CHECK(Tensor<float>().span().empty());
  CHECK(x.flip(1).stride(-1) == -1);
  CHECK(AnyTensor(x).stride(0) == 4);
  CHECK_FAILS(x.stride(2), IndexError, "stride");
  CHECK_FAILS(x.ref({3, 0}), IndexError, "ref: the index [3, 0] is out of range for the shape [3, 4]");
  CHECK_FAILS(x.ref({1}), IndexError, "one entry for each size");
  CHECK_FAILS(x.select(1, 0).span(), ValueError, "span: the tensor is not contiguous");
}

HOST_TEST("from_pointer takes contiguous memory, and const memory is read-only") {
  std::vector<float> numbers{1, 2, 3, 4, 5, 6};
  from_pointer(numbers.data(), {2, 3})(1, 0) += 10;
  CHECK(numbers[3] == 14);
  CHECK(from_pointer(numbers.data(), {}, {}).item() == 1);
  const float* released = nullptr;
  {
    const Tensor<float> x =
        from_pointer(std::as_const(numbers).data(), {3, 2}, Cpu{}, [&](const float* data) { released = data; });
    CHECK(x.is_read_only());
    CHECK(values(x.select(1, 1) * 2) == Values{4, 28, 12});
    CHECK(x.ref<const float>({2, 0}) == 5);
    CHECK(x.span<const float>().back() == 6);
    CHECK(x.kernel_view<2, const float>()(0, 1) == 2);
    CHECK_FAILS(x += 1, ValueError, "read-only");
    CHECK_FAILS(x.ref({0, 0}), ValueError, "ref: the memory is read-only");
    CHECK_FAILS(x.span(), ValueError, "span: the memory is read-only");
    CHECK_FAILS(x.kernel_view<2>(), ValueError, "kernel_view: the memory is read-only");
  }
  CHECK(released == numbers.data());
  CHECK_FAILS(from_pointer(numbers.data(), {-2, 3}), ShapeError, "from_pointer");
}

HOST_TEST("a kernel's view follows the strides") {
  const auto x = arange<int>(24).view({2, 3, 4}).permute({2, 0, 1}).flip(0);
  const View<const int, 3> view = x.kernel_view<3>();
  CHECK(view(1, 1, 2) == 12 + 8 + 2);
  CHECK(view.size(0) == 4);
  CHECK(view.stride(0) == -1);
  CHECK(view.numel() == 24);
  CHECK(x(0, 0, 0).kernel_view<0>()() == 3);
  CHECK(ones<Half>({2}).kernel_view<1>().as<uint16_t>()(1) == 0x3c00);
  CHECK_FAILS(x.kernel_view<2>(), ShapeError, "kernel_view: this needs 2 dimensions, but the shape is [4, 2, 3]");
}

DEVICE_TEST("item converts to the type that is asked for") {
  for (const DType dtype : all_dtypes) {
    const AnyTensor<D> one = cast(ones<int>({1, 1}, D{}), dtype);
    CHECK(one.template item<double>() == 1);
    CHECK(one.template item<uint8_t>() == 1);
  }
  CHECK(full<double>({}, -2.75, D{}).template item<int>() == -2);
  CHECK(AnyTensor(full<uint64_t>({}, UINT64_MAX, D{})).template item<uint64_t>() == UINT64_MAX);
  CHECK_FAILS(full<int>({}, 300, D{}).template item<int8_t>(), ValueError, "item: the scalar 300 does not fit in int8");
  CHECK_FAILS(full<std::complex<float>>({}, std::complex(1.0, 2.0), D{}).template item<float>(), ValueError,
              "does not fit");
  CHECK_FAILS(AnyTensor(ones<int>({2}, D{})).template item<int>(), ShapeError, "one element");
}
