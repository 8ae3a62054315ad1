// Tensors by MPI, whose counts have 32 bits.
#include <algorithm>

#include "state.h"

namespace wick::detail::cpu {
namespace {

constexpr int64_t longest_message = int64_t{1} << 30;

template <class Send>
void for_each_part(std::byte* data, int64_t bytes, const Send& send) {
  for (int64_t done = 0; done < bytes; done += longest_message)
    send(data + done, static_cast<int>(std::min(bytes - done, longest_message)));
}

void broadcast(const Communicator& ranks, std::byte* data, int64_t bytes, int root) {
  for_each_part(data, bytes,
                [&](std::byte* part, int count) { MPI_Bcast(part, count, MPI_BYTE, root, ranks.mpi->handle); });
}

}  // namespace

template <>
void run(const backend::Exchange& job) {
  std::vector<MPI_Request> requests;
  const auto post = [&](const auto& call, const Array& array, const backend::Message& message) {
    for_each_part(array.data + message.offset, message.bytes, [&](std::byte* part, int count) {
      call(part, count, MPI_BYTE, message.rank, 0, job.ranks.mpi->handle, &requests.emplace_back());
    });
  };
  const int64_t bytes = job.source.numel() * job.source.element_size() + job.target.numel() * job.target.element_size();
  requests.reserve(job.incoming.size() + job.outgoing.size() + bytes / longest_message);
  job.ranks.agree();
  for (const backend::Message& message : job.incoming) post(MPI_Irecv, job.target, message);
  for (const backend::Message& message : job.outgoing) post(MPI_Isend, job.source, message);
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

template <>
void run(const backend::AllGather& job) {
  const backend::Message own = job.parts[job.ranks.rank];
  if (job.target.numel() * job.target.element_size() > longest_message) {
    std::copy_n(job.source.data, own.bytes, job.target.data + own.offset);
    job.ranks.agree();
    for (const backend::Message& part : job.parts)
      broadcast(job.ranks, job.target.data + part.offset, part.bytes, part.rank);
    return;
  }
  std::vector<int> counts;
  std::vector<int> offsets;
  for (const backend::Message& part : job.parts) {
    counts.push_back(static_cast<int>(part.bytes));
    offsets.push_back(static_cast<int>(part.offset));
  }
  job.ranks.agree();
  MPI_Allgatherv(job.source.data, counts[own.rank], MPI_BYTE, job.target.data, counts.data(), offsets.data(), MPI_BYTE,
                 job.ranks.mpi->handle);
}

template <>
void run(const backend::Broadcast& job) {
  job.ranks.agree();
  broadcast(job.ranks, job.array.data, job.array.numel() * job.array.element_size(), job.root);
}

}  // namespace wick::detail::cpu
