// The SIMD loops that a pointwise program is made of, chosen for this processor at run time.
#pragma once

#include "backend/program.h"

namespace wick::detail::cpu {

/// Computes `count` contiguous results from contiguous arguments. The result may be one of the arguments.
using BlockLoop = void (*)(void* result, const void* const* arguments, int64_t count);

BlockLoop cast_loop(DType to, DType from);
BlockLoop call_loop(FunctionId function, DType dtype);

// For the functions of floats and doubles that a compiler cannot vectorise; null for the rest.
namespace avx2 {
BlockLoop math_loop(FunctionId function, DType dtype);
}
namespace avx512 {
BlockLoop math_loop(FunctionId function, DType dtype);
}

/// A rectangle of elements, with its strides in elements.
struct Patch {
  std::byte* data;
  int64_t column_stride;
  int64_t row_stride;
};

/// The patches are the same, or do not overlap.
using PatchCopy = void (*)(Patch target, Patch source, int64_t columns, int64_t rows);

PatchCopy patch_copy(int64_t element_size);

}  // namespace wick::detail::cpu
