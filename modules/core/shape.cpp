#include "shape.h"

#include <algorithm>

#include "error.h"

namespace wick {

void Shape::insert(int index, int64_t value) {
  push_back(value);
  std::rotate(begin() + position(index), end() - 1, end());
}

void Shape::erase(int index) {
  std::shift_left(begin() + position(index), end(), 1);
  --size_;
}

void Shape::throw_full() {
  throw ShapeError("Shape: a tensor has at most " + std::to_string(max_size) + " dimensions");
}

void Shape::throw_out_of_range(int64_t index) const {
  throw IndexError("Shape: index " + std::to_string(index) + " is out of range for " + to_string(*this));
}

std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (const int64_t value : shape) {
    if (text.size() > 1) text += ", ";
    text += std::to_string(value);
  }
  return text + "]";
}

}  // namespace wick
