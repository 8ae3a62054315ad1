// A pass takes a few lines at a time, and copies them through a buffer unless they are contiguous and aligned. So the
// library's plan, and the result's bits, are the same for any address and any count of threads.
#include "pass.h"

#include <algorithm>

#include "core/dispatch.h"
#include "core/loop.h"
#include "core/runtime.h"
#include "cpu/pointwise/block_loops.h"
#include "cpu/runtime/parallel.h"
#include "fftw.h"

namespace wick::detail::cpu {
namespace {

constexpr int64_t elements_together = 2048;      ///< in a multiple of 4 lines, which keeps the next ones aligned
constexpr int64_t most_strided_bytes = 1 << 20;  ///< of the lines that are gathered at once
constexpr int64_t cache_line = 64;

Array without_dim(Array array, int dim) {
  array.shape.erase(dim);
  array.strides.erase(dim);
  return array;
}

class Lines {
 public:
  explicit Lines(const Pass& pass)
      : pass_(pass),
        loop_(lines_of(pass.source, pass.target, pass.dim)),
        steps_{pass.source.strides[pass.dim], pass.target.strides[pass.dim]},
        transform_{
            pass.length,
            pass.length < shortest_line_alone ? std::min(elements_together / pass.length / 4 * 4, loop_.sizes[0]) : 1,
            pass.source.dtype, pass.target.dtype, pass.is_inverse},
        plan_(LinePlan::of(transform_)),
        at_once_(transform_.lines) {
    // Neighbouring lines share cache lines.
    if (steps_[0] != 1 || steps_[1] != 1) {
      const int64_t wanted = std::min(4 * cache_line, most_strided_bytes / pass.length) / pass.source.element_size();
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

    Side(const Lines& pass, int number, DType dtype)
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
        if (pass_.finish) pass_.finish(first + line, to.data + line * to_bytes);
        if (pass_.scale == 1) continue;
        auto* const results = reinterpret_cast<Real*>(to.data + line * to_bytes);
        const int64_t reals = transform_.lines * target.width * (is_to_real ? 1 : 2);
        std::transform(results, results + reals, results,
                       [scale = static_cast<Real>(pass_.scale)](Real x) { return x * scale; });
      }
    });
    if (!writes_directly) scatter(output, to, target, count);
  }

  /// A few elements of all lines at a time, as a stride that is a power of two lets the cache hold only few.
  static void scatter(Patch output, Patch results, const Side& target, int64_t count) {
    const int64_t size = target.operand.element_size;
    const int64_t strip = target.step == 1 ? target.width : 8;
    const PatchCopy copy = patch_copy(size);
    for (int64_t start = 0; start < target.width; start += strip) {
      copy(output, results, std::min(strip, target.width - start), count);
      output.data += strip * target.step * size;
      results.data += strip * size;
    }
  }

  const Pass& pass_;
  Loop loop_;
  int64_t steps_[2];
  LineTransform transform_;
  std::shared_ptr<LinePlan> plan_;
  int64_t at_once_;
};

}  // namespace

void Pass::run() const { Lines(*this).run(); }

}  // namespace wick::detail::cpu
