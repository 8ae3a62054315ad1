// Memory that knows the streams that have used it.
#pragma once

#include <algorithm>

#include "recording.h"

namespace wick::detail::cuda {

// NOLINTNEXTLINE(misc-multiple-inheritance)
class TrackedMemory : public Memory, public std::enable_shared_from_this<TrackedMemory> {
 protected:
  /// The home, which may be null, counts as a user from the start.
  TrackedMemory(StreamState* home, void* data, int64_t bytes)
      : Memory(data, bytes), home_(home != nullptr ? home->shared_from_this() : nullptr) {}

  StreamState& home() const { return *home_; }
  bool has_guests() const { return !guests_.empty(); }

  void note_use_on(const Gpu& gpu) {
    StreamState& stream = StreamState::current(gpu);
    if (&stream == home_.get()) return;
    if (Recording* recording = stream.recording()) return recording->use(shared_from_this());
    const std::scoped_lock lock(mutex_);
    if (std::ranges::any_of(guests_, [&](const auto& guest) { return guest.get() == &stream; })) return;
    std::erase_if(guests_, [](const auto& guest) { return guest->is_retired(); });
    guests_.push_back(stream.shared_from_this());
  }

  template <class Action>
  void for_each_stream(const Action& action) const {
    if (home_) action(*home_);
    for (const auto& guest : guests_) action(*guest);
  }

  /// Returns the GPU's reclaimer, once that waits for all the streams.
  cudaStream_t after_last_use(const Gpu& gpu) const {
    for_each_stream([&](StreamState& stream) { stream.hold_back(gpu.reclaimer); });
    return gpu.reclaimer;
  }

 private:
  std::shared_ptr<StreamState> home_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<StreamState>> guests_;
};

}  // namespace wick::detail::cuda
