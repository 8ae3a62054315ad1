// An entry holds a digest of the rest, the whole key and the value. It is named after a digest of the key.
#include "disk_cache.h"
#include "core/format_text.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>
#include <vector>

namespace wick::detail::cuda {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t user_capacity = uintmax_t{256} << 20;
constexpr std::string_view extension = ".wick-kernel";
constexpr size_t digest_length = 16;

std::string digest(std::string_view bytes) { return format_text("{:016x}", std::hash<std::string_view>{}(bytes)); }

std::string key_record(const std::string& key) { return format_text("\n{}\n{}", key.size(), key); }

bool prepare_private_directory(const fs::path& directory) {
  std::error_code ignored;
  if (fs::create_directories(directory, ignored)) fs::permissions(directory, fs::perms::owner_all, ignored);
  struct stat status{};
  return stat(directory.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

}  // namespace

DiskCache::DiskCache(const fs::path& directory, uintmax_t capacity_bytes)
    : directory_(prepare_private_directory(directory) ? directory : fs::path()), capacity_(capacity_bytes) {}

DiskCache DiskCache::of_user() {
  if (const char* chosen = secure_getenv("WICK_KERNEL_CACHE")) return {chosen, user_capacity};
  for (const auto& [variable, below] :
       {std::pair("XDG_CACHE_HOME", "wick/kernels"), std::pair("HOME", ".cache/wick/kernels")}) {
    const char* base = secure_getenv(variable);
    if (base != nullptr && *base != '\0') return {fs::path(base) / below, user_capacity};
  }
  return {{}, 0};
}

fs::path DiskCache::entry_of(const std::string& key) const { return directory_ / digest(key).append(extension); }

std::optional<std::string> DiskCache::find(const std::string& key) const {
  if (directory_.empty()) return std::nullopt;
  std::ostringstream contents;
  contents << std::ifstream(entry_of(key), std::ios::binary).rdbuf();
  const std::string_view entry = contents.view();
  const std::string_view rest = entry.substr(std::min(digest_length, entry.size()));
  const std::string record = key_record(key);
  if (!entry.starts_with(digest(rest)) || !rest.starts_with(record)) return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(entry_of(key), fs::file_time_type::clock::now(), ignored);
  return std::string(rest.substr(record.size()));
}

void DiskCache::store(const std::string& key, const std::string& value) const {
  if (directory_.empty()) return;
  const std::string rest = key_record(key) + value;
  std::random_device entropy;
  const fs::path draft = directory_ / format_text("draft-{}-{}{}", entropy(), entropy(), extension);
  std::ofstream file(draft, std::ios::binary);
  file << digest(rest) << rest;
  file.close();
  std::error_code ignored;
  if (file) fs::rename(draft, entry_of(key), ignored);
  fs::remove(draft, ignored);
  trim();
}

void DiskCache::trim() const {
  std::vector<std::tuple<fs::file_time_type, uintmax_t, fs::path>> entries;
  std::error_code error;
  for (fs::directory_iterator entry(directory_, error); entry != fs::directory_iterator(); entry.increment(error)) {
    if (entry->path().extension() != extension) continue;
    const uintmax_t size = entry->file_size(error);
    if (!error) entries.emplace_back(entry->last_write_time(error), size, entry->path());
  }
  std::ranges::sort(entries, std::greater{});
  uintmax_t kept = 0;
  for (const auto& [last_use, size, path] : entries) {
    kept += size;
    if (kept > capacity_) fs::remove(path, error);
  }
}

}  // namespace wick::detail::cuda
