// One call of the differential run: its arguments as Python passed them, and its results. Include it last.
#pragma once

#include <cmath>
#include <complex>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

import wick;
using namespace wick;

template <Device D>
class Call {
 public:
  using Tensors = std::vector<AnyTensor<D>>;
  using Argument =
      std::variant<std::monostate, bool, int64_t, double, std::complex<double>, std::string, Shape, AnyTensor<D>>;

  explicit Call(std::vector<Argument> arguments) : arguments_(std::move(arguments)) {}

  const AnyTensor<D>& operator[](size_t at) const { return std::get<AnyTensor<D>>(arguments_.at(at)); }
  bool has_tensor(size_t at) const { return std::holds_alternative<AnyTensor<D>>(arguments_.at(at)); }
  bool flag(size_t at) const { return std::get<bool>(arguments_.at(at)); }
  int64_t integer(size_t at) const { return std::get<int64_t>(arguments_.at(at)); }
  double real(size_t at) const { return std::get<double>(arguments_.at(at)); }
  std::string text(size_t at) const { return std::get<std::string>(arguments_.at(at)); }
  Shape list(size_t at) const { return std::get<Shape>(arguments_.at(at)); }

  template <class Enum>
  Enum choice(size_t at) const {
    return static_cast<Enum>(integer(at));
  }

  /// An integer, or None.
  std::optional<int64_t> maybe(size_t at) const {
    return std::holds_alternative<int64_t>(arguments_.at(at)) ? std::optional(integer(at)) : std::nullopt;
  }

  /// Calls `use` with a number, in the type that it has.
  template <class Use>
  auto with_number(size_t at, const Use& use) const {
    const Argument& given = arguments_.at(at);
    if (std::holds_alternative<bool>(given)) return use(flag(at));
    if (std::holds_alternative<int64_t>(given)) return use(integer(at));
    return std::holds_alternative<double>(given) ? use(real(at)) : use(std::get<std::complex<double>>(given));
  }

  Scalar scalar(size_t at) const {
    return with_number(at, [](auto number) { return Scalar(number); });
  }

  Tensors tensors_from(size_t at) const {
    Tensors tensors;
    for (; at < arguments_.size(); ++at) tensors.push_back((*this)[at]);
    return tensors;
  }

  template <class... Xs>
  void give(const Xs&... xs) {
    (results.emplace_back(xs), ...);
  }

  template <class Pair>
  void give_both(const Pair& pair) {
    const auto& [first, second] = pair;
    give(first, second);
  }

  Tensors results;

 private:
  std::vector<Argument> arguments_;
};

template <Device D>
using Operations = std::map<std::string, void (*)(Call<D>&)>;

// Each is instantiated for both devices.
template <Device D>
Operations<D> pointwise_operations();
template <Device D>
Operations<D> line_operations();
template <Device D>
Operations<D> moving_operations();
template <Device D>
Operations<D> matrix_operations();
template <Device D>
Operations<D> signal_operations();
