// Writes programs and users' statements as CUDA C++ around the skeleton. The text needs no header.
#pragma once

#include <string>

#include "core/function_ref.h"
#include "kernels.h"

namespace wick::detail::cuda {

inline constexpr const char* generated_kernel_name = "wick_kernel";

std::string_view type_name(DType dtype);

/// The value of a constant, a cast or a call. `name` spells its operands.
std::string step_source(const Step& step, FunctionRef<std::string(StepIndex)> name);

/// Defines `Body`, and all that it needs.
std::string body_source(const Program& program);

std::string generate_source(const Program& program, Traversal traversal);
std::string generate_source(const ElementCode& code, OperandSet assigned, Traversal traversal);

/// Asks the compiler which operands the statements may assign. Throws CompileError.
OperandSet probe_assignments(const ElementCode& code, int architecture);

}  // namespace wick::detail::cuda
