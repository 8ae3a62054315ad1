// Reading and replacing files. Failures are IoErrors that give the cause; the caller adds the file's name.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>

namespace wick::detail {

/// A short, printable excerpt of a file's text, in quotes.
std::string excerpt(std::string_view text);

/// Bytes that are read in turn.
class ByteSource {
 public:
  /// How many are said to be left.
  int64_t remaining() const { return remaining_; }

  /// How many are sure to exist: a compressed input may hold far fewer than it says.
  virtual int64_t stored_size() const = 0;

  /// Throws unless that many bytes are left. `what` names them in the message.
  void require(int64_t bytes, std::string_view what) const;
  void read(void* buffer, int64_t bytes, std::string_view what);
  std::string read_text(int64_t bytes, std::string_view what);

 protected:
  ~ByteSource() = default;

  int64_t remaining_ = 0;

 private:
  /// Throws if the bytes end first.
  virtual void fill(void* buffer, int64_t bytes) = 0;
};

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using FileHandle = std::unique_ptr<std::FILE, FileCloser>;

/// A regular file that is not empty, so that its size is known before anything is allocated for it.
class InputFile final : public ByteSource {
 public:
  explicit InputFile(const std::string& path);

  int64_t stored_size() const override { return size_; }
  void seek(int64_t offset);

 private:
  void fill(void* buffer, int64_t bytes) override;

  FileHandle file_;
  int64_t size_;
};

/// Writes beside the destination, and takes its place only on `commit`.
class ReplacingFile {
 public:
  explicit ReplacingFile(const std::string& path);
  ReplacingFile(const ReplacingFile&) = delete;
  ReplacingFile& operator=(const ReplacingFile&) = delete;
  ~ReplacingFile();

  /// For a library that writes by name.
  const std::filesystem::path& draft() const { return draft_; }

  void write(std::string_view bytes);
  void commit();

 private:
  std::filesystem::path destination_;
  std::filesystem::path draft_;
  FileHandle file_;
};

}  // namespace wick::detail
