// Names the operation that a thread is in, for profilers and messages.
#pragma once

#include <string_view>

namespace wick::detail {

/// An NVTX range, unless another operation is using this one.
class Traced {
 public:
  /// The name is a string literal.
  explicit Traced(std::string_view operation) noexcept;
  Traced(const Traced&) = delete;
  Traced& operator=(const Traced&) = delete;
  ~Traced();

  /// Null outside any.
  static const char* outermost() noexcept;

 private:
  [[maybe_unused]] bool is_outermost_ = false;
};

}  // namespace wick::detail
