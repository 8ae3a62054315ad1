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
  (void)(x + Tensor<float, Unless<1, Cpu, Cuda>>{});
  (void)(matmul(x, AnyTensor<Unless<2, Cpu, Cuda>>{}));
  (void)(solve(Tensor<Unless<3, double, int>>{}, x));
  (void)(eigh(Tensor<Unless<4, float, Half>>{}));
  (void)(sort(Tensor<Unless<5, bool, std::complex<float>>>{}));
  (void)(Tensor<Unless<6, float, std::complex<float>>>{} < x);
  Tensor<Unless<7, float, int>>{} += 0.5;
  (void)(rand<Unless<8, float, int>>({2}));
  (void)(zeros<Unless<9, int, char>>({2}));
  Tensor<float> name;
  static_cast<Unless<10, Tensor<float>&, Tensor<float>&&>>(name) = x;
  (void)(Tensor<Unless<11, int, float>>{} << 1);
  (void)(where(Tensor<Unless<12, bool, int>>{}, x, x));
  launch_ptx("", "", {}, Tensor<float, Unless<13, Cuda, Cpu>>{});
  apply1(x, [](Unless<14, float, double>& element) { element = 0; });
  (void)(segmented_sort(x, Tensor<Unless<15, int, float>>{}));
  (void)(argmax(lazy(Tensor<Unless<16, int, std::complex<float>>>{})));
  (void)(softmax(Tensor<Unless<17, Half, int>>{}));
  index_add(Tensor<Unless<18, double, int>>{}, 0, Tensor<int>{}, x);
  (void)(matmul(SparseTensor<Unless<19, float, int>>{}, Tensor<int>{}));
  static_cast<void>(static_cast<bool>(Unless<20, int, Tensor<bool>>{}));
#if MISUSE == 21
  (void)(sum(x, {0, 1}));
#elif MISUSE == 22
  (void)(var(x, {0, 1}));
#endif
  (void)(sum(x, {.dims = {0, 1}}) + var(x, {.dims = {0, 1}}));
  apply1(x, [](float element) { return static_cast<Unless<23, void, float>>(element * 2); });
#if MISUSE == 24
  sort(x);
#elif MISUSE == 25
  clamp(x, 0, 1);
#elif MISUSE == 26
  x.to(Cuda{});
#elif MISUSE == 27
  Tensor<Half>{}.at({0}) = 1;
#endif
}
