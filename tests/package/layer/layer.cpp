#include "layer.h"

wick::Tensor<int> squares(int count) { return pow(wick::arange<int>(count), 2); }
