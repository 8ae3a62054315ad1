// The library transforms a line on one thread. So a long one is taken as a matrix, by Bailey's four steps: transform
// its columns, multiply by twiddle factors, transpose, and transform the columns again. Real numbers go two at a time.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "core/dispatch.h"
#include "core/runtime.h"
#include "cpu/runtime/parallel.h"
#include "pass.h"
#include "portable/small/scalar.h"

namespace wick::detail::cpu {
namespace {

using namespace small;

constexpr int64_t shortest_long_line = 1 << 18;  ///< in complex numbers

/// The largest factor up to the root.
int64_t shorter_side(int64_t length) {
  auto side = static_cast<int64_t>(std::sqrt(length));
  while (length % side != 0) --side;
  return side;
}

/// The powers of a root of unity, each the product of two from short tables.
class Twiddles {
 public:
  Twiddles(int64_t order, bool is_inverse) : bits_(std::bit_width<uint64_t>(order) / 2) {
    const double angle = (is_inverse ? 2 : -2) * std::numbers::pi / static_cast<double>(order);
    const auto power = [&](int64_t exponent) {
      return ComplexOf<double>{std::cos(angle * static_cast<double>(exponent)),
                               std::sin(angle * static_cast<double>(exponent))};
    };
    for (int64_t exponent = 0; exponent >> bits_ == 0; ++exponent) fine_.push_back(power(exponent));
    for (int64_t exponent = 0; exponent < order; exponent += int64_t{1} << bits_) coarse_.push_back(power(exponent));
  }

  ComplexOf<double> operator[](int64_t exponent) const {
    return coarse_[exponent >> bits_] * fine_[exponent & (fine_.size() - 1)];
  }

 private:
  int bits_;
  std::vector<ComplexOf<double>> coarse_;
  std::vector<ComplexOf<double>> fine_;
};

template <class T>
class LongLine {
 public:
  explicit LongLine(const Pass& pass)
      : pass_(pass),
        is_real_(pass.source.dtype != pass.target.dtype),
        length_(is_real_ ? pass.length / 2 : pass.length),
        twiddles_(pass.length, pass.is_inverse) {}

  void transform(T* source, T* target) const {
    const bool is_to_real = is_real_ && pass_.is_inverse;
    std::shared_ptr<Memory> copy;
    if (is_to_real || source == target) {
      copy = allocate_cpu_memory((length_ + 1) * sizeof(T));
      T* const copied = reinterpret_cast<T*>(copy->data());
      is_to_real ? exchange_halves(source, copied) : static_cast<void>(std::copy_n(source, length_, copied));
      source = copied;
    }
    take_four_steps(source, target);
    if (is_real_ && !is_to_real) exchange_halves(target, target);
  }

 private:
  void take_four_steps(T* source, T* target) const {
    const int64_t rows = shorter_side(length_);
    const int64_t columns = length_ / rows;
    const Array turned = array_over(target, {columns, rows});
    Array matrix = array_over(source, turned.shape);
    matrix.strides = {1, columns};
    const auto twiddle = [&](int64_t column, std::byte* results) {
      const int64_t step = is_real_ ? 2 * column : column;
      auto* const line = reinterpret_cast<T*>(results);
      for (int64_t row = 0; row < rows; ++row) line[row] = line[row] * convert<T>(twiddles_[row * step]);
    };
    Pass{matrix, turned, 1, rows, pass_.is_inverse, pass_.scale, twiddle}.run();
    Pass{turned, turned, 0, columns, pass_.is_inverse}.run();
  }

  /// From the spectrum of the pairs to that of the real numbers, or back. Either has room for one more frequency.
  void exchange_halves(const T* source, T* target) const {
    const RealPart<T> factor = pass_.is_inverse ? 1 : 0.5;
    const RealPart<T> sign = pass_.is_inverse ? 1 : -1;
    parallel_for(length_ / 2 + 1, 8, [&](int64_t begin, int64_t end) {
      for (int64_t bin = begin; bin < end; ++bin) {
        T own = source[bin];
        T opposite = conj(source[bin == 0 && !pass_.is_inverse ? 0 : length_ - bin]);
        if (bin == 0 && pass_.is_inverse) own.imag = opposite.imag = 0;
        const T even = (own + opposite) * factor;
        const T odd = (own - opposite) * convert<T>(twiddles_[bin]) * (sign * factor);
        target[length_ - bin] = {even.real + odd.imag, odd.real - even.imag};
        target[bin] = {even.real - odd.imag, even.imag + odd.real};
      }
    });
  }

  const Pass& pass_;
  bool is_real_;
  int64_t length_;
  Twiddles twiddles_;
};

}  // namespace

bool has_long_lines(const Pass& pass) {
  const int64_t in_complex = pass.source.dtype == pass.target.dtype ? 1 : 2;
  return pass.length % in_complex == 0 && pass.length / in_complex >= shortest_long_line &&

         shorter_side(pass.length / in_complex) >= shortest_line_alone;
}

void transform_long_lines(const Pass& pass) {
  visit_dtype(Types<float, double>{}, real_dtype(pass.source.dtype), [&]<class Real>(Tag<Real>) {
    const LongLine<ComplexOf<Real>> line(pass);
    for (int64_t number = 0; number < pass.target.numel() / pass.target.shape[-1]; ++number) {
      const auto start_in = [&](const Array& array) {
        int64_t offset = 0;
        for (int64_t dim = pass.dim - 1, rest = number; dim >= 0; rest /= array.shape[dim--])
          offset += rest % array.shape[dim] * array.strides[dim];
        return reinterpret_cast<ComplexOf<Real>*>(array.data + offset * array.element_size());
      };
      line.transform(start_in(pass.source), start_in(pass.target));
    }
  });
}

}  // namespace wick::detail::cpu
