// Zip archives, by libzip. Failures are IoErrors that give the cause; the caller adds the file's name.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "file.h"

struct zip;

namespace wick::detail {

struct ZipDiscarder {
  void operator()(zip* archive) const;
};

class ZipReader {
 public:
  explicit ZipReader(const std::string& path);

  size_t size() const;
  std::string name(size_t entry) const;

  /// `consume` must read the entry to its end. Its checksum is then verified.
  void read(size_t entry, const std::function<void(ByteSource&)>& consume);

 private:
  std::unique_ptr<zip, ZipDiscarder> archive_;
  int64_t file_size_;
};

struct ZipEntry {
  std::string name;  ///< in UTF-8
  int64_t size;

  /// The next bytes, which stay valid until the next call. None at the end.
  std::function<std::string_view()> next;
};

/// The same entries always give the same file.
void write_zip(const std::filesystem::path& path, std::span<const ZipEntry> entries, bool compresses);

}  // namespace wick::detail
