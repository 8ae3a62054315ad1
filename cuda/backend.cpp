#include "backend/backend.h"

#include "backend/gpu.h"
#include "generate/generate.h"
#include "linalg/linalg.h"
#include "lookup/lookup.h"
#include "move/move.h"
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

  void reduce(Reducer reducer, const Lines& lines, const Finishing& how) override {
    Context context(gpu_, lines.across);
    cuda::reduce(context, reducer, lines, how);
  }

  void scan(Reducer reducer, const Lines& lines) override {
    Context context(gpu_, lines.across);
    cuda::scan(context, reducer, lines);
  }

  bool softmax(const Lines& lines, bool takes_logarithm) override {
    return cuda::softmax(Context(gpu_, lines.across), lines, takes_logarithm);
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

  void search(const Lookup& lookup) override {
    cuda::search(Context(gpu_, {&lookup.rows, &lookup.elements, &lookup.indices}), lookup);
  }

  bool move(const Move& move) override { return cuda::move(Context(gpu_, move.loop), move); }

  void count(const Array& indices, const Array& counts) override {
    cuda::count(Context(gpu_, {&indices, &counts}), indices, counts);
  }

  bool join(std::span<const Array> parts, int64_t rows, const Array& output) override {
    for (const Array& part : parts) part.memory->note_use();
    return cuda::join(Context(gpu_), parts, rows, output);
  }

  void number(const Array& mask, const Array& positions, const Array* numbers) override {
    Context context(gpu_, {&mask});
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
