// The primitives of users' own code: statements and kernels in CUDA C++ on a GPU, and callables on the CPU.
#pragma once

#include <bitset>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/loop.h"
#include "primitive.h"

namespace wick::detail {

inline constexpr std::string_view operand_names = "xyz";
using OperandSet = std::bitset<operand_names.size()>;

/// Statements that may assign the operands x, y and z, and read named constants.
struct ElementCode {
  std::string_view operation;  ///< the file name in the compiler's messages
  std::string_view statements;
  std::vector<DType> operands{};
  std::vector<std::pair<std::string_view, DType>> names{};
  std::vector<Constant> constants{};
};

/// Those that the compiler cannot prove to be left alone. Throws CompileError.
OperandSet assigned_operands(int gpu_index, const ElementCode& code);

struct BlockCallable {
  /// Takes `count` contiguous elements of each operand.
  void (*run)(void* callable, void* const* blocks, int64_t count);
  void* callable;
  bool is_parallel;
};

namespace backend {

/// Only GPUs have it.
struct ApplyCode {
  const ElementCode& code;
  OperandSet assigned;
  Loop& loop;  ///< over the assigned operands, and then all of them to read from. The backend may move from it
};

/// Only the CPU has it.
struct ApplyCallable {
  const BlockCallable& callable;
  Loop& loop;  ///< over where each operand is written, and then where each is read. The backend may move from it
  /// Is told the operand, and may throw. Unless it is null, the callable sees only copies.
  const std::function<void(size_t)>& before_write;
};

}  // namespace backend

struct KernelArgument {
  enum class Category : uint8_t { Integer, Real, Pointer, Other };

  const void* bytes;
  size_t size;
  Category category;
  const Array* tensor = nullptr;   ///< what the pointer is to, if it is known
  std::optional<DType> element{};  ///< likewise
};

class UserKernel {
 public:
  virtual ~UserKernel() = default;

  /// Checks the arguments and the sizes, of which there are three each, against the kernel and the GPU.
  virtual void launch(int gpu_index, const Shape& grid, const Shape& block, int64_t shared_bytes,
                      std::span<const KernelArgument> arguments) = 0;
};

// These need no GPU, and throw CompileError.
std::string ptx_from_source(std::string_view source);
std::shared_ptr<UserKernel> kernel_from_source(std::string_view source, std::string_view name);
std::shared_ptr<UserKernel> kernel_from_ptx(std::string_view ptx, std::string_view name);

}  // namespace wick::detail
