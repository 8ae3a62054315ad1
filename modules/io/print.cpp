module;

#include <algorithm>
#include <format>
#include <ostream>
#include <vector>

#include "core/array.h"
#include "core/dispatch.h"
#include "core/format_text.h"

module wick;

namespace wick::detail {
namespace {

constexpr int64_t most_printed_whole = 1000;
constexpr int64_t edge_items = 3;
constexpr size_t line_width = 100;
constexpr std::string_view opening = "tensor(";

class Printer {
 public:
  Printer(const Array& array, std::string_view element_format)
      : summarises_(array.numel() > most_printed_whole),
        element_format_(format_text("{{:{}}}", element_format.empty() ? default_format(array.dtype) : element_format)) {
    collect(summarises_ ? array : to_device(array, DeviceId::Cpu));
    for (const std::string& element : elements_) width_ = std::max(width_, element.size());
    lay_out(array.shape, 0);
  }

  const std::string& text() const { return text_; }

 private:
  static std::string_view default_format(DType dtype) {
    if (kind_of(dtype) < Kind::Real) return "";
    return is_short_real(dtype) ? ".4g" : ".6g";
  }

  /// The indices that are shown, with -1 where some are left out.
  std::vector<int64_t> shown(int64_t size) const {
    std::vector<int64_t> indices;
    for (int64_t index = 0; index < size; ++index) {
      const bool skips = summarises_ && size > 2 * edge_items && index == edge_items;
      indices.push_back(skips ? -1 : index);
      if (skips) index = size - edge_items - 1;
    }
    return indices;
  }

  template <class T>
  std::string format_element(T value) const {
    if constexpr (ComplexNumber<T>) {
      const std::string imag = format_element(value.imag);
      return format_element(value.real) + (imag.starts_with('-') || imag.starts_with('+') ? "" : "+") + imag + "i";
    } else {
      const Computed<T> number = value;
      return std::vformat(element_format_, std::make_format_args(number));
    }
  }

  // NOLINTBEGIN(misc-no-recursion): one level for each dimension
  void collect(const Array& array) {
    if (array.ndim() == 0) {
      visit_dtype(array.dtype, [&]<class T>(Tag<T>) {
        T value{};
        read_item(array, &value);
        elements_.push_back(format_element(value));
      });
      return;
    }
    for (const int64_t index : shown(array.shape[0])) {
      if (index >= 0) collect(select(array, 0, index));
    }
  }

  void lay_out(const Shape& shape, int dim) {
    if (dim == shape.size()) {
      text_ += format_text("{:>{}}", elements_[next_++], width_);
      return;
    }
    text_ += '[';
    for (const int64_t index : shown(shape[dim])) {
      if (index != 0) separate(shape.size() - dim - 1, opening.size() + dim + 1);
      if (index < 0) {
        text_ += "...";
      } else {
        lay_out(shape, dim + 1);
      }
    }
    text_ += ']';
  }
  // NOLINTEND(misc-no-recursion)

  void separate(int inner_dims, size_t indent) {
    const size_t column = text_.size() - (text_.rfind('\n') + 1);
    if (inner_dims == 0 && column + width_ + 3 <= line_width) {
      text_ += ", ";
    } else {
      text_ += ',' + std::string(std::clamp(inner_dims, 1, 2), '\n') + std::string(indent, ' ');
    }
  }

  bool summarises_;
  std::string element_format_;
  std::vector<std::string> elements_;
  size_t width_ = 1;
  size_t next_ = 0;
  std::string text_{opening};
};

}  // namespace

std::string render(const Array& array, std::string_view element_format) {
  std::string text = array.numel() == 0 ? std::string(opening) + "[]" : Printer(array, element_format).text();
  if (array.numel() == 0 || array.numel() > most_printed_whole) text += format_text(", shape={}", array.shape);
  text += format_text(", dtype={}", array.dtype);
  if (array.device != DeviceId::Cpu) text += ", device=" + device_name(array.device);
  return text + ")";
}

std::ostream& write(std::ostream& stream, std::string_view text) { return stream << text; }

}  // namespace wick::detail
