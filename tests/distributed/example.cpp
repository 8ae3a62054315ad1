#include "sharded.h"
//
#include "regression.h"

DEVICE_TEST("the regression example finds the line, and the quantiles of its residuals") {
  const World world;
  // Each x has the residuals -1, 0 and 1.
  const auto x = floor_divide(arange<double>(300), 3);
  const auto table = stack({x, x * 2 + 5 + arange<double>(300) % 3 - 1}, {.dim = 1});
  const auto rows = rebalance(shard(world, table.narrow(0, 0, world.rank() == 0 ? 300 : 0).to(device_of<D>(world))));
  const auto [weights, quantiles] = examples::regress(rows);
  CHECK(distance(values(weights), Values{2, 5}) < 1e-12);
  CHECK(distance(values(quantiles), Values{-1, -1, 0, 1, 1}) < 1e-12);
}
