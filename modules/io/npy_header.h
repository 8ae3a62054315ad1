// The header of a .npy file: a Python dict literal. Failures are IoErrors that give the cause.
#pragma once

#include <string>
#include <string_view>

#include "core/dtype.h"
#include "core/shape.h"
#include "file.h"

namespace wick::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

struct NpyHeader {
  DType dtype = DType::Float32;
  Shape shape;
  bool fortran_order = false;
  bool big_endian = false;
};

/// Reads everything that precedes the data.
NpyHeader read_npy_header(ByteSource& input);

/// Everything that precedes the data in a row-major file of version 1.0.
std::string npy_preamble(DType dtype, const Shape& shape);

}  // namespace wick::detail
