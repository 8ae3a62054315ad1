// std::format, compiled once. Each unit that called it would otherwise compile all its formatters again.
#pragma once

#include <format>
#include <string>
#include <string_view>

namespace wick::detail {

std::string vformat_text(std::string_view pattern, std::format_args arguments);

template <class... Arguments>
std::string format_text(std::format_string<const Arguments&...> pattern, const Arguments&... arguments) {
  return vformat_text(pattern.get(), std::make_format_args(arguments...));
}

}  // namespace wick::detail
