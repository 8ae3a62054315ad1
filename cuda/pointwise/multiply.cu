#include "precompiled.cuh"

namespace wick::detail::cuda {

template const void* arithmetic_kernel<fn::Multiply>(DType, Form, Traversal);

}  // namespace wick::detail::cuda
