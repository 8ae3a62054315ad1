// The precision of a matrix product.
#pragma once

#include <cstdint>

namespace wick {

/// How a GPU multiplies `float` and `std::complex<float>`. It changes nothing for other types, or on the CPU.
enum class Precision : uint8_t {
  Full,   ///< float's accuracy, by whatever is fastest
  Plain,  ///< by float arithmetic alone, as cuBLAS's SGEMM
  Tf32,   ///< the factors may be rounded to 11 binary digits
};

}  // namespace wick
