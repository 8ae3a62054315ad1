// The C interface through which run.py pushes a call's arguments, makes the call and takes its results.
#include <dlpack/dlpack.h>

#include <cstdint>
#include <utility>

#include "call.h"

namespace {

std::vector<Call<Cpu>::Argument> arguments;
std::vector<AnyTensor<>> results;
std::string last_error;

/// A copy on the GPU with the same strides, and as far off its alignment.
AnyTensor<Cuda> mirrored(const AnyTensor<>& x) {
  if (x.numel() == 0) return x.to(Cuda{});
  int64_t first = 0;
  int64_t span = 1;
  for (int dim = 0; dim < x.ndim(); ++dim) {
    const int64_t reach = (x.size(dim) - 1) * x.strides()[dim];
    first -= std::min<int64_t>(reach, 0);
    span += std::abs(reach);
  }
  const AnyTensor<> stored = x.as_strided({span}, {1}, 0);
  const auto address = stored.visit([](const auto& typed) { return reinterpret_cast<uintptr_t>(typed.data()); });
  const auto padding = static_cast<int64_t>(address % 16) / size_of(x.dtype());
  const AnyTensor<> padded = empty_like(stored[0].expand({padding + span}));
  padded.narrow(0, padding, span).assign(stored);
  return padded.to(Cuda{}).as_strided(x.shape(), x.strides(), padding + first);
}

template <Device D>
typename Call<D>::Argument on_device(const Call<Cpu>::Argument& argument) {
  return std::visit(
      []<class Given>(const Given& given) -> typename Call<D>::Argument {
        if constexpr (TensorLike<Given> && std::same_as<D, Cuda>) {
          return mirrored(given);
        } else {
          return given;
        }
      },
      argument);
}

template <Device D>
void call(const std::string& name) {
  static const Operations<D> operations = [] {
    Operations<D> all = pointwise_operations<D>();
    for (const auto family : {line_operations<D>, moving_operations<D>, matrix_operations<D>, signal_operations<D>})
      all.merge(family());
    return all;
  }();
  std::vector<typename Call<D>::Argument> given;
  for (const auto& argument : std::exchange(arguments, {})) given.push_back(on_device<D>(argument));
  Call<D> made(std::move(given));
  operations.at(name)(made);
  for (const AnyTensor<D>& result : made.results) results.push_back(result.to(Cpu{}).clone());
}

}  // namespace

extern "C" {

void push_none() { arguments.emplace_back(); }
void push_bool(bool value) { arguments.emplace_back(value); }
void push_int(int64_t value) { arguments.emplace_back(value); }
void push_float(double value) { arguments.emplace_back(value); }
void push_complex(double real, double imag) { arguments.emplace_back(std::complex(real, imag)); }
void push_text(const char* text) { arguments.emplace_back(std::string(text)); }
void push_list(const int64_t* items, size_t count) { arguments.emplace_back(Shape(std::vector(items, items + count))); }

/// NumPy passes bfloat16 as its bits.
void push_tensor(DLManagedTensorVersioned* managed, bool is_bfloat16) {
  if (is_bfloat16) managed->dl_tensor.dtype.code = kDLBfloat;
  arguments.emplace_back(from_dlpack(managed));
}

/// The number of results; -1 if wick refuses the call, and -2 for any other failure.
int make_call(const char* name, bool on_gpu) try {
  results.clear();
  on_gpu ? call<Cuda>(name) : call<Cpu>(name);
  return static_cast<int>(results.size());
} catch (const std::exception& error) {
  last_error = error.what();
  const bool is_fault =
      dynamic_cast<const DeviceError*>(&error) != nullptr || dynamic_cast<const CompileError*>(&error) != nullptr;
  return dynamic_cast<const Error*>(&error) != nullptr && !is_fault ? -1 : -2;
}

DLManagedTensorVersioned* take_result(int number) { return to_dlpack(results.at(number)); }
const char* error_message() { return last_error.c_str(); }
}
