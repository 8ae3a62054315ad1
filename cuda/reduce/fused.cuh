// Programs with reductions, on lines that fit their threads' registers. Each thread holds its share of every value that
// varies along the line, so an input is read once.
#pragma once

#include "line_totals.cuh"

namespace wick::detail::cuda {

/// Newton's method, as in CUDA's division. A total of floats never needs that one's subroutine for the ends of the
/// range, whose registers would push a full share out to memory.
__device__ __forceinline__ double quotient(double total, double divisor) {
  double estimate = 0;
  asm volatile("rcp.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(divisor));
  const double error = fma(-divisor, estimate, 1.0);
  double reciprocal = fma(estimate, fma(error, error, error), estimate);
  reciprocal = fma(reciprocal, fma(-divisor, reciprocal, 1.0), reciprocal);
  const double rough = total * reciprocal;
  const double refined = fma(reciprocal, fma(-divisor, rough, total), rough);
  return isnan(refined) ? total * estimate : refined;
}

/// One thread's share of a line: its packs, and perhaps one edge, an element before the first pack or after the last.
template <LineLayout layout, int operand_count>
class LineShare {
 public:
  static constexpr int width = layout.width;
  static constexpr bool has_edges = layout.lead_bytes > 0;
  static constexpr int parts = layout.packs + has_edges;  ///< the packs, and the edge
  static constexpr int size = layout.packs * width + has_edges;
  /// By how many parts the loads after the last reduction lead the stores. A large share leaves few registers for them.
  static constexpr int load_ahead = size <= 25 ? parts : 4 / width;
  using Operands = Prefix<ReduceOperand, operand_count>;

  __device__ __forceinline__ LineShare(const ReducePlan& plan, const Operands& operands)
      : plan_(plan), operands_(operands), totals_(plan) {
    constexpr int groups = layout.threads() / span;
    start((int64_t{blockIdx.x / layout.blocks} * groups + threadIdx.x / span % groups) * layout.slots +
          threadIdx.x % layout.slots);
  }

  /// Goes on to the next line of a grid that holds only some at once. Returns whether there is one.
  __device__ __forceinline__ bool advance() {
    if (!layout.spans_grid || line_ + plan_.line_blocks >= plan_.lines) {
      totals_.leave();
      return false;
    }
    start(line_ + plan_.line_blocks);
    return true;
  }

  /// Parts are loaded in order. One that does not exist repeats other elements, as the compiler would delay a load that
  /// needs a test.
  template <class T>
  __device__ __forceinline__ void load(int operand, T (&values)[size], int part) const {
    if (layout.staged >> operand & 1) {
      if (part == 0) load_staged(operand, values);
      return;
    }
    if (part == layout.packs) {
      values[size - 1] = load_element(start_of<T>(operand) + (exists(part) ? edge() : 0));
      return;
    }
    const T* data = address<T>(operand, exists(part) ? part : 0);
    Pack<T, width> loaded{};
    if (layout.prefetched >> operand & 1) {
      if constexpr (layout.prefetched > 0) loaded = take_prefetched<T>(operand, part);
    } else if (layout.full_packs > 0 || exists(part)) {
      if (has_edges && is_shared(operand)) {
#pragma unroll
        for (int lane = 0; lane < width; ++lane) loaded.set(lane, load_element(data + lane));
      } else {
        loaded = *reinterpret_cast<const Pack<T, width>*>(data);
      }
    }
#pragma unroll
    for (int lane = 0; lane < width; ++lane) values[part * width + lane] = loaded[lane];
  }

  template <class T>
  __device__ __forceinline__ void load(int operand, T& value) const {
    value = load_element(start_of<T>(operand));
  }

  /// Whether it has a part in storing arrays.
  __device__ __forceinline__ bool stores() const { return layout.staged > 0 || !is_spare_; }

  /// Parts are stored in order, by the threads that `stores` names.
  template <class T>
  __device__ __forceinline__ void store(int operand, const T (&values)[size], int part) const {
    if (layout.staged >> operand & 1) {
      if (part == parts - 1) store_staged(operand, values);
      return;
    }
    if ((layout.staged > 0 && is_spare_) || !exists(part)) return;
    if (part == layout.packs) return store_element(start_of<T>(operand) + edge(), values[size - 1]);
    Pack<T, width> stored{};
#pragma unroll
    for (int lane = 0; lane < width; ++lane) stored.set(lane, values[part * width + lane]);
    *reinterpret_cast<Pack<T, width>*>(address<T>(operand, part)) = stored;
  }

  template <class T>
  __device__ __forceinline__ void store(int operand, const T& value) const {
    if (!is_spare_ && worker() == 0) store_element(start_of<T>(operand), value);
  }

  /// Gives the result to all of the line's threads, which must all call this. `step` tells the calls apart.
  template <class Reducer, int step, class T>
  __device__ __forceinline__ auto reduce(const T (&values)[size], const Epilogue& epilogue) {
    auto total = Reducer::identity();
    // Backwards, as the compiler would otherwise wait for the first loads before it issues the last.
#pragma unroll
    for (int own = size - 1; own >= 0; --own) {
      if (exists(own / width)) total = Reducer::add(total, values[own], 0);
    }
    total = totals_.template combine<Reducer, step>(total);
    if constexpr (OneOf<Reducer, reducers::Sum<float>, reducers::Norm<float>>) {
      return Reducer::finish(epilogue.divisor == 1 ? total : quotient(total, epilogue.divisor), {});
    } else {
      return Reducer::finish(total, epilogue);
    }
  }

 private:
  static constexpr int span = layout.workers * layout.slots;
  static constexpr int pack_step = layout.blocks * layout.workers * width;

  __device__ __forceinline__ static int worker() {
    return static_cast<int>(blockIdx.x % layout.blocks * layout.workers + threadIdx.x / layout.slots % layout.workers);
  }

  __device__ __forceinline__ int length() const { return static_cast<int>(plan_.length); }

  /// Threads past the last line work on that line too, and store nothing.
  __device__ __forceinline__ void start(int64_t line) {
    is_spare_ = span < layout.threads() || layout.slots > 1 ? line >= plan_.lines : false;
    line_ = is_spare_ ? plan_.lines - 1 : line;
#pragma unroll
    for (int index = 0; index < operand_count; ++index) {
      const ReduceOperand& operand = operands_.items[index];
      starts_[index] = layout.has_one_stride ? line_ * operand.strides[1] : offset_of_line(plan_, operand, line_);
    }
    if constexpr (has_edges) {
      const uint64_t element = reinterpret_cast<uint64_t>(operands_.items[layout.lead].data) / layout.lead_bytes;
      head_ = static_cast<int>(-(element + starts_[layout.lead]) % width);
    }
  }

  /// The elements that lie in packs.
  __device__ __forceinline__ int packed() const { return has_edges ? (length() - head_) & -width : length(); }

  __device__ __forceinline__ bool exists(int part) const {
    if (part == layout.packs) return worker() < length() - packed();
    return part < layout.full_packs || worker() * width + part * pack_step < packed();
  }

  template <class T>
  __device__ __forceinline__ T* start_of(int operand) const {
    return static_cast<T*>(operands_.items[operand].data) + starts_[operand];
  }

  __device__ __forceinline__ static bool is_shared(int operand) { return layout.shared >> operand & 1; }

  __device__ __forceinline__ int edge() const { return worker() + (worker() < head_ ? 0 : packed()); }

  template <class T>
  __device__ __forceinline__ T* address(int operand, int pack) const {
    const int64_t stride = width > 1 || layout.is_dense ? 1 : operands_.items[operand].strides[0];
    return start_of<T>(operand) + (head_ + worker() * width) * stride + pack * pack_step * stride;
  }

  __device__ __forceinline__ static void* prefetch_slot(int pack) {
    __shared__ Pack<uint8_t, 16> slots[most_bytes_in_worker / 16][block_threads];
    return &slots[pack][threadIdx.x];
  }

  template <class T>
  __device__ __forceinline__ void prefetch(int operand) const {
#pragma unroll
    for (int pack = 0; pack < layout.packs; ++pack) {
      if (!exists(pack)) continue;
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                       static_cast<uint32_t>(__cvta_generic_to_shared(prefetch_slot(pack)))),
                   "l"(address<T>(operand, pack))
                   : "memory");
    }
  }

  /// The next line comes into shared memory while the grid waits for this one's totals.
  template <class T>
  __device__ __forceinline__ Pack<T, width> take_prefetched(int operand, int pack) const {
    if (pack == 0) {
      if (line_ < plan_.line_blocks) prefetch<T>(operand);
      asm volatile("cp.async.wait_all;" ::: "memory");
    }
    const Pack<T, width> taken = *static_cast<const Pack<T, width>*>(prefetch_slot(pack));
    if (LineShare next = *this; pack == layout.packs - 1 && next.advance()) next.template prefetch<T>(operand);
    return taken;
  }

  /// The warp's lines in a staged operand, in which they follow one another.
  template <class T>
  struct Run {
    T* data;      ///< the thread's first element in global memory; the others lie a warp apart
    int left;     ///< how many elements the run has from there on
    T* dealt;     ///< as `data`, in shared memory
    T* own_line;  ///< in shared memory
  };

  __device__ __forceinline__ static void* stage() {
    constexpr int words = size * layout.staged_bytes * warp_threads / 16;
    __shared__ Pack<uint8_t, 16> stages[block_threads / warp_threads][words > 0 ? words : 1];
    return stages[threadIdx.x / warp_threads];
  }

  template <class T>
  __device__ __forceinline__ Run<T> run_in(int operand) const {
    const int lane = static_cast<int>(threadIdx.x % warp_threads);
    const int64_t first_line = int64_t{blockIdx.x} * block_threads + threadIdx.x - lane;
    T* const shared = static_cast<T*>(stage());
    return {static_cast<T*>(operands_.items[operand].data) + first_line * length() + lane,
            at_most(plan_.lines - first_line, warp_threads) * length() - lane, shared + lane, shared + lane * length()};
  }

  template <class T>
  __device__ __forceinline__ void load_staged(int operand, T (&values)[size]) const {
    const Run<T> run = run_in<T>(operand);
#pragma unroll
    for (int own = 0; own < size; ++own)
      values[own] = own * warp_threads < run.left ? load_element(run.data + own * warp_threads) : T{};
#pragma unroll
    for (int own = 0; own < size; ++own) store_element(run.dealt + own * warp_threads, values[own]);
    __syncwarp();
#pragma unroll
    for (int own = 0; own < size; ++own) values[own] = exists(own) ? load_element(run.own_line + own) : T{};
    __syncwarp();
  }

  template <class T>
  __device__ __forceinline__ void store_staged(int operand, const T (&values)[size]) const {
    const Run<T> run = run_in<T>(operand);
#pragma unroll
    for (int own = 0; own < size; ++own) {
      if (exists(own)) store_element(run.own_line + own, values[own]);
    }
    __syncwarp();
#pragma unroll
    for (int own = 0; own < size; ++own) {
      const T value = load_element(run.dealt + own * warp_threads);
      if (own * warp_threads < run.left) store_element(run.data + own * warp_threads, value);
    }
    __syncwarp();
  }

  const ReducePlan& plan_;
  const Operands& operands_;
  LineTotals<layout> totals_;
  int64_t line_ = 0;
  int64_t starts_[operand_count] = {};  ///< of the line
  bool is_spare_ = false;
  int head_ = 0;  ///< the edges before the first pack
};

}  // namespace wick::detail::cuda
