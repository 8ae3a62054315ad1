#include "through_header.h"

int64_t count_of(const wick::Tensor<float>& given) { return wick::cumsum(given).numel(); }
