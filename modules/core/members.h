// The members of an aggregate, without their names.
#pragma once

#include <utility>

namespace wick::detail {

struct AnyInitialiser {
  template <class T>
  operator T&() const;
};

/// The most initialisers that it takes.
template <class Aggregate, size_t most = 11>
constexpr size_t member_count() {
  constexpr bool takes_most = []<size_t... member>(std::index_sequence<member...>) {
    return requires { Aggregate{(void(member), AnyInitialiser{})...}; };
  }(std::make_index_sequence<most>{});
  if constexpr (takes_most) {
    return most;
  } else {
    return member_count<Aggregate, most - 1>();
  }
}

/// Calls `visitor` once, with all the members.
template <class Aggregate, class Visitor>
void visit_members(const Aggregate& aggregate, const Visitor& visitor) {
  constexpr size_t count = member_count<Aggregate>();
  static_assert(count <= 10, "group some of the members in an aggregate of their own");
  if constexpr (count == 1) {
    const auto& [a] = aggregate;
    visitor(a);
  } else if constexpr (count == 2) {
    const auto& [a, b] = aggregate;
    visitor(a, b);
  } else if constexpr (count == 3) {
    const auto& [a, b, c] = aggregate;
    visitor(a, b, c);
  } else if constexpr (count == 4) {
    const auto& [a, b, c, d] = aggregate;
    visitor(a, b, c, d);
  } else if constexpr (count == 5) {
    const auto& [a, b, c, d, e] = aggregate;
    visitor(a, b, c, d, e);
  } else if constexpr (count == 6) {
    const auto& [a, b, c, d, e, f] = aggregate;
    visitor(a, b, c, d, e, f);
  } else if constexpr (count == 7) {
    const auto& [a, b, c, d, e, f, g] = aggregate;
    visitor(a, b, c, d, e, f, g);
  } else if constexpr (count == 8) {
    const auto& [a, b, c, d, e, f, g, h] = aggregate;
    visitor(a, b, c, d, e, f, g, h);
  } else if constexpr (count == 9) {
    const auto& [a, b, c, d, e, f, g, h, i] = aggregate;
    visitor(a, b, c, d, e, f, g, h, i);
  } else if constexpr (count == 10) {
    const auto& [a, b, c, d, e, f, g, h, i, j] = aggregate;
    visitor(a, b, c, d, e, f, g, h, i, j);
  }
}

}  // namespace wick::detail
