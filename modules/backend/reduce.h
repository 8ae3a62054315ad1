// The primitives of reductions and scans. A *line* is the elements that go into one total.
#pragma once

#include <array>

#include "core/dispatch.h"
#include "core/loop.h"
#include "portable/reducers.h"
#include "primitive.h"
#include "program.h"

namespace wick::detail {

/// Positions in `Reducers` and in `Scanners`.
enum class ReducerId : uint8_t {};
enum class ScannerId : uint8_t {};

template <template <class> class Reducer, class... Entries>
constexpr int position_of(Types<Entries...> /*list*/) {
  constexpr int position =
      index_in<void>(Types<If<is_same<Entries, Listed<Reducer, typename Entries::Values>>, void, bool>...>{});
  static_assert(position < sizeof...(Entries), "add the reducer to its list, at the end of portable/reducers.h");
  return position;
}

template <template <class> class Reducer>
inline constexpr auto reducer_id = static_cast<ReducerId>(position_of<Reducer>(Reducers{}));
template <template <class> class Reducer>
inline constexpr auto scanner_id = static_cast<ScannerId>(position_of<Reducer>(Scanners{}));

/// What follows from a reducer's entry in its list.
struct ReducerTraits {
  std::array<DType, dtype_count> value_dtypes{};
  bool gives_positions;

  template <template <class> class Reducer, class... Ts>
  constexpr explicit ReducerTraits(Listed<Reducer, Types<Ts...>> /*entry*/)
      : gives_positions((GivesPosition<Reducer<Ts>> && ...)) {
    for (int dtype = 0; dtype < dtype_count; ++dtype) {
      const auto given = static_cast<DType>(dtype);
      DType& chosen = value_dtypes.at(dtype) = DType::Bool;
      for (const DType offered : {kernel_dtype<Ts>...}) {
        const bool is_settled = chosen != DType::Bool && kind_of(chosen) >= kind_of(given) &&
                                (holds_all_of(chosen, given) || kind_of(offered) > kind_of(chosen));
        if (!is_settled) chosen = offered;
      }
    }
  }

  /// The listed type that elements are converted to. Of those with their kind, or else the next higher kind, it is the
  /// first that holds them all, or else the last.
  constexpr DType value_dtype(DType elements) const { return value_dtypes.at(static_cast<size_t>(elements)); }
  constexpr bool takes(DType elements) const { return kind_of(value_dtype(elements)) >= kind_of(elements); }
};

template <class List>
inline constexpr auto traits_in =
    []<class... Entries>(Types<Entries...>) { return std::array{ReducerTraits(Entries{})...}; }(List{});

constexpr const ReducerTraits& traits_of(ReducerId id) { return traits_in<Reducers>.at(static_cast<size_t>(id)); }
constexpr const ReducerTraits& traits_of(ScannerId id) { return traits_in<Scanners>.at(static_cast<size_t>(id)); }

/// Calls `visitor(Tag<T>{}, Reducer<T>{})`, for the T of a dtype that the reducer lists.
template <OneOf<ReducerId, ScannerId> Id, class Visitor>
decltype(auto) visit_reducer(Id id, DType dtype, const Visitor& visitor) {
  return visit_type(
      If<is_same<Id, ReducerId>, Reducers, Scanners>{}, static_cast<size_t>(id), [&]<class Entry>(Tag<Entry>) {
        return visit_dtype(typename Entry::Values{}, dtype,
                           [&]<class T>(Tag<T> value) { return visitor(value, typename Entry::template For<T>{}); });
      });
}

/// A program's values, as lines. An operand's element lies at its offset in `across` for the line, plus that in `along`
/// for the position. The operands are the program's inputs, and an output for each of the reducer's results. A
/// reduction with two results and one output gives only the second.
struct ReduceProblem {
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

  bool varies(size_t operand) const { return along.operands[operand].strides[0] != 0; }

  /// For lines of one dimension: whether each step has a value for each position, or else one for the line.
  std::vector<bool> varying_steps() const {
    std::vector<bool> result;
    for (const Step& step : program.steps) {
      bool is_varying = step.action == Step::Action::Input && varies(step.arguments[0]);
      for (const StepIndex operand : step.operands()) is_varying |= result[operand];
      result.push_back(is_varying && step.action != Step::Action::Reduce);
    }
    return result;
  }
};

inline ReducerId reducer_of(const Step& reduction) { return static_cast<ReducerId>(reduction.arguments.back()); }

/// As `visit_reducer`, with the reducer `Keyed` if the problem is. One with a second result takes no keys.
template <class Visitor>
decltype(auto) visit_scanner(ScannerId id, const ReduceProblem& problem, const Visitor& visitor) {
  return visit_reducer(id, problem.value_dtype(), [&]<class Plain>(auto value, Plain plain) {
    if constexpr (!HasSecond<Plain>) {
      if (problem.is_keyed()) return visitor(value, reducers::Keyed<Plain>{});
    }
    return visitor(value, plain);
  });
}

namespace backend {

/// Gives one result for each line. The same input gives the same bits, in a scan too.
struct Reduce {
  ReducerId reducer;
  const ReduceProblem& problem;
  Epilogue epilogue;
  Decomposition in_two_passes;  ///< null, unless the reducer rescales its total as it goes
};

/// Gives a result for each position, from the values up to it. The lines have one dimension, and run forwards.
struct Scan {
  ScannerId scanner;
  const ReduceProblem& problem;
};

/// Runs a program with Reduce steps, and reads each input once. It has an output for each of its results, with a value
/// for each position or for each line. An output overlaps an input only if it is the very same view.
struct FusedReduce {
  const ReduceProblem& problem;
  Decomposition decomposition;
};

/// Adds to each of the counts how many indices name it. Both arrays are contiguous int64.
struct Bincount {
  const Array& indices;
  const Array& counts;
};

/// Adds to the int64 counts how many values lie in each bin, as `histogram` has them. All arrays are contiguous. The
/// edges are doubles, and a double holds each value.
struct Histogram {
  const Array& values;
  const Array& edges;
  const Array& counts;
};

}  // namespace backend
}  // namespace wick::detail
