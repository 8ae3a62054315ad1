// The header of a .safetensors file: its length, and JSON. Failures are IoErrors that give the cause.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/dtype.h"
#include "core/shape.h"
#include "file.h"
#include "float8.h"

namespace wick::detail {

struct StoredTensor {
  std::string name;
  DType dtype = DType::UInt8;
  Shape shape{};
  int64_t begin = 0;  ///< in bytes, from the end of the header
  int64_t end = 0;
  std::string refusal{};                 ///< why it cannot be read, if it cannot
  const Float8Format* float8 = nullptr;  ///< if any, the dtype stands for its bytes
};

struct SafetensorsHeader {
  std::vector<StoredTensor> tensors;
  std::map<std::string, std::string> metadata;
};

/// Also checks that the tensors' sizes match their shapes, and that they fill the rest of the input exactly.
SafetensorsHeader read_safetensors_header(ByteSource& input);

/// Everything that precedes the data, padded to a multiple of 8 bytes.
std::string safetensors_preamble(const SafetensorsHeader& header);

}  // namespace wick::detail
