// The names that the manual's examples take for granted. They are compiled, and never linked.
#pragma once

#include <algorithm>
#include <iostream>
#include <string>
#include <tuple>

import wick.distributed;
import wick.signal;
using namespace wick;

#pragma GCC diagnostic ignored "-Wshadow"
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#pragma GCC diagnostic ignored "-Wunused-variable"

extern Tensor<float, Cuda> x, y, z, w, bias, xyz, ascending, queries, points;
extern Tensor<int64_t, Cuda> cell_ids, offsets;
extern Tensor<float> a, b;
extern float rate;
