// The primitives of wick::distributed, whose library defines their backends, and the ranks' agreement that precedes
// each.
#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "primitive.h"

namespace wick {

/// Of one rank, in bytes of tensors and counts. What it broadcasts or gives to all counts once.
struct Traffic {
  int64_t sent = 0;
  int64_t received = 0;
};

}  // namespace wick

namespace wick::detail {

/// What must be the same in each rank's call.
struct CallSignature {
  std::string operation;
  std::string dtypes;
  std::string shapes;
  std::string options;
};

/// Some ranks, with an MPI communicator of their own.
///
/// No rank starts to communicate before all have come to an `agree`. One that fails before then comes to `fail`
/// instead, and one that ends comes there as it closes. So all learn of either, and none waits for ever.
class Communicator {
 public:
  struct Mpi;

  /// Starts MPI unless the application has.
  static std::shared_ptr<Communicator> of_all();

  /// Of the bytes of an MPI_Comm. It stays open until that is freed.
  static std::shared_ptr<Communicator> of(const void* communicator, size_t bytes);

  explicit Communicator(std::unique_ptr<Mpi> opened);
  ~Communicator();

  /// Throws on all ranks if one has failed or ended, or if their signatures differ.
  void agree(const CallSignature& signature = {});

  /// Handles the current exception of an operation: throws it on all ranks, unless they have it already.
  [[noreturn]] void fail(std::string_view operation);

  /// Ends the job, after a failure in the middle of a transfer, which leaves the others no way to learn of it.
  [[noreturn]] void abort(const std::string& message) const;

  /// Whether the current exception is one that all ranks have thrown.
  bool has_thrown() const { return std::current_exception() == agreed_; }

  // Each of these agrees first.
  std::vector<int64_t> all_gather(int64_t own);
  std::vector<int64_t> all_to_all(std::span<const int64_t> for_each_rank);
  void all_sum(std::span<int64_t> values);
  /// Replaces each with the sum of the earlier ranks'.
  void sum_earlier(std::span<int64_t> values);
  std::string broadcast(std::string text, int root);

  const std::unique_ptr<Mpi> mpi;
  int rank = 0;
  int size = 1;
  int rank_on_host = 0;
  int cores_for_rank = 1;  ///< an even share of those that the ranks on this host may use
  Traffic traffic;
  /// The GPU backend's, from the first transfer between GPUs until this closes.
  std::shared_ptr<void> nccl;

 private:
  std::exception_ptr agreed_;  ///< the last one that all ranks threw
};

namespace backend {

/// A range of an array's bytes, to or from a rank.
struct Message {
  int rank;
  int64_t offset;
  int64_t bytes;
};

// The arrays are contiguous. Each primitive agrees as its last step before it sends.

struct Exchange {
  Communicator& ranks;
  const Array& source;
  std::span<const Message> outgoing;
  const Array& target;
  std::span<const Message> incoming;
};

struct AllGather {
  Communicator& ranks;
  const Array& source;
  const Array& target;
  std::span<const Message> parts;  ///< of the target, one from each rank
};

struct Broadcast {
  Communicator& ranks;
  const Array& array;
  int root;
};

}  // namespace backend
}  // namespace wick::detail
