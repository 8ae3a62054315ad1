// A .npz file is a zip archive of .npy files.
module;

#include <algorithm>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/array.h"
#include "io/npy_header.h"
#include "io/replacing_file.h"
#include "io/zip_archive.h"

module wick;

import :stored;

namespace wick {
namespace detail {
namespace {

constexpr std::string_view suffix = ".npy";
constexpr std::string_view finder_folder = "__MACOSX/";

class NpzMembers final : public Members {
 public:
  explicit NpzMembers(const Path& path) : Members("load_npz", path), archive_(path.string()) {
    for (size_t entry = 0; entry < archive_.names().size(); ++entry) {
      std::string name = archive_.names()[entry];
      if (name.ends_with('/') || name.starts_with(finder_folder)) continue;  // what archivers add
      if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
      add(name, entry);
    }
  }

 private:
  Array read(size_t number) const override {
    Array array;
    archive_.read(number, [&](ByteSource& input) { array = read_npy("load_npz", input); });
    return array;
  }

  ZipReader archive_;
};

/// Names become paths for whoever unpacks the archive, and NumPy finds the entry "a.npy" by both "a" and "a.npy".
void check_names(const NamedTensors& tensors) {
  check_distinct(tensors);
  const std::set<std::string> names(tensors.names().begin(), tensors.names().end());
  for (const std::string& name : names) {
    const std::string path = "/" + name;
    if (name.starts_with('/') || path.find("/../") != std::string::npos ||
        name.find_first_of(std::string{'\\', '\0'}) != std::string::npos) {
      throw IoError("the name " + excerpt(name) + " must not start with '/', or hold '../', a backslash or a NUL");
    }
    if (name.starts_with(finder_folder)) throw IoError("the name " + excerpt(name) + " is reserved");
    if (const std::string longer = name + std::string(suffix); names.contains(longer))
      throw IoError("NumPy cannot tell the names " + excerpt(name) + " and " + excerpt(longer) + " apart");
  }
}

/// The bytes of a .npy file, in turn.
class NpyBytes {
 public:
  explicit NpyBytes(const Array& array) : preamble_(npy_preamble(array.dtype, array.shape)), pieces_(array) {}

  int64_t preamble_size() const { return std::ssize(preamble_); }

  std::string_view operator()() {
    if (!std::exchange(has_started_, true)) return preamble_;
    piece_ = pieces_.next();
    return piece_ ? bytes_of(*piece_) : std::string_view();
  }

 private:
  std::string preamble_;
  Pieces pieces_;
  std::optional<Array> piece_;
  bool has_started_ = false;
};

ZipEntry npy_entry(const std::string& name, const Array& array) {
  const NpyBytes bytes(array);
  return {name + std::string(suffix), bytes.preamble_size() + array.numel() * array.element_size(), bytes};
}

}  // namespace
}  // namespace detail

TensorFile load_npz(const Path& path) {
  return detail::reading("load_npz", path, [&] { return TensorFile(std::make_shared<detail::NpzMembers>(path)); });
}

void save_npz(const Path& path, const NamedTensors& tensors, const NpzOptions& options) {
  detail::writing("save_npz", path, [&](const detail::ReplacingFile& file) {
    detail::check_names(tensors);
    std::vector<detail::ZipEntry> entries;
    for (const std::string& name : tensors.names())
      entries.push_back(detail::npy_entry(name, tensors.arrays().at(entries.size())));
    detail::write_zip(file.stream(), entries, options.compress);
  });
}

}  // namespace wick
