module;

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "core/array.h"
#include "core/error.h"
#include "io/replacing_file.h"
#include "io/safetensors_header.h"
#include "io/safetensors_index.h"

module wick;

import :stored;

namespace wick {
namespace detail {
namespace {

Array widened(const Array& codes, const Float8Format& format) {
  Array values = allocate("load_safetensors", codes.shape, DType::BFloat16, DeviceId::Cpu);
  std::transform(codes.as<uint8_t>(), codes.as<uint8_t>() + codes.numel(), values.as<uint16_t>(),
                 [bits = format.widened()](uint8_t code) { return bits[code]; });
  return values;
}

class SafetensorsMembers final : public Members {
 public:
  explicit SafetensorsMembers(const Path& path) : Members("load_safetensors", path), file_(path.string()) {
    file_.wait_until_writes_show();
    SafetensorsHeader header = read_safetensors_header(file_);
    metadata = std::move(header.metadata);
    tensors_ = std::move(header.tensors);
    for (size_t number = 0; number < tensors_.size(); ++number) add(tensors_[number].name, number);
  }

 private:
  Array read(size_t number) const override {
    const StoredTensor& tensor = tensors_[number];
    if (!tensor.refusal.empty()) throw IoError(tensor.refusal);
    InputFile input = file_;
    input.seek(file_.position() + tensor.begin);
    const Array stored = read_elements("load_safetensors", input, tensor.shape, tensor.dtype);
    return tensor.float8 != nullptr ? widened(stored, *tensor.float8) : stored;
  }

  InputFile file_;  ///< at the start of the data
  std::vector<StoredTensor> tensors_;
};

/// The tensors that an index names, each from the file that it names.
class IndexedMembers final : public Members {
 public:
  explicit IndexedMembers(const Path& path) : Members("load_safetensors", path) {
    InputFile input(path.string());
    SafetensorsIndex index = read_safetensors_index(input);
    metadata = std::move(index.metadata);
    entries_ = std::move(index.entries);
    const std::string folder = path.string().substr(0, path.string().rfind('/') + 1);
    for (size_t number = 0; number < entries_.size(); ++number) {
      const auto& [tensor, file] = entries_[number];
      if (!shard(folder, file).contains(tensor))
        throw IoError("it says that " + excerpt(file) + " has the tensor " + excerpt(tensor) + ", which it has not");
      add(tensor, number);
    }
  }

 private:
  const Members& shard(const std::string& folder, const std::string& file) {
    try {
      const auto [place, is_new] = shards_.try_emplace(file, folder + file);
      if (is_new) metadata.insert(place->second.metadata.begin(), place->second.metadata.end());
      return place->second;
    } catch (const IoError& cause) {
      throw IoError("its shard " + excerpt(file) + ": " + cause.what());
    }
  }

  Array read(size_t number) const override { return shards_.at(entries_[number].file).at(entries_[number].tensor); }

  std::vector<SafetensorsIndex::Entry> entries_;
  std::map<std::string, SafetensorsMembers> shards_;
};

void write_safetensors(ReplacingFile& file, const NamedTensors& tensors, const Metadata& metadata) {
  check_distinct(tensors);
  const std::vector<Array>& arrays = tensors.arrays().items;
  // With the widest elements first, all are aligned for readers that map the file.
  std::vector<size_t> order(arrays.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t number) { return arrays[number].element_size(); });

  SafetensorsHeader header{std::vector<StoredTensor>(arrays.size()), metadata};
  int64_t end = 0;
  for (const size_t number : order) {
    const Array& array = arrays[number];
    const int64_t begin = std::exchange(end, end + array.numel() * array.element_size());
    header.tensors[number] = {tensors.names()[number], array.dtype, array.shape, begin, end};
  }
  file.write(safetensors_preamble(header));
  for (const size_t number : order) write_elements(file, arrays[number]);
}

}  // namespace
}  // namespace detail

TensorFile load_safetensors(const Path& path) {
  return detail::reading("load_safetensors", path, [&] {
    if (path.string().ends_with(".json")) return TensorFile(std::make_shared<detail::IndexedMembers>(path));
    return TensorFile(std::make_shared<detail::SafetensorsMembers>(path));
  });
}

void save_safetensors(const Path& path, const NamedTensors& tensors, const SafetensorsOptions& options) {
  detail::writing("save_safetensors", path,
                  [&](detail::ReplacingFile& file) { detail::write_safetensors(file, tensors, options.metadata); });
}

void save_safetensors(const Path& path, const NamedTensors& tensors) { save_safetensors(path, tensors, {}); }

}  // namespace wick
