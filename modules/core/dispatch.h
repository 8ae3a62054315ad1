// Turns run-time dtypes and widths back into types.
#pragma once

#include <array>
#include <bit>
#include <stdexcept>
#include <variant>

#include "dtype.h"

namespace wick::detail {

template <class T>
struct Tag {};

/// Calls `visitor(Tag<T>{})` with the type at `index` in the list.
template <class... Ts, class Visitor>
decltype(auto) visit_type(Types<Ts...> /*list*/, size_t index, Visitor&& visitor) {
  static constexpr std::array<std::variant<Tag<Ts>...>, sizeof...(Ts)> tags{Tag<Ts>{}...};
  return std::visit(std::forward<Visitor>(visitor), tags.at(index));
}

template <class Visitor>
decltype(auto) visit_dtype(DType dtype, Visitor&& visitor) {
  return visit_type(KernelElements{}, static_cast<size_t>(dtype), std::forward<Visitor>(visitor));
}

/// For work that takes only some dtypes, once the operation has checked that `dtype` is among them.
template <class... Ts, class Visitor>
decltype(auto) visit_dtype(Types<Ts...> allowed, DType dtype, Visitor&& visitor) {
  size_t index = 0;
  (void)((kernel_dtype<Ts> == dtype || (++index, false)) || ...);
  return visit_type(allowed, index, std::forward<Visitor>(visitor));
}

/// Visits the Opaque type of that many bytes.
template <class Visitor>
decltype(auto) visit_width(int64_t bytes, Visitor&& visitor) {
  return visit_type(Types<Opaque<1>, Opaque<2>, Opaque<4>, Opaque<8>, Opaque<16>>{},
                    std::countr_zero(static_cast<uint64_t>(bytes)), std::forward<Visitor>(visitor));
}

using BlasElements = Types<float, double, ComplexOf<float>, ComplexOf<double>>;

/// Of a BLAS or LAPACK routine's four versions, the one for T.
template <class T>
constexpr auto routine_for(auto single, auto double_precision, auto complex, auto double_complex) {
  if constexpr (is_same<T, float>) {
    return single;
  } else if constexpr (is_same<T, double>) {
    return double_precision;
  } else if constexpr (is_same<T, ComplexOf<float>>) {
    return complex;
  } else {
    return double_complex;
  }
}

}  // namespace wick::detail
