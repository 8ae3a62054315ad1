// Copies of erased arrays: within a device in copy.cpp, and between devices in transfer.cpp.

export namespace wick::detail {

/// Broadcasts and converts. The source is on the target's device, and may overlap it.
void copy_elements(const Array& target, const Array& source);
void assign(const Array& target, const Scalar& value);

/// A contiguous copy.
Array clone(const Array& array);

/// A view if the strides allow one, and otherwise a copy.
Array reshape(const Array& array, const Shape& shape);

// These four return the array itself if it already is as asked.
Array contiguous(const Array& array);
Array cast(const Array& array, DType dtype);
Array to_device(const Array& array, DeviceId device, const CopyOptions& options = {});
Array pinned(const Array& array);

/// As `copy_elements`, from any device.
void assign(const Array& target, const Array& source, const CopyOptions& options = {});

/// Writes the only element to host memory.
void read_item(const Array& array, void* item);

/// The only element, whose dtype is T's. This waits for the GPU.
template <class T>
T item_of(const Array& single) {
  T item{};
  read_item(single, &item);
  return item;
}

/// As `read_item`, converted with the checks of `to_constant`.
void read_item_as(const Array& array, void* item, DType dtype);

template <class T>
T converted_item(const Array& single) {
  T item{};
  read_item_as(single, &item, dtype_of<T>);
  return item;
}

/// Instantiated for each Element.
template <class T>
std::vector<T> to_vector(const Array& array);

}  // namespace wick::detail

export namespace wick {

/// `x` itself if its elements are Ts, and otherwise a converted copy.
/// Integers wrap, floats saturate as integers (NaN gives 0), and complex numbers lose their imaginary part.
template <Element T, TensorLike X>
[[nodiscard]] Tensor<T, typename X::device_type> cast(const X& x) {
  return Tensor<T, typename X::device_type>(detail::cast(x.erased(), dtype_of<T>));
}

/// As `cast<T>`, to a type that is known only at run time.
template <TensorLike X>
[[nodiscard]] AnyTensor<typename X::device_type> cast(const X& x, DType dtype) {
  return AnyTensor<typename X::device_type>(detail::cast(x.erased(), dtype));
}

}  // namespace wick
