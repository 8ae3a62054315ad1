// The tile sizes and cut-overs of the sorts, tuned on an H100. `bench/run --cliffs` times both sides of each.
#pragma once

#include <cstdint>

namespace wick::detail::cuda::tuning {

// Rows that fit a block. Its shared memory may allow less.
inline constexpr int tile_registers = 96;
inline constexpr int wide_tile_registers = 128;  ///< for 8-byte keys
inline constexpr int usual_tile = 4096;
inline constexpr int largest_tile = 16384;
inline constexpr int interleaved_bytes = 32;    ///< of neighbouring rows that a tile should read side by side
inline constexpr int most_misled_threads = 2;   ///< that sample two keys which the sketch cannot order
inline constexpr int most_doubtful_items = 26;  ///< of a thread's 32, that share their sketch with the one before
inline constexpr int shortest_segment_class = 4;

// The interpolation sort.
inline constexpr int shortest_interpolated_row = 129;
inline constexpr int interpolation_items = 8;
inline constexpr int interpolation_registers = 48;
inline constexpr int wide_interpolation_registers = 64;  ///< for whole rows of 8-byte keys
inline constexpr int most_pairs_for_record = 4;          ///< that share a bucket

// The sample sort. By chance, one leaf in 35 is larger than usual, and one in 40 million overflows.
inline constexpr int64_t fewest_bytes_to_sample = int64_t{32} << 20;  ///< of all keys and payloads
inline constexpr int64_t fewest_bytes_for_two_levels = int64_t{96} << 20;
inline constexpr int partition_threads = 512;
inline constexpr int partition_items = 8;
inline constexpr int mean_leaf = 4096;
inline constexpr double usual_leaf_share = 1.25;  ///< of the mean, at most
inline constexpr double largest_leaf_share = 1.875;
inline constexpr int leaves_for_large_one = 20;  ///< at the fewest
inline constexpr int samples_for_leaf = 64;
inline constexpr int samples_of_frequent_key = 5;
inline constexpr int deviations_of_room = 7;  ///< in a bucket of the first level, above its mean size

// Other long rows, in radix sweeps.
inline constexpr int sweep_threads = 512;
inline constexpr int sweep_items = 16;
inline constexpr int wide_sweep_items = 8;  ///< for 8-byte keys
inline constexpr int sweep_blocks_in_multiprocessor = 2;
inline constexpr int most_tiles_counted_together = 8;
inline constexpr int64_t scratch_not_worth_saving = int64_t{32} << 20;  ///< bytes

// CUB's segmented sort gives each row one block, so long rows must be many.
inline constexpr int longest_row_for_lone_block = 16384;
inline constexpr int fewest_segments_in_multiprocessor = 1;

// Selection.
inline constexpr int slab_items = 32;  ///< for each thread
inline constexpr int shortest_row_for_warp = 257;
inline constexpr int warp_columns_for_winner = 32;      ///< in shorter rows a sort is faster
inline constexpr int longest_row_for_lone_warp = 4096;  ///< longer ones must be many
inline constexpr int warps_to_fill_multiprocessor = 16;
inline constexpr int longest_row_to_sort = 512;
inline constexpr int block_columns_for_winner = 4;  ///< in shorter rows a sort is faster
inline constexpr int most_select_threads = 512;
inline constexpr int thin_slab_items = 8;  ///< for each thread, if the candidates are few
inline constexpr int most_thin_select_threads = 1024;
inline constexpr int few_in_multiprocessor = 8192;  ///< candidates, of all rows
inline constexpr int most_winners_to_rank = 256;
inline constexpr int chunk = 128;  ///< neighbouring elements, which a first selection sees only as their least key
inline constexpr int part_threads = 256;
inline constexpr int parts_in_multiprocessor = 8;

}  // namespace wick::detail::cuda::tuning
