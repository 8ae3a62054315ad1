// The skeleton around the four operators, so that their first call compiles nothing. It gives the bits that NVRTC's
// kernel would.
#include "precompiled.cuh"

namespace wick::detail::cuda {

template const void* arithmetic_kernel<fn::Add>(DType, Form, Traversal);
template const void* arithmetic_kernel<fn::Subtract>(DType, Form, Traversal);
template const void* arithmetic_kernel<fn::Multiply>(DType, Form, Traversal);
template const void* arithmetic_kernel<fn::Divide>(DType, Form, Traversal);

}  // namespace wick::detail::cuda
