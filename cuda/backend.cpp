#include "backend/backend.h"

#include "backend/gpu.h"
#include "generate/generate.h"
#include "linalg/linalg.h"
#include "linalg/sparse.h"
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

/// The copy is in the order of both GPUs' current streams.
void copy_to_peer(const Context& context, const void* source, const Array& target, int64_t bytes) {
  StreamState& other = StreamState::current(Gpu::at(static_cast<int>(target.device)));
  follow(context.stream_state(), other);
  check(cudaMemcpyPeerAsync(target.data, other.gpu_index(), source, context.gpu().index, bytes, context.stream()),
        "copy between GPUs");
  follow(other, context.stream_state());
}

class GpuBackend final : public Backend {
 public:
  explicit GpuBackend(const Gpu& gpu) : gpu_(gpu), linear_algebra_(gpu) {}

  std::shared_ptr<Memory> allocate(int64_t bytes) override { return cuda::allocate(gpu_, bytes); }

  std::shared_ptr<Memory> adopt(void* data, int64_t bytes, std::function<void()> on_release) override {
    return cuda::adopt(gpu_, data, bytes, std::move(on_release));
  }

  void transfer(const Array& source, const Array& target, bool waits) override {
    if (waits) StreamState::current(gpu_).refuse_in_capture("waits for the GPU, to copy or to check");
    const Context context(gpu_, {&source, &target});
    const int64_t bytes = source.numel() * source.element_size();
    if (source.device == DeviceId::Cpu || target.device == DeviceId::Cpu) {
      context.copy(source.data, target.data, bytes);
    } else {
      copy_to_peer(context, source.data, target, bytes);
    }
    if (waits) context.stream_state().synchronize();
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

  bool add_runs(const Runs& runs) override {
    cuda::add_runs(Context(gpu_, {&runs.rows, &runs.ascending, &runs.order, &runs.elements, &runs.parts}), runs);
    return true;
  }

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

  void draw(const Sequence& sequence, const Array& output, const std::function<Philox()>& next) override {
    cuda::draw(Context(gpu_, {&output}), sequence, output.dtype, output.data, output.numel(), next);
  }

  void multiply_sparse(const CompressedRows& a, const Array& b, const Array& product, bool deterministic) override {
    Context context(gpu_, {&a.starts, &a.columns, &a.values, &b, &product});
    cuda::multiply_sparse(context, a, b, product, deterministic);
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
