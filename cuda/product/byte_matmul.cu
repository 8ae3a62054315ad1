// Products of int8 on the tensor cores. Those want both factors' terms contiguous, and all lines aligned to 16 bytes,
// so an operand that lies otherwise goes through a copy, padded with zeros.
#include "gemm.h"
#include "kernels.h"
#include "pointwise/pack.cuh"
#include "runtime/for_each.cuh"

namespace wick::detail::cuda {
namespace {

constexpr int pack_bytes = 16;

/// The sums of fewer terms cannot overflow, which tensor cores need not wrap.
constexpr int too_many_terms = 1 << 17;

int padded(int size) { return static_cast<int>(ceil_div<int64_t>(size, pack_bytes)) * pack_bytes; }

/// A thread copies 16 terms of one row of a or column of b. Neighbouring threads take neighbouring lines.
struct PackFactor {
  Products products;
  bool is_left;
  int8_t* target;
  int64_t padded_lines;
  int64_t padded_terms;

  __device__ __forceinline__ void operator()(Point point) const {
    const Products::Offsets first = products.offsets(point.outer);
    const auto* const source =
        reinterpret_cast<const int8_t*>(is_left ? products.a.data + first.a + point.inner * products.a.row_step()
                                                : products.b.data + first.b + point.inner * products.b.column_step());
    const int64_t step = is_left ? products.a.column_step() : products.b.row_step();
    const int64_t terms = point.inner < (is_left ? products.rows : products.columns) ? products.inner : 0;
    Pack<int8_t, pack_bytes> pack{};
#pragma unroll
    for (int lane = 0; lane < pack_bytes; ++lane) {
      if (const int64_t term = point.position * pack_bytes + lane; term < terms) pack.set(lane, source[term * step]);
    }
    reinterpret_cast<decltype(pack)*>(target +
                                      (point.outer * padded_lines + point.inner) * padded_terms)[point.position] = pack;
  }
};

struct UnpackProduct {
  Products products;
  const int32_t* source;
  int64_t padded_columns;

  __device__ __forceinline__ void operator()(Point point) const {
    reinterpret_cast<int32_t*>(
        products.c.data)[products.offsets(point.outer).c + point.position * products.c.leading + point.inner] =
        source[(point.outer * products.rows + point.position) * padded_columns + point.inner];
  }
};

/// New matrices for each product, one after another.
template <class T>
Products::Operand new_operand(Context& context, const Products& products, bool row_major, int64_t lines, int length) {
  Products::Operand operand{
      {row_major, length}, reinterpret_cast<std::byte*>(context.scratch<T>(products.count * lines * length)), {}};
  int64_t stride = lines * length;
  for (int dim = 0; dim < products.ndim; stride *= products.sizes[dim++]) operand.batch_strides[dim] = stride;
  return operand;
}

}  // namespace

bool suits_byte_cores(const Products& products) {
  return std::min({products.rows, products.inner, products.columns}) >= pack_bytes && products.inner < too_many_terms &&
         products.columns <= std::numeric_limits<int>::max() - pack_bytes;
}

void multiply_bytes(Context& context, const Products& products) {
  Products packed = products;
  packed.inner = padded(products.inner);
  packed.columns = padded(products.columns);
  const auto pack = [&](bool is_left, int lines) {
    const Products::Operand operand = new_operand<int8_t>(context, products, is_left, lines, packed.inner);
    for_each_point(context, {products.count, packed.inner / pack_bytes, lines},
                   PackFactor{products, is_left, reinterpret_cast<int8_t*>(operand.data), lines, packed.inner});
    return operand;
  };
  const bool pads_terms = packed.inner > products.inner;
  const bool pads_columns = packed.columns > products.columns;
  if (pads_terms || !products.a.row_major || products.a.alignment(1) < pack_bytes) packed.a = pack(true, packed.rows);
  if (pads_terms || pads_columns || products.b.row_major || products.b.alignment(1) < pack_bytes)
    packed.b = pack(false, packed.columns);
  if (pads_columns || products.c.alignment(sizeof(int32_t)) < pack_bytes)
    packed.c = new_operand<int32_t>(context, products, true, packed.rows, packed.columns);
  multiply_by_cublas(context, packed, DType::Int8, DType::Int32, Precision::Plain);
  if (packed.c.data == products.c.data) return;
  for_each_point(context, {products.count, products.rows, products.columns},
                 UnpackProduct{products, reinterpret_cast<const int32_t*>(packed.c.data), packed.columns});
}

}  // namespace wick::detail::cuda
