module;

#include <algorithm>
#include <functional>
#include <optional>
#include <span>

#include "core/array.h"
#include "core/error.h"
#include "io/file.h"
#include "io/npy_header.h"
#include "io/replacing_file.h"

module wick;

import :stored;

namespace wick {
namespace detail {

namespace {

/// The file's shape is reversed for Fortran's order.
Array in_native_form(Array array, const NpyHeader& header) {
  if (header.big_endian) {
    const std::span bytes(array.data, array.numel() * array.element_size());
    const size_t width = size_of(real_dtype(header.dtype));
    for (size_t start = 0; start < bytes.size(); start += width) std::ranges::reverse(bytes.subspan(start, width));
  }
  if (header.fortran_order) {
    std::ranges::reverse(array.shape);
    std::ranges::reverse(array.strides);
  }
  return array;
}

}  // namespace

Array read_npy(std::string_view operation, ByteSource& input) {
  NpyHeader header = read_npy_header(input);
  if (header.fortran_order) std::ranges::reverse(header.shape);
  return in_native_form(read_elements(operation, input, header.shape, header.dtype), header);
}

Array load_npy_rows(const Path& path, const std::function<Slice(DType, const Shape&)>& choose) {
  constexpr std::string_view operation = "load_npy";
  return reading(operation, path, [&] {
    InputFile file(path.string());
    NpyHeader header = read_npy_header(file);
    require_elements(operation, file, header.shape, header.dtype);
    if (header.shape.empty()) throw IoError("it holds a single number, and so no rows");
    const Slice chosen = choose(header.dtype, header.shape);
    const int64_t rows = header.shape[0];
    const int64_t first = chosen.start.value_or(0);
    header.shape[0] = chosen.stop.value_or(rows) - first;
    const int64_t in_row = Shape(std::span(header.shape).subspan(1)).numel();
    const int64_t size = size_of(header.dtype);
    const int64_t start = file.position();
    if (!header.fortran_order) {
      file.seek(start + first * in_row * size);
      return in_native_form(read_elements(operation, file, header.shape, header.dtype), header);
    }
    std::ranges::reverse(header.shape);
    const Array array = allocate(operation, header.shape, header.dtype, DeviceId::Cpu);
    for (int64_t column = 0; column < in_row && array.numel() > 0; ++column) {
      file.seek(start + (column * rows + first) * size);
      assign(select(view(array, {in_row, -1}), 0, column),
             read_elements(operation, file, {header.shape[-1]}, header.dtype));
    }
    return in_native_form(array, header);
  });
}

void for_each_saved_part(const Array& array, const std::function<void(std::string_view)>& write) {
  for (Pieces pieces(array); const auto piece = pieces.next();) write(bytes_of(*piece));
}

void save_npy(const Path& path, const Array& array) {
  writing("save_npy", path, [&](ReplacingFile& file) {
    file.write(npy_preamble(array.dtype, array.shape));
    write_elements(file, array);
  });
}

}  // namespace detail

AnyTensor<Cpu> load_npy(const Path& path) {
  return detail::reading("load_npy", path, [&] {
    detail::InputFile file(path.string());
    return AnyTensor<Cpu>(detail::read_npy("load_npy", file));
  });
}

}  // namespace wick
