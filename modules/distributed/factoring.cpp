// TSQR, after Demmel, Grigori, Hoemmen and Langou: each rank factors its rows, and each two triangles are stacked and
// factored again, up a tree. Rank 0 finishes the job on the last one, so that all get the same bits.
module;

#include <algorithm>
#include <format>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "backend/distributed.h"
#include "core/array.h"
#include "core/error.h"
#include "core/format_text.h"

module wick.distributed;

import :steps;
import :tall_system;

namespace wick::detail {
namespace {

void check_matrix(const Shards& a) {
  if (a.local.ndim() != 2) throw ShapeError(format_text("this needs a matrix, got the shape {}", a.shape()));
}

template <class D>
class Tsqr {
 public:
  /// From the factors of this rank's rows. Only rank 0 gets the whole R.
  Tsqr(const Shards& a, const QrResult<AnyTensor<D>>& own, const QrOptions& options)
      : world_(a.world),
        shape_{std::min(a.starts.total(), own.r.size(1)), own.r.size(1)},
        tree_(a, shape_[1]),
        own_q_(own.q) {
    std::vector triangle{own.r.erased()};
    tree_.ascend(triangle, [&](const std::vector<Array>& later) {
      const auto [q, r] = qr(wick::cat({AnyTensor<D>(triangle[0]), AnyTensor<D>(later[0])}), options);
      merges_.push_back(q);
      triangle[0] = r.erased();
    });
    r_ = AnyTensor<D>(triangle[0]);
  }

  const AnyTensor<D>& r() const { return r_; }
  const Shape& shape_of_r() const { return shape_; }

  /// This rank's rows of Q times rank 0's square matrix.
  Array times(const AnyTensor<D>& right) {
    const Array start =
        world_.rank() == 0 ? right.erased() : allocate("qr", {0, shape_[0]}, r_.dtype(), r_.erased().device);
    const Array factor = tree_.descend(start, [&](const Array& above) {
      const AnyTensor<D> both = matmul(merges_.back(), AnyTensor<D>(above));
      merges_.pop_back();
      return both.erased();
    });
    return matmul(own_q_, AnyTensor<D>(factor)).erased();
  }

 private:
  const World& world_;
  Shape shape_;
  Tree tree_;
  AnyTensor<D> own_q_;
  std::vector<AnyTensor<D>> merges_;
  AnyTensor<D> r_;
};

/// From the triangle of a and b side by side, in double precision.
template <class D>
LstsqArrays fit_by_reflections(const Shards& a, const TallSystem<D>& system, const LstsqOptions& options) {
  const int64_t columns = system.a.size(1);
  const int64_t sides = system.b.size(1);
  const QrOptions triangle_only{QrMode::R, options.check};
  AnyTensor<D> own(allocate("lstsq", {0, columns + sides}, system.dtype, a.local.device));
  system.for_each_block([&](const AnyTensor<D>& left, const AnyTensor<D>& right) {
    own = qr(wick::cat({own, qr(wick::cat({left, right}, {.dim = 1}), triangle_only).r}), triangle_only).r;
  });
  const Tsqr<D> tsqr(a, {{}, own}, triangle_only);
  const auto typed = [&](DType dtype) { return allocate("lstsq", {0}, dtype, a.local.device); };
  LstsqArrays fit{typed(system.dtype), typed(DType::Float64), typed(DType::Int64)};
  if (a.world.rank() == 0) {
    fit = lstsq(tsqr.r().narrow(1, 0, columns).erased(), tsqr.r().narrow(1, columns, sides).erased(), options,
                default_cutoff(a.shape(), a.local.dtype));
  }
  return {copy_from(a.world, 0, fit.solution, {columns, sides}), copy_from(a.world, 0, fit.residuals, {sides}),
          copy_from(a.world, 0, fit.rank, {})};
}

/// The triangle would grow as the square of the right sides, so those go in groups.
template <class D>
LstsqArrays fit_in_groups(const Shards& a, const TallSystem<D>& system, const LstsqOptions& options) {
  std::vector<AnyTensor<D>> solutions;
  std::vector<AnyTensor<D>> residuals;
  Array rank;
  for (const AnyTensor<D>& sides : split(system.b, std::max<int64_t>(system.a.size(1), 16), {.dim = 1})) {
    const LstsqArrays fit = fit_by_reflections<D>(a, {system.a, sides, system.dtype}, options);
    solutions.emplace_back(fit.solution);
    residuals.emplace_back(fit.residuals);
    rank = fit.rank;
  }
  return {wick::cat(solutions, {.dim = 1}).erased(), wick::cat(residuals).erased(), rank};
}

}  // namespace

template <class D>
Array Factoring<D>::gram(const Shards& a) {
  return Call(a.world, "gram").with(a).run([&] {
    check_matrix(a);
    const AnyTensor<D> rows(a.local);
    return combine(a.world, matmul(adjoint_of(rows), rows), Reduce::Sum).erased();
  });
}

template <class D>
ShardedFactors Factoring<D>::qr(const Shards& a, const QrOptions& options) {
  return Call(a.world, "qr")
      .with(a)
      .with("mode", std::to_string(static_cast<int>(options.mode)))
      .run([&]() -> ShardedFactors {
        check_matrix(a);
        if (options.mode == QrMode::Complete)
          throw ValueError("a Sharded has no complete q, which would have a column for each row");
        const AnyTensor<D> rows(a.local);
        const auto own = wick::qr(rows, options);
        const Array no_columns = rows.narrow(1, 0, 0).clone().erased();
        if (a.world.size() == 1)
          return {{a.world, options.mode == QrMode::R ? no_columns : own.q.erased(), a.starts}, {}, own.r.erased()};
        Tsqr<D> tsqr(a, own, options);
        const int64_t order = tsqr.shape_of_r()[0];
        const Array q = options.mode == QrMode::R
                            ? no_columns
                            : tsqr.times(AnyTensor<D>(eye(order, order, rows.dtype(), a.local.device)));
        return {{a.world, q, a.starts}, {}, copy_from(a.world, 0, tsqr.r().erased(), tsqr.shape_of_r())};
      });
}

template <class D>
ShardedFactors Factoring<D>::svd(const Shards& a, const SvdOptions& options) {
  return Call(a.world, "svd").with(a).run([&]() -> ShardedFactors {
    check_matrix(a);
    if (options.full_matrices)
      throw ValueError("a Sharded has only the thin decomposition; pass {.full_matrices = false}");
    const AnyTensor<D> rows(a.local);
    if (a.world.size() == 1) {
      const auto [u, s, vh] = wick::svd(rows, options);
      return {{a.world, u.erased(), a.starts}, s.erased(), vh.erased()};
    }
    const QrOptions reduced{.check = options.check};
    Tsqr<D> tsqr(a, wick::qr(rows, reduced), reduced);
    const Shape shape = tsqr.shape_of_r();
    const auto [u, s, vh] = wick::svd(a.world.rank() == 0 ? tsqr.r() : tsqr.r().narrow(0, 0, 0), options);
    return {{a.world, tsqr.times(u), a.starts},
            copy_from(a.world, 0, s.erased(), {shape[0]}),
            copy_from(a.world, 0, vh.erased(), shape)};
  });
}

template <class D>
LstsqArrays Factoring<D>::lstsq(const Shards& a, const Shards& b, const LstsqOptions& options) {
  const std::string rule = format_text("{} {}", options.rcond.value_or(-1), options.check);
  return Call(a.world, "lstsq").with(a).with(b).with("rcond", rule).run([&]() -> LstsqArrays {
    check_matrix(a);
    if (b.local.ndim() > 2 || b.starts.total() != a.starts.total()) {
      throw ShapeError(format_text("b must be a vector or a matrix with the rows of a, but their shapes are {} and {}",
                                   b.shape(), a.shape()));
    }
    if (a.world.size() == 1) return detail::lstsq(a.local, b.local, options);
    for (const DType given : {a.local.dtype, b.local.dtype})
      check_dtype("lstsq", given, given >= DType::Float32, "Solvable");
    const DType dtype = promote(a.local.dtype, b.local.dtype);
    const bool is_vector = b.local.ndim() == 1;
    const AnyTensor<D> sides(with_starts(b, a.starts).local);
    const TallSystem<D> system{AnyTensor<D>(a.local), is_vector ? sides.unsqueeze(1) : sides,
                               promote(dtype, DType::Float64)};
    std::optional<LstsqArrays> fit =
        options.rcond || !options.check ? std::nullopt : system.fit_by_normal_equations(a, dtype);
    if (!fit) fit = fit_in_groups(a, system, options);
    const Array solution = cast(fit->solution, dtype);
    if (options.check && !all(isfinite(AnyTensor<D>(solution))).item())
      throw LinalgError(format_text("the solution overflows {}", dtype), 0);
    const Array residuals = cast(fit->residuals, real_dtype(dtype));
    return {is_vector ? squeeze(solution, 1) : solution, is_vector ? squeeze(residuals, 0) : residuals, fit->rank};
  });
}

template struct Factoring<Cpu>;
template struct Factoring<Cuda>;

}  // namespace wick::detail
