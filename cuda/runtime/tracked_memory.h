// Memory that knows the streams that have used it.
#pragma once

#include <algorithm>

#include "graph.h"

namespace wick::detail::cuda {

struct StreamUsers {
  std::shared_ptr<StreamState> owner;  ///< the stream that it was allocated on; may be null
  std::vector<std::shared_ptr<StreamState>> others{};

  // These return false if the application's capture of one of the streams prevents them.
  /// Makes the GPU's free_stream wait for all the streams.
  bool make_free_stream_wait(const Gpu& gpu) const {
    return all_do([&](StreamState& stream) { return stream.make_wait(gpu.free_stream); });
  }
  bool wait() const {
    return all_do([](StreamState& stream) { return stream.wait_for_work(); });
  }

 private:
  template <class Action>
  bool all_do(const Action& action) const {
    return (!owner || action(*owner)) && std::ranges::all_of(others, [&](const auto& other) { return action(*other); });
  }
};

class TrackedMemory : public GraphOperand {
 protected:
  /// The owner, which may be null, counts as a user from the start.
  TrackedMemory(StreamState* owner, void* data, int64_t bytes)
      : GraphOperand(data, bytes), users_{owner != nullptr ? owner->shared_from_this() : nullptr} {}

  void record_stream_on(const Gpu& gpu) {
    StreamState& stream = StreamState::current(gpu);
    if (CapturedGraph* captured = stream.captured_graph()) return captured->use(shared_from_this());
    if (&stream == users_.owner.get() || is_forked()) return;
    const std::scoped_lock lock(mutex_);
    if (std::ranges::any_of(users_.others, [&](const auto& other) { return other.get() == &stream; })) return;
    std::erase_if(users_.others, [](const auto& other) { return other->is_retired(); });
    users_.others.push_back(stream.shared_from_this());
  }

  StreamUsers users_;

 private:
  std::mutex mutex_;
};

}  // namespace wick::detail::cuda
