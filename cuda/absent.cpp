// Stands for the CUDA backend in a build without it.
#include "backend/backend.h"
#include "backend/gpu.h"
#include "backend/user_code.h"

namespace wick::detail {
namespace {

[[noreturn]] void refuse() { throw DeviceError("Cuda: this wick was built without CUDA (WICK_CUDA=OFF)"); }

}  // namespace

int gpu_count() noexcept { return 0; }
int current_gpu() { refuse(); }
void enter_gpu(int /*index*/) { refuse(); }
void leave_gpu() noexcept {}
bool is_capturing(int /*gpu_index*/) { refuse(); }
DeviceProperties gpu_properties(int /*index*/) { refuse(); }
void synchronize_gpu(int /*index*/) { refuse(); }
MemoryStats gpu_memory_stats(int /*index*/) { refuse(); }
void reset_gpu_peak(int /*index*/) { refuse(); }
void limit_gpu_memory(int /*index*/, int64_t /*bytes*/) { refuse(); }
void release_gpu_memory(int /*index*/) { refuse(); }
std::shared_ptr<Memory> allocate_pinned(int64_t /*bytes*/) { refuse(); }
Backend& gpu_backend(int /*index*/) { refuse(); }
std::shared_ptr<Queue> create_queue(int /*gpu_index*/) { refuse(); }
std::shared_ptr<Queue> borrow_queue(CUstream_st* /*stream*/) { refuse(); }
std::shared_ptr<Queue> current_queue(int /*gpu_index*/) { refuse(); }
std::shared_ptr<Marker> create_marker(int /*gpu_index*/) { refuse(); }
std::shared_ptr<Replayer> capture(int /*gpu_index*/, void (* /*run*/)(void*), void* /*work*/) { refuse(); }

Traced::Traced(std::string_view /*operation*/) noexcept {}
Traced::~Traced() = default;

OperandSet assigned_operands(int /*gpu_index*/, const ElementCode& /*code*/) { refuse(); }
// NOLINTNEXTLINE(performance-unnecessary-value-param): as declared
void run_element_code(int /*gpu_index*/, const ElementCode& /*code*/, OperandSet /*assigned*/, Loop /*loop*/) {
  refuse();
}
std::string ptx_from_source(std::string_view /*source*/) { refuse(); }
std::shared_ptr<UserKernel> kernel_from_source(std::string_view /*source*/, std::string_view /*name*/) { refuse(); }
std::shared_ptr<UserKernel> kernel_from_ptx(std::string_view /*ptx*/, std::string_view /*name*/) { refuse(); }

}  // namespace wick::detail
