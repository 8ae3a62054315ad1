// Pointwise functions as run-time values.
#pragma once

#include "core/dtype.h"
#include "portable/functions/power.h"

namespace wick::detail {

/// Each has a `signature`, and an `apply` for both devices that never meets Half or BFloat16.
using Functions = decltype(fn::Arithmetic{} + fn::Comparisons{} + fn::Elementary{} + fn::Powers{});

/// A position in `Functions`.
enum class FunctionId : uint16_t {};  // NOLINT(performance-enum-size): a Step must have no padding

template <class Function>
inline constexpr FunctionId id_of = static_cast<FunctionId>(index_in<Function>(Functions{}));

inline constexpr auto signatures = []<class... Fs>(Types<Fs...>) { return std::array{Fs::signature...}; }(Functions{});

constexpr const Signature& signature_of(FunctionId function) { return signatures.at(static_cast<size_t>(function)); }

constexpr bool takes(const Signature& signature, DType dtype) {
  return kind_of(dtype) >= signature.lowest_kind && kind_of(dtype) <= signature.highest_kind;
}

}  // namespace wick::detail
