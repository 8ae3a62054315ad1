module;

#include <algorithm>

#include "backend/kernel.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

namespace wick {
namespace {

Shape three_sizes(std::string_view name, Shape sizes, int64_t least) {
  if (sizes.empty() || sizes.size() > 3 || std::ranges::min(sizes) < least) {
    throw ValueError(
        detail::format_text("launch: the {} needs 1 to 3 sizes of at least {}, got {}", name, least, sizes));
  }
  while (sizes.size() < 3) sizes.push_back(1);
  return sizes;
}

}  // namespace

void Kernel::launch_erased(const LaunchOptions& options,
                           std::initializer_list<detail::KernelArgument> arguments) const {
  const detail::TraceScope traced("launch");
  const detail::Array* first_tensor = nullptr;
  for (const detail::KernelArgument& argument : arguments) {
    const detail::Array* tensor = argument.tensor;
    if (tensor == nullptr) continue;
    if (first_tensor == nullptr) first_tensor = tensor;
    detail::check_same_device("launch", *first_tensor, *tensor);
    if (!detail::is_contiguous(*tensor)) {
      throw ValueError(detail::format_text(
          "launch: argument {} has the shape {} and strides {}, but a kernel gets only its pointer; call "
          "contiguous() first",
          &argument - arguments.begin(), tensor->shape, tensor->strides));
    }
  }
  if (options.shared_bytes < 0)
    throw ValueError(detail::format_text("launch: shared_bytes cannot be negative, got {}", options.shared_bytes));
  kernel_->launch(first_tensor != nullptr ? static_cast<int>(first_tensor->device) : Cuda{}.index(),
                  three_sizes("grid", options.grid, 0), three_sizes("block", options.block, 1), options.shared_bytes,
                  arguments);
}

}  // namespace wick
