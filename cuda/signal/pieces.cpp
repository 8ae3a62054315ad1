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
  const int lanes = longest > 128 || pieces.in_row() > 1 ? warp_threads : (longest > 2 ? 8 : 1);
  PiecesLaunch<Work> launch{job.work, job.operands(), pieces, pieces.in_row()};
  const KernelHandle kernel =
      signal_kernel(context.gpu(), format_text("OnPieces<dsp::{}, {}, {}, {}>", Work::name, type_name(job.first.dtype),
                                               type_name(job.second.dtype), lanes));
  void* arguments[] = {&launch};
  context.launch(kernel.get(), ceil_div(pieces.rows * launch.in_row, piece_threads / lanes), piece_threads, 0,
                 arguments);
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

template <>
void run(Context& context, const backend::RunOnPieces<dsp::PrepareFilter>& job) {
  run_on_pieces(context, job);
}

template <>
void run(Context& context, const backend::RunOnPieces<dsp::ApplyFilter>& job) {
  run_on_pieces(context, job);
}

}  // namespace wick::detail::cuda
