// Work along the lines of a program's value: reductions, scans and softmax.
#pragma once

#include "dispatch.h"
#include "loop.h"
#include "program.h"
#include "reducers.h"

namespace wick::detail {

/// The names in reducers.h.
enum class Reducer : uint8_t {
  Sum,
  Product,
  Largest,
  Smallest,
  FirstLargest,
  FirstSmallest,
  Norm,
  Spread,
  Exponentials,
  LastLargest,
  LastSmallest,
};

constexpr bool scans_positions(Reducer reducer) {
  return reducer == Reducer::LastLargest || reducer == Reducer::LastSmallest;
}

/// The type in which a reducer takes elements of this one. Few types keep the kernels few.
constexpr DType reduced_dtype(Reducer reducer, DType dtype) {
  if (kind_of(dtype) >= Kind::Real) return computed_dtype(dtype);
  if (reducer == Reducer::Sum || reducer == Reducer::Product || dtype == DType::UInt32) return DType::Int64;
  return size_of(dtype) <= 4 ? DType::Int32 : dtype;
}

/// An operand's element lies at its offset in `across` for the line, plus that in `along` for the position.
/// The operands are the program's inputs, and an output for each of the reducer's results. A reduction with two
/// results and one output gives only the second.
struct Lines {
  Program program;  ///< gives the values, and in a scan perhaps keys too
  Loop across;      ///< has the operands' addresses
  Loop along;
  DType output_dtype;
  bool runs_along;  ///< whether neighbours in memory are in the same line
  size_t inputs;

  int64_t count() const { return across.sizes.numel(); }
  int64_t length() const { return along.sizes.numel(); }
  DType value_dtype() const { return program.steps[program.results.front()].dtype; }
  bool is_keyed() const { return program.results.size() > 1; }
};

/// Calls `visitor(Tag<T>{}, Of<T>{})`.
template <template <class> class Of, class... Ts, class Visitor>
decltype(auto) visit_reducer_of(Types<Ts...> allowed, DType dtype, const Visitor& visitor) {
  return visit_dtype(allowed, dtype, [&]<class T>(Tag<T> value) { return visitor(value, Of<T>{}); });
}

using ComparedElements = Types<int32_t, int64_t, uint64_t, float, double>;

/// For the reducers up to Smallest.
template <class Visitor>
decltype(auto) visit_simple_reducer(Reducer reducer, DType dtype, const Visitor& visitor) {
  constexpr auto numbers = Types<int64_t, float, double, ComplexOf<float>, ComplexOf<double>>{};
  if (reducer == Reducer::Sum) return visit_reducer_of<reducers::Sum>(numbers, dtype, visitor);
  if (reducer == Reducer::Product) return visit_reducer_of<reducers::Product>(numbers, dtype, visitor);
  if (reducer == Reducer::Largest) return visit_reducer_of<reducers::Largest>(ComparedElements{}, dtype, visitor);
  return visit_reducer_of<reducers::Smallest>(ComparedElements{}, dtype, visitor);
}

/// Reductions take the reducers up to Exponentials.
template <class Visitor>
decltype(auto) visit_reducer(Reducer reducer, DType dtype, const Visitor& visitor) {
  constexpr auto reals = Types<float, double>{};
  switch (reducer) {
    case Reducer::FirstLargest:
      return visit_reducer_of<reducers::FirstLargest>(ComparedElements{}, dtype, visitor);
    case Reducer::FirstSmallest:
      return visit_reducer_of<reducers::FirstSmallest>(ComparedElements{}, dtype, visitor);
    case Reducer::Norm:
      return visit_reducer_of<reducers::Norm>(reals, dtype, visitor);
    case Reducer::Spread:
      return visit_reducer_of<reducers::Spread>(reals, dtype, visitor);
    case Reducer::Exponentials:
      return visit_reducer_of<reducers::Exponentials>(reals, dtype, visitor);
    default:
      return visit_simple_reducer(reducer, dtype, visitor);
  }
}

/// Scans take the simple reducers, with or without keys, and the last two.
template <class Visitor>
decltype(auto) visit_scanner(Reducer reducer, const Lines& lines, const Visitor& visitor) {
  const DType dtype = lines.value_dtype();
  if (reducer == Reducer::LastLargest)
    return visit_reducer_of<reducers::LastLargest>(ComparedElements{}, dtype, visitor);
  if (reducer == Reducer::LastSmallest)
    return visit_reducer_of<reducers::LastSmallest>(ComparedElements{}, dtype, visitor);
  return visit_simple_reducer(reducer, dtype, [&]<class Plain>(auto value, Plain plain) {
    return lines.is_keyed() ? visitor(value, reducers::Keyed<Plain>{}) : visitor(value, plain);
  });
}

}  // namespace wick::detail
