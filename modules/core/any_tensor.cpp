module;

#include <variant>

#include "core/array.h"
#include "core/dispatch.h"
#include "core/format_text.h"

module wick;

namespace wick {

template <Device D>
AnyTensor<D>::AnyTensor() : tensor_(Tensor<float, D>{}) {}

template <Device D>
AnyTensor<D>::AnyTensor(detail::Array array)
    : tensor_(detail::visit_type(detail::Elements{}, static_cast<size_t>(array.dtype), [&]<class T>(detail::Tag<T>) {
        return Variant(std::in_place_type<Tensor<T, D>>, std::move(array));
      })) {}

template <Device D>
AnyTensor<D>::AnyTensor(const AnyTensor& other) = default;
template <Device D>
AnyTensor<D>::AnyTensor(AnyTensor&& other) noexcept = default;
template <Device D>
AnyTensor<D>& AnyTensor<D>::operator=(const AnyTensor& other) & = default;
template <Device D>
AnyTensor<D>& AnyTensor<D>::operator=(AnyTensor&& other) & noexcept = default;
template <Device D>
AnyTensor<D>::~AnyTensor() = default;

template <Device D>
const detail::Array& AnyTensor<D>::erased() const {
  return visit([](const auto& tensor) -> const detail::Array& { return tensor.erased(); });
}

template class AnyTensor<Cpu>;
template class AnyTensor<Cuda>;

namespace detail {

void check_dtype(std::string_view operation, DType dtype, bool satisfies, std::string_view concept_name) {
  if (satisfies) return;
  throw DTypeError(format_text("{}: the elements must be {}, and {} is not", operation, concept_name, dtype));
}

void check_ordered(std::string_view operation, DType dtype) {
  check_dtype(operation, dtype, kind_of(dtype) <= Kind::Real, "Ordered");
}

Array with_dtype(Array array, DType expected) {
  if (array.dtype == expected) return array;
  throw DTypeError(format_text("get: the tensor holds {}, not {}; cast converts it", array.dtype, expected));
}

}  // namespace detail
}  // namespace wick
