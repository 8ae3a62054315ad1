#include "kernels.h"

#include "core/format_text.h"
#include "embedded_signal.h"
#include "pointwise/source.h"

namespace wick::detail::cuda {

std::string signal_source(const std::string& type) {
  return format_text(R"({}
using namespace wick;
using namespace wick::detail;
using Kernel = cuda::{};
extern "C" __global__ void __launch_bounds__(Kernel::threads, Kernel::resident_blocks) {}(const __grid_constant__ Kernel::Launch launch) {{
  Kernel::run(launch);
}})",
                     embedded::signal_kernels, type, generated_kernel_name);
}

KernelHandle signal_kernel(const Gpu& gpu, const std::string& type) {
  return generated_kernel(gpu, std::move(Key().add('d').add_all(type)), [&] { return signal_source(type); });
}

}  // namespace wick::detail::cuda
