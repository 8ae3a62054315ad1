module;

#include <algorithm>
#include <bit>
#include <format>
#include <span>

#include "backend/array.h"
#include "io/file.h"
#include "io/npy_header.h"

module wick;

namespace wick {
namespace detail {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr uint32_t longest_header = 65535;

NpyHeader read_header(InputFile& file) {
  if (file.remaining() == 0) throw IoError("the file is empty");
  std::string magic(std::min<int64_t>(file.remaining(), std::ssize(npy_magic)), '\0');
  file.read(magic.data(), std::ssize(magic), "the magic string");
  if (magic.starts_with("PK")) throw IoError("it is a zip archive, such as a .npz file, not a .npy file");
  if (!npy_magic.starts_with(magic))
    throw IoError("it is not a .npy file: it does not start with NumPy's magic string");

  std::array<uint8_t, 2> version{};
  file.read(version.data(), 2, "the version");
  if (version[0] < 1 || version[0] > 3 || version[1] != 0) {
    throw IoError(std::format("format version {}.{} is not supported", version[0], version[1]));
  }
  uint32_t length = 0;
  file.read(&length, version[0] == 1 ? 2 : 4, "the header's length");
  if (length > longest_header) {
    throw IoError(std::format("the header is too long: {} bytes, above the limit of {}", length, longest_header));
  }
  std::string text(length, '\0');
  file.read(text.data(), length, "the header");
  return parse_npy_header(text);
}

Array reversed_dims(Array array) {
  std::ranges::reverse(array.shape);
  std::ranges::reverse(array.strides);
  return array;
}

Array read_array(InputFile& file) {
  NpyHeader header = read_header(file);
  try {
    check_shape("header", header.shape, header.dtype);
  } catch (const ShapeError&) {
    throw IoError(std::format("the size of a {} array of shape {} overflows", header.dtype, header.shape));
  }
  const int64_t size = header.shape.numel() * size_of(header.dtype);
  file.require(size, std::format("a {} array of shape {}", header.dtype, header.shape));

  if (header.fortran_order) std::ranges::reverse(header.shape);
  const Array array = allocate("load_npy", header.shape, header.dtype, DeviceId::Cpu);
  file.read(array.data, size, "the data");
  const std::span bytes(array.data, size);
  if (header.big_endian) {
    const int64_t width = size_of(real_dtype(header.dtype));
    for (int64_t start = 0; start < size; start += width) std::ranges::reverse(bytes.subspan(start, width));
  }
  if (header.dtype == DType::Bool) {
    for (std::byte& byte : bytes) byte = std::min(byte, std::byte{1});
  }
  return header.fortran_order ? reversed_dims(array) : array;
}

/// In row-major order, through host copies of a bounded size.
// NOLINTNEXTLINE(misc-no-recursion): each level halves a size
void write_elements(ReplacingFile& file, const Array& array) {
  constexpr int64_t largest_copy = int64_t{64} << 20;
  const int64_t size = array.numel() * array.element_size();
  if (size <= largest_copy) {
    const Array host = contiguous(to_device(array, DeviceId::Cpu));
    file.write(host.data, size);
    return;
  }
  const Array rows = squeeze(array);
  const int64_t half = rows.shape[0] / 2;
  write_elements(file, narrow(rows, 0, 0, half));
  write_elements(file, narrow(rows, 0, half, rows.shape[0] - half));
}

}  // namespace

void save_npy(const Path& path, const Array& array) {
  try {
    const std::string preamble = npy_preamble(array.dtype, array.shape);
    ReplacingFile file(path.string());
    file.write(preamble.data(), std::ssize(preamble));
    write_elements(file, array);
    file.commit();
  } catch (const IoError& cause) {
    throw IoError(std::format("save_npy: cannot write '{}': {}", path.string().c_str(), cause.what()));
  }
}

}  // namespace detail

AnyTensor<Cpu> load_npy(const Path& path) {
  try {
    detail::InputFile file(path.string());
    return AnyTensor<Cpu>(detail::read_array(file));
  } catch (const IoError& cause) {
    throw IoError(std::format("load_npy: cannot read '{}': {}", path.string().c_str(), cause.what()));
  }
}

}  // namespace wick
