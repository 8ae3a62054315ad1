// std::format for shapes, dtypes, devices and the half types.

export namespace wick {

/// As `name_of`.
[[nodiscard]] inline std::string to_string(DType dtype) { return std::string(name_of(dtype)); }

}  // namespace wick

namespace wick::detail {

template <class T>
struct NameFormatter : std::formatter<std::string_view> {
  template <class Context>
  auto format(const T& value, Context& context) const {
    return std::formatter<std::string_view>::format(to_string(value), context);
  }
};

}  // namespace wick::detail

template <>
struct std::formatter<wick::Shape> : wick::detail::NameFormatter<wick::Shape> {};
template <>
struct std::formatter<wick::DType> : wick::detail::NameFormatter<wick::DType> {};
template <wick::Device D>
struct std::formatter<D> : wick::detail::NameFormatter<D> {};
template <class Format>
struct std::formatter<wick::ShortFloat<Format>> : std::formatter<float> {};
