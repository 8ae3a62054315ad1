// What all primitives have in common.
//
// A primitive is an aggregate in `backend`, whose members are its operands and its options. Operations check everything
// first, and run none that has no work. Each backend specialises its `run` for it, in the folder of its family.
#pragma once

#include "core/array.h"
#include "core/function_ref.h"

namespace wick::detail {

/// Does a primitive's whole job by other operations, written once for both devices. It is one of the methods that a
/// backend chooses from.
using Decomposition = FunctionRef<void()>;

namespace cpu {

template <class Primitive>
void run(const Primitive& job);

}  // namespace cpu

namespace cuda {

class Context;

/// Queues the work on the context's stream and returns, unless the primitive says that it waits.
template <class Primitive>
void run(Context& context, const Primitive& job);

/// Calls `work` in the context of the thread's current stream. Throws DeviceError if there is no such GPU.
void with_context(int gpu_index, FunctionRef<void(Context&)> work);

}  // namespace cuda
}  // namespace wick::detail
