// Sums by index, in fixed point over the whole range of the type. Each target has a long accumulator, whose limbs are
// 64-bit integers with room for all carries. Integer atomics give the exact sum in any order, so the bits repeat.
#include <cuda/std/limits>
#include <cuda/std/utility>

#include "backend/index.h"
#include "cached_adder.cuh"
#include "portable/reducers.h"
#include "runtime/for_each.cuh"

namespace wick::detail::cuda {
namespace {

constexpr int threads = 512;
constexpr int items = 4;
constexpr int64_t limbs_for_element = 2;         ///< the most memory that this method takes
constexpr int64_t few_limbs = int64_t{1} << 20;  ///< which cost less than the launches of a sort
constexpr int64_t narrowest_sorted_slice = 16;   ///< from here on, sorting the indices costs little
constexpr int64_t few_elements = int64_t{1} << 22;

/// An integer is its own limb.
template <class Element>
class Limbs {
 public:
  explicit Limbs(int64_t /*terms*/) {}

  __host__ __device__ int count() const { return 1; }

  template <class Add>
  __device__ __forceinline__ void split(Element element, bool /*counts_terms*/, const Add& add) const {
    add(0, element);
  }

  template <class T, class LimbAt>
  __device__ __forceinline__ void add_total(T& target, const LimbAt& limb_at) const {
    target += static_cast<T>(limb_at(0));
  }
};

/// Limb n counts units of 2^(n * width) times the least subnormal. A float goes into one limb, and a double into three.
/// Two more count the infinities of each sign, with a NaN as both. The last may count the terms that make -0.0
/// positive.
template <OneOf<float, double> Element>
class Limbs<Element> {
 public:
  explicit Limbs(int64_t terms)
      : width_(is_float ? 64 - Limits::digits - std::bit_width(static_cast<uint64_t>(terms)) : 32),
        inverse_(ceil_div(1 << 16, width_)),
        finite_((special_exponent - 2) / width_ + (is_float ? 1 : 3)) {}

  __host__ __device__ int count() const { return finite_ + 3; }

  /// Calls `add(limb, amount)`.
  template <class Add>
  __device__ __forceinline__ void split(Element element, bool counts_terms, const Add& add) const {
    const auto bits = bit_cast<Unsigned<sizeof(Element)>>(element);
    const bool is_negative = signbit(element);
    const uint32_t exponent = bits >> fraction_bits & special_exponent;
    const uint64_t fraction = bits & ((uint64_t{1} << fraction_bits) - 1);
    if (counts_terms && (element != 0 || !is_negative)) add(finite_ + 2, 1);
    if (exponent == special_exponent) {
      if (!is_negative || fraction != 0) add(finite_, 1);
      if (is_negative || fraction != 0) add(finite_ + 1, 1);
      return;
    }
    const uint64_t digits = fraction | uint64_t{exponent > 0} << fraction_bits;
    const uint32_t place = max(exponent, 1U) - 1;
    const uint32_t limb = place * inverse_ >> 16;
    const uint32_t shift = place - limb * width_;
    const auto add_part = [&](uint32_t number, uint64_t part) {
      if (part != 0) add(number, is_negative ? -part : part);
    };
    if constexpr (is_float) {
      add_part(limb, digits << shift);
    } else {
      const uint64_t upper = digits >> (32 - shift);
      add_part(limb, static_cast<uint32_t>(digits << shift));
      add_part(limb + 1, static_cast<uint32_t>(upper));
      add_part(limb + 2, upper >> 32);
    }
  }

  template <class T, class LimbAt>
  __device__ __forceinline__ void add_total(T& target, const LimbAt& limb_at) const {
    using Sum = reducers::Sum<double>;
    Sum::Total total = Sum::identity();
    bool has_terms = limb_at(finite_ + 2) != 0;
    const auto add = [&](double term) {
      total = Sum::add(total, term, 0);
      has_terms = true;
    };
#pragma unroll 4
    for (int limb = 0; limb < finite_; ++limb) {
      const auto amount = static_cast<int64_t>(limb_at(limb));
      if (amount == 0) continue;
      // A double holds each half exactly. Beyond its range, the sum goes on in its shrunken form alone.
      const int exponent = limb * width_ + Limits::min_exponent - Limits::digits;
      for (const int64_t half : {amount % (int64_t{1} << 32), amount - amount % (int64_t{1} << 32)}) {
        const double term = ldexp(static_cast<double>(half), exponent);
        if (isfinite(term)) {
          add(term);
        } else {
          total = Sum::combine(total, {term, 0, ldexp(static_cast<double>(half) * Sum::shrinking, exponent)});
        }
      }
    }
    if (limb_at(finite_) != 0) add(INFINITY);
    if (limb_at(finite_ + 1) != 0) add(-INFINITY);
    if (has_terms || total.shrunken != 0)
      target = convert<T>(Sum::finish(Sum::add(total, convert<double>(target), 0), {}));
  }

 private:
  using Limits = ::cuda::std::numeric_limits<Element>;
  static constexpr bool is_float = is_same<Element, float>;
  static constexpr int fraction_bits = Limits::digits - 1;
  static constexpr uint32_t special_exponent = 2 * Limits::max_exponent - 1;

  int width_;
  int inverse_;  ///< of the width, in 16 bits
  int finite_;
};

/// The limbs of all targets, as [limb, outer, position, inner]. Most data touch few limbs, which then stay in the
/// cache.
template <class Element>
struct Accumulators {
  Limbs<Element> limbs;
  Point sizes;
  int64_t targets;
  uint64_t* data;
  uint64_t* has_negative_zero;  ///< among the targets

  __device__ __forceinline__ int64_t number_of(Point point) const {
    return (point.outer * sizes.position + point.position) * sizes.inner + point.inner;
  }
};

template <class Element>
__global__ void __launch_bounds__(threads)
    accumulate_kernel(StridedBox<int64_t> indices, StridedBox<Element> elements, Point sizes, int64_t terms_in_block,
                      Accumulators<Element> sums) {
  extern __shared__ uint32_t cache[];
  const bool counts_terms = *sums.has_negative_zero != 0;
  const CachedAdder adder(cache, sums.data);
  const int64_t end = min(sizes.outer * sizes.position * sizes.inner, (blockIdx.x + 1) * terms_in_block);
  for (int64_t first = blockIdx.x * terms_in_block + threadIdx.x; first < end; first += items * threads) {
    Point points[items];
    Element terms[items];
#pragma unroll
    for (int item = 0; item < items; ++item) {
      uint64_t number = min(first + item * threads, end - 1);
      const int64_t inner = take_coordinate(number, sizes.inner);
      const int64_t position =
          sizes.outer == 1 ? ::cuda::std::exchange(number, 0) : take_coordinate(number, sizes.position);
      const Point point{static_cast<int64_t>(number), position, inner};
      points[item] = point.moved_to(indices[point]);
      terms[item] = elements[point];
    }
#pragma unroll
    for (int item = 0; item < items; ++item) {
      if (first + item * threads >= end || static_cast<uint64_t>(points[item].position) >= sums.sizes.position)
        continue;
      const int64_t target = sums.number_of(points[item]);
      sums.limbs.split(terms[item], counts_terms,
                       [&](uint32_t limb, uint64_t amount) { adder.add(limb * sums.targets + target, amount); });
    }
  }
  adder.flush();
}

template <class T>
struct FindNegativeZero {
  StridedBox<T> rows;
  uint64_t* is_found;

  __device__ __forceinline__ void operator()(Point point) const {
    if (const auto target = convert<double>(rows[point]); target == 0 && signbit(target)) *is_found = 1;
  }
};

template <class T, class Element>
struct AddTotal {
  StridedBox<T> rows;
  Accumulators<Element> sums;

  __device__ __forceinline__ void operator()(Point point) const {
    const uint64_t* const limbs = sums.data + sums.number_of(point);
    sums.limbs.add_total(rows[point], [&](int limb) { return limbs[limb * sums.targets]; });
  }
};

/// As [outer, positions, inner], for an array with at most one dimension on each side of `dim`.
Array as_box(const Array& array, int dim) {
  Array box = array;
  box.shape = {1, 1, 1};
  box.strides = {0, 0, 0};
  for (int own = 0; own < array.ndim(); ++own) {
    box.shape[own + 1 - dim] = array.shape[own];
    box.strides[own + 1 - dim] = array.strides[own];
  }
  return box;
}

/// False if the method does not suit the job.
template <class T, class Element>
bool add_exactly(Context& context, const backend::AddByIndex& job) {
  const Array indices = as_box(job.indices, job.dim);
  const Point sizes{indices.shape[0], indices.shape[1], indices.shape[2]};
  const int64_t terms = indices.numel();
  const bool has_wide_slices =
      (indices.strides[0] == 0 ? sizes.outer : 1) * (indices.strides[2] == 0 ? sizes.inner : 1) >=
      narrowest_sorted_slice;
  if (sizes.position > highest<int32_t> || (has_wide_slices && terms > few_elements)) return false;
  const Point target_sizes = sizes.moved_to(job.rows.shape[job.dim]);
  const int64_t targets = sizes.outer * target_sizes.position * sizes.inner;
  const Limbs<Element> limbs(sizes.position);
  if (targets == 0 || targets > std::max(limbs_for_element * terms, few_limbs) / limbs.count()) return false;

  auto* const zeros = context.zeros<uint64_t>(limbs.count() * targets + 1);
  const Accumulators<Element> sums{limbs, target_sizes, targets, zeros, zeros + limbs.count() * targets};
  const StridedBox<T> rows(as_box(job.rows, job.dim));
  if constexpr (OneOf<Element, float, double>)
    for_each_point(context, target_sizes, FindNegativeZero<T>{rows, sums.has_negative_zero});
  const int64_t in_block = CachedAdder::terms_in_block(context.gpu(), terms);
  context.launch(accumulate_kernel<Element>, ceil_div(terms, in_block), threads, sizeof(CachedAdder::Memory),
                 StridedBox<int64_t>(indices), StridedBox<Element>(as_box(job.elements, job.dim)), sizes, in_block,
                 sums);
  for_each_point(context, target_sizes, AddTotal<T, Element>{rows, sums});
  return true;
}

}  // namespace

template <>
void run(Context& context, const backend::AddByIndex& job) {
  bool is_done = false;
  if (job.dim <= 1 && job.indices.ndim() <= job.dim + 2) {
    visit_summed(job.rows.dtype, job.elements.dtype, [&]<class T, class Element>(Tag<T>, Tag<Element>) {
      if constexpr (!ComplexNumber<T> && !is_same<T, bool>) is_done = add_exactly<T, Element>(context, job);
    });
  }
  if (!is_done) job.otherwise();
}

}  // namespace wick::detail::cuda
