module;

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "core/array.h"
#include "io/replacing_file.h"
#include "io/safetensors_header.h"

module wick;

import :stored;

namespace wick {
namespace detail {
namespace {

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
    return read_elements("load_safetensors", input, tensor.shape, tensor.dtype);
  }

  InputFile file_;  ///< at the start of the data
  std::vector<StoredTensor> tensors_;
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
  return detail::reading("load_safetensors", path,
                         [&] { return TensorFile(std::make_shared<detail::SafetensorsMembers>(path)); });
}

void save_safetensors(const Path& path, const NamedTensors& tensors, const SafetensorsOptions& options) {
  detail::writing("save_safetensors", path,
                  [&](detail::ReplacingFile& file) { detail::write_safetensors(file, tensors, options.metadata); });
}

void save_safetensors(const Path& path, const NamedTensors& tensors) { save_safetensors(path, tensors, {}); }

}  // namespace wick
