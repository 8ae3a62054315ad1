// Products of halves on tensor cores that each warp drives alone. They need sm_80.
#pragma once

#include <cstdint>

#include "core/half.h"

namespace wick::detail::cuda::mma {

/// Four matrices of 8 x 8 halves from shared memory. Each eight lanes name the rows of one.
__device__ __forceinline__ uint4 load_matrices(const uint4& row) {
  uint4 own;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(own.x), "=r"(own.y), "=r"(own.z), "=r"(own.w)
               : "r"(static_cast<uint32_t>(__cvta_generic_to_shared(&row)))
               : "memory");
  return own;
}

/// Likewise, with each matrix transposed.
__device__ __forceinline__ uint4 load_transposed_matrices(const uint4& row) {
  uint4 own;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(own.x), "=r"(own.y), "=r"(own.z), "=r"(own.w)
               : "r"(static_cast<uint32_t>(__cvta_generic_to_shared(&row)))
               : "memory");
  return own;
}

/// Adds the product of 16 rows and 8 columns, of 16 terms each. A lane's four sums are of the columns
/// 2 (lane % 4) and the next, in the rows lane / 4 and 8 below.
template <class T = Half>
__device__ __forceinline__ void add_product(float* sums, uint4 rows, uint2 columns) {
  if constexpr (is_same<T, Half>) {  // NOLINT(bugprone-branch-clone): the instructions differ
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(rows.x), "r"(rows.y), "r"(rows.z), "r"(rows.w), "r"(columns.x), "r"(columns.y));
  } else {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(rows.x), "r"(rows.y), "r"(rows.z), "r"(rows.w), "r"(columns.x), "r"(columns.y));
  }
}

}  // namespace wick::detail::cuda::mma
