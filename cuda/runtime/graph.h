// What captured calls need of their graph, whether wick or the application began the capture. The graph holds all the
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

class CapturedGraph {
 public:
  CapturedGraph(const CapturedGraph&) = delete;
  CapturedGraph& operator=(const CapturedGraph&) = delete;
  virtual ~CapturedGraph();

  std::shared_ptr<Memory> allocate(int64_t bytes);
  void use(std::shared_ptr<GraphOperand> memory);
  void keep(std::shared_ptr<const void> kernel_or_plan);

  /// Ends the capture, runs the work, and captures on into the same graph.
  virtual void pause(const std::function<void()>& work) = 0;

  /// Changes the latest launch before each replay.
  using NodeUpdate = std::function<void(cudaGraphExec_t, cudaGraphNode_t)>;
  virtual void update_last_node(NodeUpdate update) = 0;

 protected:
  explicit CapturedGraph(const Gpu& gpu);

  /// No more work follows. Throws ValueError if the work has dropped an older tensor that it uses.
  void finish();

  /// Notes that the thread's stream is about to use all the memory.
  void record_stream() const;

  const Gpu& gpu() const { return gpu_; }

 private:
  class GraphAllocation;
  struct SpareBlocks;

  virtual std::shared_ptr<Memory> new_block(int64_t bytes) = 0;

  const Gpu& gpu_;
  uint64_t number_;  ///< among all captures, from 1
  std::shared_ptr<SpareBlocks> spares_;
  std::mutex mutex_;  ///< threads may share the application's stream
  std::set<std::shared_ptr<GraphOperand>> memories_;
  std::set<std::shared_ptr<const void>> kernels_;
};

/// Gives a graph that the application is capturing something that lasts as long as that graph, its copies, and their
/// launches.
std::shared_ptr<CapturedGraph> attach_to_graph(const Gpu& gpu, cudaGraph_t graph);

/// Calls `release` once the work that wick's streams have now is done. It is for a kernel or a plan that may be
/// running.
void release_after_work(const Gpu& gpu, std::function<void()> release);

/// Runs work that may wait for the whole GPU, at a time when wick captures no stream. The thread's own capture pauses.
void outside_captures(const Gpu& gpu, const std::function<void()>& work);

}  // namespace wick::detail::cuda
