// Everything that wick throws.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace wick {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Shapes that do not fit together, or a size that cannot be represented.
struct ShapeError : Error {
  using Error::Error;
};

/// An index or a dimension out of range.
struct IndexError : Error {
  using Error::Error;
};

/// An element type that the operation does not take.
struct DTypeError : Error {
  using Error::Error;
};

/// An argument whose value makes no sense.
struct ValueError : Error {
  using Error::Error;
};

/// No such GPU, operands on different GPUs, or a failure that CUDA reported.
struct DeviceError : Error {
  using Error::Error;
};

struct OutOfMemory : Error {
  using Error::Error;
};

/// A kernel that did not compile at run time.
struct CompileError : Error {
  using Error::Error;
};

/// A singular, non-finite or non-converging matrix.
class LinalgError : public Error {
 public:
  LinalgError(const std::string& message, int64_t batch_index) : Error(message), batch_index_(batch_index) {}

  /// Which matrix of its operand, counting the batch dimensions in row-major order.
  int64_t batch_index() const noexcept { return batch_index_; }

 private:
  int64_t batch_index_;
};

/// A file that cannot be read or written.
struct IoError : Error {
  using Error::Error;
};

}  // namespace wick
