// Finds the kernel for a program: one that nvcc compiled, or else one from NVRTC.
#pragma once

#include <optional>
#include <string>

#include "backend/program.h"
#include "runtime/gpu.h"

namespace wick::detail::cuda {

enum class Traversal : uint8_t { Linear, Tiled };

const void* kernel_for(const Gpu& gpu, const Program& program, Traversal traversal);

/// CUDA C++ that needs no header, and defines the kernel `generated_kernel_name`.
std::string generate_source(const Program& program, Traversal traversal);
inline constexpr const char* generated_kernel_name = "wick_pointwise";

// The precompiled kernels. Each of these returns null for what it does not have.

/// Which operands of a binary function are tensors; the other is a constant.
enum class Form : uint8_t { Both, Left, Right };

const void* copy_kernel(int64_t element_size, Traversal traversal);
const void* fill_kernel(int64_t element_size, Traversal traversal);
const void* cast_kernel(DType to, DType from, Traversal traversal);
template <class Function>
const void* arithmetic_kernel(DType dtype, Form form, Traversal traversal);

}  // namespace wick::detail::cuda
