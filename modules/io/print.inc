// Tensors as text.

namespace wick::detail {

/// `element_format` is a std::format specification, such as ".3f", or empty.
std::string render(const Array& array, std::string_view element_format);

std::ostream& write(std::ostream& stream, std::string_view text);

}  // namespace wick::detail

export namespace wick {

/// Nested brackets, with the middle left out of tensors that have more than 1000 elements.
template <TensorLike X>
[[nodiscard]] std::string to_string(const X& x) {
  return detail::render(x.erased(), {});
}

/// Writes `to_string(value)`.
template <class T>
  requires TensorLike<T> || Device<T> || detail::OneOf<T, Shape, DType>
std::ostream& operator<<(std::ostream& stream, const T& value) {
  return detail::write(stream, to_string(value));
}

}  // namespace wick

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
