// A shared library through which Python calls wick. Tensors cross as DLPack, with no copy; see bridge.py.
#include <dlpack/dlpack.h>

#include <exception>
#include <string>

struct CUstream_st;  // NOLINT(readability-identifier-naming): a cudaStream_t points to this

import wick;
using namespace wick;

namespace {

using Managed = DLManagedTensorVersioned;

thread_local std::string last_error;

/// Takes over a tensor on either device, and lends the result. Null on failure, as no exception may reach Python.
template <class Operation>
Managed* run(Managed* x, const Operation& operation) noexcept try {
  if (x->dl_tensor.device.device_type == kDLCUDA) return to_dlpack(operation(from_dlpack<Cuda>(x)));
  return to_dlpack(operation(from_dlpack<Cpu>(x)));
} catch (const std::exception& error) {
  last_error = error.what();
  return nullptr;
}

template <class Outer, class Inner>
void drop_with_inner(Outer* outer) {
  auto* inner = static_cast<Inner*>(outer->manager_ctx);
  if (inner->deleter != nullptr) inner->deleter(inner);
  delete outer;
}

}  // namespace

extern "C" {

Managed* wick_sorted(Managed* x) {
  return run(x, [](const auto& tensor) { return sorted(tensor); });
}

Managed* wick_transposed(Managed* x) {
  return run(x, [](const auto& tensor) { return tensor.transpose(0, -1); });
}

Managed* wick_double_in_place(Managed* x) {
  return run(x, [](const auto& tensor) { return tensor += tensor; });
}

/// Lends a copy, and leaves `x` with its owner.
Managed* wick_copy(const Managed* x) {
  Managed borrowed = *x;
  borrowed.deleter = nullptr;
  Managed* copy = run(&borrowed, [](const auto& tensor) { return tensor.clone(); });
  if (copy != nullptr) copy->flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
  return copy;
}

// Libraries from before DLPack 1.0 pass a struct with no version and no flags.
Managed* wick_add_version(DLManagedTensor* x) {
  return new Managed{
      {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION}, x, drop_with_inner<Managed, DLManagedTensor>, 0, x->dl_tensor};
}
DLManagedTensor* wick_remove_version(Managed* x) {
  return new DLManagedTensor{x->dl_tensor, x, drop_with_inner<DLManagedTensor, Managed>};
}
bool wick_is_read_only(const Managed* x) { return (x->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0; }

const char* wick_last_error() { return last_error.c_str(); }

/// Makes the receiver's stream wait for the results, which are computed on the default stream.
void wick_hand_over(CUstream_st* stream) {
  const Stream receiver = Stream::borrow(stream);
  receiver.wait(Stream::current(receiver.device()));
}

void wick_drop(Managed* x) { x->deleter(x); }
}
