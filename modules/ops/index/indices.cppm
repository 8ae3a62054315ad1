// What the operations with indices or offsets share: their checks, and the primitives that follow them.
module;

#include <string_view>

#include "backend/index.h"

module wick:indices;

import :interface;

namespace wick::detail {

/// The user's indices into one dimension of an array.
class UserIndices {
 public:
  /// Checks their dtype and device.
  UserIndices(std::string_view operation, const Array& given, const Array& indexed, int dim, bool wraps = false);

  /// In int64.
  const Array& wide() const { return wide_; }

  Expression is_out_of_range() const;

  /// Throws IndexError for the first that is out of range. This waits for the GPU.
  void check() const;

 private:
  std::string_view operation_;
  Array given_;
  Array wide_;
  int dim_;
  int64_t size_;
  int64_t lowest_;
};

struct Segments {
  Array offsets;  ///< contiguous, and int64
  int64_t begin;
  int64_t end;
};

/// Checks that the offsets ascend within `length`. This waits for the GPU.
Segments check_offsets(std::string_view operation, const Array& given, int64_t length);

/// Throws unless the source is on the target's device, and of no higher kind.
void check_source(std::string_view operation, const Array& target, const Array& source);

/// A vector as a view of this shape, running along `dim`.
Array broadcast_along(Array vector, int dim, const Shape& shape);

/// rows[indices] = elements, for int64 indices into `dim`. Where one repeats, any of its elements may win.
void scatter_along(const Array& rows, int dim, const Array& indices, const Array& elements, bool wraps = false);

/// The elements at int64 indices, or zeros where those are out of range.
Array gather_along(std::string_view operation, const Array& source, int dim, const Array& indices);

}  // namespace wick::detail
