#include "safetensors_header.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/error.h"

namespace wick::detail {
namespace {

using Json = nlohmann::json;

constexpr uint64_t longest_header = 100'000'000;
constexpr std::string_view metadata_key = "__metadata__";

/// In the order of DType. Complex128 has no name.
constexpr std::array<std::string_view, dtype_count> type_names{"BOOL", "I8",  "I16",  "I32", "I64", "U8",  "U16", "U32",
                                                               "U64",  "F16", "BF16", "F32", "F64", "C64", ""};

[[noreturn]] void refuse(const std::string& name, const std::string& cause) {
  throw IoError("the header's entry " + excerpt(name) + " " + cause);
}

std::vector<int64_t> sizes_in(const Json& entry, const std::string& name, const std::string& key) {
  const auto is_size = [](const Json& value) {
    return value.is_number_unsigned() && value.get<uint64_t>() <= INT64_MAX;
  };
  const auto list = entry.find(key);
  if (list == entry.end() || !list->is_array() || !std::all_of(list->begin(), list->end(), is_size))
    refuse(name, "needs a list of whole numbers from 0 to 2^63 - 1 as its " + key);
  return *list;
}

void check_size(const StoredTensor& tensor) {
  int64_t bytes = std::ranges::count(tensor.shape, 0) > 0 ? 0 : size_of(tensor.dtype);
  for (const int64_t size : tensor.shape) {
    if (__builtin_mul_overflow(bytes, size, &bytes)) refuse(tensor.name, "has a shape whose size overflows");
  }
  if (bytes == tensor.end - tensor.begin) return;
  refuse(tensor.name, "is " + std::string(tensor.float8 != nullptr ? tensor.float8->name : name_of(tensor.dtype)) +
                          " of shape " + to_string(tensor.shape) + ", which needs " + std::to_string(bytes) +
                          " bytes, but its offsets span " + std::to_string(tensor.end - tensor.begin));
}

StoredTensor stored_tensor(const std::string& name, const Json& entry) {
  const auto type = entry.find("dtype");
  if (type == entry.end() || !type->is_string()) refuse(name, "needs a string as its dtype");
  const std::vector<int64_t> sizes = sizes_in(entry, name, "shape");
  const std::vector<int64_t> offsets = sizes_in(entry, name, "data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1]) refuse(name, "needs two ascending data_offsets");

  StoredTensor tensor{.name = name, .begin = offsets[0], .end = offsets[1]};
  const auto& type_name = type->get_ref<const std::string&>();
  tensor.float8 = Float8Format::named(type_name);
  const auto* known = std::ranges::find(type_names, tensor.float8 != nullptr ? "U8" : type_name);
  if (type_name.empty() || known == type_names.end()) {
    tensor.refusal = "the dtype " + excerpt(type_name) + " is not supported";
  } else if (std::ssize(sizes) > Shape::max_size) {
    tensor.refusal = "the shape has more than " + std::to_string(Shape::max_size) + " dimensions";
  } else {
    tensor.dtype = static_cast<DType>(known - type_names.begin());
    for (const int64_t size : sizes) tensor.shape.push_back(size);
    check_size(tensor);
  }
  return tensor;
}

/// Takes each entry as the parser completes it, and has it dropped, so that no large tree is ever built.
class EntryCollector {
 public:
  bool operator()(int depth, Json::parse_event_t event, const Json& parsed) {
    using enum Json::parse_event_t;
    if (depth == 0) {
      if (event != object_start && event != object_end) throw IoError("the header is not a JSON object");
      return true;
    }
    const bool is_metadata = name_ == metadata_key;
    if (depth > 1) {
      if (is_metadata && !parsed.is_string()) refuse(name_, "must hold only strings");
      if (!is_metadata && ++parts_ > most_parts)
        refuse(name_, "has more than " + std::to_string(most_parts) + " parts");
      return true;
    }
    if (event == key) {
      name_ = parsed;
      parts_ = 0;
    } else if (event == object_end && is_metadata) {
      header.metadata = parsed;
    } else if (event == object_end) {
      header.tensors.push_back(stored_tensor(name_, parsed));
    } else if (event != object_start && !(is_metadata && parsed.is_null())) {
      refuse(name_, "is not a JSON object");
    }
    return event != object_end;
  }

  SafetensorsHeader header;

 private:
  static constexpr int most_parts = 256;

  std::string name_;
  int parts_ = 0;
};

void check_coverage(const std::vector<StoredTensor>& tensors, const ByteSource& data) {
  std::vector<const StoredTensor*> placed(tensors.size());
  std::ranges::transform(tensors, placed.begin(), [](const StoredTensor& tensor) { return &tensor; });
  std::ranges::sort(placed, {}, [](const StoredTensor* tensor) { return std::pair(tensor->begin, tensor->end); });
  int64_t end = 0;
  for (const StoredTensor* tensor : placed) {
    if (tensor->begin != end) {
      refuse(tensor->name, "starts at byte " + std::to_string(tensor->begin) + ", but the data before it ends at " +
                               std::to_string(end));
    }
    end = tensor->end;
  }
  data.require(end, "the data");
  if (end < data.remaining()) throw IoError(std::to_string(data.remaining() - end) + " bytes follow the last tensor");
}

/// A JSON string.
std::string quoted_text(const std::string& text) {
  try {
    return Json(text).dump();
  } catch (const Json::type_error&) {
    throw IoError("the text " + excerpt(text) + " is not UTF-8");
  }
}

}  // namespace

SafetensorsHeader read_safetensors_header(ByteSource& input) {
  constexpr uint32_t zip_magic = 0x04034b50;
  uint64_t length = 0;
  input.read(&length, sizeof length, "the header's length");
  if (length > longest_header) {
    if (static_cast<uint32_t>(length) == zip_magic)
      throw IoError("it is a zip archive, such as a .npz or PyTorch's .pt file, not a .safetensors file");
    throw IoError("it is not a .safetensors file, or its header is too long: " + std::to_string(length) +
                  " bytes, above the limit of " + std::to_string(longest_header));
  }
  EntryCollector collector;
  try {
    std::ignore = Json::parse(input.read_text(static_cast<int64_t>(length), "the header"), std::ref(collector));
  } catch (const Json::exception& cause) {
    throw IoError("the header is not valid JSON: " + std::string(cause.what()).substr(0, 200));
  }
  check_coverage(collector.header.tensors, input);
  return std::move(collector.header);
}

std::string safetensors_preamble(const SafetensorsHeader& header) {
  std::string text;
  for (const auto& [key, value] : header.metadata) text += "," + quoted_text(key) + ":" + quoted_text(value);
  if (!text.empty()) text = ",\"" + std::string(metadata_key) + "\":{" + text.substr(1) + "}";
  for (const StoredTensor& tensor : header.tensors) {
    const std::string_view type = type_names.at(static_cast<size_t>(tensor.dtype));
    if (type.empty()) throw IoError("the format has no complex128, the dtype of " + excerpt(tensor.name));
    if (tensor.name == metadata_key) throw IoError("the name " + excerpt(tensor.name) + " is reserved");
    const Json entry{{"dtype", type},
                     {"shape", std::vector(tensor.shape.begin(), tensor.shape.end())},
                     {"data_offsets", {tensor.begin, tensor.end}}};
    text += "," + quoted_text(tensor.name) + ":" + entry.dump();
  }
  text = "{" + text.erase(0, 1) + "}";
  const uint64_t length = ceil_div(text.size(), 8) * 8;
  if (length > longest_header)
    throw IoError("the header would be above the limit of " + std::to_string(longest_header) + " bytes");
  text.resize(length, ' ');
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + text;
}

}  // namespace wick::detail
