#include "precompiled.cuh"

namespace wick::detail::cuda {

template const void* arithmetic_kernel<fn::Subtract>(DType, Form, Traversal);

}  // namespace wick::detail::cuda
