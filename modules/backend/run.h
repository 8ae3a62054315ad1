// How an operation runs a primitive.
#pragma once

#include <ranges>
#include <tuple>
#include <type_traits>

#include "core/loop.h"
#include "core/members.h"
#include "primitive.h"

namespace wick::detail::backend {

#ifdef WICK_WITHOUT_CUDA
inline constexpr bool has_cuda = false;
#else
inline constexpr bool has_cuda = true;
#endif

/// A pointer to an object of a class, or an optional one.
template <class T>
concept Nullable = requires(const T& part) {
  static_cast<bool>(part);
  requires std::is_class_v<std::remove_cvref_t<decltype(*part)>>;
};

/// Tells the memory of each array in a primitive that the current stream uses it. It finds them by their types, in
/// loops, aggregates, pointers, optionals, ranges and tuples, so that no list of operands can leave one out.
template <class T>
void record_stream(const T& part) {
  if constexpr (OneOf<T, Array, LoopOperand>) {
    if (part.memory) part.memory->record_stream();
  } else if constexpr (is_same<T, Loop>) {
    record_stream(part.operands);
  } else if constexpr (Nullable<T>) {
    if (part) record_stream(*part);
  } else if constexpr (std::ranges::range<T>) {
    for (const auto& item : part) record_stream(item);
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    std::apply([](const auto&... members) { (record_stream(members), ...); }, part);
  } else if constexpr (std::is_aggregate_v<T> && !is_same<T, Opaque<sizeof(T)>>) {
    visit_members(part, [](const auto&... members) { (record_stream(members), ...); });
  }
}

/// For a primitive that only GPUs have.
template <class Primitive>
void run_on_gpu(DeviceId device, const Primitive& job) {
  if constexpr (has_cuda) {
    cuda::with_context(static_cast<int>(device), [&](cuda::Context& context) {
      record_stream(job);
      cuda::run(context, job);
    });
  }
}

template <class Primitive>
void run(DeviceId device, const Primitive& job) {
  device == DeviceId::Cpu ? cpu::run(job) : run_on_gpu(device, job);
}

}  // namespace wick::detail::backend
