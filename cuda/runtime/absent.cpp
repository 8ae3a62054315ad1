// Stands for the CUDA backend in a build without it.
#include "backend/kernel.h"
#include "core/error.h"
#include "core/runtime.h"
#include "core/trace.h"

namespace wick::detail {
namespace {

[[noreturn]] void refuse() { throw DeviceError("Cuda: this wick was built without CUDA (WICK_CUDA=OFF)"); }

}  // namespace

int gpu_count() noexcept { return 0; }
int current_gpu() { refuse(); }
void enter_gpu(int /*index*/) { refuse(); }
void leave_gpu() noexcept {}
bool is_capturing(int /*gpu_index*/) { refuse(); }
bool gpu_can_reach(int /*index*/, const void* /*pointer*/) { refuse(); }
DeviceProperties gpu_properties(int /*index*/) { refuse(); }
void synchronize_gpu(int /*index*/) { refuse(); }
MemoryStats gpu_memory_stats(int /*index*/) { refuse(); }
void reset_gpu_peak(int /*index*/) { refuse(); }
void limit_gpu_memory(int /*index*/, int64_t /*bytes*/) { refuse(); }
void release_gpu_memory(int /*index*/) { refuse(); }
std::shared_ptr<Memory> allocate_pinned(int64_t /*bytes*/) { refuse(); }
void initialise_gpu(int /*index*/) { refuse(); }
std::shared_ptr<Memory> allocate_gpu_memory(int /*index*/, int64_t /*bytes*/) { refuse(); }
// NOLINTNEXTLINE(performance-unnecessary-value-param): as declared
std::shared_ptr<Memory> adopt_gpu_memory(int /*index*/, void* /*data*/, int64_t /*bytes*/,
                                         std::function<void()> /*on_release*/) {
  refuse();
}
std::shared_ptr<StreamImpl> create_stream(int /*gpu_index*/) { refuse(); }
std::shared_ptr<StreamImpl> borrow_stream(CUstream_st* /*stream*/) { refuse(); }
std::shared_ptr<StreamImpl> current_stream(int /*gpu_index*/) { refuse(); }
std::shared_ptr<EventImpl> create_event(int /*gpu_index*/) { refuse(); }
std::shared_ptr<GraphImpl> capture_graph(int /*gpu_index*/, void (* /*run*/)(void*), void* /*work*/) { refuse(); }

TraceScope::TraceScope(std::string_view /*operation*/) noexcept {}
TraceScope::~TraceScope() = default;

OperandSet assigned_operands(int /*gpu_index*/, const ElementCode& /*code*/) { refuse(); }
std::string ptx_from_source(std::string_view /*source*/) { refuse(); }
std::shared_ptr<UserKernel> kernel_from_source(std::string_view /*source*/, std::string_view /*name*/) { refuse(); }
std::shared_ptr<UserKernel> kernel_from_ptx(std::string_view /*ptx*/, std::string_view /*name*/) { refuse(); }

}  // namespace wick::detail
