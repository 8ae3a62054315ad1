// Memory that knows the streams that have used it.
#pragma once

#include <algorithm>

#include "recording.h"

namespace wick::detail::cuda {

struct StreamUsers {
  std::shared_ptr<StreamState> home;  ///< may be null
  std::vector<std::shared_ptr<StreamState>> guests{};

  // These return false if the application's capture of one of the streams prevents them.
  /// Makes the GPU's reclaimer wait for all the streams.
  bool hold_back_reclaimer(const Gpu& gpu) const {
    return all_do([&](StreamState& stream) { return stream.hold_back(gpu.reclaimer); });
  }
  bool wait() const {
    return all_do([](StreamState& stream) { return stream.wait_for_work(); });
  }

 private:
  template <class Action>
  bool all_do(const Action& action) const {
    return (!home || action(*home)) && std::ranges::all_of(guests, [&](const auto& guest) { return action(*guest); });
  }
};

class TrackedMemory : public GraphOperand {
 protected:
  /// The home, which may be null, counts as a user from the start.
  TrackedMemory(StreamState* home, void* data, int64_t bytes)
      : GraphOperand(data, bytes), users_{home != nullptr ? home->shared_from_this() : nullptr} {}

  void note_use_on(const Gpu& gpu) {
    StreamState& stream = StreamState::current(gpu);
    if (&stream == users_.home.get() || is_forked()) return;
    if (Recording* recording = stream.recording()) return recording->use(shared_from_this());
    const std::scoped_lock lock(mutex_);
    if (std::ranges::any_of(users_.guests, [&](const auto& guest) { return guest.get() == &stream; })) return;
    std::erase_if(users_.guests, [](const auto& guest) { return guest->is_retired(); });
    users_.guests.push_back(stream.shared_from_this());
  }

  StreamUsers users_;

 private:
  std::mutex mutex_;
};

}  // namespace wick::detail::cuda
