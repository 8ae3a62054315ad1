// Reading and replacing files. Failures are IoErrors that give the cause; the caller adds the file's name.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>

namespace wick::detail {

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using FileHandle = std::unique_ptr<std::FILE, FileCloser>;

/// A regular file, so that its size is known before anything is allocated for it.
class InputFile {
 public:
  explicit InputFile(const std::string& path);

  int64_t remaining() const { return remaining_; }

  /// Throws unless that many bytes are left. `what` names them in the message.
  void require(int64_t bytes, std::string_view what) const;
  void read(void* buffer, int64_t bytes, std::string_view what);

 private:
  FileHandle file_;
  int64_t remaining_;
};

/// Writes beside the destination, and takes its place only on `commit`.
class ReplacingFile {
 public:
  explicit ReplacingFile(const std::string& path);
  ReplacingFile(const ReplacingFile&) = delete;
  ReplacingFile& operator=(const ReplacingFile&) = delete;
  ~ReplacingFile();

  void write(const void* buffer, int64_t bytes);
  void commit();

 private:
  std::filesystem::path destination_;
  std::filesystem::path draft_;
  FileHandle file_;
};

}  // namespace wick::detail
