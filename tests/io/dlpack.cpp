#include <dlpack/dlpack.h>

#include "support/testing.h"

namespace {

/// Another library's tensor of the numbers 0 to 3, which counts how often it is given back.
template <class D>
struct Foreign {
  Tensor<int, D> storage = arange<int>(4, D{});
  int64_t size = 4;
  int64_t stride = 1;
  int deletions = 0;
  DLManagedTensorVersioned managed{
      .version = {1, 0},
      .manager_ctx = &deletions,
      .deleter = [](DLManagedTensorVersioned* self) { ++*static_cast<int*>(self->manager_ctx); },
      .flags = 0,
      .dl_tensor = {
          storage.data(), {std::same_as<D, Cpu> ? kDLCPU : kDLCUDA, 0}, 1, {kDLInt, 32, 1}, &size, &stride, 0}};
};

template <class Error, class D, class Change>
void check_refused(const Change& change, const char* cause) {
  Foreign<D> foreign;
  change(foreign.managed);
  CHECK_FAILS(from_dlpack<D>(&foreign.managed), Error, cause);
  CHECK(foreign.deletions == 1);
}

}  // namespace

DEVICE_TEST("to_dlpack describes a view, and keeps its storage") {
  int releases = 0;
  const auto storage = arange<double>(6, D{});
  DLManagedTensorVersioned* lent =
      to_dlpack(from_pointer(storage.data(), {2, 3}, {3, 1}, D{}, [&] { ++releases; }).flip(1));
  const DLTensor& described = lent->dl_tensor;
  CHECK(lent->version.major == 1);
  CHECK(lent->flags == 0);
  CHECK(static_cast<char*>(described.data) + described.byte_offset == static_cast<void*>(storage.data() + 2));
  CHECK(described.device.device_type == (std::same_as<D, Cpu> ? kDLCPU : kDLCUDA));
  CHECK((described.dtype.code == kDLFloat && described.dtype.bits == 64 && described.dtype.lanes == 1));
  CHECK((described.ndim == 2 && described.shape[0] == 2 && described.shape[1] == 3));
  CHECK((described.strides[0] == 3 && described.strides[1] == -1));
  CHECK(releases == 0);
  lent->deleter(lent);
  CHECK(releases == 1);
}

DEVICE_TEST("every dtype and any view goes through DLPack and back") {
  Draw draw(71);
  for (const DType dtype : all_dtypes) {
    for (const Shape& shape : {Shape{}, Shape{0, 3}, Shape{3, 4, 2}}) {
      const auto x = mirror<D>(draw.strided(shape, dtype));
      const auto back = from_dlpack<D>(to_dlpack(x));
      CHECK(back.dtype() == dtype);
      CHECK(back.shape() == shape);
      CHECK(values(back) == values(x));
      back.assign(1);
      CHECK(values(x) == Values(shape.numel(), 1));
    }
  }
}

DEVICE_TEST("from_dlpack honours strides, the byte offset and the lifetime") {
  Foreign<D> reversed;
  reversed.stride = -1;
  reversed.managed.dl_tensor.data = reversed.storage.data() + 3;
  {
    const auto last = get<int>(from_dlpack<D>(&reversed.managed)).narrow(0, 0, 4);
    CHECK(values(last) == Values{3, 2, 1, 0});
    CHECK(last.data() == reversed.storage.data() + 3);
    CHECK(reversed.deletions == 0);
  }
  CHECK(reversed.deletions == 1);

  Foreign<D> offset;
  offset.size = 2;
  offset.managed.dl_tensor.byte_offset = 8;
  offset.managed.dl_tensor.strides = nullptr;
  offset.managed.deleter = nullptr;
  CHECK(values(from_dlpack<D>(&offset.managed)) == Values{2, 3});
}

DEVICE_TEST("nothing writes to a tensor that was lent as read-only") {
  Foreign<D> foreign;
  foreign.managed.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  const auto x = get<int>(from_dlpack<D>(&foreign.managed));
  const auto first = zeros<int64_t>({1}, D{});
  CHECK(x.flip(0).is_read_only());
  CHECK_FAILS(x[1].assign(7), ValueError, "read-only");
  CHECK_FAILS(x.assign(ones<int>({4})), ValueError, "read-only");
  CHECK_FAILS(x += 1, ValueError, "read-only");
  CHECK_FAILS(index_fill(x, 0, first, 7), ValueError, "read-only");
  CHECK_FAILS(masked_fill(x, x > 0, 7), ValueError, "read-only");
  if constexpr (std::same_as<D, Cpu>) {
    CHECK_FAILS(apply1(x, [](int& element) { element = 7; }), ValueError, "read-only");
  } else {
    CHECK_FAILS(apply1(x, "x = 7"), ValueError, "read-only");
  }
  CHECK(from_dlpack<D>(to_dlpack(x)).is_read_only());
  CHECK(values(x.clone() += 1) == Values{1, 2, 3, 4});
  CHECK(values(foreign.storage) == Values{0, 1, 2, 3});
}

DEVICE_TEST("from_dlpack gives back what it refuses") {
  using Managed = DLManagedTensorVersioned;
  check_refused<ValueError, D>([](Managed& m) { m.version.major = 2; }, "version 2.0");
  check_refused<DTypeError, D>([](Managed& m) { m.dl_tensor.dtype.lanes = 4; }, "code 0, 32 bits and 4 lanes");
  check_refused<ShapeError, D>([](Managed& m) { m.dl_tensor.ndim = 17; }, "0 to 16 dimensions");
  check_refused<ShapeError, D>([](Managed& m) { m.dl_tensor.shape[0] = -1; }, "negative");
  check_refused<ValueError, D>([](Managed& m) { m.dl_tensor.byte_offset = 2; }, "aligned to 4 bytes");
  check_refused<ValueError, D>([](Managed& m) { m.dl_tensor.data = nullptr; }, "the pointer is null");
  check_refused<DeviceError, D>([](Managed& m) { m.dl_tensor.device.device_type = kDLMetal; }, "device type 8");
  check_refused<DeviceError, D>(
      [](Managed& m) { m.dl_tensor.device.device_type = std::same_as<D, Cpu> ? kDLCUDA : kDLCPU; },
      "so call from_dlpack<");
  CHECK_FAILS(from_dlpack<D>(nullptr), ValueError, "null");
}
