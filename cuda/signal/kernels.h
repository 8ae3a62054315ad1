// The component's kernels, which NVRTC compiles for each set of types.
#pragma once

#include <string>

#include "pointwise/kernels.h"

namespace wick::detail::cuda {

/// Of a kernel that calls `type::run` with its one parameter, a `type::Launch`, in blocks of up to `type::threads`.
std::string signal_source(const std::string& type);

KernelHandle signal_kernel(const Gpu& gpu, const std::string& type);

}  // namespace wick::detail::cuda
