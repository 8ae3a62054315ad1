#pragma once

#include "portable/matrix.h"

namespace wick::detail::cpu {

void multiply_integers(const Matrices& a, const Matrices& b, const Matrices& product, DType dtype);

}  // namespace wick::detail::cpu
