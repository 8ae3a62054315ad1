// Comparisons and differences of operands that their promoted type does not hold, such as an int64 and a float.
module;

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <variant>

#include "backend/function_id.h"
#include "core/array.h"

module wick;

import :program_builder;

namespace wick::detail {
namespace {

bool is_held(const Term& term, DType dtype) {
  const auto* scalar = std::get_if<Scalar>(&term);
  return scalar != nullptr ? is_exact_in(*scalar, dtype) : holds_all_of(dtype, std::get<Value>(term).dtype);
}

/// Beside inexact elements, a scalar stands for its nearest neighbour among them.
bool survives(const Term& term, const Term& other, DType dtype) {
  const auto* scalar = std::get_if<Scalar>(&term);
  return scalar != nullptr && kind_of(type_of(other).dtype) >= Kind::Real ? has_counterpart_in(*scalar, dtype)
                                                                          : is_held(term, dtype);
}

/// An integer that a double rounds cannot pass such a scalar.
bool is_short_scalar(const Term& term) {
  const auto* scalar = std::get_if<Scalar>(&term);
  return scalar != nullptr && std::abs(to_double(*scalar)) < 0x1p53;
}

}  // namespace

Value ProgramBuilder::compare(FunctionId function, std::span<const Term> terms, DType dtype) {
  if (kind_of(dtype) < Kind::Real) {
    for (size_t side = 0; side < 2; ++side) {
      const auto* scalar = std::get_if<Scalar>(&terms[side]);
      std::array<Term, 2> stand_ins{Scalar(0), Scalar(0)};
      const int direction = scalar != nullptr ? out_of_range(*scalar, dtype) : 0;
      stand_ins.at(side) = Scalar(direction);
      if (direction != 0) return emit(function, stand_ins, DType::Int8);
    }
    return emit(function, terms, dtype);
  }
  if (survives(terms[0], terms[1], dtype) && survives(terms[1], terms[0], dtype)) return emit(function, terms, dtype);
  const DType wide = promote(dtype, DType::Float64);
  if (std::ranges::any_of(terms, is_short_scalar) || (is_held(terms[0], wide) && is_held(terms[1], wide)))
    return emit(function, terms, wide);
  return emit(function, std::array<Term, 2>{difference(terms[0], terms[1], wide), Scalar(0)}, wide);
}

/// Where the leading parts are close their difference is exact, and elsewhere the rests cannot change its sign.
Value ProgramBuilder::difference(const Term& a, const Term& b, DType dtype) {
  const auto [leading_a, rest_of_a] = split(a);
  const auto [leading_b, rest_of_b] = split(b);
  Value gap = emit<fn::Subtract>(dtype, leading_a, leading_b);
  if (rest_of_a) gap = emit<fn::Add>(dtype, gap, *rest_of_a);
  return rest_of_b ? emit<fn::Subtract>(dtype, gap, *rest_of_b) : gap;
}

Value ProgramBuilder::closeness(std::span<const Term> terms, DType dtype) {
  if (real_dtype(dtype) != DType::Float64 || (is_held(terms[0], dtype) && is_held(terms[1], dtype)))
    return emit(id_of<fn::Isclose>, terms, dtype);
  const Value relative = emit<fn::Multiply>(DType::Float64, emit<fn::Abs>(dtype, terms[1]), terms[2]);
  return emit<fn::Isclose>(dtype, difference(terms[0], terms[1], dtype), Scalar(0), Scalar(0),
                           emit<fn::Add>(DType::Float64, relative, terms[3]), Scalar(0));
}

std::pair<Term, std::optional<Term>> ProgramBuilder::split(const Term& term) {
  if (const auto* value = std::get_if<Value>(&term)) {
    if (!is_long_integer(value->dtype)) return {term, std::nullopt};
    const Value rest = emit<fn::LowBits>(value->dtype, term);
    return {emit<fn::Subtract>(value->dtype, term, rest), rest};
  }
  return std::visit(
      [&]<class T>(T number) -> std::pair<Term, std::optional<Term>> {
        if constexpr (Integer<T>) {
          return {Scalar(number - fn::LowBits::apply(number)), Scalar(fn::LowBits::apply(number))};
        } else {
          return {term, std::nullopt};
        }
      },
      std::get<Scalar>(term).value());
}

}  // namespace wick::detail
