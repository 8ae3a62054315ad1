// A linear fit of a table that no rank holds whole. Include it after `import wick.distributed;`.
#pragma once

namespace examples {

template <wick::Device D>
struct Regression {
  wick::Tensor<double, D> weights;    ///< the intercept is last
  wick::Tensor<double, D> quantiles;  ///< of the residuals, at 1, 25, 50, 75 and 99 percent
};

/// The last column is fitted by the others.
template <wick::Device D>
Regression<D> regress(const wick::Sharded<double, D>& table) {
  using namespace wick;
  const auto targets = table.map([](const auto& rows) { return rows.select(1, -1); });
  const auto design =
      table.map([](const auto& rows) { return pad(rows.slice(1, {.stop = -1}), {.after = {1}, .value = 1}); });
  const auto weights = lstsq(design, targets).solution;
  const auto residuals = design.map([&](const auto& rows) { return targets.local() - matmul(rows, weights); });
  return {weights, quantile(residuals, {0.01, 0.25, 0.5, 0.75, 0.99})};
}

}  // namespace examples
