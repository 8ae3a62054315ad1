#include "through_header.h"

import wick; // clangd does not see the import of a header

int64_t count_of(const wick::Tensor<float>& given) { return wick::cumsum(given).numel(); }
