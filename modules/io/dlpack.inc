// Exchange with other libraries through versioned DLPack, with no copy.

extern "C++" {
struct DLManagedTensorVersioned;  // defined by <dlpack/dlpack.h>
}

namespace wick::detail {

DLManagedTensorVersioned* to_dlpack(const Array& array);
Array from_dlpack(DLManagedTensorVersioned* managed, bool is_for_cpu);

}  // namespace wick::detail

export namespace wick {

/// Lends the elements until the receiver calls the deleter. On a GPU they are ready for the current stream.
template <TensorLike X>
[[nodiscard]] DLManagedTensorVersioned* to_dlpack(const X& x) {
  return detail::to_dlpack(x.erased());
}

/// Takes the tensor over, also if this throws: its deleter runs after the last view has gone and the device has
/// finished with it. On a GPU the elements must be ready for the current stream.
template <Device D = Cpu>
[[nodiscard]] AnyTensor<D> from_dlpack(DLManagedTensorVersioned* managed) {
  return AnyTensor<D>(detail::from_dlpack(managed, std::same_as<D, Cpu>));
}

}  // namespace wick
