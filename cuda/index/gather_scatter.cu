// Gathers and scatters, with a thread for a few elements of the loop. A thread loads all its indices before it uses
// any, so that its random accesses overlap. An index that is out of range never becomes an address.
#include "backend/index.h"
#include "last_indices.h"
#include "pointwise/arguments.h"
#include "pointwise/pack.cuh"
#include "runtime/context.h"
#include "scatter_lines.h"

namespace wick::detail::cuda {
namespace {

constexpr int items = 4;
constexpr int operands = 3;
constexpr int64_t most_iterations = int64_t{1} << 30;
constexpr int64_t cached_bytes = int64_t{8} << 20;
constexpr int64_t narrowest_strip = 16;

enum class Action : uint8_t { Gather, Scatter, Add, AtomicAdd };

struct IndexArguments {
  uint32_t count;
  int ndim;
  Divisor sizes[most_dims];
  int64_t strides[most_dims][operands];
  std::byte* data[operands];
  IndexedDim indexed;
  int* error_flag;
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
template <class T, Action action>
__global__ void __launch_bounds__(block_threads) index_kernel(const __grid_constant__ IndexArguments plan) {
  constexpr bool gathers = action == Action::Gather;
  using Element = If<action == Action::Add, Computed<T>, T>;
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
  Element values[items] = {};
  // An index that neighbours share comes from the cache, so a slice can wait for it, and is not read if it is dropped.
  const bool has_slices = action == Action::Scatter && plan.strides[0][1] == 0;
#pragma unroll
  for (int item = 0; item < items; ++item) {
    indices[item] = reinterpret_cast<const int64_t*>(plan.data[1])[offsets[item][1]];
    if (!gathers && !has_slices) values[item] = load_element(elements + offsets[item][0]);
  }
#pragma unroll
  for (int item = 0; item < items; ++item) {
    if (int64_t offset = 0; has_slices && plan.indexed.find(indices[item], offset))
      values[item] = load_element(elements + offsets[item][0]);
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
      values[item] = load_element(in_row);
    } else if (iteration(item) < plan.count) {
      if constexpr (action == Action::Scatter) {
        store_element(in_row, values[item]);
      } else if constexpr (action == Action::Add) {
        add_to(*in_row, values[item]);
      } else {
        add_atomically(*in_row, values[item]);
      }
    }
  }
  if (!is_valid && plan.error_flag != nullptr) *plan.error_flag = 1;
#pragma unroll
  for (int item = 0; item < items; ++item) {
    if (gathers && iteration(item) < plan.count) store_element(elements + offsets[item][0], values[item]);
  }
}

using Kernel = void (*)(IndexArguments);

/// Neighbours that share an index move as one wider element.
void widen(IndexedLoop& job) {
  Loop& loop = job.loop;
  if (loop.operands[1].strides[0] != 0) return;
  const int64_t size = loop.operands[0].element_size;
  uint64_t bits = (loop.sizes[0] | job.indexed.stride) * size;
  for (const int copied : {0, 2}) {
    const LoopOperand& operand = loop.operands[copied];
    if (operand.strides[0] != 1) return;
    bits |= reinterpret_cast<uintptr_t>(operand.data);
    for (int dim = 1; dim < loop.ndim(); ++dim) bits |= operand.strides[dim] * size;
  }
  const int64_t factor = std::max<int64_t>(widest_unit(bits) / size, 1);
  loop.sizes[0] /= factor;
  job.indexed.stride /= factor;
  for (const int copied : {0, 2}) {
    loop.operands[copied].element_size *= factor;
    for (int dim = 1; dim < loop.ndim(); ++dim) loop.operands[copied].strides[dim] /= factor;
  }
}

/// If adjacent elements index different rows, each access costs a whole memory sector. So the columns are processed
/// in strips that are narrow enough to stay in the L2 cache.
int64_t strip_width(const IndexedLoop& job) {
  const Loop& loop = job.loop;
  const int64_t width = cached_bytes / loop.operands[2].element_size / std::max<int64_t>(job.indexed.size, 1);
  const bool is_scattered = loop.operands[1].strides[0] != 0 && loop.operands[2].strides[0] == 1;
  const bool is_revisited = loop.ndim() == 2 && loop.sizes[1] * 2 >= job.indexed.size;
  return is_scattered && is_revisited && width >= narrowest_strip ? std::bit_floor<uint64_t>(width) : loop.sizes[0];
}

// NOLINTNEXTLINE(misc-no-recursion): each level halves a size
void launch(const Context& context, Kernel kernel, const IndexedLoop& job, const Loop& loop, int* error_flag) {
  if (loop.sizes.numel() > most_iterations) {
    const auto dim = static_cast<int>(std::ranges::max_element(loop.sizes) - loop.sizes.begin());
    launch(context, kernel, job, loop.part(dim, 0, loop.sizes[dim] / 2), error_flag);
    launch(context, kernel, job, loop.part(dim, loop.sizes[dim] / 2, loop.sizes[dim]), error_flag);
    return;
  }
  IndexArguments plan{.count = static_cast<uint32_t>(loop.sizes.numel()),
                      .ndim = loop.ndim(),
                      .indexed = job.indexed,
                      .error_flag = error_flag};
  std::ranges::transform(loop.sizes, plan.sizes, Divisor::of);
  for (int operand = 0; operand < operands; ++operand) {
    plan.data[operand] = loop.operands[operand].data;
    for (int dim = 0; dim < loop.ndim(); ++dim) plan.strides[dim][operand] = loop.operands[operand].strides[dim];
  }
  context.launch(kernel, ceil_div(plan.count, items * block_threads), block_threads, 0, plan);
}

void launch_strips(const Context& context, Kernel kernel, const IndexedLoop& job, int* error_flag = nullptr) {
  const int64_t strip = strip_width(job);
  for (int64_t first = 0; first < job.loop.sizes[0]; first += strip)
    launch(context, kernel, job, job.loop.part(0, first, std::min(first + strip, job.loop.sizes[0])), error_flag);
}

template <Action action>
void copy_by_index(const Context& context, IndexedLoop& job, int* error_flag = nullptr) {
  widen(job);
  const Kernel kernel =
      visit_width(job.loop.operands[0].element_size, []<class T>(Tag<T>) -> Kernel { return index_kernel<T, action>; });
  launch_strips(context, kernel, job, error_flag);
}

}  // namespace

template <>
void run(Context& context, const backend::Gather& job) {
  const bool checks = job.is_in_range != nullptr;
  const bool has_passed = context.launch_checked(
      checks, [&](int* error_flag) { copy_by_index<Action::Gather>(context, job.operands, error_flag); });
  if (checks) *job.is_in_range = has_passed;
}

template <>
void run(Context& context, const backend::Scatter& job) {
  const bool drops_repeats = job.without_repeats && suits_last_indices(job.operands);
  const bool is_in_range = drops_repeats && keep_last_indices(context, job.operands, static_cast<bool>(job.check));
  if (job.check && !is_in_range) job.check();
  if (drops_repeats || !job.without_repeats) return copy_by_index<Action::Scatter>(context, job.operands);
  if (!scatter_lines(context, job.operands)) job.without_repeats();
}

template <>
void run(Context& context, const backend::ScatterAdd& job) {
  const Kernel kernel = visit_added(job.operands.dtype, [&]<class T>(Tag<T>) -> Kernel {
    if constexpr (sizeof(T) >= 4) {
      if (job.has_repeats) return index_kernel<T, Action::AtomicAdd>;
    }
    return index_kernel<T, Action::Add>;
  });
  launch_strips(context, kernel, job.operands);
}

}  // namespace wick::detail::cuda
