// Copies that leave a device. Those within one are pointwise programs.
module;

#include <complex>
#include <format>
#include <vector>

#include "backend/backend.h"

module wick;

namespace wick::detail {
namespace {

void transfer(const Array& source, const Array& target) {
  if (source.numel() == 0) return;
  backend_of(source.device == DeviceId::Cpu ? target.device : source.device).transfer(source, target);
}

/// Writes the elements in row-major order to host memory.
void read_elements(const Array& array, void* elements) {
  transfer(contiguous(array), {.data = static_cast<std::byte*>(elements),
                               .shape = array.shape,
                               .strides = contiguous_strides(array.shape),
                               .dtype = array.dtype});
}

}  // namespace

Array clone(const Array& array) {
  Array copy = allocate("clone", array.shape, array.dtype, array.device);
  assign(copy, array);
  return copy;
}

Array contiguous(const Array& array) { return is_contiguous(array) ? array : clone(array); }

Array to_device(const Array& array, DeviceId device) {
  if (array.device == device) return array;
  Array copy = allocate("to", array.shape, array.dtype, device);
  transfer(contiguous(array), copy);
  return copy;
}

void read_item(const Array& array, void* item) {
  if (array.numel() != 1) {
    throw ShapeError(std::format("item: the tensor must have one element, but has the shape {}", array.shape));
  }
  read_elements(array, item);
}

template <class T>
std::vector<T> to_vector(const Array& array) {
  std::vector<If<is_same<T, bool>, uint8_t, T>> elements(array.numel());
  read_elements(array, elements.data());
  if constexpr (is_same<T, bool>) {
    return {elements.begin(), elements.end()};
  } else {
    return elements;
  }
}

template std::vector<bool> to_vector(const Array&);
template std::vector<int8_t> to_vector(const Array&);
template std::vector<int16_t> to_vector(const Array&);
template std::vector<int32_t> to_vector(const Array&);
template std::vector<int64_t> to_vector(const Array&);
template std::vector<uint8_t> to_vector(const Array&);
template std::vector<uint16_t> to_vector(const Array&);
template std::vector<uint32_t> to_vector(const Array&);
template std::vector<uint64_t> to_vector(const Array&);
template std::vector<Half> to_vector(const Array&);
template std::vector<BFloat16> to_vector(const Array&);
template std::vector<float> to_vector(const Array&);
template std::vector<double> to_vector(const Array&);
template std::vector<std::complex<float>> to_vector(const Array&);
template std::vector<std::complex<double>> to_vector(const Array&);

}  // namespace wick::detail
