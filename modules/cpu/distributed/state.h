// A Communicator's side of MPI, whose own errors end the job.
#pragma once

#include <mpi.h>

#include <array>

#include "backend/distributed.h"

namespace wick::detail {

/// What each rank gives to an agreement, which keeps the largest of each number.
struct Vote {
  int64_t ended = 0;   ///< the count of ranks less the number of one that has
  int64_t failed = 0;  ///< likewise
  int64_t hash = 0;
  int64_t inverted_hash = 0;
};

struct Communicator::Mpi {
  MPI_Comm handle = MPI_COMM_NULL;  ///< null once it is closed
  std::optional<int> ended_rank;    ///< no rank agrees after one has ended
  Vote vote;
  MPI_Request voting = MPI_REQUEST_NULL;

  /// A closing rank must not wait on one communicator before it has told the others, and a blocking call would not
  /// match this one.
  void start_vote(const Vote& own) {
    vote = own;
    MPI_Iallreduce(MPI_IN_PLACE, &vote, sizeof(Vote) / sizeof(int64_t), MPI_INT64_T, MPI_MAX, handle, &voting);
  }

  // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it waits for `start_vote`
  void finish_vote() { MPI_Wait(&voting, MPI_STATUS_IGNORE); }
};

}  // namespace wick::detail
