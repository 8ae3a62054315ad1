// A transform is a pass along each of its dimensions. A pass takes a few lines at a time, and copies them through a
// buffer unless they are contiguous and aligned. So the library's plan, and the result's bits, are the same for any
// address and any count of threads.
#include <algorithm>

#include "backend/signal.h"
#include "core/dispatch.h"
#include "core/loop.h"
#include "core/runtime.h"
#include "cpu/pointwise/block_loops.h"
#include "cpu/runtime/parallel.h"
#include "fftw.h"

namespace wick::detail::cpu {
namespace {

constexpr int64_t shortest_alone = 256;  ///< shorter lines are transformed together, so that they fill vectors
constexpr int64_t elements_together = 2048;
constexpr int64_t most_strided_bytes = 1 << 20;  ///< of the lines that are gathered at once
constexpr int64_t cache_line = 64;

Array without_dim(Array array, int dim) {
  array.shape.erase(dim);
  array.strides.erase(dim);
  return array;
}

class Pass {
 public:
  Pass(const Array& source, const Array& target, int dim, int64_t length, bool is_inverse, double scale)
      : loop_(lines_of(source, target, dim)),
        steps_{source.strides[dim], target.strides[dim]},
        transform_{length, length < shortest_alone ? std::min(elements_together / length, loop_.sizes[0]) : 1,
                   source.dtype, target.dtype, is_inverse},
        plan_(LinePlan::of(transform_)),
        scale_(scale),
        at_once_(transform_.lines) {
    // Neighbouring lines share cache lines.
    if (steps_[0] != 1 || steps_[1] != 1) {
      const int64_t wanted =
          std::min(4 * cache_line / source.element_size(), most_strided_bytes / (length * source.element_size()));
      at_once_ *= std::max<int64_t>(std::min(wanted, loop_.sizes[0]) / transform_.lines, 1);
    }
  }

  void run() const {
    const int64_t parts = ceil_div(loop_.sizes[0], at_once_);
    const int64_t count = loop_.sizes.numel() / loop_.sizes[0] * parts;
    parallel_for(count, 4 * at_once_ * transform_.length, [&](int64_t begin, int64_t end) {
      Side source(*this, 0, transform_.from);
      Side target(*this, 1, transform_.to);
      for (int64_t index = begin; index < end; ++index) {
        const int64_t first = index % parts * at_once_;
        run_part(source, target, index / parts, first, std::min(at_once_, loop_.sizes[0] - first));
      }
    });
  }

 private:
  /// One thread's view of the source or the target.
  struct Side {
    const LoopOperand& operand;
    int64_t step;
    int64_t width;
    int64_t pitch;  ///< in the buffer; lines alone start on cache lines, in different sets
    int64_t capacity;
    std::shared_ptr<Memory> memory;

    Side(const Pass& pass, int number, DType dtype)
        : operand(pass.loop_.operands[number]),
          step(pass.steps_[number]),
          width(pass.transform_.width(dtype)),
          pitch(width) {
      const int64_t in_line = cache_line / operand.element_size;
      if (pass.transform_.lines == 1) pitch = (ceil_div(width, in_line) | 1) * in_line;
      capacity = pass.at_once_ * pitch * operand.element_size;
    }

    Patch buffer() {
      if (!memory) memory = allocate_cpu_memory(capacity);
      return {memory->data(), 1, pitch};
    }

    bool is_packed(const Patch& lines, int64_t count) const {
      return step == 1 && (count == 1 || lines.row_stride == width) && LinePlan::is_aligned(lines.data);
    }
  };

  static Loop lines_of(const Array& source, const Array& target, int dim) {
    const Array starts = without_dim(target, dim);
    return Loop::following(starts.strides, starts.shape,
                           {{without_dim(source, dim), starts.shape}, {starts, starts.shape}});
  }

  void run_part(Side& source, Side& target, int64_t outer, int64_t first, int64_t count) const {
    const auto lines_in = [&](const Side& side) {
      const LoopOperand& operand = side.operand;
      const int64_t offset = loop_.offset(operand, outer, 1) + first * operand.strides[0];
      return Patch{operand.data + offset * operand.element_size, side.step, operand.strides[0]};
    };
    const Patch input = lines_in(source);
    const Patch output = lines_in(target);
    const bool is_whole = count == transform_.lines;
    const bool is_to_real = kind_of(transform_.to) == Kind::Real;
    const bool reads_directly = is_whole && source.is_packed(input, count) && !is_to_real && input.data != output.data;
    const bool writes_directly = is_whole && target.is_packed(output, count);
    const Patch from = reads_directly ? input : source.buffer();
    const Patch to = writes_directly ? output : target.buffer();
    const int64_t from_bytes = source.pitch * source.operand.element_size;
    const int64_t to_bytes = target.pitch * target.operand.element_size;
    const int64_t padded = ceil_div(count, transform_.lines) * transform_.lines;
    if (!reads_directly) {
      patch_copy(source.operand.element_size)(from, input, source.width, count);
      std::fill(from.data + count * from_bytes, from.data + padded * from_bytes, std::byte{});
    }
    visit_dtype(Types<float, double>{}, real_dtype(transform_.to), [&]<class Real>(Tag<Real>) {
      for (int64_t line = 0; is_to_real && line < count; ++line) {
        auto* const bins = reinterpret_cast<ComplexOf<Real>*>(from.data + line * from_bytes);
        bins[0].imag = 0;
        if (transform_.length % 2 == 0) bins[source.width - 1].imag = 0;
      }
      for (int64_t line = 0; line < count; line += transform_.lines) {
        plan_->run(from.data + line * from_bytes, to.data + line * to_bytes);
        if (scale_ == 1) continue;
        auto* const results = reinterpret_cast<Real*>(to.data + line * to_bytes);
        const int64_t reals = transform_.lines * target.width * (is_to_real ? 1 : 2);
        std::transform(results, results + reals, results,
                       [scale = static_cast<Real>(scale_)](Real x) { return x * scale; });
      }
    });
    if (!writes_directly) patch_copy(target.operand.element_size)(output, to, target.width, count);
  }

  Loop loop_;
  int64_t steps_[2];
  LineTransform transform_;
  std::shared_ptr<LinePlan> plan_;
  double scale_;
  int64_t at_once_;
};

}  // namespace

template <>
void run(const backend::Fft& job) {
  const Shape sizes = job.sizes();
  const int last = job.output.ndim() - 1;
  const bool is_to_real = kind_of(job.output.dtype) == Kind::Real;
  if (is_to_real && job.rank > 1 && job.from_copy) return job.from_copy();
  const auto transform_others = [&](const Array& spectrum) {
    for (int back = 1; back < job.rank; ++back)
      Pass(spectrum, spectrum, last - back, sizes[-1 - back], job.is_inverse, 1).run();
  };
  if (is_to_real) transform_others(job.input);
  Pass(job.input, job.output, last, sizes[-1], job.is_inverse, job.scale).run();
  if (!is_to_real) transform_others(job.output);
}

template <>
void run(const backend::FindCacheSize& job) {
  job.bytes = int64_t{thread_count()} << 21;
}

}  // namespace wick::detail::cpu
