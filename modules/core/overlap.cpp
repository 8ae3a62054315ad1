// Which elements share memory.
module;

#include <algorithm>
#include <numeric>

#include "core/format_text.h"
#include "core/loop.h"

module wick;

namespace wick::detail {

Dims order_in_memory(const Array& array) {
  Dims order = Dims::filled(array.ndim(), 0);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t dim) { return std::pair(-std::abs(array.strides[dim]), dim); });
  return order;
}

bool is_writable(const Array& array) {
  if (array.is_read_only()) return false;
  if (is_contiguous(array)) return true;
  const Dims order = order_in_memory(array);
  int64_t reach = 0;
  for (int position = order.size() - 1; position >= 0; --position) {
    const int64_t size = array.shape[order[position]];
    const int64_t stride = std::abs(array.strides[order[position]]);
    if (size > 1 && stride <= reach) return false;
    reach += (size - 1) * stride;
  }
  return true;
}

void check_writable(std::string_view operation, const Array& array, std::string_view name) {
  if (is_writable(array)) return;
  if (array.is_read_only()) {
    throw ValueError(
        format_text("{}: cannot write to {}, whose memory is read-only; clone() it first", operation, name));
  }
  throw ValueError(
      format_text("{}: cannot write to {}, whose elements may share memory, as when it is expanded or broadcast (shape "
                  "{}, strides {})",
                  operation, name, array.shape, array.strides));
}

bool may_overlap(const Array& a, const Array& b) {
  const Extent of_a = extent_of("overlap", a);
  const Extent of_b = extent_of("overlap", b);
  return a.data + of_a.begin < b.data + of_b.end && b.data + of_b.begin < a.data + of_a.end;
}

bool interferes(const Array& target, const Array& input) {
  return may_overlap(target, input) &&
         (target.data != input.data || target.element_size() != input.element_size() ||
          LoopOperand(target, target.shape).strides != LoopOperand(input, target.shape).strides);
}

}  // namespace wick::detail
