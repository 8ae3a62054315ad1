#include "file.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <system_error>

#include "backend/error.h"

namespace wick::detail {
namespace {

namespace fs = std::filesystem;

void check(bool succeeded) {
  if (!succeeded) throw IoError(std::generic_category().message(errno));
}

void check(const std::error_code& error) {
  if (error) throw IoError(error.message());
}

/// The status of what `path` leads to, which is a regular file or nothing.
fs::file_status regular_status(const std::string& path) {
  if (path.find('\0') != std::string::npos) throw IoError("the name contains a NUL character");
  std::error_code ignored;  // opening the file gives the reason
  const fs::file_status status = fs::status(path, ignored);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    throw IoError(fs::is_directory(status) ? "it is a directory" : "it is not a regular file");
  }
  return status;
}

}  // namespace

std::string excerpt(std::string_view text) {
  std::string shown(text.substr(0, 48));
  std::ranges::replace_if(shown, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');
  return "'" + shown + "'";
}

void ByteSource::require(int64_t bytes, std::string_view what) const {
  if (bytes <= remaining_) return;
  throw IoError("the file is truncated: " + std::string(what) + " needs " + std::to_string(bytes) + " bytes, but " +
                std::to_string(remaining_) + " are left");
}

void ByteSource::read(void* buffer, int64_t bytes, std::string_view what) {
  require(bytes, what);
  if (bytes > 0) fill(buffer, bytes);
  remaining_ -= bytes;
}

std::string ByteSource::read_text(int64_t bytes, std::string_view what) {
  require(bytes, what);
  std::string text(bytes, '\0');
  read(text.data(), bytes, what);
  return text;
}

InputFile::InputFile(const std::string& path) {
  regular_status(path);
  file_.reset(std::fopen(path.c_str(), "rbe"));
  check(file_ != nullptr && std::fseek(file_.get(), 0, SEEK_END) == 0);
  size_ = std::ftell(file_.get());
  check(size_ >= 0);
  if (size_ == 0) throw IoError("the file is empty");
  seek(0);
}

void InputFile::seek(int64_t offset) {
  check(std::fseek(file_.get(), offset, SEEK_SET) == 0);
  remaining_ = size_ - offset;
}

void InputFile::fill(void* buffer, int64_t bytes) {
  if (std::fread(buffer, bytes, 1, file_.get()) == 1) return;
  check(std::ferror(file_.get()) == 0);
  throw IoError("the file was truncated while it was open");
}

ReplacingFile::ReplacingFile(const std::string& path) {
  const fs::file_status old = regular_status(path);
  if (fs::exists(old)) check(access(path.c_str(), W_OK) == 0);
  std::error_code error;
  destination_ = fs::weakly_canonical(path, error);  // writes through a link, rather than over it
  check(error);
  std::random_device entropy;
  draft_ = destination_.parent_path() / (".wick-" + std::to_string(entropy()) + std::to_string(entropy()));
  file_.reset(std::fopen(draft_.c_str(), "wbxe"));
  check(file_ != nullptr);
  if (fs::exists(old)) fs::permissions(draft_, old.permissions(), error);  // some file systems have none
}

ReplacingFile::~ReplacingFile() {
  std::error_code ignored;  // after a commit there is no draft
  fs::remove(draft_, ignored);
}

void ReplacingFile::write(std::string_view bytes) {
  check(bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, file_.get()) == 1);
}

void ReplacingFile::commit() {
  check(std::fclose(file_.release()) == 0);
  const FileHandle written(std::fopen(draft_.c_str(), "abe"));  // a library may have put its own file there
  check(written != nullptr && fsync(fileno(written.get())) == 0);
  std::error_code error;
  fs::rename(draft_, destination_, error);
  check(error);
}

}  // namespace wick::detail
