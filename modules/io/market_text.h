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

MarketMatrix parse_matrix_market(std::string_view text);

}  // namespace wick::detail
