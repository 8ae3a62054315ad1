// What cuBLAS needs done before some products. A thread takes one matrix, or one entry.
#include "core/dispatch.h"
#include "kernels.h"
#include "runtime/for_each.cuh"

namespace wick::detail::cuda {
namespace {

struct Addresses {
  Products products;
  int64_t factor_bytes;
  int64_t product_bytes;
  void** table;

  __device__ __forceinline__ void operator()(Point point) const {
    const Products::Offsets offsets = products.offsets(point.inner);
    table[point.inner] = products.a.data + offsets.a * factor_bytes;
    table[products.count + point.inner] = products.b.data + offsets.b * factor_bytes;
    table[2 * products.count + point.inner] = products.c.data + offsets.c * product_bytes;
  }
};

template <class T>
struct Bias {
  Products products;

  __device__ __forceinline__ void operator()(Point point) const {
    T* const entry = reinterpret_cast<T*>(products.c.data) + products.offsets(point.outer).c +
                     point.position * products.c.row_step() + point.inner;
    *entry = convert<T>(products.with_terms(Computed<T>{}, entry, point.inner));
  }
};

}  // namespace

void* const* matrix_addresses(Context& context, const Products& products, DType factors, DType product) {
  void** const table = context.scratch<void*>(3 * products.count);
  for_each_point(context, {1, 1, products.count}, Addresses{products, size_of(factors), size_of(product), table});
  return table;
}

void start_with_bias(const Context& context, const Products& products, DType product) {
  visit_dtype(InexactElements{}, product, [&]<class T>(Tag<T>) {
    for_each_point(context, {products.count, products.rows, products.columns}, Bias<T>{products});
  });
}

}  // namespace wick::detail::cuda
