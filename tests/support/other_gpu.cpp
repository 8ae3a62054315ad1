// With WICK_TEST_GPU set, the GPU gives up what one of that kind lacks, so that all cases run the fallbacks.
#include <map>

#include "runtime/gpu.h"
//
#include "testing.h"

namespace {

struct Features {
  int shared_kibibytes;
  bool fast_doubles = false;
  bool half_cores = false;
  bool clusters = false;
};

bool act_as(const std::string& kind) {
  if (kind.empty() || !Cuda::available()) return false;
  const std::map<std::string, Features> kinds{
      {"t4", {.shared_kibibytes = 64}},
      {"a100", {.shared_kibibytes = 163, .fast_doubles = true, .half_cores = true}},
      {"l4", {.shared_kibibytes = 99, .half_cores = true}},
      {"b200", {.shared_kibibytes = 227, .fast_doubles = true, .half_cores = true, .clusters = true}}};
  if (!kinds.contains(kind)) throw ValueError("WICK_TEST_GPU must be t4, a100, l4 or b200, not " + kind);
  const Features& kept = kinds.at(kind);
  detail::cuda::Gpu& gpu = detail::cuda::Gpu::at(Cuda{}.index());
  gpu.shared_memory_limit = std::min(gpu.shared_memory_limit, kept.shared_kibibytes << 10);
  gpu.has_fast_doubles &= kept.fast_doubles;
  gpu.has_half_cores &= kept.half_cores;
  gpu.has_clusters &= kept.clusters;
  gpu.has_warpgroups = false;
  return true;
}

[[maybe_unused]] const bool acts_as_other = act_as(environment("WICK_TEST_GPU"));

}  // namespace
