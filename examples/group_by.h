// A query of a table whose columns are tensors:
//   SELECT product, SUM(price * quantity) AS revenue, SUM(quantity) FROM sales
//   GROUP BY product ORDER BY revenue DESC, product LIMIT count
// Include it after <algorithm> and `import wick;`.
#pragma once

namespace examples {

using namespace wick;

template <Device D>
struct Sales {
  Tensor<int64_t, D> products;  ///< any numbers, such as bar codes
  Tensor<float, D> prices;
  Tensor<float, D> quantities;
};

/// The products, and for each its revenue and its quantity.
template <Device D>
std::pair<Tensor<int64_t, D>, Tensor<float, D>> best_sellers(const Sales<D>& sales, int64_t count) {
  const auto columns = stack({sales.prices * sales.quantities, sales.quantities}, {.dim = 1});
  const auto [products, totals] = reduce_by_key(sales.products, columns);
  const auto best = topk(totals.select(1, 0), std::min(count, products.numel())).indices;
  return {index_select(products, 0, best), index_select(totals, 0, best)};
}

}  // namespace examples
