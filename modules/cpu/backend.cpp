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

  void transfer(const Array& source, const Array& target, bool /*waits*/) override {
    std::memcpy(target.data, source.data, source.numel() * source.element_size());
  }

  void pointwise(const Program& program, Loop loop) override { cpu::pointwise(program, std::move(loop)); }
  void reduce(Reducer reducer, const Lines& lines, const Finishing& how) override { cpu::reduce(reducer, lines, how); }
  void scan(Reducer reducer, const Lines& lines) override { cpu::scan(reducer, lines); }
  bool softmax(const Lines& /*lines*/, bool /*takes_logarithm*/) override { return false; }
  void sort(const SortJob& job) override { cpu::sort(job); }
  int64_t longest_interleaved_row(DType /*dtype*/) override { return 0; }
  void sort_segments(const SortJob& job, const Array& offsets) override { cpu::sort_segments(job, offsets); }
  void search(const Lookup& lookup) override { cpu::search(lookup); }
  bool move(const Move& move) override { return cpu::move(move) || !move.checks; }
  bool add_runs(const Runs& runs) override {
    cpu::add_runs(runs);
    return false;
  }
  void count(const Array& indices, const Array& counts) override { cpu::count(indices, counts); }
  bool join(std::span<const Array> /*parts*/, int64_t /*rows*/, const Array& /*output*/) override { return false; }

  void number(const Array& mask, const Array& positions, const Array* numbers) override {
    cpu::number(Numbering(mask, positions, numbers), mask.numel());
  }

  void generate(const Sequence& sequence, const Array& output) override { cpu::generate(sequence, output); }

  void draw(const Sequence& sequence, const Array& output, const std::function<Philox()>& next) override {
    cpu::generate(drawn_from(sequence, next()), output);
  }

  void multiply_sparse(const CompressedRows& a, const Array& b, const Array& product, bool /*deterministic*/) override {
    cpu::multiply_sparse(a, b, product);
  }

  LinearAlgebra& linear_algebra() override { return cpu::linear_algebra(); }
};

}  // namespace

Backend& cpu_backend() {
  static CpuBackend backend;
  return backend;
}

}  // namespace wick::detail
