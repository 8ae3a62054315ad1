#include "support/gate.h"
//
#include "sharded.h"

GATED_TEST("collectives are queued on the current stream, and do not wait for it") {
  const World world;
  const DeviceGuard on_own{world.gpu()};
  const Stream stream;
  const StreamGuard guard{stream};
  const auto x = ones<float>({1000}, Cuda{});
  const auto work = [&] { return all_gather(world, all_reduce(world, x * 2)); };
  static_cast<void>(work());
  Tensor<float, Cuda> total;
  {
    const Gate gate(stream);
    total = work();
    CHECK(!stream.query());
  }
  CHECK(all(total == 2 * world.size()).item());
  if (world.size() > 1) CHECK_FAILS(Graph::capture([&] { static_cast<void>(work()); }), ValueError, "other ranks");
}
