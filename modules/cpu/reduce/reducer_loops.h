// The SIMD loops that a reduction is made of, chosen for this processor at run time. A lane has a total of its own.
#pragma once

#include "strips.h"

namespace wick::detail::cpu {

/// Rows with a value for each lane.
struct LaneValues {
  const std::byte* data;
  int64_t lanes;
  int64_t rows;
  int64_t row_stride;
  // A value's position in its line is `first_position + row * row_step + lane_positions[lane]`.
  int64_t first_position;
  int64_t row_step;
  const int64_t* lane_positions;  ///< may be null for a reducer that gives no positions
};

/// Rows of neighbouring values, each of which goes into one total.
struct RowValues {
  const std::byte* data;
  int64_t rows;
  int64_t length;
  int64_t row_stride;
  int64_t first_position;
  const std::byte* factors = nullptr;  ///< for a loop that multiplies; they lie as the data do
};

using RowLoop = void (*)(void* totals, const RowValues& values);

struct ReducerLoops : ErasedReducer {
  void (*add)(void* totals, const LaneValues& values);
  RowLoop add_rows;
  void (*merge)(void* totals, const void* others, int64_t count);
  void (*finish)(Results results, const void* totals, int64_t count, const Epilogue& epilogue);
};

ReducerLoops reducer_loops(ReducerId reducer, DType dtype);

/// An `add_rows` that takes the operands of the program's result, and does that last step itself. Null for most steps.
RowLoop loop_with_last_step(ReducerId reducer, const Program& program);

}  // namespace wick::detail::cpu
