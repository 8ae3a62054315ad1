// The singular value decomposition, and what rests on it.
module;

#include <algorithm>
#include <format>
#include <limits>
#include <vector>

#include "backend/backend.h"
#include "backend/function_id.h"

module wick;

import :matrices;

namespace wick::detail {
namespace {

SvdArrays svd_of_tall(std::string_view operation, const Array& a, Bases bases, bool check) {
  const int64_t rows = a.shape[-2];
  const int64_t columns = a.shape[-1];
  const bool has_bases = bases != Bases::None;
  const int64_t u_columns = bases == Bases::Full ? rows : columns;
  Screen screen(operation, check);
  std::vector<SmallOutput> outputs{{{columns}, real_dtype(a.dtype)}};
  if (has_bases) outputs.insert(outputs.end(), {{{rows, u_columns}, a.dtype}, {{columns, columns}, a.dtype}});
  if (const auto small = screen.run_small(
          {.routine = Routine::Svd, .dtype = a.dtype, .basis_columns = has_bases ? static_cast<int>(u_columns) : 0},
          {a}, outputs)) {
    return has_bases ? SvdArrays{small->at(1), small->at(0), small->at(2)} : SvdArrays{{}, small->at(0), {}};
  }

  const Shape batch = batch_shape(a);
  const Array values = allocate(operation, with_matrix(batch, 1, columns), real_dtype(a.dtype), a.device);
  const auto basis = [&](int64_t height, int64_t width) {
    return allocate_column_major(operation, with_matrix(batch, has_bases ? height : 0, width), a.dtype, a.device);
  };
  const Array u = basis(rows, u_columns);
  const Array vh = basis(columns, columns);
  if (a.numel() > 0) {
    const Array scaled = allocate_column_major(operation, a.shape, a.dtype, a.device);
    const Array scale = scale_into(scaled, screen.require_finite(a, Verdict::NonFiniteA));
    const Array status = new_status(operation, a);
    const Array flat_u = flat_batch(u);
    const Array flat_vh = flat_batch(vh);
    linear_algebra_for(a).svd(flat_batch(scaled), values, has_bases ? &flat_u : nullptr, has_bases ? &flat_vh : nullptr,
                              status);
    screen.require_success(status, Verdict::NotConverged);
    compute_into<fn::Multiply>(values, values, scale);
  } else if (u.numel() > 0) {
    assign(u, eye(rows, u_columns, a.dtype, a.device));
  }
  return {screen.finish(u, a.dtype), squeeze(screen.finish(values, values.dtype), -2), screen.finish(vh, a.dtype)};
}

/// As a thin SVD, though a Hermitian matrix's values have signs and ascend.
SvdArrays spectrum(std::string_view operation, const Array& a, bool has_bases, const RankOptions& options) {
  for (const double tolerance : {options.atol, options.rtol.value_or(0)}) {
    if (!(tolerance >= 0))
      throw ValueError(std::format("{}: a tolerance must be 0 or more, got {}", operation, tolerance));
  }
  if (!options.hermitian) return svd(operation, a, has_bases ? Bases::Thin : Bases::None, options.check);
  const auto [values, vectors] = eigh(operation, a, has_bases, {.check = options.check});
  return {vectors, values, has_bases ? adjoint(vectors) : Array{}};
}

Array counts_for_rank(const Array& a, const Array& values, const RankOptions& options) {
  const double noise = epsilon_of(a.dtype) * static_cast<double>(std::max(a.shape[-2], a.shape[-1]));
  const double rtol = options.rtol.value_or(options.atol > 0 ? 0 : noise);
  // The largest singular value of a finite matrix may overflow.
  const double most =
      values.dtype == DType::Float32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  const Array largest = compute<fn::Minimum>(largest_magnitude(values, {.dims = {-1}, .keepdim = true}), most);
  const Array relative = compute<fn::Multiply>(largest, rtol);
  return compute<fn::Greater>(compute<fn::Abs>(values), compute<fn::Maximum>(relative, options.atol));
}

}  // namespace

SvdArrays svd(std::string_view operation, const Array& a, Bases bases, bool check) {
  const Traced traced(operation);
  check_matrices(operation, a);
  if (a.shape[-2] >= a.shape[-1]) return svd_of_tall(operation, a, bases, check);
  // a^T = u s vh, so a = vh^T s u^T.
  SvdArrays turned = svd_of_tall(operation, transpose(a, -2, -1), bases, check);
  if (bases == Bases::None) return turned;
  return {contiguous(transpose(turned.vh, -2, -1)), turned.s, contiguous(transpose(turned.u, -2, -1))};
}

Array pinv(const Array& a, const RankOptions& options) {
  const Traced traced("pinv");
  const auto [u, values, vh] = spectrum("pinv", a, true, options);
  const Array divisors = compute<fn::Where>(counts_for_rank(a, values, options), values, INFINITY);
  return matmul(compute<fn::Multiply>(adjoint(vh), unsqueeze(compute<fn::Reciprocal>(divisors), -2)), adjoint(u));
}

Array matrix_rank(const Array& a, const RankOptions& options) {
  const Traced traced("matrix_rank");
  return sum(counts_for_rank(a, spectrum("matrix_rank", a, false, options).s, options), {.dims = {-1}});
}

}  // namespace wick::detail
