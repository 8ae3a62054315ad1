#include <complex>
#include <cstdint>

import wick.signal;

int64_t count_of(const wick::Tensor<float>& given);

int main() {
  const auto table = wick::arange<float>(6).view({2, 3});
  const auto turned = wick::cast<int8_t>(table).mT().flip(0);
  const auto many = wick::arange<int64_t>(1000);
  const wick::AnyTensor<> any = wick::cast<wick::BFloat16>(table[1] / 2);
  const auto root = wick::full<std::complex<double>>({}, std::complex(1.0, -2.0));
  const auto none = wick::zeros<bool>({0, 4});
  const wick::Shape shape = wick::cumsum(table).shape();
  return count_of(table) == 6 ? 0 : 1;
}
