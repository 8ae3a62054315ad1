#include <cstring>

#include "primitives.h"

namespace wick::detail {
namespace {

class CpuBackend final : public Backend {
 public:
  std::shared_ptr<Memory> allocate(int64_t bytes) override { return cpu::allocate(bytes); }

  std::shared_ptr<Memory> adopt(void* data, int64_t bytes, std::function<void()> on_release) override {
    return cpu::adopt(data, bytes, std::move(on_release));
  }

  void synchronize() override {}

  void transfer(const Array& source, const Array& target) override {
    std::memcpy(target.data, source.data, source.numel() * source.element_size());
  }

  void pointwise(const Program& program, Loop loop) override { cpu::pointwise(program, std::move(loop)); }
  void reduce(const Reduction& reduction) override { cpu::reduce(reduction); }
  void sort(const SortJob& job) override { cpu::sort(job); }
  int64_t longest_interleaved_row(DType /*dtype*/) override { return 0; }
  void sort_segments(const SortJob& job, const Array& offsets) override { cpu::sort_segments(job, offsets); }
  void look_up(const Lookup& lookup) override { cpu::look_up(lookup); }

  void number(const Array& mask, const Array& positions, const Array* numbers) override {
    cpu::number(Numbering(mask, positions, numbers), mask.numel());
  }

  void generate(const Sequence& sequence, const Array& output) override { cpu::generate(sequence, output); }
  LinearAlgebra& linear_algebra() override { return cpu::linear_algebra(); }
};

}  // namespace

Backend& cpu_backend() {
  static CpuBackend backend;
  return backend;
}

}  // namespace wick::detail
