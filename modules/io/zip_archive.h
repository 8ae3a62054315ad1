// Zip archives, by libzip. Failures are IoErrors that give the cause; the caller adds the file's name.
#pragma once

#include <cstdio>
#include <functional>
#include <list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "file.h"

namespace wick::detail {

/// Threads may share one.
class ZipReader {
 public:
  explicit ZipReader(const std::string& path);
  ~ZipReader();

  const std::vector<std::string>& names() const { return names_; }

  /// `consume` must read the entry to its end. Its checksum is then verified.
  void read(size_t entry, const std::function<void(ByteSource&)>& consume) const;

 private:
  class Opened;

  InputFile file_;
  std::vector<std::string> names_;
  mutable std::list<Opened> idle_;  ///< each serves one thread at a time
};

struct ZipEntry {
  std::string name;  ///< in UTF-8
  int64_t size;

  /// The next bytes, which stay valid until the next call. None at the end.
  std::function<std::string_view()> next;
};

/// The same entries always give the same file.
void write_zip(std::FILE* file, std::span<const ZipEntry> entries, bool compresses);

}  // namespace wick::detail
