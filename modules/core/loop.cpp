#include "loop.h"

#include <algorithm>
#include <cstdlib>

namespace wick::detail {

Strides contiguous_strides(const Shape& shape) {
  Strides strides = shape;
  int64_t stride = 1;
  for (int dim = shape.size() - 1; dim >= 0; --dim) {
    strides[dim] = stride;
    stride *= std::max<int64_t>(shape[dim], 1);
  }
  return strides;
}

LoopOperand::LoopOperand(const Array& array, const Shape& shape)
    : data(array.data), memory(array.memory.get()), element_size(array.element_size()) {
  for (int dim = array.ndim() - shape.size(); dim < array.ndim(); ++dim) {
    strides.push_back(dim < 0 || array.shape[dim] == 1 ? 0 : array.strides[dim]);
  }
}

Loop::Loop(const Shape& shape, std::vector<LoopOperand> operands_of_shape) : operands(std::move(operands_of_shape)) {
  const Strides& lead = operands.front().strides;
  if (shape.size() == 1 && shape[0] > 1 && lead[0] > 0) {
    sizes = shape;
    return;
  }
  Dims order;
  for (int dim = shape.size() - 1; dim >= 0; --dim) {
    if (shape[dim] == 1) continue;
    if (lead[dim] < 0) {
      for (LoopOperand& operand : operands) {
        operand.data += (shape[dim] - 1) * operand.strides[dim] * operand.element_size;
        operand.strides[dim] = -operand.strides[dim];
      }
    }
    order.push_back(dim);
  }
  // Dimensions that the first operand only repeats along go last.
  std::ranges::sort(order, {}, [&](int64_t dim) { return std::tuple(lead[dim] == 0, lead[dim], -dim); });

  Dims starts;
  for (const int64_t dim : order) {
    const auto continues = [&](const LoopOperand& operand) {
      return operand.strides[dim] == operand.strides[starts[-1]] * sizes[-1];
    };
    if (!starts.empty() && std::ranges::all_of(operands, continues)) {
      sizes[-1] *= shape[dim];
    } else {
      starts.push_back(dim);
      sizes.push_back(shape[dim]);
    }
  }
  for (LoopOperand& operand : operands) {
    Strides merged;
    for (const int64_t dim : starts) merged.push_back(operand.strides[dim]);
    operand.strides = starts.empty() ? Strides{1} : merged;
  }
  if (starts.empty()) sizes.push_back(1);
}

Loop Loop::following(const Strides& lead, const Shape& shape, std::vector<LoopOperand> operands_of_shape) {
  LoopOperand guide = operands_of_shape.front();
  guide.element_size = 0;
  guide.strides = lead;
  operands_of_shape.insert(operands_of_shape.begin(), guide);
  Loop loop(shape, std::move(operands_of_shape));
  loop.operands.erase(loop.operands.begin());
  return loop;
}

Loop Loop::in_order(const Shape& shape, std::vector<LoopOperand> operands_of_shape) {
  return following(contiguous_strides(shape), shape, std::move(operands_of_shape));
}

Loop Loop::part(int dim, int64_t begin, int64_t end) const {
  Loop loop = *this;
  loop.sizes[dim] = end - begin;
  for (LoopOperand& operand : loop.operands) operand.data += begin * operand.strides[dim] * operand.element_size;
  return loop;
}

int64_t Loop::offset(const LoopOperand& operand, int64_t iteration, int first_dim) const {
  if (first_dim >= ndim()) return 0;
  int64_t total = 0;
  for (int dim = first_dim; dim + 1 < ndim(); ++dim) {
    total += iteration % sizes[dim] * operand.strides[dim];
    iteration /= sizes[dim];
  }
  return total + iteration * operand.strides[-1];
}

bool Loop::is_dense(const LoopOperand& operand) const {
  int64_t expected = 1;
  for (int dim = 0; dim < ndim(); ++dim) {
    if (operand.strides[dim] != expected) return false;
    expected *= sizes[dim];
  }
  return true;
}

bool Loop::runs_along(const LoopOperand& operand, int dim) {
  return operand.strides[dim] != 0 && std::abs(operand.strides[dim]) < std::abs(operand.strides[0]);
}

std::optional<int> Loop::transposed_dim(int64_t least_size) const {
  for (const LoopOperand& operand : operands) {
    std::optional<int> best;
    for (int dim = 1; dim < ndim(); ++dim) {
      if (sizes[dim] < least_size || !runs_along(operand, dim)) continue;
      if (!best || std::abs(operand.strides[dim]) < std::abs(operand.strides[*best])) best = dim;
    }
    if (best) return best;
  }
  return std::nullopt;
}

void Loop::swap_dims(int a, int b) {
  std::swap(sizes[a], sizes[b]);
  for (LoopOperand& operand : operands) std::swap(operand.strides[a], operand.strides[b]);
}

}  // namespace wick::detail
