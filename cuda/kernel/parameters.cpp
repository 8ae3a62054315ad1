#include "parameters.h"

#include <algorithm>
#include <string_view>

#include "ptx.h"

namespace wick::detail::cuda {
namespace {

/// CUDA's vectors, such as float4, count as their parts.
std::optional<DType> dtype_named(std::string_view name) {
  struct Known {
    std::string_view name;
    DType dtype;
  };
  constexpr auto known = std::to_array<Known>({{"bool", DType::Bool},
                                               {"short", DType::Int16},
                                               {"ushort", DType::Int16},
                                               {"int", DType::Int32},
                                               {"uint", DType::Int32},
                                               {"long", DType::Int64},
                                               {"ulong", DType::Int64},
                                               {"long long", DType::Int64},
                                               {"longlong", DType::Int64},
                                               {"ulonglong", DType::Int64},
                                               {"float", DType::Float32},
                                               {"double", DType::Float64},
                                               {"__half", DType::Float16},
                                               {"__nv_bfloat16", DType::BFloat16},
                                               {"__nv_bfloat162", DType::BFloat16},
                                               {"wick::ShortFloat<wick::detail::HalfFormat>", DType::Float16},
                                               {"wick::ShortFloat<wick::detail::BFloat16Format>", DType::BFloat16}});
  if (name.starts_with("unsigned ")) name.remove_prefix(name.find(' ') + 1);
  const bool may_be_vector = name.ends_with('2') || name.ends_with('3') || name.ends_with('4');
  const auto* found = std::ranges::find_if(known, [&](const Known& one) {
    return one.name == name || (may_be_vector && one.name == name.substr(0, name.size() - 1));
  });
  return found != known.end() ? std::optional(found->dtype) : std::nullopt;
}

std::string_view unqualified(std::string_view type) {
  for (const std::string_view qualifier : {" restrict", " volatile", " const"}) {
    if (type.ends_with(qualifier)) type.remove_suffix(qualifier.size());
  }
  return type;
}

Parameter parse(std::string_view text) {
  std::string_view type = unqualified(text.substr(text.find_first_not_of(' ')));
  if (!type.ends_with('*')) return {std::string(type)};
  return {std::string(type), true, dtype_named(unqualified(type.substr(0, type.size() - 1)))};
}

}  // namespace

std::vector<Parameter> parameters_of(const std::string& symbol) {
  const std::string name = demangle(symbol);
  std::vector<Parameter> parameters;
  size_t end = name.rfind(')');
  if (end == std::string::npos) return parameters;
  // From the last parenthesis back to its partner.
  int depth = 0;
  for (size_t place = end; depth >= 0 && place-- > 0;) {
    const char letter = name[place];
    depth += (letter == ')' || letter == '>' ? 1 : 0) - (letter == '(' || letter == '<' ? 1 : 0);
    if ((depth >= 0 && (depth > 0 || letter != ',')) || place + 1 == end) continue;
    parameters.insert(parameters.begin(), parse(std::string_view(name).substr(place + 1, end - place - 1)));
    end = place;
  }
  return parameters;
}

}  // namespace wick::detail::cuda
