#include "safetensors_index.h"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "core/error.h"

namespace wick::detail {
namespace {

using Json = nlohmann::json;

constexpr int64_t longest_index = 100'000'000;
constexpr int deepest = 64;

bool stays_in_folder(const std::string& name) {
  const std::filesystem::path path(name);
  return !name.empty() && name.find('\0') == std::string::npos && path.is_relative() &&
         std::ranges::none_of(path, [](const auto& step) { return step == ".."; });
}

/// Takes the entries in the file's order, which a JSON object does not keep. The parser is left nothing to keep, as its
/// time grows with the square of that.
class IndexCollector {
 public:
  bool operator()(int depth, Json::parse_event_t event, const Json& parsed) {
    using enum Json::parse_event_t;
    if (depth > deepest) throw IoError("it nests more than " + std::to_string(deepest) + " levels deep");
    if (event == key && depth <= 2) (depth == 1 ? section_ : name_) = parsed;
    if (depth == 1 && section_ == "weight_map" && event != key) {
      if (event != object_start && event != object_end) throw IoError("its weight_map is not a JSON object");
      has_weight_map = true;
    }
    if (depth != 2 || event == key)
      return depth <= 2 && (event == key || event == object_start || event == array_start);
    if (section_ == "weight_map") add_entry(parsed);
    if (section_ == "metadata" && event == value && !name_.empty())
      index.metadata[name_] = parsed.is_string() ? parsed.get<std::string>() : parsed.dump();
    name_.clear();
    return false;
  }

  SafetensorsIndex index;
  bool has_weight_map = false;

 private:
  void add_entry(const Json& file) {
    if (!file.is_string()) throw IoError("its weight_map needs the name of a file for " + excerpt(name_));
    index.entries.push_back({name_, file});
    if (!stays_in_folder(index.entries.back().file))
      throw IoError("the file " + excerpt(index.entries.back().file) + " is not within the index's folder");
  }

  std::string section_;
  std::string name_;
};

}  // namespace

SafetensorsIndex read_safetensors_index(ByteSource& input) {
  if (input.remaining() > longest_index)
    throw IoError("it is above an index's limit of " + std::to_string(longest_index) + " bytes");
  IndexCollector collector;
  try {
    std::ignore = Json::parse(input.read_text(input.remaining(), "the index"), std::ref(collector));
  } catch (const Json::exception& cause) {
    throw IoError("it is not valid JSON: " + std::string(cause.what()).substr(0, 200));
  }
  if (!collector.has_weight_map) throw IoError("it has no weight_map, so it is not the index of a checkpoint");
  return std::move(collector.index);
}

}  // namespace wick::detail
