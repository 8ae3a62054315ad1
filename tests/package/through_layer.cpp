#include "layer.h"

int main() {
  const wick::Tensor<int> sums = wick::cast<int>(wick::cumsum(squares(4)));
  const wick::View<int, 1> view = sums.kernel_view<1>();
  return view(3) == 14 ? 0 : 1;
}
