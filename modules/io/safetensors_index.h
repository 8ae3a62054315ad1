// The index of a checkpoint in several .safetensors files. Failures are IoErrors that give the cause.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "file.h"

namespace wick::detail {

struct SafetensorsIndex {
  struct Entry {
    std::string tensor;
    std::string file;  ///< relative to the index's folder, and within it
  };

  std::vector<Entry> entries;
  std::map<std::string, std::string> metadata;  ///< numbers as their text; no lists or objects
};

SafetensorsIndex read_safetensors_index(ByteSource& input);

}  // namespace wick::detail
