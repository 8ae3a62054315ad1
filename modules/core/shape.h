// A short list of integers: sizes, strides or dimension numbers.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <string>

namespace wick {

/// Up to 16 `int64_t`s, held by value. One more is a ShapeError.
class Shape {
 public:
  using value_type = int64_t;
  static constexpr int max_size = 16;

  constexpr Shape() = default;

  /// From braces, with any mix of integer types: `{rows.size(), 3}`.
  template <std::integral... Values>
  constexpr Shape(Values... values) {
    (push_back(static_cast<int64_t>(values)), ...);
  }

  /// From a container of integers.
  template <class Range>
    requires std::integral<typename Range::value_type> && requires(const Range& range) { range.begin(); }
  constexpr Shape(const Range& values) {
    for (const auto value : values) push_back(static_cast<int64_t>(value));
  }

  static constexpr Shape filled(int size, int64_t value) {
    Shape shape;
    while (shape.size() < size) shape.push_back(value);
    return shape;
  }

  constexpr int size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr const int64_t* begin() const { return values_.data(); }
  constexpr const int64_t* end() const { return begin() + size_; }
  constexpr int64_t* begin() { return values_.data(); }
  constexpr int64_t* end() { return begin() + size_; }

  /// A negative index counts from the end. One out of range is an IndexError.
  constexpr int64_t operator[](int64_t index) const { return values_[position(index)]; }
  constexpr int64_t& operator[](int64_t index) { return values_[position(index)]; }

  constexpr void push_back(int64_t value) {
    if (size_ == max_size) throw_full();
    values_[size_++] = value;
  }

  void insert(int index, int64_t value);
  void erase(int index);

  /// The product of the values.
  constexpr int64_t numel() const {
    uint64_t product = 1;
    for (const int64_t value : *this) product *= static_cast<uint64_t>(value);
    return static_cast<int64_t>(product);
  }

  constexpr bool operator==(const Shape& other) const {
    if (size_ != other.size_) return false;
    for (int index = 0; index < size_; ++index) {
      if (values_[index] != other.values_[index]) return false;
    }
    return true;
  }

 private:
  constexpr size_t position(int64_t index) const {
    if (index < -size_ || index >= size_) throw_out_of_range(index);
    return static_cast<size_t>(index < 0 ? index + size_ : index);
  }

  [[noreturn]] static void throw_full();
  [[noreturn]] void throw_out_of_range(int64_t index) const;

  std::array<int64_t, max_size> values_{};
  int size_ = 0;
};

/// In elements. They may be zero or negative.
using Strides = Shape;
/// Dimension numbers. Negative ones count from the end.
using Dims = Shape;

/// Such as "[3, 4]".
std::string to_string(const Shape& shape);

}  // namespace wick
