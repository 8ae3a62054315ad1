// What reductions and scans share: their dimensions, and the way from an expression to a primitive.
module;

#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "backend/reduce.h"

module wick:reduction;

import :expression_graph;
import :interface;
import :program_builder;

namespace wick::detail {

/// Some dimensions of a shape, checked, and the reduction over them of any expression of that shape.
class Reduction {
 public:
  Reduction(std::string_view operation, const Expression& x, const ReduceOptions& options);

  /// How many elements go into each result.
  int64_t length() const { return length_; }

  /// Throws ShapeError if that is none.
  void require_elements() const;

  // These keep the reduced dimensions. With a length of 0, a reducer finishes its identity.
  Array filled(const Scalar& value, DType dtype) const;
  Array reduce(ReducerId reducer, const Expression& x, DType dtype, const Epilogue& epilogue = {}) const;
  Expression lazy(ReducerId reducer, const Expression& x, DType dtype, const Epilogue& epilogue = {}) const;
  Expression lazy_mean(const Expression& x) const;

  // These need elements.
  std::pair<Array, Array> reduce_to_pair(ReducerId reducer, const Expression& x, DType dtype, DType second_dtype) const;
  Expression first_elements(const Expression& x) const;

  /// Drops them, unless the options said otherwise.
  Array shaped(const Array& kept) const { return view(kept, result_); }

  Array allocate_kept(DType dtype) const { return allocate(operation_, kept_, dtype, device_); }

 private:
  Array of_no_elements(ReducerId reducer, DType elements, DType dtype) const;

  std::string_view operation_;
  Shape whole_;
  Shape kept_;
  Shape result_;
  int64_t length_ = 1;
  DeviceId device_;
};

/// The parts of a softmax of floats or doubles, in which no exponent is above 0.
struct Exponentials {
  Expression largest;
  Expression shifted;  ///< x - largest
  Expression weights;  ///< exp(shifted)
  Expression total;    ///< of the weights: NaN unless the largest is finite

  Exponentials(const Reduction& lines, const Expression& x);
};

/// A contiguous tensor.
Array evaluate_as(std::string_view operation, const Expression& x, DType dtype);

/// The running results in `dtype`, and the second ones if there are any. With keys, which ascend along `dim` and
/// broadcast to x, it starts again at each new key.
std::pair<Array, Array> scan(std::string_view operation, ScannerId scanner, const Expression& x, int64_t dim,
                             DType dtype, const std::optional<Array>& keys = {});

}  // namespace wick::detail
