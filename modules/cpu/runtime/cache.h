// Keeping data in the processor's cache.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace wick::detail::cpu {

/// Scratch memory for a tile's elements, on a cache line's boundary.
class TileBuffer {
 public:
  /// An aligned `new` would take several times as long.
  explicit TileBuffer(int64_t bytes) : bytes_(std::make_unique_for_overwrite<std::byte[]>(bytes + line_bytes)) {}

  static constexpr int64_t line_bytes = 64;

  std::byte* data() const { return bytes_.get() + -reinterpret_cast<uintptr_t>(bytes_.get()) % line_bytes; }

 private:
  std::unique_ptr<std::byte[]> bytes_;
};

/// The address may lie outside any object.
inline void prefetch(uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(performance-no-int-to-ptr)
}

inline void prefetch(uintptr_t start, int64_t bytes) {
  for (int64_t offset = 0; offset < bytes; offset += TileBuffer::line_bytes) prefetch(start + offset);
}

}  // namespace wick::detail::cpu
