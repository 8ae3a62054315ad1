// std::format and streams for wick's types.
module;

#include <format>
#include <iosfwd>
#include <string>
#include <string_view>

#include "../backend/array.h"

export module wick:print;

import :types;
import :device;
import :tensor;

namespace wick::detail {

/// `element_format` is a std::format specification, such as ".3f", or empty.
std::string render(const Array& array, std::string_view element_format);

std::ostream& write(std::ostream& stream, std::string_view text);

template <class T>
struct NameFormatter : std::formatter<std::string_view> {
  template <class Context>
  auto format(const T& value, Context& context) const {
    return std::formatter<std::string_view>::format(to_string(value), context);
  }
};

}  // namespace wick::detail

export namespace wick {

[[nodiscard]] inline std::string to_string(DType dtype) { return std::string(name_of(dtype)); }

/// Nested brackets, with the middle left out of tensors that have more than 1000 elements.
template <TensorLike X>
[[nodiscard]] std::string to_string(const X& x) {
  return detail::render(x.erased(), {});
}

template <class T>
  requires TensorLike<T> || Device<T> || detail::OneOf<T, Shape, DType>
std::ostream& operator<<(std::ostream& stream, const T& value) {
  return detail::write(stream, to_string(value));
}

}  // namespace wick

template <>
struct std::formatter<wick::Shape> : wick::detail::NameFormatter<wick::Shape> {};
template <>
struct std::formatter<wick::DType> : wick::detail::NameFormatter<wick::DType> {};
template <wick::Device D>
struct std::formatter<D> : wick::detail::NameFormatter<D> {};
template <class Format>
struct std::formatter<wick::ShortFloat<Format>> : std::formatter<float> {};

/// The specification applies to each element: `std::format("{:.2f}", x)`.
template <wick::TensorLike X>
struct std::formatter<X> {
  constexpr auto parse(std::format_parse_context& context) {
    auto end = context.begin();
    while (end != context.end() && *end != '}') ++end;
    element_format_ = {context.begin(), end};
    return end;
  }

  template <class Context>
  auto format(const X& x, Context& context) const {
    return std::formatter<std::string_view>{}.format(wick::detail::render(x.erased(), element_format_), context);
  }

 private:
  std::string_view element_format_;
};
