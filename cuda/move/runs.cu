#include "move.h"

namespace wick::detail::cuda {
namespace {

constexpr int threads = 128;

template <class T>
__global__ void __launch_bounds__(threads)
    runs_kernel(const __grid_constant__ PieceAdder<T> add_piece, int64_t pieces) {
  const int64_t piece = int64_t{blockIdx.x} * threads + threadIdx.x;
  if (piece < pieces) add_piece(piece);
}

}  // namespace

void add_runs(const Context& context, const Runs& runs) {
  const int64_t pieces = runs.within.numel();
  visit_added(runs.rows.dtype, [&]<class T>(Tag<T>) {
    context.launch(runs_kernel<T>, ceil_div(pieces, threads), threads, 0, PieceAdder<T>(runs), pieces);
  });
}

}  // namespace wick::detail::cuda
