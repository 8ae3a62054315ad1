// What the host passes to the kernels of attention.
#pragma once

#include <algorithm>

#include "pointwise/arguments.h"
#include "runtime/context.h"

namespace wick::detail::cuda {

struct AttentionPlan {
  static constexpr int most_batch_dims = 3;
  static constexpr int largest_size = 128;     ///< of a query or a value
  static constexpr int queries_in_group = 64;  ///< of four warps
  static constexpr int keys_in_step = 64;
  static constexpr int panel_columns = 64;  ///< of the keys or values in shared memory

  struct Matrices {
    void* data;
    int64_t row_stride;
    int64_t batch_strides[most_batch_dims];  ///< the fastest first
  };

  /// The sum of some of a query's weights, and the score that they are relative to.
  struct alignas(8) Weight {
    float origin;
    float total;
  };

  Matrices queries;
  Matrices keys;
  Matrices values;
  Matrices result;
  Matrices mask;  ///< of floats; its data may be null
  int64_t mask_column_stride;
  Divisor batch_sizes[most_batch_dims];
  int heads;             ///< the matrices in the batch
  int heads_in_section;  ///< whose keys and values fit in the cache together
  int groups;            ///< in a block: 1, or with no mask and one panel perhaps 2
  int tiles;             ///< the blocks for each head
  int query_count;
  int key_count;
  int query_size;
  int value_size;
  float scale;
  float rate;  ///< from a score to the logarithm to the base 2 of its weight; with a mask, from a scaled one
  bool is_causal;

  // Where the queries are too few to fill the GPU, blocks take parts of the keys, and a second kernel joins them.
  Divisor parts;
  int keys_in_part;
  Weight* part_weights;
  float* part_sums;

  int panels() const { return ceil_div(std::max(query_size, value_size), panel_columns); }
  WICK_HOST_DEVICE int keys_seen_by(int query) const { return is_causal && query < key_count ? query + 1 : key_count; }
  WICK_HOST_DEVICE int64_t first_part(int64_t head, int64_t query) const {
    return (head * query_count + query) * parts.size;
  }
};

void attend_by_warps(const Context& context, const AttentionPlan& plan, DType dtype);
void attend_by_warpgroups(const Context& context, const AttentionPlan& plan, DType dtype);

}  // namespace wick::detail::cuda
