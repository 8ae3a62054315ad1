// Memory straight from the kernel.
#pragma once

#include <sys/mman.h>

#include <cstdint>

namespace wick::detail::cpu {

/// Null if there is no room.
inline void* map_pages(int64_t bytes) {
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return data == MAP_FAILED ? nullptr : data;
}

/// Whether a library that ends the process when it finds no memory would get this much now.
inline bool can_map(int64_t bytes) {
  void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return data != MAP_FAILED && munmap(data, bytes) == 0;
}

}  // namespace wick::detail::cpu
