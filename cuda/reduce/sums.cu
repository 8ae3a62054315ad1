// The kernels of reduce.cuh for the common sums, so that their first call compiles nothing. They give the bits that
// NVRTC's would.
#include "backend/reduce.h"
#include "pointwise/cast_body.cuh"
#include "pointwise/early_launch.cuh"
#include "reduce.cuh"
#include "sums.h"

namespace wick::detail::cuda {
namespace {

template <class Kernel>
__global__ void __launch_bounds__(Kernel::threads)
    reduce_kernel(const __grid_constant__ ReducePlan plan,
                  const __grid_constant__ typename Kernel::Reader::Operands operands,
                  const __grid_constant__ typename Kernel::Reader::Constants constants) {
  wait_for_earlier_kernel();
  Kernel::run(plan, operands, constants);
}

template <class... Kernels>
const void* one_of(SumKernel which) {
  return std::array{reinterpret_cast<const void*>(reduce_kernel<Kernels>)...}.at(static_cast<size_t>(which));
}

}  // namespace

const void* sum_kernel(DType input, DType output, SumKernel which) {
  return visit_dtype(input, [&]<class T>(Tag<T>) -> const void* {
    if constexpr (OneOf<T, bool, int32_t, int64_t, Half, BFloat16, float, double>) {
      using Output = If<fn::Whole<T>, int64_t, T>;
      using Body = CastBody<Computed<Output>, T>;
      using Sum = reducers::Sum<Computed<Output>>;
      constexpr int width = 16 / sizeof(T);
      if (output != kernel_dtype<Output>) return nullptr;
      return one_of<ReduceAlong<Values<Body, width, 0>, Sum, Output, true>,
                    ReduceAcross<Values<Body, std::min(width, widest_pack_across), 0>, Sum, Output, true, 1>,
                    ReduceAcross<Values<Body, 1, 0>, Sum, Output, true, unpacked_groups>, CombineParts<Sum, Output>>(
          which);
    } else {
      return nullptr;
    }
  });
}

}  // namespace wick::detail::cuda
