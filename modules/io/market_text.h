// The text of a Matrix Market file. Failures are IoErrors that give the cause and the line.
#pragma once

#include <complex>
#include <cstdint>
#include <string_view>
#include <variant>
#include <vector>

namespace wick::detail {

/// The entries as listed, and those that a symmetry implies. A pattern's values are 1.
struct MarketMatrix {
  int64_t rows = 0;
  int64_t columns = 0;
  std::vector<int64_t> positions;  ///< among all elements, in row-major order
  std::variant<std::vector<int64_t>, std::vector<uint64_t>, std::vector<double>, std::vector<std::complex<double>>>
      values;
};

/// What the values are wanted as. The real ones of a file keep all their digits if they are to be integers.
enum class MarketValues : uint8_t { AsListed, Signed, Unsigned };

MarketMatrix parse_matrix_market(std::string_view text, MarketValues wanted = MarketValues::AsListed);

/// The first line of a well-formed text that adds to the element at this position.
int64_t line_of_position(std::string_view text, int64_t position);

}  // namespace wick::detail
