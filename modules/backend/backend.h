// The primitives that each device provides. Operations check everything first, and pass no empty array.
#pragma once

#include <functional>

#include "lookup.h"
#include "matrix.h"
#include "program.h"
#include "reduction.h"
#include "sequence.h"
#include "sort.h"

namespace wick::detail {

/// On a GPU every call queues its work on the thread's current stream and returns, unless it says otherwise.
class Backend {
 public:
  virtual std::shared_ptr<Memory> allocate(int64_t bytes) = 0;

  /// Wraps the user's memory. `on_release`, if any, runs once the device is done with it.
  virtual std::shared_ptr<Memory> adopt(void* data, int64_t bytes, std::function<void()> on_release) = 0;

  /// Waits for all work on the device.
  virtual void synchronize() = 0;

  /// Copies between contiguous arrays, at least one of them on this device, and waits for the copy.
  virtual void transfer(const Array& source, const Array& target) = 0;

  /// An output overlaps an input only if it is the very same view.
  virtual void pointwise(const Program& program, Loop loop) = 0;

  /// The same input gives the same bits, and rounding errors grow no faster than in a pairwise sum.
  virtual void reduce(const Reduction& reduction) = 0;

  /// The inner size is 1, unless the sort is of whole rows that are at most `longest_interleaved_row` long.
  virtual void sort(const SortJob& job) = 0;
  virtual int64_t longest_interleaved_row(DType dtype) = 0;

  /// Sorts the stretches of a single whole row between contiguous, ascending offsets, and leaves the outputs alone
  /// elsewhere. Indices count from each stretch's start. On a GPU this waits for the offsets.
  virtual void sort_segments(const SortJob& job, const Array& offsets) = 0;

  virtual void look_up(const Lookup& lookup) = 0;

  /// Does what `Numbering` says, on newly allocated arrays.
  virtual void number(const Array& mask, const Array& positions, const Array* numbers) = 0;

  /// Fills a whole, newly allocated array.
  virtual void generate(const Sequence& sequence, const Array& output) = 0;

  virtual LinearAlgebra& linear_algebra() = 0;

 protected:
  ~Backend() = default;
};

Backend& cpu_backend();

/// Throws DeviceError if there is no such GPU.
Backend& gpu_backend(int index);

inline Backend& backend_of(DeviceId device) {
  return device == DeviceId::Cpu ? cpu_backend() : gpu_backend(static_cast<int>(device));
}

}  // namespace wick::detail
