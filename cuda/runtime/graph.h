// A graph, from its capture on. Work is captured on a stream of its own, and replayed on any. The graph holds all the
// memory that it touches: what is allocated in the capture is ordinary memory, which only this graph reuses.
#pragma once

#include <atomic>
#include <functional>
#include <set>

#include "stream.h"

namespace wick::detail::cuda {

/// Memory that graphs may hold.
// NOLINTNEXTLINE(misc-multiple-inheritance)
class GraphOperand : public Memory, public std::enable_shared_from_this<GraphOperand> {
 protected:
  using Memory::Memory;

 private:
  friend class CapturedGraph;

  static uint64_t captures_begun() noexcept;

  uint64_t earlier_captures_ = captures_begun();
  std::atomic<int> holding_graphs_ = 0;
};

class CapturedGraph final : public GraphImpl {
 public:
  CapturedGraph(const Gpu& gpu, const std::function<void()>& work);

  CapturedGraph(const CapturedGraph&) = delete;
  CapturedGraph& operator=(const CapturedGraph&) = delete;
  ~CapturedGraph() override;

  void replay() override;

  // For the calls that are being captured.
  std::shared_ptr<Memory> allocate(int64_t bytes);
  void use(std::shared_ptr<GraphOperand> memory);
  void keep(std::shared_ptr<const void> kernel_or_plan) { kernels_.insert(std::move(kernel_or_plan)); }

  /// Ends the capture, runs the work, and captures on into the same graph.
  void pause(const std::function<void()>& work);

  /// Changes the latest launch before each replay.
  using NodeUpdate = std::function<void(cudaGraphExec_t, cudaGraphNode_t)>;
  void update_last_node(NodeUpdate update);

 private:
  explicit CapturedGraph(const Gpu& gpu);

  void refuse_dropped_operands() const;

  class Capture;
  class GraphAllocation;
  struct SpareBlocks;

  struct Destroyer {
    void operator()(cudaGraph_t graph) const { ignore(cudaGraphDestroy(graph)); }
    void operator()(cudaGraphExec_t graph) const { ignore(cudaGraphExecDestroy(graph)); }
  };

  const Gpu& gpu_;
  uint64_t number_;  ///< among all captures, from 1
  Capture* capture_ = nullptr;
  std::set<std::shared_ptr<GraphOperand>> memories_;
  std::set<std::shared_ptr<const void>> kernels_;
  std::vector<std::pair<cudaGraphNode_t, NodeUpdate>> updates_;
  std::unique_ptr<CUgraph_st, Destroyer> graph_;
  std::unique_ptr<CUgraphExec_st, Destroyer> executable_;
  std::mutex mutex_;
};

/// Calls `release` once the work that wick's streams have now is done. It is for a kernel or a plan that may be
/// running.
void release_after_work(const Gpu& gpu, std::function<void()> release);

/// Runs work that may wait for the whole GPU, at a time when wick captures no stream. The thread's own capture pauses.
void outside_captures(const Gpu& gpu, const std::function<void()>& work);

}  // namespace wick::detail::cuda
