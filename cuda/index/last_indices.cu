// A table has the last position that names each target.
#include <algorithm>

#include "last_indices.h"
#include "runtime/for_each.cuh"

namespace wick::detail::cuda {
namespace {

constexpr int64_t fewest_elements_for_target = 2;

struct LastPositions {
  const int64_t* indices;
  int64_t stride;
  IndexedDim indexed;  ///< with a stride of 1
  int* table;
};

struct FindLast : LastPositions {
  int* error_flag;

  __device__ void operator()(Point point) const {
    if (int64_t target = 0; indexed.find(indices[point.inner * stride], target)) {
      // Where many name one target, most need no atomic.
      if (table[target] < point.inner) atomicMax(table + target, static_cast<int>(point.inner));
    } else if (error_flag != nullptr) {
      *error_flag = 1;
    }
  }
};

struct KeepLast : LastPositions {
  int64_t* kept;

  __device__ void operator()(Point point) const {
    int64_t target = 0;
    const bool is_last = indexed.find(indices[point.inner * stride], target) && table[target] == point.inner;
    kept[point.inner] = is_last ? target : indexed.size;
  }
};

/// The first dimension in which the indices differ, or else `ndim`.
int dim_of_indices(const Loop& loop) {
  const Strides& strides = loop.operands[1].strides;
  return static_cast<int>(std::ranges::find_if(strides, [](int64_t stride) { return stride != 0; }) - strides.begin());
}

}  // namespace

bool suits_last_indices(const IndexedLoop& job) {
  const Loop& loop = job.loop;
  const int along = dim_of_indices(loop);
  if (along == loop.ndim() || loop.sizes[along] > highest<int>) return false;
  // The targets' starts must be fixed along the line, and along nothing else.
  for (int dim = 0; dim < loop.ndim(); ++dim) {
    if ((loop.operands[1].strides[dim] != 0) != (dim == along) ||
        (loop.operands[2].strides[dim] == 0) != (dim == along))
      return false;
  }
  return job.indexed.size * fewest_elements_for_target <= loop.sizes.numel();
}

bool keep_last_indices(Context& context, IndexedLoop& job, bool checks) {
  const int along = dim_of_indices(job.loop);
  const int64_t count = job.loop.sizes[along];
  LoopOperand& indices = job.loop.operands[1];
  const LastPositions positions{reinterpret_cast<const int64_t*>(indices.data),
                                indices.strides[along],
                                {job.indexed.size, 1, job.indexed.wraps},
                                context.zeros<int>(job.indexed.size)};
  auto* const kept = context.scratch<int64_t>(count);
  indices.data = reinterpret_cast<std::byte*>(kept);
  indices.strides[along] = 1;
  return context.launch_checked(checks, [&](int* error_flag) {
    for_each_point(context, {1, 1, count}, FindLast{positions, error_flag});
    for_each_point(context, {1, 1, count}, KeepLast{positions, kept});
  });
}

}  // namespace wick::detail::cuda
