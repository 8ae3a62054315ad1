// A block's tile of a product, with sums in double precision, on the tensor cores. Floats are widened on their way
// from shared memory, so their products are exact.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "runtime/warp.cuh"

namespace wick::detail::cuda {

/// A matrix with any strides. The lines of a product's factors are the rows of the first and the columns of the second.
template <class T>
struct Lines {
  T* data;
  int64_t line_step;
  int64_t term_step;
  int lines;
  int terms;

  WICK_HOST_DEVICE T& operator()(int line, int term) const { return data[line * line_step + term * term_step]; }
  WICK_HOST_DEVICE bool holds(int line, int term) const { return line < lines && term < terms; }
  WICK_HOST_DEVICE Lines transposed() const { return {data, term_step, line_step, terms, lines}; }
  WICK_HOST_DEVICE Lines backwards() const { return {&(*this)(0, terms - 1), line_step, -term_step, lines, terms}; }
  WICK_HOST_DEVICE Lines from(int line, int term) const {
    return {&(*this)(line, term), line_step, term_step, lines - line, terms - term};
  }
};

/// Each of four warps has a quarter of the rows. Four neighbouring lanes share a row, in pairs of columns.
template <class T, int rows>
class TileProduct {
  static constexpr int chunk_terms = 16;
  static constexpr int stages = 4;

  /// Its padding keeps the lanes of a load in different banks.
  template <int lines>
  using Chunk = T[chunk_terms][lines + 32 / sizeof(T)];

 public:
  static constexpr int threads = 4 * warp_threads;
  static constexpr int columns = 64;
  static constexpr int own_rows = rows / 32;
  static constexpr int own_columns = columns / 4;

  struct Ring {
    Chunk<rows> a[stages];
    Chunk<columns> b[stages];
  };

  double sums[own_rows][own_columns] = {};

  __device__ __forceinline__ static int row_of(int own) { return this_warp() * (rows / 4) + own * 8 + this_lane() / 4; }
  __device__ __forceinline__ static int column_of(int own) { return own / 2 * 8 + this_lane() % 4 * 2 + own % 2; }

  /// Calls `work(own_row, own_column)` for each of the thread's sums.
  template <class Work>
  __device__ __forceinline__ static void for_each(const Work& work) {
#pragma unroll
    for (int index = 0; index < own_rows * own_columns; ++index) work(index / own_columns, index % own_columns);
  }

  /// Adds the terms from `first` to `end` of the factors' first lines. The ring is free again when it returns.
  __device__ __forceinline__ void add(Ring& ring, const Lines<T>& a, const Lines<T>& b, int first, int end) {
    const int chunks = ceil_div<int64_t>(end - first, chunk_terms);
    for (int chunk = 1 - stages; chunk < chunks; ++chunk) {
      __pipeline_wait_prior(stages - 2);
      __syncthreads();
      if (const int next = chunk + stages - 1; next < chunks) {
        const int start = first + next * chunk_terms;
        fetch<rows>(ring.a[next % stages], a.from(0, start), end - start);
        fetch<columns>(ring.b[next % stages], b.from(0, start), end - start);
      }
      __pipeline_commit();
      if (chunk >= 0) multiply(ring.a[chunk % stages], ring.b[chunk % stages]);
    }
    __syncthreads();
  }

 private:
  /// Eight neighbouring lanes follow the factor through memory. What lies outside it becomes zero.
  template <int lines>
  __device__ __forceinline__ static void fetch(Chunk<lines>& chunk, const Lines<T>& factor, int terms) {
    const bool is_along_terms = factor.term_step == 1 || factor.term_step == -1;
    const int first_line = is_along_terms ? threadIdx.x / 8 : threadIdx.x % 8;
    const int first_term = is_along_terms ? threadIdx.x % 8 : threadIdx.x / 8;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int line = first_line + (is_along_terms ? 0 : 8 * half);
      const int term = first_term + (is_along_terms ? 8 * half : 0);
      const int reach = term < terms ? factor.lines - line : 0;
      const auto target = static_cast<uint32_t>(__cvta_generic_to_shared(&chunk[term][line]));
      const T* source = &factor(line, term);
#pragma unroll
      for (int further = 0; further < lines; further += 16, source += 16 * factor.line_step) {
        asm volatile(
            "{ .reg .pred outside; setp.ge.s32 outside, %3, %4; cp.async.ca.shared.global [%0], [%1], %2, "
            "outside; }" ::"r"(target + further * int{sizeof(T)}),
            "l"(source), "n"(sizeof(T)), "r"(further), "r"(reach)
            : "memory");
      }
    }
  }

  __device__ __forceinline__ void multiply(const Chunk<rows>& a, const Chunk<columns>& b) {
#pragma unroll
    for (int start = 0; start < chunk_terms; start += 8) {
      const int term = start + this_lane() % 4;
      double left[2][own_rows];
#pragma unroll
      for (int index = 0; index < 2 * own_rows; ++index)
        left[index % 2][index / 2] = a[term + index % 2 * 4][row_of(index / 2)];
#pragma unroll
      for (int pair = 0; pair < own_columns; pair += 2) {
        const double right[] = {b[term][pair * 4 + this_lane() / 4], b[term + 4][pair * 4 + this_lane() / 4]};
#pragma unroll
        for (int own = 0; own < own_rows; own += 2) {
#if __CUDA_ARCH__ >= 900
          asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
              "{%0, %1, %2, %3};"
              : "+d"(sums[own][pair]), "+d"(sums[own][pair + 1]), "+d"(sums[own + 1][pair]),
                "+d"(sums[own + 1][pair + 1])
              : "d"(left[0][own]), "d"(left[0][own + 1]), "d"(left[1][own]), "d"(left[1][own + 1]), "d"(right[0]),
                "d"(right[1]));
#else
#pragma unroll
          for (int part = 0; part < 4; ++part) {
            const int row = own + part % 2;
            asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                : "+d"(sums[row][pair]), "+d"(sums[row][pair + 1])
                : "d"(left[part / 2][row]), "d"(right[part / 2]));
          }
#endif
        }
      }
    }
  }
};

}  // namespace wick::detail::cuda
