// Changes which function NVIDIA's loaded libraries call by a name.
#pragma once

#include <string_view>

namespace wick::detail::cuda {

/// Writes `function` into their global offset tables, as the dynamic linker would if it found that one first.
void rebind_in_nvidia_libraries(std::string_view name, void* function) noexcept;

}  // namespace wick::detail::cuda
