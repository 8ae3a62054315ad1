// Finds the kernel for a program or a user's statements: one that nvcc compiled, or else one from NVRTC.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "backend/kernel.h"
#include "backend/program.h"
#include "core/memory_cache.h"
#include "runtime/gpu.h"

namespace wick::detail::cuda {

/// Which of the skeleton's kernels walks the loop.
enum class Traversal : uint8_t { Packed, Scattered, Tiled, Column, Single, Packs };

/// What cudaLaunchKernel takes. It keeps a generated kernel loaded.
using KernelHandle = std::shared_ptr<const void>;

/// The source is asked for only if the key is new.
KernelHandle generated_kernel(const Gpu& gpu, Key key, const std::function<std::string()>& generate);

/// False if `Traversal::Packs` would need NVRTC where `Packed` does not.
bool allows_packs(const Program& program);

KernelHandle kernel_for(const Gpu& gpu, const Program& program, Traversal traversal);
KernelHandle kernel_for(const Gpu& gpu, const ElementCode& code, OperandSet assigned, Traversal traversal);

/// What cudaLaunchKernel takes for a kernel's constants, of which it reads at least one.
void* as_argument(std::span<const Constant> constants);

// The precompiled kernels. Each of these returns null for what it does not have.

/// Which operands of a binary function are tensors; the other is a constant.
enum class Form : uint8_t { Both, Left, Right };

const void* copy_kernel(int64_t element_size, Traversal traversal);
const void* fill_kernel(int64_t element_size, Traversal traversal);
const void* cast_kernel(DType to, DType from, Traversal traversal);
template <class Function>
const void* arithmetic_kernel(DType dtype, Form form, Traversal traversal);

}  // namespace wick::detail::cuda
