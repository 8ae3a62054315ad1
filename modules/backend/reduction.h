// The reductions, each written once for both devices.
#pragma once

#include "dispatch.h"
#include "functions/arithmetic.h"
#include "loop.h"

namespace wick::detail {

enum class Reducer : uint8_t {
  Sum,
  LargestMagnitude,  ///< of real and imaginary parts; NaN if there is one
};

/// The input element at `kept.offset(input) + reduced.offset(input)` goes to `kept.offset(output)`.
struct Reduction {
  Reducer reducer;
  DType input_dtype;
  DType output_dtype;
  int64_t divisor;  ///< of each floating-point total
  Loop kept;        ///< over the input and the output, which is dense
  Loop reduced;     ///< over the input; only its strides count

  const LoopOperand& input() const { return kept.operands[0]; }
  const LoopOperand& output() const { return kept.operands[1]; }
  const LoopOperand& items() const { return reduced.operands[0]; }

  /// Whether neighbours in memory go to the same output.
  bool reduces_fastest_dim() const {
    if (kept.sizes.numel() == 1) return true;
    const int64_t item_stride = items().strides[0];
    const int64_t output_stride = input().strides[0];
    return reduced.sizes[0] > 1 && item_stride != 0 && (output_stride == 0 || item_stride < output_stride);
  }
};

// A reducer lifts elements to its Total, whose identity is Total{}, and combines totals in any order.

template <class T>
struct Sum {
  using Total = T;

  template <class Element>
  WICK_HOST_DEVICE static Total lift(Element element) {
    return convert<Total>(element);
  }
  WICK_HOST_DEVICE static Total combine(Total a, Total b) { return fn::Add::apply(a, b); }
};

template <class T>
struct LargestMagnitude {
  using Total = T;

  template <class Element>
  WICK_HOST_DEVICE static Total lift(Element element) {
    if constexpr (ComplexNumber<Element>) {
      return combine(::fabs(element.real), ::fabs(element.imag));
    } else {
      return ::fabs(element);
    }
  }
  /// Without their signs, floats order as their bits do, and NaN is on top.
  WICK_HOST_DEVICE static Total combine(Total a, Total b) {
    using Bits = Unsigned<sizeof(T)>;
    return bit_cast<Bits>(a) > bit_cast<Bits>(b) ? a : b;
  }
};

/// Where finished totals go.
struct TotalWriter {
  std::byte* output;
  DType dtype;
  int64_t divisor;

  template <class Total>
  WICK_HOST_DEVICE void write(int64_t offset, Total total) const {
    if constexpr (!Integer<Total>) {
      if (divisor != 1) total = fn::Divide::apply(total, convert<Total>(divisor));
    }
    if constexpr (is_same<Total, float>) {
      if (dtype == DType::Float16) return store(offset, Half(total));
      if (dtype == DType::BFloat16) return store(offset, BFloat16(total));
    }
    store(offset, total);
  }

 private:
  template <class T>
  WICK_HOST_DEVICE void store(int64_t offset, T value) const {
    reinterpret_cast<T*>(output)[offset] = value;
  }
};

/// Calls `visitor(Tag<Element>{}, reducer)`.
template <class Visitor>
void visit_reducer(const Reduction& reduction, const Visitor& visitor) {
  if (reduction.reducer == Reducer::LargestMagnitude) {
    visit_dtype(BlasElements{}, reduction.input_dtype,
                [&]<class T>(Tag<T> element) { visitor(element, LargestMagnitude<RealPart<T>>{}); });
    return;
  }
  visit_dtype(reduction.input_dtype, [&]<class T>(Tag<T> element) {
    if constexpr (kind_of(kernel_dtype<T>) > Kind::Integer) {
      visitor(element, Sum<Computed<T>>{});
    } else if (reduction.output_dtype == DType::Float64) {
      visitor(element, Sum<double>{});
    } else {
      visitor(element, Sum<int64_t>{});
    }
  });
}

}  // namespace wick::detail
