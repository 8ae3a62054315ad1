#include "backend/transfer.h"
#include "context.h"

namespace wick::detail::cuda {

template <>
void run(Context& context, const backend::Transfer& job) {
  const auto& [source, target, waits] = job;
  StreamState& stream = context.stream_state();
  if (waits) stream.refuse_in_capture("waits for the GPU, to copy or to check");
  const int64_t bytes = source.numel() * source.element_size();
  if (source.device == DeviceId::Cpu || target.device == DeviceId::Cpu) {
    context.copy(source.data, target.data, bytes);
  } else {
    // The copy is in the order of both GPUs' current streams.
    StreamState& other = StreamState::current(Gpu::at(static_cast<int>(target.device)));
    wait_for_stream(stream, other);
    check(
        cudaMemcpyPeerAsync(target.data, other.gpu_index(), source.data, context.gpu().index, bytes, context.stream()),
        "copy between GPUs");
    wait_for_stream(other, stream);
  }
  if (waits) stream.synchronize();
}

}  // namespace wick::detail::cuda
