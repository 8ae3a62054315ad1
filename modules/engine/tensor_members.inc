// The members of Tensor and AnyTensor that copy elements. Core declares them, with their contracts.

namespace wick {

template <class Self, class D>
Self TensorBase<Self, D>::pin_memory() const
  requires std::same_as<D, Cpu>
{
  return Self(detail::pinned(array()));
}

template <class Self, class D>
Self TensorBase<Self, D>::clone() const {
  return Self(detail::clone(array()));
}

template <class Self, class D>
Self TensorBase<Self, D>::contiguous() const {
  return Self(detail::contiguous(array()));
}

template <class Self, class D>
Self TensorBase<Self, D>::reshape(const Shape& shape) const {
  return Self(detail::reshape(array(), shape));
}

template <class Self, class D>
template <TensorOrExpr Source>
Self TensorBase<Self, D>::assign(const Source& source) const {
  detail::assign(array(), source.erased());
  return static_cast<const Self&>(*this);
}

template <class Self, class D>
template <TensorLike Source>
Self TensorBase<Self, D>::assign(const Source& source, const CopyOptions& options) const {
  detail::assign(array(), source.erased(), options);
  return static_cast<const Self&>(*this);
}

template <class Self, class D>
Self TensorBase<Self, D>::assign(const Scalar& value) const {
  detail::assign(array(), value);
  return static_cast<const Self&>(*this);
}

template <Element T, Device D>
T Tensor<T, D>::item() const {
  return detail::item_of<T>(array_);
}

template <Element T, Device D>
template <Element To>
To Tensor<T, D>::item() const {
  return detail::converted_item<To>(array_);
}

template <Device D>
template <Element To>
To AnyTensor<D>::item() const {
  return detail::converted_item<To>(erased());
}

template <Element T, Device D>
detail::If<std::is_class_v<T>, const T, T> Tensor<T, D>::at(const Shape& index) const {
  return detail::item_of<T>(detail::element_at(array_, index));
}

template <Element T, Device D>
std::vector<T> Tensor<T, D>::to_vector() const {
  return detail::to_vector<T>(array_);
}

template <Element T, Device D>
template <Device To>
Tensor<T, To> Tensor<T, D>::to(To device, const CopyOptions& options) const {
  return Tensor<T, To>(detail::to_device(array_, detail::device_id(device), options));
}

template <Device D>
template <Device To>
AnyTensor<To> AnyTensor<D>::to(To device, const CopyOptions& options) const {
  return AnyTensor<To>(detail::to_device(erased(), detail::device_id(device), options));
}

}  // namespace wick
