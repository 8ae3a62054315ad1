// What PTX declares about a kernel.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wick::detail::cuda {

struct PtxParameter {
  size_t size;
  char type;  ///< 'f' for floating point, 'u' or 's' for an integer or a pointer, and 'b' for untyped bytes
};

struct PtxEntry {
  std::string symbol;
  std::vector<PtxParameter> parameters;
};

/// The symbol itself if it is not mangled.
std::string demangle(const std::string& symbol);

/// `name` is the entry's symbol, or the C++ name that it was mangled from. Throws CompileError unless one matches.
PtxEntry find_entry(std::string_view ptx, std::string_view name);

}  // namespace wick::detail::cuda
