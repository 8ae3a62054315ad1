// The few singular vectors below a cut-off, without an SVD: subspace iteration with the inverse of a^H a.
module;

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "backend/function_id.h"
#include "core/array.h"

module wick;

import :guarded;
import :matmul;
import :matrices;

namespace wick::detail {
namespace {

constexpr std::string_view operation = "lstsq";

/// Below it, the SVD costs no more.
constexpr int64_t least_order = 128;

/// What lies outside the subspace must be this far below the threshold, so that the iteration has missed nothing.
constexpr double least_gap = 8;
constexpr int fewest_iterations = 3;
constexpr int most_iterations = 10;

double frobenius_norm(const Array& x) { return std::sqrt(to_number(sum(deferred<fn::SquaredMagnitude>(x), {}))); }

/// Bounds on the largest eigenvalue of a positive definite matrix. If P has the norm 1 and its square the norm f, the
/// largest eigenvalue of P is from f to the root of f. So each squaring halves the bounds' distance, or better.
class LargestEigenvalue {
 public:
  explicit LargestEigenvalue(const Array& matrix)
      : upper_(frobenius_norm(matrix)),
        lower_(upper_ / std::sqrt(static_cast<double>(matrix.shape[1]))),
        power_(evaluate(cast(deferred<fn::Divide>(matrix, upper_),
                             kind_of(matrix.dtype) == Kind::Complex ? DType::Complex64 : DType::Float32))) {}

  double lower() const { return lower_; }
  double upper() const { return upper_; }

  /// Returns false once rounding errors would keep them from getting closer.
  bool tighten() {
    if (root_ < 0x1p-12) return false;
    power_ = matmul(power_, power_);
    const double size = frobenius_norm(power_);
    compute_into<fn::Divide>(power_, power_, size);
    lower_ = upper_ * std::pow(size, root_);
    upper_ *= std::pow(size, root_ /= 2);
    return true;
  }

 private:
  double upper_;
  double lower_;
  Array power_;
  double root_ = 1;
};

}  // namespace

std::optional<Array> find_null_space(const Array& gram, const Array& inverse, double cutoff, double precision) {
  const int64_t order = gram.shape[1];
  if (order < least_order) return {};
  LargestEigenvalue largest(gram);
  // An eigenvalue of the inverse is above the threshold if its singular value counts as zero.
  const auto least_threshold = [&] { return 1 / (cutoff * cutoff * largest.upper()); };
  const auto greatest_threshold = [&] { return 1 / (cutoff * cutoff * largest.lower()); };
  const int64_t width = std::clamp<int64_t>(order / 64, 16, 256);
  const Array inverse_adjoint = adjoint(inverse);
  Array applied = fixed_draws({Distribution::Randn, 0, 1}, {1, order, width}, gram);
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    const Array basis = qr(applied, {.check = false}).first;
    const Array halfway = matmul(inverse, basis);
    applied = matmul(inverse_adjoint, halfway);
    if (iteration < fewest_iterations) continue;

    const auto [ritz_values, rotation] = eigh(operation, matmul(adjoint(halfway), halfway), true, {.check = false});
    const Array vectors = matmul(basis, rotation);
    const Expression residuals =
        deferred<fn::Subtract>(matmul(applied, rotation), deferred<fn::Multiply>(vectors, ritz_values));
    const std::vector<double> errors =
        to_vector<double>(compute<fn::Sqrt>(sum(deferred<fn::SquaredMagnitude>(residuals), {.dims = {1}})));
    const std::vector<double> values = to_vector<double>(ritz_values);
    const auto is_in_doubt = [&](double value) { return value >= least_threshold() && value <= greatest_threshold(); };
    while (std::ranges::any_of(values, is_in_doubt) || !(values.front() * least_gap < least_threshold())) {
      if (!(values.front() * least_gap < greatest_threshold()) || !largest.tighten()) return {};
    }
    bool has_converged = true;
    int64_t count = 0;
    for (size_t index = 0; index < values.size(); ++index) {
      const bool counts_as_zero = values[index] > greatest_threshold();
      has_converged &=
          errors[index] <= (counts_as_zero ? precision * values[index] : least_threshold() - values[index]);
      count += counts_as_zero ? 1 : 0;
    }
    if (has_converged) return narrow(vectors, 2, width - count, count);
  }
  return {};
}

}  // namespace wick::detail
