// Pointwise functions as run-time values.
#pragma once

#include "dtype.h"

namespace wick::detail {

/// A position in `Functions`.
enum class FunctionId : uint8_t {};

template <class Function>
inline constexpr FunctionId id_of = static_cast<FunctionId>(index_in<Function>(Functions{}));

inline constexpr auto signatures = []<class... Fs>(Types<Fs...>) { return std::array{Fs::signature...}; }(Functions{});

constexpr const Signature& signature_of(FunctionId function) { return signatures.at(static_cast<size_t>(function)); }

constexpr bool takes(const Signature& signature, DType dtype) {
  return kind_of(dtype) >= signature.lowest_kind && kind_of(dtype) <= signature.highest_kind;
}

}  // namespace wick::detail
