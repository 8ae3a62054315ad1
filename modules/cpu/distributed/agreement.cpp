// How errors and counts pass between the ranks.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <stdexcept>

#include "core/error.h"
#include "core/format_text.h"
#include "core/host_device.h"
#include "state.h"

namespace wick::detail {
namespace {

using Errors = Types<Error, ShapeError, IndexError, DTypeError, ValueError, DeviceError, OutOfMemory, CompileError,
                     IoError, LinalgError>;

struct Failure {
  int64_t kind = 0;  ///< among the Errors
  int64_t batch_index = 0;
  std::string message;
};

template <class... Kinds>
Failure current_failure(Types<Kinds...> /*kinds*/) {
  try {
    throw;
  } catch (const LinalgError& error) {
    return {index_in<LinalgError>(Errors{}), error.batch_index(), error.what()};
  } catch (const std::bad_alloc&) {
    return {index_in<OutOfMemory>(Errors{}), 0, "the CPU's memory ran out"};
  } catch (const std::exception& error) {
    return {std::max({(dynamic_cast<const Kinds*>(&error) != nullptr ? index_in<Kinds>(Errors{}) : 0)...}), 0,
            error.what()};
  } catch (...) {
    return {0, 0, "an exception that is no std::exception"};
  }
}

template <class... Kinds>
std::exception_ptr as_exception(Types<Kinds...> /*kinds*/, const Failure& failure) {
  const auto make = [&]<class Kind>(const Kind* /*kind*/) {
    if constexpr (is_same<Kind, LinalgError>) {
      return std::make_exception_ptr(LinalgError(failure.message, failure.batch_index));
    } else {
      return std::make_exception_ptr(Kind(failure.message));
    }
  };
  return std::array{make(static_cast<const Kinds*>(nullptr))...}.at(failure.kind);
}

std::string text_of(int root, std::string text, MPI_Comm handle) {
  auto length = static_cast<int>(std::min<size_t>(text.size(), 1 << 20));
  MPI_Bcast(&length, 1, MPI_INT, root, handle);
  text.resize(length);
  MPI_Bcast(text.data(), length, MPI_CHAR, root, handle);
  return text;
}

/// Names the first rank whose call differs from that of rank 0.
Failure disagreement(const Communicator& ranks, const CallSignature& own) {
  MPI_Comm handle = ranks.mpi->handle;
  const std::array fields{&own.operation, &own.dtypes, &own.shapes, &own.options};
  constexpr std::array names{"calls", "types", "shapes", "arguments"};
  constexpr std::array kinds{index_in<ValueError>(Errors{}), index_in<DTypeError>(Errors{}),
                             index_in<ShapeError>(Errors{}), index_in<ValueError>(Errors{})};
  const std::string operation = text_of(0, own.operation, handle);
  for (size_t field = 0;; ++field) {
    const std::string first = text_of(0, *fields.at(field), handle);
    int other = first == *fields.at(field) ? ranks.size : ranks.rank;
    MPI_Allreduce(MPI_IN_PLACE, &other, 1, MPI_INT, MPI_MIN, handle);
    if (other == ranks.size) continue;
    return {kinds.at(field), 0,
            format_text("{}: the ranks' {} differ: rank 0 has {}, and rank {} has {}", operation, names.at(field),
                        first, other, text_of(other, *fields.at(field), handle))};
  }
}

/// Returns what all ranks are to throw, if anything.
std::exception_ptr vote(Communicator& ranks, const CallSignature& signature, std::optional<Failure> failure) {
  Communicator::Mpi& mpi = *ranks.mpi;
  if (mpi.handle == MPI_COMM_NULL)
    return std::make_exception_ptr(ValueError("World: its communicator has been freed, or MPI finalised"));
  if (ranks.size == 1) return nullptr;
  if (!mpi.ended_rank) {
    const auto hash = static_cast<int64_t>(std::hash<std::string>{}(
        signature.operation + '\n' + signature.dtypes + '\n' + signature.shapes + '\n' + signature.options));
    mpi.start_vote({0, failure ? ranks.size - ranks.rank : 0, hash, ~hash});
    mpi.finish_vote();
    if (mpi.vote.ended > 0) mpi.ended_rank = static_cast<int>(ranks.size - mpi.vote.ended);
  }
  if (mpi.ended_rank) {
    return std::make_exception_ptr(
        Error(format_text("World: rank {} has ended, so the others cannot go on", *mpi.ended_rank)));
  }
  if (mpi.vote.failed == 0)
    return mpi.vote.hash == ~mpi.vote.inverted_hash ? nullptr : as_exception(Errors{}, disagreement(ranks, signature));
  const auto root = static_cast<int>(ranks.size - mpi.vote.failed);
  const Failure own = std::move(failure).value_or(Failure{});
  std::array numbers{own.kind, own.batch_index};
  MPI_Bcast(numbers.data(), numbers.size(), MPI_INT64_T, root, mpi.handle);
  return as_exception(Errors{}, {numbers[0], numbers[1], text_of(root, own.message, mpi.handle)});
}

int count_of(std::span<const int64_t> values) {
  if (values.size() > highest<int32_t>) throw ShapeError("more than 2^31 counts would have to pass between the ranks");
  return static_cast<int>(values.size());
}

void count(Traffic& traffic, int64_t sent, int64_t received) {
  traffic.sent += sent * int64_t{sizeof(int64_t)};
  traffic.received += received * int64_t{sizeof(int64_t)};
}

}  // namespace

void Communicator::agree(const CallSignature& signature) {
  if (const std::exception_ptr error = vote(*this, signature, {})) std::rethrow_exception(agreed_ = error);
}

void Communicator::fail(std::string_view operation) {
  if (size == 1 || has_thrown()) throw;
  Failure failure = current_failure(Errors{});
  if (failure.message.starts_with(std::string(operation) + ": ")) failure.message.erase(0, operation.size() + 2);
  failure.message = format_text("{} on rank {}: {}", operation, rank, failure.message);
  std::rethrow_exception(agreed_ = vote(*this, {}, std::move(failure)));
}

void Communicator::abort(const std::string& message) const {
  std::fprintf(stderr, "wick: rank %d ends the job: %s\n", rank, message.c_str());
  MPI_Abort(mpi->handle, EXIT_FAILURE);
  std::abort();
}

std::vector<int64_t> Communicator::all_gather(int64_t own) {
  std::vector<int64_t> all(size);
  agree();
  MPI_Allgather(&own, 1, MPI_INT64_T, all.data(), 1, MPI_INT64_T, mpi->handle);
  count(traffic, 1, size - 1);
  return all;
}

std::vector<int64_t> Communicator::all_to_all(std::span<const int64_t> for_each_rank) {
  std::vector<int64_t> from_each(size);
  agree();
  MPI_Alltoall(for_each_rank.data(), 1, MPI_INT64_T, from_each.data(), 1, MPI_INT64_T, mpi->handle);
  count(traffic, size - 1, size - 1);
  return from_each;
}

void Communicator::all_sum(std::span<int64_t> values) {
  const int length = count_of(values);
  agree();
  MPI_Allreduce(MPI_IN_PLACE, values.data(), length, MPI_INT64_T, MPI_SUM, mpi->handle);
  count(traffic, length, length);
}

void Communicator::sum_earlier(std::span<int64_t> values) {
  const int length = count_of(values);
  agree();
  MPI_Exscan(MPI_IN_PLACE, values.data(), length, MPI_INT64_T, MPI_SUM, mpi->handle);
  if (rank == 0) std::ranges::fill(values, 0);
  count(traffic, length, length);
}

std::string Communicator::broadcast(std::string text, int root) {
  agree();
  text = text_of(root, std::move(text), mpi->handle);
  (rank == root ? traffic.sent : traffic.received) += std::ssize(text);
  return text;
}

}  // namespace wick::detail
