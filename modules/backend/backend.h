// The primitives that each device provides. Operations check everything first, and make no call that has no work.
#pragma once

#include <functional>
#include <span>

#include "lookup.h"
#include "matrix.h"
#include "move.h"
#include "program.h"
#include "reduction.h"
#include "runs.h"
#include "sequence.h"
#include "sort.h"
#include "sparse.h"
#include "trace.h"

namespace wick::detail {

/// On a GPU every call queues its work on the thread's current stream and returns, unless it says otherwise.
class Backend {
 public:
  virtual std::shared_ptr<Memory> allocate(int64_t bytes) = 0;

  /// Wraps the user's memory. `on_release`, if any, runs once the device is done with it.
  virtual std::shared_ptr<Memory> adopt(void* data, int64_t bytes, std::function<void()> on_release) = 0;

  /// Copies between contiguous arrays, at least one of them on this device. Unless it waits, host memory is pinned.
  virtual void transfer(const Array& source, const Array& target, bool waits) = 0;

  /// An output overlaps an input only if it is the very same view.
  virtual void pointwise(const Program& program, Loop loop) = 0;

  /// Gives one result for each line. The same input gives the same bits, in a scan too.
  virtual void reduce(Reducer reducer, const Lines& lines, const Finishing& how) = 0;

  /// Gives a result for each position, from the values up to it. The lines have one dimension, and run forwards.
  virtual void scan(Reducer reducer, const Lines& lines) = 0;

  /// Gives the softmax of each line, or its logarithm. False, with nothing done, if a reduction and a pointwise pass
  /// are as fast.
  virtual bool softmax(const Lines& lines, bool takes_logarithm) = 0;

  /// The inner size is 1, unless the sort is of whole rows that are at most `longest_interleaved_row` long.
  virtual void sort(const SortJob& job) = 0;
  virtual int64_t longest_interleaved_row(DType dtype) = 0;

  /// Sorts the stretches of a single whole row between contiguous, ascending offsets, and leaves the outputs alone
  /// elsewhere. Indices count from each stretch's start. On a GPU this waits for the offsets.
  virtual void sort_segments(const SortJob& job, const Array& offsets) = 0;

  virtual void search(const Lookup& lookup) = 0;

  /// False if it checks, and some index is out of range. A check waits for the GPU.
  virtual bool move(const Move& move) = 0;

  /// Returns whether it has left runs unfinished, in parts.
  virtual bool add_runs(const Runs& runs) = 0;

  /// Adds to each of the counts how many indices name it. Both arrays are contiguous int64.
  virtual void count(const Array& indices, const Array& counts) = 0;

  /// Joins contiguous arrays of one dtype, each seen as `rows` rows, side by side into a new one. False, with nothing
  /// done, if copying them in turn is as fast.
  virtual bool join(std::span<const Array> parts, int64_t rows, const Array& output) = 0;

  /// Does what `Numbering` says, on newly allocated arrays.
  virtual void number(const Array& mask, const Array& positions, const Array* numbers) = 0;

  /// Fills a whole, newly allocated array.
  virtual void generate(const Sequence& sequence, const Array& output) = 0;

  /// As `generate`, for a random sequence. `next` says where its draws start: now, or at each replay of a graph.
  virtual void draw(const Sequence& sequence, const Array& output, const std::function<Philox()>& next) = 0;

  /// product = a b, for contiguous matrices of a's dtype, which is Solvable.
  virtual void multiply_sparse(const CompressedRows& a, const Array& b, const Array& product, bool deterministic) = 0;

  virtual LinearAlgebra& linear_algebra() = 0;

 protected:
  ~Backend() = default;
};

Backend& cpu_backend();
int cpu_thread_count();
void set_cpu_thread_count(int count);
void release_cpu_memory();

/// Throws DeviceError if there is no such GPU.
Backend& gpu_backend(int index);

inline Backend& backend_of(DeviceId device) {
  return device == DeviceId::Cpu ? cpu_backend() : gpu_backend(static_cast<int>(device));
}

}  // namespace wick::detail
