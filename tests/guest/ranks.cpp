// wick::distributed in an application's MPI job. Each scene, named by the first argument, starts or ends MPI in its own
// way.
#include <mpi.h>

#include <csignal>
#include <cstdio>
#include <string>

import wick.distributed;
using namespace wick;

namespace {

template <class Expected, class Work>
bool throws(const Work& work, const std::string& text) {
  try {
    work();
  } catch (const Expected& error) {
    return std::string(error.what()).find(text) != std::string::npos;
  }
  return false;
}

/// The application starts and ends MPI, and gives wick its even and its odd ranks.
bool borrows() {
  if (!throws<ValueError>([] { static_cast<void>(World::borrow(MPI_COMM_WORLD)); }, "not running")) return false;
  MPI_Init(nullptr, nullptr);
  const World all;
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, all.rank() % 2, 0, &half);
  const World own = World::borrow(half);
  const auto x = shard(own, full<int>({1}, all.rank() % 2 + 1));
  bool works = sum(x).item() == int64_t{own.size()} * (all.rank() % 2 + 1) && own.rank() == all.rank() / 2;
  works &= throws<ValueError>([] { static_cast<void>(World::borrow(MPI_COMM_NULL)); }, "intracommunicator");
  MPI_Comm_free(&half);
  works &= throws<ValueError>([&] { own.barrier(); }, "has been freed");
  works &= all_reduce(all, ones<int>({})).item() == all.size();
  MPI_Finalize();
  return works && throws<ValueError>([&] { all.barrier(); }, "finalised");
}

}  // namespace

/// In the other scenes the last rank ends while the others call on. None may hang.
int main(int argc, char** argv) try {
  const std::string scene = argc > 1 ? argv[1] : "";
  if (scene == "borrow") return borrows() ? 0 : 1;
  const World world;
  const auto x = shard(world, ones<float>({10}));
  if (world.rank() == world.size() - 1) {
    if (scene == "killed") std::raise(SIGKILL);
    return scene == "fails" ? 3 : 0;
  }
  for (int round = 0; round < 2; ++round) {
    if (!throws<Error>([&] { static_cast<void>(sort(x)); }, "has ended")) return 1;
  }
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
