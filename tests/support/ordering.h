// Inputs for the ordering operations, and their answers from std::stable_sort. Include it last.
#pragma once

#include "testing.h"

/// Each kind sends some kernel down a path of its own.
enum class Spread : uint8_t {
  Wild,       ///< random bits, a few small numbers, and the dtype's special values
  Smooth,     ///< like measurements, with no special value
  Masked,     ///< those, with many zeros and infinities
  Clustered,  ///< neighbouring bit patterns, more or less dense, between far outliers
  FewBytes,   ///< bit patterns that differ only in some bytes, or in none
  Monotonic,  ///< smooth, and rising or falling
};

inline const std::vector<Spread> all_spreads{Spread::Wild,      Spread::Smooth,   Spread::Masked,
                                             Spread::Clustered, Spread::FewBytes, Spread::Monotonic};

/// One dtype of each width and kind.
inline const std::vector<DType> key_dtypes{DType::Int8,    DType::BFloat16, DType::UInt32,
                                           DType::Float32, DType::Int64,    DType::Float64};

/// A contiguous tensor.
AnyTensor<> spread_values(Draw& draw, const Shape& shape, DType dtype, Spread spread);

/// NaN is above every number.
bool is_below(long double a, long double b);

/// Elements of a tensor's rows, chosen by plain loops, to compare with what an operation chose.
class Chosen {
 public:
  using Row = std::vector<long double>;
  using Columns = std::vector<int64_t>;

  /// `choose` gives the same number of columns for each row.
  Chosen(const AnyTensor<>& x, int64_t dim, const std::function<Columns(const Row&)>& choose);

  /// The results must still have the dimension.
  void check_indices(const AnyTensor<>& indices) const;
  void check_values(const AnyTensor<>& values) const;

  template <class X>
  void check(const ValuesAndIndices<X>& result) const {
    REQUIRE(result.values.is_contiguous());
    REQUIRE(result.indices.is_contiguous());
    check_indices(result.indices.to(Cpu{}));
    check_values(result.values.to(Cpu{}));
  }

 private:
  int64_t dim_;
  Shape shape_;
  Columns columns_;
  std::vector<std::string> bytes_;
};

Chosen::Columns stable_order(const Chosen::Row& row, bool descending = false);

/// Positions [first, first + count) of each row's stable order.
Chosen stable_window(const AnyTensor<>& x, int64_t dim, bool descending, int64_t first, int64_t count);

inline int64_t length_along(const AnyTensor<>& x, int64_t dim) { return x.ndim() > 0 ? x.size(dim) : 1; }

/// A tensor of any ordered dtype, shape and strides, and one of its dimensions.
std::pair<AnyTensor<>, int64_t> any_rows(Draw& draw, int64_t most_elements);
