// Dense arrays of tiny square matrices, or of points, whose rows are no whole number of 16 bytes. A block copies its
// part of them to shared memory and back in such packs, and each thread multiplies one square there.
#include <cuda_pipeline_primitives.h>

#include "core/dispatch.h"
#include "kernels.h"

namespace wick::detail::cuda {
namespace {

constexpr int tiny_threads = 128;
constexpr int pack_bytes = 16;

/// A tall a counts as squares, the last of which may lack rows.
template <class T, int order>
__global__ void __launch_bounds__(tiny_threads) tiny_product_kernel(const __grid_constant__ Products products) {
  constexpr int entries = order * order;
  constexpr int tile = tiny_threads * entries;
  constexpr int pack = pack_bytes / sizeof(T);
  extern __shared__ uint4 shared[];
  T* const lefts = reinterpret_cast<T*>(shared);
  T* const rights = lefts + tile;
  const bool is_batch = products.count > 1;
  const int64_t start = int64_t{blockIdx.x} * tile;
  const int size = min(products.count * products.rows * order - start, int64_t{tile});
  const int in_packs = size - size % pack;
  const auto fetch = [&](T* target, const Products::Operand& operand) {
    const T* const source = reinterpret_cast<const T*>(operand.data) + start;
    for (int index = threadIdx.x * pack; index < in_packs; index += tiny_threads * pack)
      __pipeline_memcpy_async(target + index, source + index, pack_bytes);
    if (const int index = in_packs + threadIdx.x; index < size) target[index] = source[index];
  };
  fetch(lefts, products.a);
  if (is_batch) {
    fetch(rights, products.b);
  } else if (threadIdx.x < entries) {
    const int line = threadIdx.x / order;
    rights[threadIdx.x] =
        reinterpret_cast<const T*>(products.b.data)[int64_t{line} * products.b.leading + threadIdx.x % order];
  }
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();

  T* const own = lefts + threadIdx.x * entries;
  const T* const right = rights + (is_batch ? threadIdx.x * entries : 0);
  T a[entries];
  T b[entries];
#pragma unroll
  for (int index = 0; index < entries; ++index) {
    a[index] = own[products.a.row_major ? index : index % order * order + index / order];
    b[index] = right[products.b.row_major ? index : index % order * order + index / order];
  }
#pragma unroll
  for (int index = 0; index < entries; ++index) {
    T total{};
#pragma unroll
    for (int term = 0; term < order; ++term) total += a[index / order * order + term] * b[term * order + index % order];
    own[index] = total;
  }
  __syncthreads();

  T* const target = reinterpret_cast<T*>(products.c.data) + start;
  for (int index = threadIdx.x; index < in_packs / pack; index += tiny_threads)
    reinterpret_cast<uint4*>(target)[index] = shared[index];
  if (const int index = in_packs + threadIdx.x; index < size) target[index] = lefts[index];
}

}  // namespace

bool is_tiny(const Products& products, DType factors) {
  const int order = products.inner;
  if (kind_of(factors) != Kind::Real || is_short_real(factors) || products.has_terms()) return false;
  if ((order != 3 && order != 5) || products.columns != order || products.ndim > 1) return false;
  const auto is_dense = [&](const Products::Operand& operand) {
    return operand.leading == order && reinterpret_cast<uintptr_t>(operand.data) % pack_bytes == 0 &&
           (products.count == 1 || operand.batch_strides[0] == order * order);
  };
  return is_dense(products.a) && is_dense(products.c) &&
         (products.count == 1 ? products.a.row_major : products.rows == order && is_dense(products.b));
}

void multiply_tiny(const Context& context, const Products& products, DType dtype) {
  const int order = products.inner;
  const int tile = tiny_threads * order * order;
  const int rights = products.count > 1 ? tile : order * order;
  visit_dtype(Types<float, double>{}, dtype, [&]<class T>(Tag<T>) {
    context.launch(order == 3 ? tiny_product_kernel<T, 3> : tiny_product_kernel<T, 5>,
                   ceil_div<int64_t>(products.count * products.rows * order, tile), tiny_threads,
                   (tile + rights) * sizeof(T), products);
  });
}

}  // namespace wick::detail::cuda
