#include "move.h"
#include "pointwise/arguments.h"
#include "pointwise/pack.cuh"

namespace wick::detail::cuda {
namespace {

constexpr int items = 4;
constexpr int operands = 3;
constexpr int64_t most_iterations = int64_t{1} << 30;
constexpr int64_t cached_bytes = int64_t{8} << 20;
constexpr int64_t narrowest_strip = 16;

struct MovePlan {
  uint32_t count;
  int ndim;
  Divisor sizes[most_dims];
  int64_t strides[most_dims][operands];
  std::byte* data[operands];
  IndexedDim indexed;
  int* alarm;
};

template <class T>
__device__ __forceinline__ void add_atomically(T& target, T element) {
  if constexpr (ComplexNumber<T>) {
    atomicAdd(&target.real, element.real);
    atomicAdd(&target.imag, element.imag);
  } else if constexpr (is_same<T, uint64_t>) {
    atomicAdd(reinterpret_cast<unsigned long long*>(&target), element);
  } else {
    atomicAdd(&target, element);
  }
}

/// All of a thread's indices are loaded before any is used, and then all of its elements.
template <class T, Move::Kind kind>
__global__ void __launch_bounds__(block_threads) move_kernel(const __grid_constant__ MovePlan plan) {
  constexpr bool gathers = kind == Move::Kind::Gather;
  using Element = If<kind == Move::Kind::Add, Computed<T>, T>;
  const auto iteration = [](int item) { return (blockIdx.x * items + item) * block_threads + threadIdx.x; };
  uint32_t rest[items];
  int64_t offsets[items][operands] = {};
#pragma unroll
  for (int item = 0; item < items; ++item) rest[item] = min(iteration(item), plan.count - 1);
#pragma unroll 1
  for (int dim = 0; dim < plan.ndim; ++dim) {
#pragma unroll
    for (int item = 0; item < items; ++item) {
      const uint32_t outer = plan.sizes[dim].quotient(rest[item]);
      const uint32_t coordinate = rest[item] - outer * plan.sizes[dim].size;
#pragma unroll
      for (int operand = 0; operand < operands; ++operand)
        offsets[item][operand] += coordinate * plan.strides[dim][operand];
      rest[item] = outer;
    }
  }

  auto* elements = reinterpret_cast<Element*>(plan.data[0]);
  T* rows = reinterpret_cast<T*>(plan.data[2]);
  int64_t indices[items];
  Element moved[items] = {};
#pragma unroll
  for (int item = 0; item < items; ++item) {
    indices[item] = reinterpret_cast<const int64_t*>(plan.data[1])[offsets[item][1]];
    if constexpr (!gathers) moved[item] = load_element(elements + offsets[item][0]);
  }
  bool is_valid = true;
#pragma unroll
  for (int item = 0; item < items; ++item) {
    int64_t offset = 0;
    if (!plan.indexed.find(indices[item], offset)) {
      is_valid = false;
      continue;
    }
    T* in_row = rows + offsets[item][2] + offset;
    if constexpr (gathers) {
      moved[item] = load_element(in_row);
    } else if (iteration(item) < plan.count) {
      if constexpr (kind == Move::Kind::Scatter) {
        store_element(in_row, moved[item]);
      } else if constexpr (kind == Move::Kind::Add) {
        add_to(*in_row, moved[item]);
      } else {
        add_atomically(*in_row, moved[item]);
      }
    }
  }
  if (!is_valid && plan.alarm != nullptr) *plan.alarm = 1;
#pragma unroll
  for (int item = 0; item < items; ++item) {
    if (gathers && iteration(item) < plan.count) store_element(elements + offsets[item][0], moved[item]);
  }
}

using Kernel = void (*)(MovePlan);

Kernel kernel_for(const Move& move) {
  if (!move.adds()) {
    return visit_width(move.loop.operands[0].element_size, [&]<class T>(Tag<T>) -> Kernel {
      return move.kind == Move::Kind::Gather ? move_kernel<T, Move::Kind::Gather> : move_kernel<T, Move::Kind::Scatter>;
    });
  }
  return visit_added(move.dtype, [&]<class T>(Tag<T>) -> Kernel {
    if constexpr (sizeof(T) >= 4) {
      if (move.kind == Move::Kind::AddInAnyOrder) return move_kernel<T, Move::Kind::AddInAnyOrder>;
    }
    return move_kernel<T, Move::Kind::Add>;
  });
}

/// Neighbours that share an index move as one wider element.
void widen(Move& move) {
  Loop& loop = move.loop;
  if (move.adds() || loop.operands[1].strides[0] != 0) return;
  const int64_t size = loop.operands[0].element_size;
  uint64_t bits = (loop.sizes[0] | move.indexed.stride) * size;
  for (const int moved : {0, 2}) {
    const LoopOperand& operand = loop.operands[moved];
    if (operand.strides[0] != 1) return;
    bits |= reinterpret_cast<uintptr_t>(operand.data);
    for (int dim = 1; dim < loop.ndim(); ++dim) bits |= operand.strides[dim] * size;
  }
  const int64_t factor = std::max<int64_t>(widest_unit(bits) / size, 1);
  loop.sizes[0] /= factor;
  move.indexed.stride /= factor;
  for (const int moved : {0, 2}) {
    loop.operands[moved].element_size *= factor;
    for (int dim = 1; dim < loop.ndim(); ++dim) loop.operands[moved].strides[dim] /= factor;
  }
}

/// Where neighbours have indices of their own into an outer dimension, each would take a whole sector from memory. So
/// the columns take turns, in strips whose rows stay in the L2 cache.
int64_t strip_width(const Move& move) {
  const Loop& loop = move.loop;
  const int64_t width = cached_bytes / loop.operands[2].element_size / std::max<int64_t>(move.indexed.size, 1);
  const bool is_scattered = loop.operands[1].strides[0] != 0 && loop.operands[2].strides[0] == 1;
  const bool is_revisited = loop.ndim() == 2 && loop.sizes[1] * 2 >= move.indexed.size;
  return is_scattered && is_revisited && width >= narrowest_strip ? std::bit_floor<uint64_t>(width) : loop.sizes[0];
}

void launch(const Context& context, const Move& move, const Loop& loop, int* alarm) {
  if (loop.sizes.numel() > most_iterations) {
    const auto dim = static_cast<int>(std::ranges::max_element(loop.sizes) - loop.sizes.begin());
    launch(context, move, loop.part(dim, 0, loop.sizes[dim] / 2), alarm);
    launch(context, move, loop.part(dim, loop.sizes[dim] / 2, loop.sizes[dim]), alarm);
    return;
  }
  MovePlan plan{
      .count = static_cast<uint32_t>(loop.sizes.numel()), .ndim = loop.ndim(), .indexed = move.indexed, .alarm = alarm};
  std::ranges::transform(loop.sizes, plan.sizes, Divisor::of);
  for (int operand = 0; operand < operands; ++operand) {
    plan.data[operand] = loop.operands[operand].data;
    for (int dim = 0; dim < loop.ndim(); ++dim) plan.strides[dim][operand] = loop.operands[operand].strides[dim];
  }
  context.launch(kernel_for(move), ceil_div(plan.count, items * block_threads), block_threads, 0, plan);
}

}  // namespace

bool move(const Context& context, Move move) {
  widen(move);
  const int64_t strip = strip_width(move);
  return context.passes(move.checks, [&](int* alarm) {
    for (int64_t first = 0; first < move.loop.sizes[0]; first += strip)
      launch(context, move, move.loop.part(0, first, std::min(first + strip, move.loop.sizes[0])), alarm);
  });
}

}  // namespace wick::detail::cuda
