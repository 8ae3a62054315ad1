// CUB's two segmented sorts, as peers for the ragged cases. The argument is "radix" or "adaptive".
// They are given 32-bit indices that are already made, and their memory beforehand.
#include <thrust/device_vector.h>
#include <thrust/random.h>
#include <thrust/sequence.h>
#include <thrust/tabulate.h>

#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>
#include <stdexcept>

#include "measure.h"

namespace {

struct Normal {
  __device__ float operator()(int index) const {
    thrust::default_random_engine engine;
    engine.discard(index);
    return thrust::normal_distribution<float>()(engine);
  }
};

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

double time_ragged(const Case& ragged, bool is_radix) {
  const int count = std::stoi(split(ragged.inputs.at(0), ':').at(1));
  const thrust::device_vector<int> offsets(power_law_offsets(count, ragged.parameter));
  const int segments = static_cast<int>(offsets.size()) - 1;
  thrust::device_vector<float> keys(2 * count);
  thrust::device_vector<int> indices(2 * count);
  thrust::tabulate(keys.begin(), keys.end(), Normal{});
  thrust::sequence(indices.begin(), indices.end());
  size_t bytes = 0;
  const auto sort = [&](void* scratch) {
    float* key = keys.data().get();
    int* index = indices.data().get();
    const int* starts = offsets.data().get();
    check(is_radix ? cub::DeviceSegmentedRadixSort::SortPairs(scratch, bytes, key, key + count, index, index + count,
                                                              count, segments, starts, starts + 1)
                   : cub::DeviceSegmentedSort::StableSortPairs(scratch, bytes, key, key + count, index, index + count,
                                                               count, segments, starts, starts + 1));
  };
  sort(nullptr);
  thrust::device_vector<char> scratch(bytes);
  return median_milliseconds([&] { sort(scratch.data().get()); }, [] { check(cudaDeviceSynchronize()); });
}

}  // namespace

int main(int argc, char** argv) {
  const bool is_radix = argc == 2 && std::string(argv[1]) == "radix";
  serve([&](const Case& ragged) { return time_ragged(ragged, is_radix); });
}
