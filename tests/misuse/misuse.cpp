// Each case compiles as it stands, and must not compile when MISUSE is its number.
#include <complex>

import wick;
using namespace wick;

namespace {

template <int number, class Right, class Wrong>
using Unless = std::conditional_t<number == MISUSE, Wrong, Right>;

}  // namespace

void misuse() {
  const Tensor<float> x;
  x + Tensor<float, Unless<1, Cpu, Cuda>>{};
  matmul(x, AnyTensor<Unless<2, Cpu, Cuda>>{});
  solve(Tensor<Unless<3, double, int>>{}, x);
  eigh(Tensor<Unless<4, float, Half>>{});
  sort(Tensor<Unless<5, bool, std::complex<float>>>{});
  (void)(Tensor<Unless<6, float, std::complex<float>>>{} < x);
  Tensor<Unless<7, float, int>>{} += 0.5;
  rand<Unless<8, float, int>>({2});
  zeros<Unless<9, int, char>>({2});
  Tensor<float> name;
  static_cast<Unless<10, Tensor<float>&, Tensor<float>&&>>(name) = x;
  Tensor<Unless<11, int, float>>{} << 1;
  where(Tensor<Unless<12, bool, int>>{}, x, x);
  launch_ptx("", "", {}, Tensor<float, Unless<13, Cuda, Cpu>>{});
  apply1(x, [](Unless<14, float, double>& element) { element = 0; });
  segmented_sort(x, Tensor<Unless<15, int, float>>{});
  argmax(lazy(Tensor<Unless<16, int, std::complex<float>>>{}));
  softmax(Tensor<Unless<17, Half, int>>{});
  index_add(Tensor<Unless<18, double, int>>{}, 0, Tensor<int>{}, x);
  matmul(SparseTensor<Unless<19, float, int>>{}, Tensor<int>{});
  static_cast<void>(static_cast<bool>(Unless<20, int, Tensor<bool>>{}));
  sum(x, {0, Unless<21, bool, int>{1}});
  var(x, {0, Unless<22, bool, int64_t>{1}});
  apply1(x, [](float element) { return static_cast<Unless<23, void, float>>(element * 2); });
}
