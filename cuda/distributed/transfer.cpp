// Tensors by NCCL, on the current stream.
#include <nccl.h>

#include <algorithm>

#include "backend/distributed.h"
#include "core/error.h"
#include "core/format_text.h"
#include "runtime/context.h"
#include "runtime/graph.h"

namespace wick::detail::cuda {
namespace {

std::string describe(ncclResult_t status) {
  return format_text("NCCL failed: {}; {}", ncclGetErrorString(status), ncclGetLastError(nullptr));
}

/// For a call that the other ranks are waiting in.
void require(const Communicator& ranks, ncclResult_t status) {
  if (status != ncclSuccess) ranks.abort(describe(status));
}

/// One rank's NCCL communicator.
class Nccl {
 public:
  Nccl(const Gpu& gpu, Communicator& ranks) : gpu_(gpu) {
    ncclUniqueId id{};
    ncclResult_t status = ranks.rank == 0 ? ncclGetUniqueId(&id) : ncclSuccess;
    if (status != ncclSuccess) throw DeviceError(describe(status));
    std::ranges::copy(ranks.broadcast({id.internal, sizeof(id.internal)}, 0), id.internal);
    outside_captures(gpu, [&] { status = ncclCommInitRank(&handle_, ranks.size, id, ranks.rank); });
    // All ranks learn that two have one GPU.
    if (status == ncclInvalidUsage) throw DeviceError(describe(status));
    require(ranks, status);
  }

  Nccl(const Nccl&) = delete;
  Nccl& operator=(const Nccl&) = delete;

  ~Nccl() {
    release_after_work(gpu_, [handle = handle_] { ncclCommDestroy(handle); });
  }

  /// Calls `queue(communicator)` in a group, once all ranks are ready.
  template <class Queue>
  static void run(const Context& context, Communicator& ranks, const Queue& queue) {
    context.stream_state().refuse_in_capture("has to agree with the other ranks");
    if (!ranks.nccl) {
      auto made = std::make_shared<Nccl>(context.gpu(), ranks);
      ranks.agree();  // or only some ranks would have one
      ranks.nccl = std::move(made);
    }
    const auto& nccl = *static_cast<const Nccl*>(ranks.nccl.get());
    if (&nccl.gpu_ != &context.gpu()) {
      throw DeviceError(format_text("a rank has one GPU, here cuda:{}, but the tensor is on cuda:{}", nccl.gpu_.index,
                                    context.gpu().index));
    }
    ranks.agree();
    require(ranks, ncclGroupStart());
    queue(nccl.handle_);
    require(ranks, ncclGroupEnd());  // which also gives the errors of the calls in the group
  }

 private:
  const Gpu& gpu_;
  ncclComm_t handle_ = nullptr;
};

}  // namespace

template <>
void run(Context& context, const backend::Exchange& job) {
  Nccl::run(context, job.ranks, [&](ncclComm_t handle) {
    for (const auto& [rank, offset, bytes] : job.outgoing)
      ncclSend(job.source.data + offset, bytes, ncclUint8, rank, handle, context.stream());
    for (const auto& [rank, offset, bytes] : job.incoming)
      ncclRecv(job.target.data + offset, bytes, ncclUint8, rank, handle, context.stream());
  });
}

template <>
void run(Context& context, const backend::AllGather& job) {
  const int64_t first_bytes = job.parts.front().bytes;
  const bool is_even =
      std::ranges::all_of(job.parts, [&](const backend::Message& part) { return part.bytes == first_bytes; });
  Nccl::run(context, job.ranks, [&](ncclComm_t handle) {
    if (is_even) {
      ncclAllGather(job.source.data, job.target.data, first_bytes, ncclUint8, handle, context.stream());
      return;
    }
    for (const auto& [rank, offset, bytes] : job.parts) {
      if (bytes > 0)
        ncclBroadcast(job.source.data, job.target.data + offset, bytes, ncclUint8, rank, handle, context.stream());
    }
  });
}

template <>
void run(Context& context, const backend::Broadcast& job) {
  Nccl::run(context, job.ranks, [&](ncclComm_t handle) {
    ncclBcast(job.array.data, job.array.numel() * job.array.element_size(), ncclUint8, job.root, handle,
              context.stream());
  });
}

}  // namespace wick::detail::cuda
