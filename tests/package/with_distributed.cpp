// With no launcher it is a world of one. It needs no #include, and no header of MPI.
import wick.distributed;
using namespace wick;

int main() {
  const World world;
  const auto x = shard(world, tensor<double>({3, 1, 2}) + 3 * world.rank());
  const auto [values, indices] = sort(x);
  const auto column = values.map([](const auto& rows) { return lazy(rows).unsqueeze(1) * 2; });
  const bool works = values.gather().at({0}) == 1 && indices.gather().at({0}) == 1 &&
                     quantile(x, {0, 1}).at({0}) == 1 && abs(lstsq(column, values).solution - 0.5).item() < 1e-14 &&
                     all_gather(world, sum(x)).numel() == world.size();
  return works ? 0 : 1;
}
