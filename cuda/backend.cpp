#include "backend/backend.h"

#include "backend/gpu.h"
#include "generate/generate.h"
#include "linalg/linalg.h"
#include "lookup/lookup.h"
#include "pointwise/pointwise.h"
#include "reduce/reduce.h"
#include "runtime/context.h"
#include "runtime/memory.h"
#include "sort/sort.h"

namespace wick::detail {
namespace cuda {
namespace {

class GpuBackend final : public Backend {
 public:
  explicit GpuBackend(const Gpu& gpu) : gpu_(gpu), linear_algebra_(gpu) {}

  std::shared_ptr<Memory> allocate(int64_t bytes) override {
    const DeviceScope scope(gpu_.index);
    return cuda::allocate(gpu_, bytes);
  }

  std::shared_ptr<Memory> adopt(void* data, int64_t bytes, std::function<void()> on_release) override {
    return cuda::adopt(gpu_, data, bytes, std::move(on_release));
  }

  void synchronize() override {
    const DeviceScope scope(gpu_.index);
    check(cudaDeviceSynchronize(), "finish the GPU's work");
  }

  void transfer(const Array& source, const Array& target) override {
    const bool between_gpus = source.device != DeviceId::Cpu && target.device != DeviceId::Cpu;
    // The target was allocated in the order of its own GPU's stream.
    if (between_gpus) current_queue(static_cast<int>(target.device))->synchronize();
    const Context context(gpu_);
    const size_t bytes = source.numel() * source.element_size();
    check(between_gpus ? cudaMemcpyPeerAsync(target.data, static_cast<int>(target.device), source.data,
                                             static_cast<int>(source.device), bytes, context.stream())
                       : cudaMemcpyAsync(target.data, source.data, bytes, cudaMemcpyDefault, context.stream()),
          "copy between devices");
    check(cudaStreamSynchronize(context.stream()), "finish a stream's work");
  }

  void pointwise(const Program& program, Loop loop) override { cuda::pointwise(gpu_, program, std::move(loop)); }

  void reduce(const Reduction& reduction) override {
    for (const LoopOperand& operand : reduction.kept.operands) operand.memory->note_use();
    Context context(gpu_);
    cuda::reduce(context, reduction);
  }

  void sort(const SortJob& job) override {
    Context context(gpu_, {&job.input, job.values, job.indices});
    cuda::sort(context, job);
  }

  int64_t longest_interleaved_row(DType dtype) override { return longest_tiled_row(gpu_, dtype); }

  void sort_segments(const SortJob& job, const Array& offsets) override {
    Context context(gpu_, {&job.input, job.values, job.indices, &offsets});
    cuda::sort_segments(context, job, offsets);
  }

  void look_up(const Lookup& lookup) override {
    cuda::look_up(Context(gpu_, {&lookup.rows, &lookup.elements, &lookup.indices}), lookup);
  }

  void number(const Array& mask, const Array& positions, const Array* numbers) override {
    Context context(gpu_);
    cuda::number(context, Numbering(mask, positions, numbers), mask.numel());
  }

  void generate(const Sequence& sequence, const Array& output) override {
    cuda::generate(Context(gpu_, {&output}), sequence, output.dtype, output.data, output.numel());
  }

  LinearAlgebra& linear_algebra() override { return linear_algebra_; }

 private:
  const Gpu& gpu_;
  GpuLinearAlgebra linear_algebra_;
};

}  // namespace
}  // namespace cuda

Backend& gpu_backend(int index) {
  static cuda::ForEachGpu<cuda::GpuBackend> backends;
  const cuda::Gpu& gpu = cuda::Gpu::at(index);
  return backends.get(index, [&] { return new cuda::GpuBackend(gpu); });
}

}  // namespace wick::detail
