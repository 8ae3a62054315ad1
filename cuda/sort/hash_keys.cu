// Threads insert a few keys each, and blocks stop once the table has given up.
#include "backend/sort.h"
#include "runtime/context.h"

namespace wick::detail::cuda {
namespace {

constexpr int threads = 256;
constexpr int items = 4;

template <class Key>
__global__ void __launch_bounds__(threads) insert_keys_kernel(KeyTable<Key> table, int64_t size) {
  if (__syncthreads_or(threadIdx.x == 0 && table.has_given_up())) return;
  const int64_t first = int64_t{blockIdx.x} * threads * items + threadIdx.x;
  Key keys[items];
#pragma unroll
  for (int item = 0; item < items; ++item) keys[item] = table.keys[min(first + item * threads, size - 1)];
#pragma unroll
  for (int item = 0; item < items; ++item) {
    if (first + item * threads < size) table.insert(first + item * threads, keys[item]);
  }
}

}  // namespace

template <>
void run(Context& context, const backend::HashKeys& job) {
  const int64_t size = job.keys.numel();
  job.visit([&]<class Key>(const KeyTable<Key>& table) {
    // One block goes first, so that the others do not all compete to insert the most frequent keys.
    for (const int64_t blocks : {int64_t{1}, ceil_div(size, threads * items)})
      context.launch(insert_keys_kernel<Key>, blocks, threads, 0, table, size);
  });
}

}  // namespace wick::detail::cuda
