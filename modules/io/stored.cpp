module;

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <optional>
#include <span>

#include "core/array.h"
#include "core/format_text.h"
#include "io/file.h"
#include "io/replacing_file.h"

module wick;

import :stored;

namespace wick::detail {
namespace {

static_assert(std::endian::native == std::endian::little);

/// The buffer doubles as the bytes arrive, from a size that is known to be there.
Array read_bytes(std::string_view operation, ByteSource& input, int64_t size) {
  int doublings = 0;
  while (size >> doublings > std::max<int64_t>(input.stored_size(), 1 << 16)) ++doublings;
  Array bytes{};
  for (; doublings >= 0; --doublings) {
    const Array larger = allocate(operation, {size >> doublings}, DType::UInt8, DeviceId::Cpu);
    std::copy_n(bytes.data, bytes.numel(), larger.data);
    input.read(larger.data + bytes.numel(), larger.numel() - bytes.numel(), "the data");
    bytes = larger;
  }
  return bytes;
}

}  // namespace

void require_elements(std::string_view operation, const ByteSource& input, const Shape& shape, DType dtype) {
  try {
    check_shape(operation, shape, dtype);
  } catch (const ShapeError&) {
    throw IoError(format_text("the size of a {} array of shape {} overflows", dtype, shape));
  }
  input.require(shape.numel() * size_of(dtype), format_text("a {} array of shape {}", dtype, shape));
}

Array read_elements(std::string_view operation, ByteSource& input, const Shape& shape, DType dtype) {
  require_elements(operation, input, shape, dtype);
  const int64_t size = shape.numel() * size_of(dtype);
  Array array = read_bytes(operation, input, size);
  if (dtype == DType::Bool) {
    for (std::byte& byte : std::span(array.data, size)) byte = std::min(byte, std::byte{1});
  }
  array.dtype = dtype;
  return with_layout(operation, array, shape, contiguous_strides(shape));
}

std::optional<Array> Pieces::next() {
  constexpr int64_t most_elements = 1 << 22;
  if (pending_.empty()) return std::nullopt;
  Array piece = pending_.back();
  pending_.pop_back();
  while (piece.numel() > most_elements) {
    piece = squeeze(piece);
    const int64_t half = piece.shape[0] / 2;
    pending_.push_back(slice(piece, 0, {.start = half}));
    piece = slice(piece, 0, {.stop = half});
  }
  return view(contiguous(to_device(piece, DeviceId::Cpu)), {piece.numel()});
}

std::string_view bytes_of(const Array& piece) {
  return {piece.as<char>(), static_cast<size_t>(piece.numel() * piece.element_size())};
}

void write_elements(ReplacingFile& file, const Array& array) {
  for_each_saved_part(array, [&](std::string_view bytes) { file.write(bytes); });
}

}  // namespace wick::detail
