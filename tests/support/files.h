// What the tests of file formats share. Include it last.
#pragma once

#include <sys/resource.h>

#include <csignal>
#include <fstream>
#include <iterator>

#include "testing.h"

namespace fs = std::filesystem;
using namespace std::string_literals;

inline std::string contents(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// Calls `load` with the path of a file that holds the bytes.
template <class Load>
auto load_from(const std::string& bytes, const Load& load) {
  const TemporaryDirectory directory;
  std::ofstream(directory / "file", std::ios::binary) << bytes;
  return load(directory / "file");
}

/// Makes writes past a size fail, as on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit lowered{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &lowered);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};
