// What all tests share. Include it last: GCC wants every standard header before the import.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <filesystem>
#include <format>
#include <functional>
#include <limits>
#include <numeric>
#include <random>
#include <string>
#include <vector>

import wick;

using namespace wick;

/// Defines a test once, as a template on the device `D`, and registers it in the suites "cpu" and "cuda".
#define DEVICE_TEST(name) DEVICE_TEST_AS(DOCTEST_ANONYMOUS(device_test_), name, "", true)

/// As DEVICE_TEST, for the files in $WICK_TEST_DATA, in the suites "cpu-data" and "cuda-data".
#define DATA_TEST(name) DEVICE_TEST_AS(DOCTEST_ANONYMOUS(data_test_), name, "-data", has_data())

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GPU_TEST(name) TEST_CASE(name* doctest::test_suite("cuda") * doctest::skip(!Cuda::available()))
#define HOST_TEST(name) TEST_CASE(name* doctest::test_suite("cpu"))

#define DEVICE_TEST_AS(function, name, suffix, can_run)                                                              \
  template <class D>                                                                                                 \
  static void function();                                                                                            \
  namespace on_cpu {                                                                                                 \
  TEST_CASE(name " (cpu)" * doctest::test_suite("cpu" suffix) * doctest::skip(!(can_run))) { function<Cpu>(); }      \
  }                                                                                                                  \
  namespace on_cuda {                                                                                                \
  TEST_CASE(name " (cuda)" * doctest::test_suite("cuda" suffix) * doctest::skip(!(can_run) || !Cuda::available())) { \
    function<Cuda>();                                                                                                \
  }                                                                                                                  \
  }                                                                                                                  \
  template <class D>                                                                                                 \
  static void function()
// NOLINTEND(bugprone-macro-parentheses)

/// Checks the type of the exception, and that its message contains `text`.
#define CHECK_FAILS(expression, Type, text) CHECK_THROWS_WITH_AS((void)(expression), doctest::Contains(text), Type)

/// Holds every value of every element type exactly.
using Wide = std::complex<long double>;

struct Values : std::vector<Wide> {
  using std::vector<Wide>::vector;

  /// NaN equals NaN.
  bool operator==(const Values& other) const;
};

doctest::String toString(const Values& values);  // NOLINT(readability-identifier-naming): doctest's hook

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

std::vector<DType> dtypes_from(DType first, DType last);
inline const std::vector<DType> all_dtypes = dtypes_from(DType::Bool, DType::Complex128);
inline const std::vector<DType> ordered_dtypes = dtypes_from(DType::Bool, DType::Float64);
inline const std::vector<DType> inexact_dtypes = dtypes_from(DType::Float16, DType::Complex128);
inline const std::vector<DType> solvable_dtypes = dtypes_from(DType::Float32, DType::Complex128);

/// The spacing of the dtype's numbers at 1, or 0 for integers.
double epsilon(DType dtype);

/// Reads the elements in row-major order by a plain loop over the strides, with none of wick's kernels.
Values host_values(const AnyTensor<>& x);

/// The bytes of each element, likewise.
std::vector<std::string> host_bytes(const AnyTensor<>& x);

template <TensorLike X>
Values values(const X& x) {
  return host_values(x.to(Cpu{}));
}

/// A contiguous tensor, written by a plain loop.
AnyTensor<> host_tensor(const Values& values, const Shape& shape, DType dtype);

/// The largest distance between corresponding values; NaN if one is NaN, and infinite if the counts differ.
double distance(const Values& a, const Values& b);

/// The values of `x` as they repeat when broadcast to `shape`.
Values broadcast_values(const AnyTensor<>& x, const Shape& shape);

/// Seeded draws for property tests.
class Draw {
 public:
  explicit Draw(uint64_t seed) : engine_(seed) {}

  int64_t integer(int64_t least, int64_t most) { return least + static_cast<int64_t>(engine_() % (most - least + 1)); }
  uint64_t bits() { return engine_(); }

  template <class T>
  T one_of(const std::vector<T>& choices) {
    return choices[engine_() % choices.size()];
  }

  /// Up to `most_dims` sizes, often awkward ones, with at most `most_elements` in all.
  Shape shape(int most_dims, int64_t most_elements);

  /// A shape that broadcasts to `shape`.
  Shape narrower(const Shape& shape);

  /// Small multiples of 1/4, or small integers: every dtype holds them exactly.
  Values values(int64_t count, DType dtype);

  /// In (-1, 1), with imaginary parts if the dtype has them.
  Values fractions(int64_t count, DType dtype);

  /// The values as a view into a larger tensor: perhaps permuted, stepped, reversed, padded or misaligned.
  AnyTensor<> strided(const Values& values, const Shape& shape, DType dtype);
  AnyTensor<> strided(const Shape& shape, DType dtype) { return strided(values(shape.numel(), dtype), shape, dtype); }

 private:
  std::mt19937_64 engine_;
};

/// The smallest contiguous stretch of storage under `x` that starts where the storage does, and x's offset in it.
std::pair<AnyTensor<>, int64_t> storage_of(const AnyTensor<>& x);

/// A copy on the device with the same strides and alignment, made without any kernel.
template <class D>
AnyTensor<D> mirror(const AnyTensor<>& x) {
  const auto [storage, offset] = storage_of(x);
  return storage.to(D{}).as_strided(x.shape(), x.strides(), offset);
}

std::string environment(const char* name);
bool under_compute_sanitizer();
bool has_data();
std::filesystem::path data_file(const std::string& name);

class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};
