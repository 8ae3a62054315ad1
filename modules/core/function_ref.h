// As C++26's std::function_ref, but it may be null.
#pragma once

#include <type_traits>

namespace wick::detail {

template <class Signature>
class FunctionRef;

/// It refers to the callable, and so is meant for parameters.
template <class Result, class... Parameters>
class FunctionRef<Result(Parameters...)> {
 public:
  FunctionRef() = default;

  template <class Callable>
    requires std::is_invocable_r_v<Result, const Callable&, Parameters...>
  FunctionRef(const Callable& callable)
      : callable_(&callable), call_([](const void* erased, Parameters... arguments) -> Result {
          return (*static_cast<const Callable*>(erased))(arguments...);
        }) {}

  explicit operator bool() const { return call_ != nullptr; }
  Result operator()(Parameters... arguments) const { return call_(callable_, arguments...); }

 private:
  const void* callable_ = nullptr;
  Result (*call_)(const void*, Parameters...) = nullptr;
};

}  // namespace wick::detail
