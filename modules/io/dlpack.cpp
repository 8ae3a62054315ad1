module;

#include <dlpack/dlpack.h>

#include <memory>
#include <tuple>

#include "core/array.h"
#include "core/error.h"
#include "core/format_text.h"

module wick;

namespace wick::detail {
namespace {

constexpr std::string_view importing = "from_dlpack";

DLDataType dlpack_type(DType dtype) {
  const auto code = [&] {
    if (dtype == DType::Bool) return kDLBool;
    if (dtype == DType::BFloat16) return kDLBfloat;
    if (kind_of(dtype) == Kind::Integer) return is_signed_integer(dtype) ? kDLInt : kDLUInt;
    return kind_of(dtype) == Kind::Real ? kDLFloat : kDLComplex;
  };
  return {static_cast<uint8_t>(code()), static_cast<uint8_t>(8 * size_of(dtype)), 1};
}

DType dtype_from(DLDataType type) {
  for (int number = 0; number < dtype_count; ++number) {
    const DLDataType known = dlpack_type(static_cast<DType>(number));
    if (known.code == type.code && known.bits == type.bits && type.lanes == 1) return static_cast<DType>(number);
  }
  throw DTypeError(format_text("{}: the type with code {}, {} bits and {} lanes is not supported", importing, type.code,
                               type.bits, type.lanes));
}

DeviceId device_from(DLDevice device, bool is_for_cpu) {
  const int type = device.device_type;
  const bool is_on_cpu = type == kDLCPU || type == kDLCUDAHost;
  if (!is_on_cpu && type != kDLCUDA && type != kDLCUDAManaged)
    throw DeviceError(format_text("{}: the device type {} is not supported", importing, type));
  if (type != kDLCUDAManaged && is_on_cpu != is_for_cpu) {
    throw DeviceError(format_text("{0}: the tensor is on {1}, so call {0}<{2}>", importing,
                                  is_on_cpu ? "the CPU" : "a GPU", is_on_cpu ? "Cpu" : "Cuda"));
  }
  return is_for_cpu ? DeviceId::Cpu : device_id(type == kDLCUDA ? Cuda{device.device_id} : Cuda{});
}

Shape list_from(const int64_t* numbers, int count) {
  Shape list;
  for (int dim = 0; dim < count; ++dim) list.push_back(numbers[dim]);
  return list;
}

void give_back(DLManagedTensorVersioned* managed) {
  if (managed->deleter != nullptr) managed->deleter(managed);
}

/// What is lent: the description, and the array that it points into.
struct Loan {
  Array array;
  DLManagedTensorVersioned managed{};  // NOLINT(bugprone-invalid-enum-default-initialization): to_dlpack fills it
};

}  // namespace

DLManagedTensorVersioned* to_dlpack(const Array& array) {
  if (array.memory) array.memory->record_stream();
  auto* loan = new Loan{array};
  const bool is_on_cpu = array.device == DeviceId::Cpu;
  loan->managed = {
      .version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
      .manager_ctx = loan,
      .deleter = [](DLManagedTensorVersioned* self) { delete static_cast<Loan*>(self->manager_ctx); },
      .flags = array.is_read_only() ? DLPACK_FLAG_BITMASK_READ_ONLY : 0,
      .dl_tensor = {.data = array.numel() > 0 ? array.data : nullptr,
                    .device = {is_on_cpu ? kDLCPU : kDLCUDA, is_on_cpu ? 0 : static_cast<int>(array.device)},
                    .ndim = array.ndim(),
                    .dtype = dlpack_type(array.dtype),
                    .shape = loan->array.shape.begin(),
                    .strides = loan->array.strides.begin(),
                    .byte_offset = 0},
  };
  return &loan->managed;
}

Array from_dlpack(DLManagedTensorVersioned* managed, bool is_for_cpu) {
  if (managed == nullptr) throw ValueError(format_text("{}: the pointer is null", importing));
  std::unique_ptr<DLManagedTensorVersioned, decltype(&give_back)> owner(managed, give_back);
  if (const auto [major, minor] = managed->version; major != DLPACK_MAJOR_VERSION) {
    throw ValueError(format_text("{}: version {}.{} of DLPack is not supported, only {}.x", importing, major, minor,
                                 DLPACK_MAJOR_VERSION));
  }
  const DLTensor& tensor = managed->dl_tensor;
  if (tensor.ndim < 0 || tensor.ndim > Shape::max_size) {
    throw ShapeError(
        format_text("{}: a tensor has 0 to {} dimensions, got {}", importing, Shape::max_size, tensor.ndim));
  }
  if (tensor.ndim > 0 && tensor.shape == nullptr) throw ValueError(format_text("{}: the shape is null", importing));
  const DType dtype = dtype_from(tensor.dtype);
  const Shape shape = list_from(tensor.shape, tensor.ndim);
  check_shape(importing, shape, dtype);
  const Strides strides =
      tensor.strides == nullptr ? contiguous_strides(shape) : list_from(tensor.strides, tensor.ndim);
  std::byte* first = tensor.data == nullptr ? nullptr : static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  Array array = from_pointer(importing, first, shape, strides, dtype, device_from(tensor.device, is_for_cpu),
                             [managed](void*) { give_back(managed); });
  std::ignore = owner.release();  // the array has it now
  if ((managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0) array.memory->make_read_only();
  return array;
}

}  // namespace wick::detail
