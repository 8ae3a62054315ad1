// What the ordering operations share: a dimension seen as rows, and the primitives that work along it.
module;

#include <string_view>
#include <utility>

#include "backend/sort.h"

module wick:sort_input;

import :interface;

namespace wick::detail {

/// An Ordered array with one of its dimensions, both checked. A 0-d array is one row of one element.
struct SortInput {
  std::string_view operation;
  Array array;
  int dim;

  SortInput(std::string_view name, Array elements, int64_t along);

  int64_t length() const { return array.ndim() > 0 ? array.shape[dim] : 1; }

  /// The rows in row-major order of the other dimensions, as a matrix.
  SortInput as_matrix() const;
};

enum class Wanted : uint8_t { Values, Indices, Both };

/// Contiguous values and indices from a window of the stable order. The one that is not wanted stays empty.
std::pair<Array, Array> sort_window(const SortInput& rows, bool descending, Window window, Wanted wanted = Wanted::Both,
                                    SortMethod method = SortMethod::Auto);
std::pair<Array, Array> sort_rows(const SortInput& rows, bool descending, Wanted wanted = Wanted::Both,
                                  SortMethod method = SortMethod::Auto);

/// As [outer, positions, inner]. The array must not be empty.
Array around(const Array& array, int dim);

}  // namespace wick::detail
