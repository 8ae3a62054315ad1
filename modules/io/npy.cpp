module;

#include <algorithm>
#include <span>

#include "core/array.h"
#include "io/file.h"
#include "io/npy_header.h"
#include "io/replacing_file.h"

module wick;

import :stored;

namespace wick {
namespace detail {

Array read_npy(std::string_view operation, ByteSource& input) {
  NpyHeader header = read_npy_header(input);
  if (header.fortran_order) std::ranges::reverse(header.shape);
  Array array = read_elements(operation, input, header.shape, header.dtype);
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
