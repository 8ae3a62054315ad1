module;

#include <algorithm>
#include <bitset>
#include <cctype>
#include <functional>
#include <span>
#include <vector>

#include "backend/kernel.h"
#include "backend/run.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

namespace wick::detail {
namespace {

/// The operands of an apply, broadcast to the shape of the first.
class Operands {
 public:
  explicit Operands(std::initializer_list<const Array*> given) : operation_(operations.at(given.size() - 1)) {
    const Array& first = **given.begin();
    for (const Array* operand : given) {
      check_same_device(operation_, first, *operand);
      if (broadcast(operation_, first.shape, operand->shape) != first.shape) {
        throw ShapeError(format_text("{}: {} has the shape {}, which does not broadcast to x's {}", operation_,
                                     operand_names[arrays_.size()], operand->shape, first.shape));
      }
      arrays_.push_back(expand(*operand, first.shape));
    }
  }

  std::string_view operation() const { return operation_; }
  std::span<const Array> arrays() const { return arrays_; }
  bool is_empty() const { return arrays_.front().numel() == 0; }

  void check_assignable(size_t operand) const {
    check_writable(operation_, arrays_[operand], operand_names.substr(operand, 1));
  }

  /// Whether any two overlap, or one overlaps itself.
  bool share_memory() const {
    for (auto operand = arrays_.begin(); operand != arrays_.end(); ++operand) {
      const auto overlaps = [&](const Array& other) { return may_overlap(*operand, other); };
      if (!is_writable(*operand) || std::any_of(arrays_.begin(), operand, overlaps)) return true;
    }
    return false;
  }

  /// Over the operands that may be written, and then all of them, or copies where a write could come first.
  Loop loop(OperandSet written) {
    const Shape& shape = arrays_.front().shape;
    std::vector<LoopOperand> operands;
    for (size_t target = 0; target < arrays_.size(); ++target) {
      if (written[target]) operands.emplace_back(arrays_[target], shape);
    }
    for (const Array& source : arrays_) {
      bool is_at_risk = false;
      for (size_t target = 0; target < arrays_.size(); ++target) {
        is_at_risk =
            is_at_risk || (written[target] && is_writable(arrays_[target]) && interferes(arrays_[target], source));
      }
      operands.emplace_back(is_at_risk ? copies_.emplace_back(clone(unexpanded(source))) : source, shape);
    }
    return {shape, std::move(operands)};
  }

 private:
  static constexpr std::array<std::string_view, 3> operations{"apply1", "apply2", "apply3"};

  std::string_view operation_;
  std::vector<Array> arrays_;
  std::vector<Array> copies_;
};

/// The name becomes part of the source, so it must be nothing but a name.
void check_name(const ElementCode& code, std::string_view name) {
  const auto is_word = [](unsigned char letter) {
    return letter < 0x80 && (std::isalnum(letter) != 0 || letter == '_');
  };
  if (name.empty() || (name[0] >= '0' && name[0] <= '9') || !std::ranges::all_of(name, is_word)) {
    throw ValueError(format_text("{}: the scalar name '{}' is not an identifier", code.operation, name));
  }
  const bool is_operand = name.size() == 1 && operand_names.find(name) < code.operands.size();
  if (is_operand || std::ranges::count(code.names, name, [](const auto& entry) { return entry.first; }) > 0) {
    throw ValueError(format_text("{}: the scalar name '{}' is already taken", code.operation, name));
  }
}

}  // namespace

void apply_code(std::initializer_list<const Array*> operands, std::string_view statements,
                const NamedScalars& scalars) {
  Operands checked(operands);
  const TraceScope traced(checked.operation());
  ElementCode code{.operation = checked.operation(), .statements = statements};
  for (const Array& operand : checked.arrays()) code.operands.push_back(operand.dtype);
  for (const NamedScalar& scalar : scalars) {
    check_name(code, scalar.name);
    code.names.emplace_back(scalar.name, computed_dtype(scalar.dtype));
    code.constants.push_back(to_constant(code.operation, scalar.value, computed_dtype(scalar.dtype)));
  }
  const DeviceId device = checked.arrays().front().device;
  const OperandSet assigned = assigned_operands(static_cast<int>(device), code);
  for (size_t operand = 0; operand < operands.size(); ++operand) {
    if (assigned[operand]) checked.check_assignable(operand);
  }
  if (checked.is_empty()) return;
  Loop loop = checked.loop(assigned);
  backend::run_on_gpu(device, backend::ApplyCode{code, assigned, loop});
}

void apply_callable(std::initializer_list<const Array*> operands, const BlockCallable& callable) {
  Operands checked(operands);
  const TraceScope traced(checked.operation());
  if (checked.is_empty()) return;
  std::function<void(size_t)> before_write;
  if (checked.share_memory()) before_write = [&](size_t operand) { checked.check_assignable(operand); };
  Loop loop = checked.loop(OperandSet().set());
  cpu::run(backend::ApplyCallable{callable, loop, before_write});
}

}  // namespace wick::detail
