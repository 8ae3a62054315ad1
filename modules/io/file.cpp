#include "file.h"

#include <unistd.h>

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

InputFile::InputFile(const std::string& path) {
  regular_status(path);
  file_.reset(std::fopen(path.c_str(), "rbe"));
  check(file_ != nullptr && std::fseek(file_.get(), 0, SEEK_END) == 0);
  remaining_ = std::ftell(file_.get());
  check(remaining_ >= 0 && std::fseek(file_.get(), 0, SEEK_SET) == 0);
}

void InputFile::require(int64_t bytes, std::string_view what) const {
  if (bytes <= remaining_) return;
  throw IoError("the file is truncated: " + std::string(what) + " needs " + std::to_string(bytes) + " bytes, but " +
                std::to_string(remaining_) + " are left");
}

void InputFile::read(void* buffer, int64_t bytes, std::string_view what) {
  require(bytes, what);
  if (bytes > 0 && std::fread(buffer, bytes, 1, file_.get()) != 1) {
    check(std::ferror(file_.get()) == 0);
    throw IoError("the file was truncated while " + std::string(what) + " was being read");
  }
  remaining_ -= bytes;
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

void ReplacingFile::write(const void* buffer, int64_t bytes) {
  check(bytes == 0 || std::fwrite(buffer, bytes, 1, file_.get()) == 1);
}

void ReplacingFile::commit() {
  check(std::fflush(file_.get()) == 0 && fsync(fileno(file_.get())) == 0);
  check(std::fclose(file_.release()) == 0);
  std::error_code error;
  fs::rename(draft_, destination_, error);
  check(error);
}

}  // namespace wick::detail
