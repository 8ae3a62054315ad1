// Each piece is one thread's.
#include <atomic>

#include "backend/signal.h"
#include "core/dispatch.h"
#include "cpu/runtime/parallel.h"

namespace wick::detail::cpu {
namespace {

struct OneThread {
  static constexpr int lanes_in_thread = 16;

  template <class Action>
  [[gnu::always_inline]] static void for_each(int count, const Action& action) {
    for (int index = 0; index < count; ++index) action(index);
  }

  template <class Read, class Write>
  [[gnu::always_inline]] static void for_each(int count, const Read& read, const Write& write) {
    for (int index = 0; index < count; ++index) write(index, read(index));
  }

  static int32_t max(int32_t own) { return own; }

  static void raise(int32_t& most, int32_t own) {
    const std::atomic_ref shared(most);
    for (int32_t seen = shared.load(std::memory_order_relaxed); seen < own;) {
      if (shared.compare_exchange_weak(seen, own, std::memory_order_relaxed)) return;
    }
  }
};

template <class Work>
void run_on_pieces(const backend::RunOnPieces<Work>& job) {
  const dsp::Operands operands = job.operands();
  const int64_t in_row = job.pieces.in_row();
  void (*run_range)(const Work&, const dsp::Operands&, const dsp::Pieces&, int64_t, int64_t) = nullptr;
  visit_dtype(job.first.dtype, [&]<class Stored>(Tag<Stored>) {
    visit_dtype(BlasElements{}, job.second.dtype, [&]<class T>(Tag<T>) {
      if constexpr (Work::template takes<Stored, T>) {
        run_range = [](const Work& work, const dsp::Operands& given, const dsp::Pieces& pieces, int64_t begin,
                       int64_t end) {
          const int64_t across = pieces.in_row();
          for (int64_t index = begin; index < end; ++index)
            work.template run<Stored, T>(given, dsp::Piece::of(pieces, index / across, index % across), OneThread{});
        };
      }
    });
  });
  parallel_for(job.pieces.rows * in_row, ceil_div(job.pieces.columns, in_row),
               [&](int64_t begin, int64_t end) { run_range(job.work, operands, job.pieces, begin, end); });
}

}  // namespace

template <>
void run(const backend::RunOnPieces<dsp::CompleteSpectrum>& job) {
  run_on_pieces(job);
}

template <>
void run(const backend::RunOnPieces<dsp::MakeHermitian>& job) {
  run_on_pieces(job);
}

template <>
void run(const backend::RunOnPieces<dsp::CutFrames>& job) {
  run_on_pieces(job);
}

template <>
void run(const backend::RunOnPieces<dsp::OverlapAdd>& job) {
  run_on_pieces(job);
}

template <>
void run(const backend::RunOnPieces<dsp::LoadBlocks>& job) {
  run_on_pieces(job);
}

template <>
void run(const backend::RunOnPieces<dsp::StoreBlocks>& job) {
  run_on_pieces(job);
}

template <>
void run(const backend::RunOnPieces<dsp::PrepareFilter>& job) {
  run_on_pieces(job);
}

template <>
void run(const backend::RunOnPieces<dsp::ApplyFilter>& job) {
  run_on_pieces(job);
}

}  // namespace wick::detail::cpu
