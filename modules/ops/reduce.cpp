module;

#include <bitset>
#include <format>
#include <limits>

#include "backend/backend.h"

module wick;

namespace wick::detail {
namespace {

struct Recipe {
  std::string_view operation;
  Reducer reducer;
  DType result_dtype;
  bool averages = false;
};

std::bitset<Shape::max_size> reduced_dims(std::string_view operation, const Dims& dims, int ndim) {
  std::bitset<Shape::max_size> reduced;
  if (dims.empty()) return reduced.set();
  for (const int64_t dim : dims) {
    const int wrapped = wrap_dim(operation, dim, ndim);
    if (reduced[wrapped]) throw ValueError(std::format("{}: {} names dimension {} twice", operation, dims, wrapped));
    reduced[wrapped] = true;
  }
  return reduced;
}

Array reduce(const Recipe& recipe, const Array& array, const ReduceOptions& options) {
  const auto is_reduced = reduced_dims(recipe.operation, options.dims, array.ndim());
  Array kept = array;
  Array reduced = array;
  Shape result_shape;
  for (int dim = 0; dim < array.ndim(); ++dim) {
    (is_reduced[dim] ? kept : reduced).shape[dim] = 1;
    if (!is_reduced[dim] || options.keepdim) result_shape.push_back(kept.shape[dim]);
  }
  if (array.numel() == 0) {
    const double nothing = recipe.averages ? std::numeric_limits<double>::quiet_NaN() : 0;
    return full(recipe.operation, result_shape, nothing, recipe.result_dtype, array.device);
  }
  const Array result = allocate(recipe.operation, kept.shape, recipe.result_dtype, array.device);
  Loop items(reduced.shape, {LoopOperand(reduced, reduced.shape)});
  kept.data = items.operands.front().data;  // the loop may have turned negative strides around
  backend_of(array.device)
      .reduce({.reducer = recipe.reducer,
               .input_dtype = array.dtype,
               .output_dtype = result.dtype,
               .divisor = recipe.averages ? reduced.numel() : 1,
               .kept = Loop(kept.shape, {LoopOperand(kept, kept.shape), LoopOperand(result, kept.shape)}),
               .reduced = std::move(items)});
  return view(result, result_shape);
}

}  // namespace

Array sum(const Array& array, const ReduceOptions& options) {
  return reduce({"sum", Reducer::Sum, sum_dtype(array.dtype)}, array, options);
}

Array mean(const Array& array, const ReduceOptions& options) {
  return reduce({"mean", Reducer::Sum, mean_dtype(array.dtype), true}, array, options);
}

Array largest_magnitude(const Array& array, const ReduceOptions& options) {
  return reduce({"largest_magnitude", Reducer::LargestMagnitude, real_dtype(array.dtype)}, array, options);
}

}  // namespace wick::detail
