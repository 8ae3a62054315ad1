// Element types as run-time values.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "element.h"

namespace wick {

enum class DType : uint8_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float16,
  BFloat16,
  Float32,
  Float64,
  Complex64,
  Complex128,
};

namespace detail {

inline constexpr int dtype_count = 15;

/// The element types in the order of DType, with the given template for complex numbers.
template <template <class> class Complex>
using ElementsWith = Types<bool, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t, Half,
                           BFloat16, float, double, Complex<float>, Complex<double>>;
using KernelElements = ElementsWith<ComplexOf>;

/// The position of T in the list, or the list's size.
template <class T, class... Ts>
constexpr int index_in(Types<Ts...> /*list*/) {
  int index = 0;
  (void)((is_same<T, Ts> || (++index, false)) || ...);
  return index;
}

template <class T>
inline constexpr DType kernel_dtype = static_cast<DType>(index_in<T>(KernelElements{}));

constexpr Kind kind_of(DType dtype) {
  if (dtype == DType::Bool) return Kind::Boolean;
  if (dtype <= DType::UInt64) return Kind::Integer;
  return dtype <= DType::Float64 ? Kind::Real : Kind::Complex;
}

constexpr bool is_signed_integer(DType dtype) { return dtype >= DType::Int8 && dtype <= DType::Int64; }
constexpr bool is_short_real(DType dtype) { return dtype == DType::Float16 || dtype == DType::BFloat16; }

/// For a signed integer type the unsigned one of its size, and otherwise the dtype itself.
constexpr DType unsigned_dtype(DType dtype) {
  constexpr int distance = static_cast<int>(DType::UInt8) - static_cast<int>(DType::Int8);
  return is_signed_integer(dtype) ? static_cast<DType>(static_cast<int>(dtype) + distance) : dtype;
}

/// The dtype that arithmetic on `dtype` is done in.
constexpr DType computed_dtype(DType dtype) { return is_short_real(dtype) ? DType::Float32 : dtype; }

constexpr DType real_dtype(DType dtype) {
  if (dtype == DType::Complex64) return DType::Float32;
  return dtype == DType::Complex128 ? DType::Float64 : dtype;
}

inline constexpr std::array<int, dtype_count> dtype_sizes{1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};
inline constexpr std::array<std::string_view, dtype_count> dtype_names{
    "bool",   "int8",    "int16",    "int32",   "int64",   "uint8",     "uint16",    "uint32",
    "uint64", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"};

}  // namespace detail

/// The bytes in one element.
constexpr int64_t size_of(DType dtype) { return detail::dtype_sizes.at(static_cast<size_t>(dtype)); }

/// NumPy's name for the type, such as "float32".
constexpr std::string_view name_of(DType dtype) { return detail::dtype_names.at(static_cast<size_t>(dtype)); }

namespace detail {

/// The binary digits of a value, or of each of its parts.
constexpr int64_t digits_of(DType dtype) {
  if (kind_of(dtype) == Kind::Integer) return 8 * size_of(dtype) - (is_signed_integer(dtype) ? 1 : 0);
  if (is_short_real(dtype)) return dtype == DType::Float16 ? Half::digits : BFloat16::digits;
  return dtype == DType::Bool ? 1 : (real_dtype(dtype) == DType::Float32 ? 24 : 53);
}

/// Whether converting the second type to the first changes no value.
constexpr bool holds_all_of(DType wide, DType narrow) {
  const bool loses_sign = is_signed_integer(narrow) && kind_of(wide) == Kind::Integer && !is_signed_integer(wide);
  const bool loses_range = wide == DType::Float16 && narrow == DType::BFloat16;
  return kind_of(wide) >= kind_of(narrow) && digits_of(wide) >= digits_of(narrow) && !loses_sign && !loses_range;
}

}  // namespace detail
}  // namespace wick
