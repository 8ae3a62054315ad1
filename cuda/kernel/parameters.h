// What a kernel's mangled name says about its parameters, which PTX does not.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/dtype.h"

namespace wick::detail::cuda {

struct Parameter {
  std::string type;  ///< as C++ spells it
  bool is_pointer = false;
  std::optional<DType>
      element{};  ///< what it points to; none for void, bytes and structs, which may stand for anything

  /// An integer may differ in its sign, and a complex number is also its parts.
  bool can_point_to(DType dtype) const {
    return !element || unsigned_dtype(real_dtype(dtype)) == unsigned_dtype(*element);
  }
};

/// Empty if the symbol has no parameters in it.
std::vector<Parameter> parameters_of(const std::string& symbol);

}  // namespace wick::detail::cuda
