// Stands for the CUDA backend in a build without it.
#include "backend/backend.h"
#include "backend/gpu.h"

namespace wick::detail {
namespace {

[[noreturn]] void refuse() { throw DeviceError("Cuda: this wick was built without CUDA (WICK_CUDA=OFF)"); }

}  // namespace

int gpu_count() noexcept { return 0; }
int current_gpu() { refuse(); }
Backend& gpu_backend(int /*index*/) { refuse(); }
std::shared_ptr<Queue> create_queue(int /*gpu_index*/) { refuse(); }
std::shared_ptr<Queue> borrow_queue(CUstream_st* /*stream*/) { refuse(); }
std::shared_ptr<Queue> current_queue(int /*gpu_index*/) { refuse(); }

}  // namespace wick::detail
