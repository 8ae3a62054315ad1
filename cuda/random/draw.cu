// Random draws, from Philox's counters. The first counter is an argument of the kernel, so a graph sets it anew before
// each replay, and no two replays share a draw.
#include "backend/random.h"
#include "pointwise/sequence.cuh"
#include "runtime/graph.h"

namespace wick::detail::cuda {

template <>
void run(Context& context, const backend::Draw& job) {
  CapturedGraph* captured = context.stream_state().captured_graph();
  const bool checks = job.are_valid != nullptr;
  const bool has_passed = context.launch_checked(checks, [&](int* error_flag) {
    write_sequence(context, captured != nullptr ? job.sequence : drawn_from(job.sequence, job.next(), error_flag),
                   job.output);
  });
  if (checks) *job.are_valid = has_passed;
  if (captured == nullptr) return;
  captured->update_last_node([sequence = job.sequence, next = job.next, dtype = job.output.dtype,
                              data = job.output.data,
                              count = job.output.numel()](cudaGraphExec_t graph, cudaGraphNode_t node) {
    plan_sequence(drawn_from(sequence, next()), dtype, data, count, [&](const cudaKernelNodeParams& launch) {
      check(cudaGraphExecKernelNodeSetParams(graph, node, &launch), "renew a graph's random numbers");
    });
  });
}

}  // namespace wick::detail::cuda
