// What the file formats share: elements on their way in and out, and the file's name in messages.
module;

#include <map>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/array.h"
#include "core/error.h"
#include "core/trace.h"
#include "io/file.h"
#include "io/replacing_file.h"

module wick:stored;

import :interface;

namespace wick::detail {

/// Runs `work`, and starts the message of its IoError with the operation, `failure` and the path.
template <class Work>
auto on_file(std::string_view operation, std::string_view failure, const Path& path, const Work& work) {
  const TraceScope traced(operation);
  try {
    return work();
  } catch (const IoError& cause) {
    throw IoError(std::string(operation) + ": " + std::string(failure) + " '" + path.string().c_str() +
                  "': " + cause.what());
  }
}

template <class Read>
auto reading(std::string_view operation, const Path& path, const Read& read) {
  return on_file(operation, "cannot read", path, read);
}

/// `write` is given a ReplacingFile.
template <class Write>
void writing(std::string_view operation, const Path& path, const Write& write) {
  on_file(operation, "cannot write", path, [&] {
    ReplacingFile file(path.string());
    write(file);
    file.commit();
  });
}

/// Throws IoError unless the input says that it holds such an array.
void require_elements(std::string_view operation, const ByteSource& input, const Shape& shape, DType dtype);

/// A contiguous array of little-endian elements. It allocates at most twice what the input turns out to hold.
Array read_elements(std::string_view operation, ByteSource& input, const Shape& shape, DType dtype);

/// A whole .npy file.
Array read_npy(std::string_view operation, ByteSource& input);

/// An array's elements in row-major order, as contiguous host vectors of a bounded size.
class Pieces {
 public:
  explicit Pieces(const Array& array) : pending_{array} {}

  std::optional<Array> next();

 private:
  std::vector<Array> pending_;  ///< the last comes first
};

std::string_view bytes_of(const Array& piece);
void write_elements(ReplacingFile& file, const Array& array);

/// The tensors of an open file.
class Members {
 public:
  Members(std::string_view operation, Path path) : operation_(operation), path_(std::move(path)) {}
  Members(const Members&) = delete;
  Members& operator=(const Members&) = delete;
  virtual ~Members() = default;

  const std::vector<std::string>& names() const { return names_; }
  bool contains(std::string_view name) const { return numbers_.contains(name); }
  Array at(std::string_view name) const;

  Metadata metadata;

 protected:
  void add(const std::string& name, size_t number);

 private:
  /// Threads may call it at once.
  virtual Array read(size_t number) const = 0;

  std::string_view operation_;
  Path path_;
  std::vector<std::string> names_;
  std::map<std::string, std::optional<size_t>, std::less<>> numbers_;  ///< none for a name that repeats
};

/// Throws IoError if a name repeats.
void check_distinct(const NamedTensors& tensors);

}  // namespace wick::detail
