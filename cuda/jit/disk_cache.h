// Compiled kernels, kept between runs.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace wick::detail::cuda {

/// Threads and processes may share one. It never fails: what is damaged or out of reach is simply not found.
/// Its entries are run as code, so it uses only a directory that no other user can write to.
class DiskCache {
 public:
  DiskCache(const std::filesystem::path& directory, uintmax_t capacity_bytes);

  /// In $WICK_KERNEL_CACHE, or else wick/kernels under $XDG_CACHE_HOME or ~/.cache. An empty variable turns it off.
  static DiskCache of_user();

  std::optional<std::string> find(const std::string& key) const;

  /// Past the capacity, drops the entries that have gone unused the longest.
  void store(const std::string& key, const std::string& value) const;

 private:
  std::filesystem::path entry_of(const std::string& key) const;
  void trim() const;

  std::filesystem::path directory_;  ///< empty if it cannot be used
  uintmax_t capacity_;
};

}  // namespace wick::detail::cuda
