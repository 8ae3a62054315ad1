#include "file.h"

#include <fcntl.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "posix.h"

namespace wick::detail {
namespace {

std::chrono::nanoseconds as_duration(timespec time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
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

struct InputFile::Opened {
  Descriptor descriptor;
  FileStatus status{};
};

InputFile::InputFile(const std::string& path) {
  regular_status(path);
  auto opened = std::make_shared<Opened>(Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)));
  check_call(opened->descriptor.is_open() && fstat(opened->descriptor.get(), &opened->status) == 0);
  remaining_ = opened->status.st_size;
  if (remaining_ == 0) throw IoError("the file is empty");
  file_ = std::move(opened);
}

int64_t InputFile::stored_size() const { return file_->status.st_size; }

void InputFile::wait_until_writes_show() const {
  constexpr std::chrono::milliseconds longest_tick(10);
  while (true) {
    timespec now{};
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    const auto ahead = as_duration(file_->status.st_mtim) - as_duration(now);
    if (ahead.count() < 0 || ahead > longest_tick) return;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

void InputFile::fill(void* buffer, int64_t bytes) {
  int64_t done = 0;
  while (done < bytes) {
    const int64_t count =
        pread(file_->descriptor.get(), static_cast<char*>(buffer) + done, bytes - done, position() + done);
    if (count == 0) throw IoError("the file was truncated while it was open");
    check_call(count > 0 || errno == EINTR);
    done += std::max<int64_t>(count, 0);
  }
  FileStatus now{};
  check_call(fstat(file_->descriptor.get(), &now) == 0);
  if (now.st_size != stored_size() || as_duration(now.st_mtim) != as_duration(file_->status.st_mtim))
    throw IoError("the file was changed while it was open; open it again");
}

}  // namespace wick::detail
