#include "format_text.h"

namespace wick::detail {

std::string vformat_text(std::string_view pattern, std::format_args arguments) {
  return std::vformat(pattern, arguments);
}

}  // namespace wick::detail
