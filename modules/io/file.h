// Reading files. Failures are IoErrors that give the cause; the caller adds the file's name.
#pragma once

#include <cstdint>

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

/// A regular file that is not empty, so that its size is known before anything is allocated for it. A read fails if
/// the file has been written since it was opened. A copy has a position of its own, as has that of a child process.
class InputFile final : public ByteSource {
 public:
  explicit InputFile(const std::string& path);

  int64_t stored_size() const override;
  int64_t position() const { return stored_size() - remaining_; }
  void seek(int64_t offset) { remaining_ = stored_size() - offset; }

  /// For a file that stays open. A write shows in its time stamp only once the clock has moved on from the last one.
  void wait_until_writes_show() const;

 private:
  struct Opened;

  void fill(void* buffer, int64_t bytes) override;

  std::shared_ptr<const Opened> file_;
};

}  // namespace wick::detail
