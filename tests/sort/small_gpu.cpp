// A GPU with little shared memory has smaller tiles, and sorts longer rows on the general path.
#include "sort/sort.h"
//
#include "support/ordering.h"

using namespace wick::detail;

namespace {

cuda::Gpu small_gpu() {
  cuda::Gpu gpu = cuda::Gpu::at(current_gpu());
  gpu.shared_memory_limit = 32 << 10;
  gpu.multiprocessors = 4;
  return gpu;
}

}  // namespace

GPU_TEST("sorting with 32 KiB of shared memory") {
  const cuda::Gpu gpu = small_gpu();
  Draw draw(50);
  for (const DType dtype : key_dtypes) {
    const int64_t longest = cuda::longest_tiled_row(gpu, dtype);
    CHECK(longest <= 4096);
    for (const Shape& shape : {Shape{9, 100, 1}, Shape{2, longest, 3}, Shape{3, longest + 1, 1}, Shape{9, 5000, 1}}) {
      const AnyTensor<> x = spread_values(draw, shape, dtype, Spread::Wild);
      const bool descending = draw.integer(0, 1) == 0;
      const Chosen expected = stable_window(x, 1, descending, 0, shape[1]);
      const AnyTensor<Cuda> input = x.to(Cuda{});
      const auto run = [&](const Array* values, const Array* indices) {
        cuda::Context context(gpu);
        cuda::run(context, backend::Sort{{input.erased(), values, indices, descending, {0, shape[1]}}});
      };
      INFO(dtype, shape);
      const AnyTensor<Cuda> sorted_values = zeros_like(input);
      const auto indices = zeros<int64_t>(shape, Cuda{});
      run(&sorted_values.erased(), nullptr);
      run(nullptr, &indices.erased());
      expected.check(ValuesAndIndices<AnyTensor<Cuda>>{sorted_values, indices});
      indices.assign(0);
      run(&input.erased(), &indices.erased());
      expected.check(ValuesAndIndices<AnyTensor<Cuda>>{input, indices});
    }
  }
}

GPU_TEST("segments with 32 KiB of shared memory") {
  const cuda::Gpu gpu = small_gpu();
  Draw draw(51);
  const AnyTensor<> x = spread_values(draw, {1, 20000, 1}, DType::Float32, Spread::Wild);
  const auto offsets = tensor<int64_t>({0, 10, 9000, 11000, 20000});
  const auto expected = segmented_sort(x, offsets, {.dim = 1});
  const AnyTensor<Cuda> sorted_values = zeros_like(x).to(Cuda{});
  const auto indices = zeros<int64_t>(x.shape(), Cuda{});
  cuda::Context context(gpu);
  cuda::run(context, backend::SegmentedSort{
                         {x.to(Cuda{}).erased(), &sorted_values.erased(), &indices.erased(), false, {0, 20000}},
                         offsets.to(Cuda{}).erased()});
  CHECK((host_bytes(sorted_values.to(Cpu{})) == host_bytes(expected.values)));
  CHECK(values(indices) == values(expected.indices));
}
