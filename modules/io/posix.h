// What reading and replacing files share of the system's calls.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

#include "core/error.h"

namespace wick::detail {

/// Of a call that sets errno.
inline void check_call(bool succeeded) {
  if (!succeeded) throw IoError(std::generic_category().message(errno));
}

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

using FileStatus = struct stat;

/// Of what `path` leads to, which must be a regular file or nothing. Opening the file gives any other reason.
inline std::optional<FileStatus> regular_status(const std::string& path) {
  if (path.find('\0') != std::string::npos) throw IoError("the name contains a NUL character");
  FileStatus status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  if (!S_ISREG(status.st_mode))
    throw IoError(S_ISDIR(status.st_mode) ? "it is a directory" : "it is not a regular file");
  return status;
}

}  // namespace wick::detail
