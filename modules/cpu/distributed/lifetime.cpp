// Starts and ends MPI, and opens and closes communicators. Each is an attribute of the application's, so MPI says when.
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "core/error.h"
#include "core/runtime.h"
#include "state.h"

namespace wick::detail {
namespace {

/// It is never destroyed, as MPI may end later than static objects do.
struct Registry {
  std::recursive_mutex mutex;
  int key = MPI_KEYVAL_INVALID;
  std::vector<std::shared_ptr<Communicator>> open;

  static Registry& get() {
    static auto* const registry = new Registry;
    return *registry;
  }

  /// Tells the other ranks, which may be waiting in a call. Null means all.
  void close(const void* which) {
    std::vector<std::shared_ptr<Communicator>> closing;
    {
      const std::scoped_lock lock(mutex);
      const auto is_meant = [&](const auto& ranks) { return which == nullptr || ranks.get() == which; };
      std::ranges::copy_if(open, std::back_inserter(closing), is_meant);
      std::erase_if(open, is_meant);
    }
    for (const auto& ranks : closing) {
      if (!ranks->mpi->ended_rank) ranks->mpi->start_vote({.ended = ranks->size - ranks->rank});
    }
    for (const auto& ranks : closing) {
      ranks->mpi->finish_vote();
      ranks->nccl = nullptr;
      MPI_Comm_free(&ranks->mpi->handle);
    }
  }
};

int close_attribute(MPI_Comm /*owner*/, int /*key*/, void* ranks, void* /*state*/) {
  Registry::get().close(ranks);
  return MPI_SUCCESS;
}

bool holds(int (*query)(int*)) {
  int answer = 0;
  query(&answer);
  return answer != 0;
}

/// Returns whether this call started it.
bool start_mpi() {
  if (holds(MPI_Finalized)) throw ValueError("World: MPI has been finalised, and cannot start again");
  if (holds(MPI_Initialized)) return false;
  int support = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &support);
  static const pid_t process = getpid();
  // A rank that exits with an error does not wait for the others, and its launcher then ends them.
  on_exit(
      [](int status, void* /*unused*/) {
        if (status == 0 && getpid() == process && !holds(MPI_Finalized)) MPI_Finalize();
      },
      nullptr);
  return true;
}

std::shared_ptr<Communicator> attached_to(MPI_Comm owner) {
  Registry& registry = Registry::get();
  std::unique_lock lock(registry.mutex);
  if (registry.key == MPI_KEYVAL_INVALID) {
    // MPI_Finalize deletes the attributes of MPI_COMM_SELF first.
    int at_end = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, close_attribute, &at_end, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, at_end, nullptr);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, close_attribute, &registry.key, nullptr);
  }
  void* attribute = nullptr;
  int has_one = 0;
  MPI_Comm_get_attr(owner, registry.key, static_cast<void*>(&attribute), &has_one);
  if (has_one != 0)
    return *std::ranges::find(registry.open, attribute, [](const auto& ranks) -> void* { return ranks.get(); });
  lock.unlock();  // what follows waits for the other ranks

  auto mpi = std::make_unique<Communicator::Mpi>();
  MPI_Comm_dup(owner, &mpi->handle);
  MPI_Comm_set_errhandler(mpi->handle, MPI_ERRORS_ARE_FATAL);
  auto ranks = std::make_shared<Communicator>(std::move(mpi));
  lock.lock();
  MPI_Comm_set_attr(owner, registry.key, ranks.get());
  return registry.open.emplace_back(std::move(ranks));
}

}  // namespace

Communicator::Communicator(std::unique_ptr<Mpi> opened) : mpi(std::move(opened)) {
  MPI_Comm_rank(mpi->handle, &rank);
  MPI_Comm_size(mpi->handle, &size);
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(mpi->handle, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &host);
  MPI_Comm_rank(host, &rank_on_host);
  int ranks_on_host = 0;
  MPI_Comm_size(host, &ranks_on_host);
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof(cores), &cores);
  MPI_Allreduce(MPI_IN_PLACE, &cores, sizeof(cores), MPI_BYTE, MPI_BOR, host);
  cores_for_rank = std::max(CPU_COUNT(&cores) / ranks_on_host, 1);
  MPI_Comm_free(&host);
}

Communicator::~Communicator() = default;

std::shared_ptr<Communicator> Communicator::of_all() {
  const std::scoped_lock lock(Registry::get().mutex);
  const bool is_first = start_mpi();
  std::shared_ptr<Communicator> all = attached_to(MPI_COMM_WORLD);
  // Ranks that the launcher has not bound to cores of their own would each take all.
  if (is_first && all->cores_for_rank < cpu_thread_count()) set_cpu_thread_count(all->cores_for_rank);
  return all;
}

std::shared_ptr<Communicator> Communicator::of(const void* communicator, size_t bytes) {
  MPI_Comm owner = MPI_COMM_NULL;
  if (bytes == sizeof(MPI_Comm)) std::memcpy(static_cast<void*>(&owner), communicator, bytes);
  if (!holds(MPI_Initialized) || holds(MPI_Finalized)) throw ValueError("World::borrow: MPI is not running");
  int joins_two_groups = 0;
  if (owner != MPI_COMM_NULL) MPI_Comm_test_inter(owner, &joins_two_groups);
  if (owner == MPI_COMM_NULL || joins_two_groups != 0)
    throw ValueError("World::borrow: this needs an intracommunicator, of the MPI that wick was built with");
  return attached_to(owner);
}

}  // namespace wick::detail
