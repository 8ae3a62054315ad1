#include <bit>

#include "backend/signal.h"
#include "core/format_text.h"
#include "kernels.h"
#include "launches.h"
#include "pointwise/source.h"
#include "runtime/context.h"

namespace wick::detail::cuda {
namespace {

template <class Work>
void run_on_pieces(const Context& context, const backend::RunOnPieces<Work>& job) {
  const dsp::Pieces& pieces = job.pieces;
  const int64_t longest = std::min(pieces.length, pieces.columns);
  // A team has at least a sector's threads, if there is work for them.
  const int64_t lanes = std::clamp<int64_t>(longest / columns_in_flight, std::min<int64_t>(longest, 8), warp_threads);
  PiecesLaunch<Work> launch{job.work, job.operands(), pieces, pieces.in_row(),
                            static_cast<int>(std::bit_width<uint64_t>(lanes)) - 1};
  const KernelHandle kernel = signal_kernel(
      context.gpu(),
      format_text("OnPieces<dsp::{}, {}, {}>", Work::name, type_name(job.first.dtype), type_name(job.second.dtype)));
  void* arguments[] = {&launch};
  context.launch(kernel.get(), ceil_div(pieces.rows * launch.in_row << launch.lane_bits, block_threads), block_threads,
                 0, arguments);
}

}  // namespace

template <>
void run(Context& context, const backend::RunOnPieces<dsp::CompleteSpectrum>& job) {
  run_on_pieces(context, job);
}

template <>
void run(Context& context, const backend::RunOnPieces<dsp::MakeHermitian>& job) {
  run_on_pieces(context, job);
}

template <>
void run(Context& context, const backend::RunOnPieces<dsp::CutFrames>& job) {
  run_on_pieces(context, job);
}

template <>
void run(Context& context, const backend::RunOnPieces<dsp::OverlapAdd>& job) {
  run_on_pieces(context, job);
}

template <>
void run(Context& context, const backend::RunOnPieces<dsp::LoadBlocks>& job) {
  run_on_pieces(context, job);
}

template <>
void run(Context& context, const backend::RunOnPieces<dsp::StoreBlocks>& job) {
  run_on_pieces(context, job);
}

}  // namespace wick::detail::cuda
