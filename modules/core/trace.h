// Names the operation that a thread is in, for profilers and messages.
#pragma once

#include <string_view>

namespace wick::detail {

/// An NVTX range, unless another operation is using this one.
class TraceScope {
 public:
  /// The name is a string literal.
  explicit TraceScope(std::string_view operation) noexcept;
  TraceScope(const TraceScope&) = delete;
  TraceScope& operator=(const TraceScope&) = delete;
  ~TraceScope();

  /// Null outside any.
  static const char* outermost() noexcept;

 private:
  [[maybe_unused]] bool is_outermost_ = false;
};

}  // namespace wick::detail
