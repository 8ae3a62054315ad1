// wick's share of a graph that the application captures. CUDA holds it as a user object of that graph.
#include "graph.h"
#include "memory.h"

namespace wick::detail::cuda {
namespace {

class ApplicationGraph final : public CapturedGraph {
 public:
  explicit ApplicationGraph(const Gpu& gpu)
      : CapturedGraph(gpu), allocator_(StreamState::make(gpu, StreamState::Origin::ForCapture)) {}

  void pause(const std::function<void()>& /*work*/) override {
    refuse_to_capture("has to make a plan; make the same call once before the capture");
  }

  void update_last_node(NodeUpdate /*update*/) override {
    refuse_to_capture("draws random numbers, which each launch would repeat; draw before it, or use Graph::capture");
  }

  /// CUDA calls this where no call of CUDA is allowed, so the release is left to wick's next chance.
  static void release(void* owner) noexcept {  // NOLINT(bugprone-exception-escape)
    const std::unique_ptr<std::shared_ptr<ApplicationGraph>> held(
        static_cast<std::shared_ptr<ApplicationGraph>*>(owner));
    GpuUsage& usage = *(*held)->gpu().usage;
    const std::scoped_lock lock(usage.postponed_mutex);
    usage.postponed.emplace_back([graph = std::move(*held)] { return true; });
  }

 private:
  std::shared_ptr<Memory> new_block(int64_t bytes) override {
    std::shared_ptr<Memory> block = cuda::allocate(*allocator_, bytes);
    const DeviceScope scope(gpu());
    check(cudaStreamSynchronize(allocator_->handle()), "allocate memory");  // so that any stream may use it
    return block;
  }

  std::shared_ptr<StreamState> allocator_;
};

}  // namespace

std::shared_ptr<CapturedGraph> attach_to_graph(const Gpu& gpu, cudaGraph_t graph) {
  auto made = std::make_shared<ApplicationGraph>(gpu);
  auto owner = std::make_unique<std::shared_ptr<ApplicationGraph>>(made);
  cudaUserObject_t object = nullptr;
  check(cudaUserObjectCreate(&object, owner.get(), ApplicationGraph::release, 1, cudaUserObjectNoDestructorSync),
        "join a capture");
  std::ignore = owner.release();
  const cudaError_t status = cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove);
  if (status != cudaSuccess) ignore(cudaUserObjectRelease(object));
  check(status, "join a capture");
  return made;
}

}  // namespace wick::detail::cuda
