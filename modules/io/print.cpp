module;

#include <algorithm>
#include <exception>
#include <format>
#include <ostream>
#include <vector>

#include "backend/sparse.h"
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

std::string render(const Expression& expression, std::string_view element_format) {
  return render(materialise(expression), element_format);
}

std::string render(const SparseArray& x, std::string_view element_format) {
  MemberList list("sparse_coo indices values shape", {});
  list.add(indices_of(x));
  list.add(render(x.values, element_format));
  list.add(to_string(x.shape));
  return list.text();
}

std::string render(const CompressedRows& matrix, std::string_view element_format) {
  MemberList list("sparse_csr row_offsets columns values shape", {});
  list.add(cast(matrix.starts, DType::Int64));
  list.add(cast(matrix.columns, DType::Int64));
  list.add(render(matrix.values, element_format));
  list.add(to_string(matrix.shape));
  return list.text();
}

MemberList::MemberList(std::string_view names, std::string_view element_format)
    : names_(names), element_format_(element_format), text_(std::string(next_name()) + '('), indent_(text_.size()) {}

void MemberList::add(const Array& array) { add(render(array, format_for(array.dtype))); }
void MemberList::add(int64_t number) { add(std::to_string(number)); }

void MemberList::add(std::string_view text) {
  if (text_.size() > indent_) text_ += ",\n" + std::string(indent_, ' ');
  const std::string_view name = next_name();
  text_.append(name) += '=';
  for (size_t place = 0; place < text.size(); ++place) {
    text_ += text[place];
    if (text[place] == '\n' && !text.substr(place + 1).starts_with('\n')) text_.append(indent_ + name.size() + 1, ' ');
  }
}

std::string MemberList::text() const { return text_ + ')'; }

std::string_view MemberList::next_name() {
  const std::string_view name = names_.substr(0, names_.find(' '));
  names_.remove_prefix(std::min(name.size() + 1, names_.size()));
  return name;
}

std::string_view MemberList::format_for(DType dtype) const {
  return kind_of(dtype) >= Kind::Real ? element_format_ : "";
}

std::ostream& write(std::ostream& stream, std::string_view text) { return stream << text; }

}  // namespace wick::detail

/// For tools/wick_gdb.py. A Tensor and an AnyTensor both start with their array. The text lasts until the next call.
extern "C" const char* wick_text_of_tensor(const void* tensor) {
  thread_local std::string text;
  try {
    text = wick::detail::render(*static_cast<const wick::detail::Array*>(tensor), {});
  } catch (const std::exception& error) {
    text = error.what();
  }
  return text.c_str();
}
