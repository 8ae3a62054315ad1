// A library of the user's, whose header imports wick.
#pragma once

#include <wick/view.h>

import wick;

wick::Tensor<int> squares(int count);
