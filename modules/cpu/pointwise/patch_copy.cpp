#include <algorithm>
#include <cstring>

#include "block_loops.h"
#include "core/dispatch.h"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/pointwise/patch_copy.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace wick::detail::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Shorter rows are cheaper to copy column by column.
constexpr int64_t shortest_row = 8;

template <class T>
void copy_element(T* target, const T* source) {
  std::memcpy(target, source, sizeof(T));
}

/// On Zen 3, a long memmove is up to 15 times as slow if the target is a few bytes past the source, modulo a page.
void copy_bytes(uint8_t* target, const uint8_t* source, size_t count) {
  const hn::ScalableTag<uint8_t> tag;
  const size_t lanes = hn::Lanes(tag);
  if (count < lanes) {
    std::memmove(target, source, count);
    return;
  }
  for (size_t first = 0; first + lanes < count; first += lanes)
    hn::StoreU(hn::LoadU(tag, source + first), tag, target + first);
  hn::StoreU(hn::LoadU(tag, source + count - lanes), tag, target + count - lanes);
}

template <class T>
void copy_line(T* target, int64_t target_stride, const T* source, int64_t source_stride, int64_t count) {
  if (target_stride == 1 && source_stride == 1) {
    copy_bytes(reinterpret_cast<uint8_t*>(target), reinterpret_cast<const uint8_t*>(source), count * sizeof(T));
  } else if (target_stride == 1 && source_stride == -1) {
#pragma omp simd
    for (int64_t index = 0; index < count; ++index) copy_element(target + index, source - index);
  } else if (target_stride == 1 && source_stride == 0) {
    T value;
    copy_element(&value, source);
    for (int64_t index = 0; index < count; ++index) copy_element(target + index, &value);
  } else {
    for (int64_t index = 0; index < count; ++index) {
      copy_element(target + index * target_stride, source + index * source_stride);
    }
  }
}

/// Transposes a square of 16-byte lines in registers: each round interleaves the top half with the bottom.
template <class Lane>
void transpose_square(Lane* target, int64_t target_stride, const Lane* source, int64_t source_stride) {
  constexpr int side = 16 / sizeof(Lane);
  const hn::Full128<Lane> tag;
  std::array<hn::Vec<decltype(tag)>, side> lines;
  for (int line = 0; line < side; ++line) lines[line] = hn::LoadU(tag, source + line * source_stride);
  for (int round = 1; round < side; round *= 2) {
    const auto before = lines;
    for (int line = 0; line < side / 2; ++line) {
      lines[2 * line] = hn::InterleaveLower(tag, before[line], before[line + side / 2]);
      lines[2 * line + 1] = hn::InterleaveUpper(tag, before[line], before[line + side / 2]);
    }
  }
  for (int line = 0; line < side; ++line) hn::StoreU(lines[line], tag, target + line * target_stride);
}

void swap_dims(Patch& target, Patch& source, int64_t& columns, int64_t& rows) {
  std::swap(columns, rows);
  std::swap(target.column_stride, target.row_stride);
  std::swap(source.column_stride, source.row_stride);
}

/// Transposes to or from `width` interleaved lines, if either side is that. A constant width lets shuffles do it.
template <class T, int width>
bool copy_interleaved(Patch target, Patch source, int64_t columns, int64_t rows) {
  auto* const to = reinterpret_cast<T*>(target.data);
  const auto* const from = reinterpret_cast<const T*>(source.data);
  if (rows == width && source.column_stride == width) {
#pragma omp simd
    for (int64_t column = 0; column < columns; ++column) {
      for (int row = 0; row < width; ++row)
        copy_element(to + row * target.row_stride + column, from + column * width + row);
    }
    return true;
  }
  if (columns == width && target.row_stride == width) {
#pragma omp simd
    for (int64_t row = 0; row < rows; ++row) {
      for (int column = 0; column < width; ++column)
        copy_element(to + row * width + column, from + column * source.column_stride + row);
    }
    return true;
  }
  return false;
}

template <class T>
void copy_lines(Patch target, Patch source, int64_t columns, int64_t rows) {
  if (columns < shortest_row && rows > columns) swap_dims(target, source, columns, rows);
  for (int64_t row = 0; row < rows; ++row) {
    copy_line(reinterpret_cast<T*>(target.data) + row * target.row_stride, target.column_stride,
              reinterpret_cast<const T*>(source.data) + row * source.row_stride, source.column_stride, columns);
  }
}

template <class T>
void copy_patch(Patch target, Patch source, int64_t columns, int64_t rows) {
  constexpr auto size = static_cast<int64_t>(sizeof(T));
  if constexpr (size < 16) {
    if (target.column_stride != 1 && target.row_stride == 1) swap_dims(target, source, columns, rows);
    if (target.column_stride == 1 && source.row_stride == 1) {
      if (copy_interleaved<T, 2>(target, source, columns, rows) ||
          copy_interleaved<T, 3>(target, source, columns, rows) ||
          copy_interleaved<T, 4>(target, source, columns, rows)) {
        return;
      }
      using Lane = Unsigned<size>;
      constexpr int64_t side = 16 / size;
      const int64_t whole_columns = columns / side * side;
      const int64_t whole_rows = rows / side * side;
      const auto at = [](Patch patch, int64_t column, int64_t row) {
        patch.data += (column * patch.column_stride + row * patch.row_stride) * size;
        return patch;
      };
      for (int64_t column = 0; column < whole_columns; column += side) {
        for (int64_t row = 0; row < whole_rows; row += side) {
          transpose_square(reinterpret_cast<Lane*>(at(target, column, row).data), target.row_stride,
                           reinterpret_cast<const Lane*>(at(source, column, row).data), source.column_stride);
        }
      }
      copy_lines<T>(at(target, whole_columns, 0), at(source, whole_columns, 0), columns - whole_columns, rows);
      copy_lines<T>(at(target, 0, whole_rows), at(source, 0, whole_rows), whole_columns, rows - whole_rows);
      return;
    }
  }
  copy_lines<T>(target, source, columns, rows);
}

PatchCopy find_copy(int64_t element_size) {
  static constexpr std::array<PatchCopy, 5> by_width{copy_patch<Opaque<1>>, copy_patch<Opaque<2>>,
                                                     copy_patch<Opaque<4>>, copy_patch<Opaque<8>>,
                                                     copy_patch<Opaque<16>>};
  return by_width.at(std::countr_zero(static_cast<uint64_t>(element_size)));
}

}  // namespace
}  // namespace wick::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::detail::cpu {

HWY_EXPORT(find_copy);

PatchCopy patch_copy(int64_t element_size) { return HWY_DYNAMIC_DISPATCH(find_copy)(element_size); }

}  // namespace wick::detail::cpu
#endif
