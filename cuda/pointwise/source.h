// Writes programs and users' statements as CUDA C++ around the skeleton. The text needs no header.
#pragma once

#include <string>

#include "kernels.h"

namespace wick::detail::cuda {

inline constexpr const char* generated_kernel_name = "wick_kernel";

std::string_view type_name(DType dtype);

/// Defines `Body`, and all that it needs.
std::string body_source(const Program& program);

std::string generate_source(const Program& program, Traversal traversal);
std::string generate_source(const ElementCode& code, OperandSet assigned, Traversal traversal);

/// Asks the compiler which operands the statements may assign. Throws CompileError.
OperandSet probe_assignments(const ElementCode& code, int architecture);

}  // namespace wick::detail::cuda
