#pragma once

#include <cstdint>

import wick;

int64_t count_of(const wick::Tensor<float>& given);
