// Tensors, expressions and results as text.

export namespace wick::detail {

// `element_format` is a std::format specification, such as ".3f", or empty.
std::string render(const Array& array, std::string_view element_format);
std::string render(const Expression& expression, std::string_view element_format);
std::string render(const SparseArray& x, std::string_view element_format);
std::string render(const CompressedRows& matrix, std::string_view element_format);

template <class X>
concept HasElements = requires(const X& x) { render(x.erased(), std::string_view()); };

/// Such as `kind(a=...,` and `b=...)`, with each member on a line of its own.
class MemberList {
 public:
  /// The kind and the members' names, with spaces between them.
  MemberList(std::string_view names, std::string_view element_format);

  /// Integers ignore the format, as most are indices.
  template <HasElements X>
  void add(const X& x) {
    add(render(x.erased(), format_for(x.dtype())));
  }
  void add(const Array& array);
  void add(int64_t number);
  void add(std::string_view text);

  std::string text() const;

 private:
  std::string_view next_name();
  std::string_view format_for(DType dtype) const;

  std::string_view names_;
  std::string_view element_format_;
  std::string text_;
  size_t indent_;
};

/// As MemberList takes them, for each struct that a call returns.
template <class Result>
inline constexpr const char* names_in = nullptr;
template <>
inline constexpr const char* names_in<DeviceProperties> =
    "DeviceProperties name architecture multiprocessors total_memory l2_cache shared_memory_per_block";
template <>
inline constexpr const char* names_in<MemoryStats> =
    "MemoryStats allocated peak_allocated reserved available limit allocation_count pinned";
template <class... Xs>
inline constexpr const char* names_in<EigenResult<Xs...>> = "EigenResult values vectors";
template <class... Xs>
inline constexpr const char* names_in<Histogram<Xs...>> = "Histogram hist bin_edges";
template <class... Xs>
inline constexpr const char* names_in<KeysAndValues<Xs...>> = "KeysAndValues keys values";
template <class... Xs>
inline constexpr const char* names_in<LstsqResult<Xs...>> = "LstsqResult solution residuals rank";
template <class... Xs>
inline constexpr const char* names_in<LuResult<Xs...>> = "LuResult lu pivots";
template <class... Xs>
inline constexpr const char* names_in<Neighbours<Xs...>> = "Neighbours distances indices";
template <class... Xs>
inline constexpr const char* names_in<QrResult<Xs...>> = "QrResult q r";
template <class... Xs>
inline constexpr const char* names_in<SlogdetResult<Xs...>> = "SlogdetResult sign logabsdet";
template <class... Xs>
inline constexpr const char* names_in<SvdResult<Xs...>> = "SvdResult u s vh";
template <class... Xs>
inline constexpr const char* names_in<Unique<Xs...>> = "Unique values inverse counts";
template <class... Xs>
inline constexpr const char* names_in<ValuesAndIndices<Xs...>> = "ValuesAndIndices values indices";
template <class... Xs>
inline constexpr const char* names_in<VarianceAndMean<Xs...>> = "VarianceAndMean variance mean";

template <class X>
concept Printable = HasElements<X> || (names_in<X> != nullptr);

template <Printable X>
std::string text_for(const X& x, std::string_view element_format) {
  if constexpr (HasElements<X>) {
    return render(x.erased(), element_format);
  } else {
    MemberList list(names_in<X>, element_format);
    visit_members(x, [&](const auto&... members) { (list.add(members), ...); });
    return list.text();
  }
}

std::ostream& write(std::ostream& stream, std::string_view text);

}  // namespace wick::detail

export namespace wick {

/// Of a tensor, dense or sparse, of an expression's value, or of a struct that a call returns. The middle is left out
/// of tensors that have more than 1000 elements.
template <detail::Printable X>
[[nodiscard]] std::string to_string(const X& x) {
  return detail::text_for(x, {});
}

/// Writes `to_string(value)`.
template <class T>
  requires detail::Printable<T> || Device<T> || detail::OneOf<T, Shape, DType>
std::ostream& operator<<(std::ostream& stream, const T& value) {
  return detail::write(stream, to_string(value));
}

}  // namespace wick

/// The specification applies to each element: `std::format("{:.2f}", x)`.
template <wick::detail::Printable X>
struct std::formatter<X> {
  constexpr auto parse(std::format_parse_context& context) {
    auto end = context.begin();
    while (end != context.end() && *end != '}') ++end;
    element_format_ = {context.begin(), end};
    return end;
  }

  template <class Context>
  auto format(const X& x, Context& context) const {
    return std::formatter<std::string_view>{}.format(wick::detail::text_for(x, element_format_), context);
  }

 private:
  std::string_view element_format_;
};
