#include <cstdlib>
#include <cstring>

#include "testing.h"

namespace {

/// The offset of each element, in row-major order.
std::vector<int64_t> offsets_of(const Shape& shape, const Strides& strides) {
  std::vector<int64_t> offsets{0};
  for (int dim = 0; dim < shape.size(); ++dim) {
    std::vector<int64_t> longer;
    for (const int64_t offset : offsets) {
      for (int64_t index = 0; index < shape[dim]; ++index) longer.push_back(offset + index * strides[dim]);
    }
    offsets = std::move(longer);
  }
  return offsets;
}

Values read(const AnyTensor<>& x, const std::vector<int64_t>& offsets) {
  Values values;
  x.visit([&]<class T>(const Tensor<T>& tensor) {
    const T* data = tensor.data();
    for (const int64_t offset : offsets) {
      if constexpr (Complex<T>) {
        values.emplace_back(data[offset].real(), data[offset].imag());
      } else {
        values.emplace_back(static_cast<long double>(data[offset]));
      }
    }
  });
  return values;
}

void write(const AnyTensor<>& x, const Values& values) {
  const std::vector<int64_t> offsets = offsets_of(x.shape(), x.strides());
  REQUIRE(offsets.size() == values.size());
  x.visit([&]<class T>(const Tensor<T>& tensor) {
    T* data = tensor.data();
    for (size_t index = 0; index < offsets.size(); ++index) {
      if constexpr (Complex<T>) {
        data[offsets[index]] = static_cast<T>(values[index]);
      } else {
        data[offsets[index]] = static_cast<T>(values[index].real());
      }
    }
  });
}

std::byte* data_of(const AnyTensor<>& x) {
  return x.visit([](const auto& tensor) { return reinterpret_cast<std::byte*>(tensor.data()); });
}

AnyTensor<> zeroed(const Shape& shape, DType dtype) {
  AnyTensor<> x =
      cast(Tensor<bool>{}, dtype).visit([&]<class T>(const Tensor<T>&) { return AnyTensor<>(empty<T>(shape)); });
  if (x.numel() > 0) std::memset(data_of(x), 0, x.numel() * size_of(dtype));
  return x;
}

}  // namespace

bool Values::operator==(const Values& other) const {
  const auto same = [](long double a, long double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  return std::ranges::equal(*this, other,
                            [&](Wide a, Wide b) { return same(a.real(), b.real()) && same(a.imag(), b.imag()); });
}

doctest::String toString(const Values& values) {
  std::string text = std::format("{} values:", values.size());
  for (size_t index = 0; index < std::min<size_t>(values.size(), 24); ++index) {
    text += std::format(" {}", values[index].real());
    if (values[index].imag() != 0) text += std::format("{:+}i", values[index].imag());
  }
  return text.c_str();
}

std::vector<DType> dtypes_from(DType first, DType last) {
  std::vector<DType> dtypes;
  for (int index = static_cast<int>(first); index <= static_cast<int>(last); ++index)
    dtypes.push_back(static_cast<DType>(index));
  return dtypes;
}

double epsilon(DType dtype) {
  if (dtype < DType::Float16) return 0;
  if (dtype == DType::Float16) return 0x1p-10;
  if (dtype == DType::BFloat16) return 0x1p-7;
  return dtype == DType::Float32 || dtype == DType::Complex64 ? 0x1p-23 : 0x1p-52;
}

Values host_values(const AnyTensor<>& x) { return read(x, offsets_of(x.shape(), x.strides())); }

std::vector<std::string> host_bytes(const AnyTensor<>& x) {
  const auto* data = reinterpret_cast<const char*>(data_of(x));
  const int64_t size = size_of(x.dtype());
  std::vector<std::string> elements;
  for (const int64_t offset : offsets_of(x.shape(), x.strides())) elements.emplace_back(data + offset * size, size);
  return elements;
}

Values broadcast_values(const AnyTensor<>& x, const Shape& shape) {
  Strides strides = Strides::filled(shape.size(), 0);
  for (int dim = -x.ndim(); dim < 0; ++dim) strides[dim] = x.size(dim) == 1 ? 0 : x.strides()[dim];
  return read(x, offsets_of(shape, strides));
}

AnyTensor<> host_tensor(const Values& values, const Shape& shape, DType dtype) {
  AnyTensor<> x = zeroed(shape, dtype);
  write(x, values);
  return x;
}

double distance(const Values& a, const Values& b) {
  if (a.size() != b.size()) return inf;
  long double largest = 0;
  for (size_t index = 0; index < a.size(); ++index) {
    const long double gap = a[index] == b[index] ? 0 : std::abs(a[index] - b[index]);
    if (std::isnan(gap)) return not_a_number;
    largest = std::max(largest, gap);
  }
  return static_cast<double>(largest);
}

Shape Draw::shape(int most_dims, int64_t most_elements) {
  const std::vector<int64_t> sizes{1, 1, 2, 3, 4, 5, 8, 16, 17, 32, 48, 64, 65, 100, 128, 257, 1024, 4099};
  Shape drawn;
  for (int64_t dims = integer(0, 9) == 0 ? 0 : integer(1, most_dims); dims > 0;) {
    const int64_t size = integer(0, 60) == 0 ? 0 : one_of(sizes);
    if (drawn.numel() * size > most_elements) continue;
    drawn.push_back(size);
    --dims;
  }
  std::shuffle(drawn.begin(), drawn.end(), engine_);
  return drawn;
}

Shape Draw::narrower(const Shape& shape) {
  if (integer(0, 2) == 0) return shape;
  Shape drawn;
  for (int64_t dim = integer(0, 2) == 0 ? integer(0, shape.size()) : 0; dim < shape.size(); ++dim) {
    drawn.push_back(integer(0, 2) == 0 ? 1 : shape[dim]);
  }
  return drawn;
}

Values Draw::values(int64_t count, DType dtype) {
  const bool is_unsigned = dtype >= DType::UInt8 && dtype <= DType::UInt64;
  const auto number = [&] {
    if (dtype == DType::Bool) return static_cast<long double>(integer(0, 1));
    return static_cast<long double>(integer(is_unsigned ? 0 : -100, 100)) / (dtype >= DType::Float16 ? 4 : 1);
  };
  Values drawn(count);
  for (Wide& value : drawn) value = {number(), dtype >= DType::Complex64 ? number() : 0};
  return drawn;
}

Values Draw::fractions(int64_t count, DType dtype) {
  const auto number = [&] { return static_cast<long double>(integer(-(1 << 20) + 1, (1 << 20) - 1)) / (1 << 20); };
  Values drawn(count);
  for (Wide& value : drawn) value = {number(), dtype >= DType::Complex64 ? number() : 0};
  return drawn;
}

AnyTensor<> Draw::strided(const Values& values, const Shape& shape, DType dtype) {
  if (integer(0, 3) == 0) return host_tensor(values, shape, dtype);
  const auto sometimes = [&] { return integer(0, 5) == 0; };
  std::vector<int> fastest_first(shape.size());
  std::iota(fastest_first.rbegin(), fastest_first.rend(), 0);
  if (integer(0, 1) == 0) std::ranges::shuffle(fastest_first, engine_);
  Strides strides = shape;
  int64_t offset = sometimes() ? integer(1, 3) : 0;
  const int64_t lead = offset;
  int64_t span = 1;
  for (const int dim : fastest_first) {
    strides[dim] = span * (sometimes() ? 2 : 1);
    span = strides[dim] * (std::max<int64_t>(shape[dim], 1) + (sometimes() ? one_of<int64_t>({1, 16}) : 0));
    if (sometimes() && shape[dim] > 0) {
      offset += (shape[dim] - 1) * strides[dim];
      strides[dim] = -strides[dim];
    }
  }
  AnyTensor<> view = zeroed({lead + span}, dtype).as_strided(shape, strides, offset);
  write(view, values);
  return view;
}

std::pair<AnyTensor<>, int64_t> storage_of(const AnyTensor<>& x) {
  if (x.numel() == 0) return {x, 0};
  const int64_t offset = (data_of(x) - data_of(x.as_strided({1}, {1}, 0))) / size_of(x.dtype());
  int64_t last = offset;
  for (int dim = 0; dim < x.ndim(); ++dim) last += (x.size(dim) - 1) * std::max<int64_t>(x.strides()[dim], 0);
  return {x.as_strided({last + 1}, {1}, 0), offset};
}

std::string environment(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

bool under_compute_sanitizer() { return !environment("NV_SANITIZER_INJECTION_PORT_BASE").empty(); }

bool has_data() { return !environment("WICK_TEST_DATA").empty(); }

std::filesystem::path data_file(const std::string& name) {
  return std::filesystem::path(environment("WICK_TEST_DATA")) / name;
}

TemporaryDirectory::TemporaryDirectory() {
  std::string name = (std::filesystem::temp_directory_path() / "wick-test-XXXXXX").string();
  REQUIRE(mkdtemp(name.data()) != nullptr);
  path_ = name;
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}
