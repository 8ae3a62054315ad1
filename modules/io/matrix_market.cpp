module;

#include <charconv>
#include <optional>
#include <string>
#include <variant>

#include "backend/function_id.h"
#include "backend/sparse.h"
#include "core/dispatch.h"
#include "core/format_text.h"
#include "io/file.h"
#include "io/market_text.h"
#include "io/replacing_file.h"

module wick;

import :stored;

namespace wick::detail {
namespace {

constexpr std::string_view saving = "save_matrix_market";

template <class T>
Array as_array(const std::vector<T>& elements) {
  return from_elements(elements.data(), std::ssize(elements), dtype_of<T>, DeviceId::Cpu);
}

SparseArray parse_matrix(std::string_view text, DType dtype) {
  const MarketValues whole = dtype == DType::UInt64 ? MarketValues::Unsigned : MarketValues::Signed;
  const MarketMatrix matrix = parse_matrix_market(text, kind_of(dtype) < Kind::Real ? whole : MarketValues::AsListed);
  return {{matrix.rows, matrix.columns},
          as_array(matrix.positions),
          std::visit([](const auto& values) { return as_array(values); }, matrix.values),
          false};
}

SparseArray add_repeats(SparseArray entries) {
  const SparseArray distinct = coalesce(entries);
  if (kind_of(entries.values.dtype) != Kind::Integer || distinct.values.numel() == entries.values.numel())
    return distinct;
  // A sum that has wrapped is 2^64 away from the same sum in doubles.
  entries.values = cast(entries.values, DType::Float64);
  if (!allclose(coalesce(entries).values, distinct.values, {.rtol = 0, .atol = 0x1p62}))
    throw IoError("repeated entries add up to more than 64 bits hold");
  return distinct;
}

/// The dtype that holds every value of this one, and that the file's field stands for.
DType field_dtype(DType dtype) {
  if (kind_of(dtype) >= Kind::Real) return promote(dtype, DType::Float64);
  return dtype == DType::UInt64 ? dtype : DType::Int64;
}

std::string banner(std::string_view format, const Shape& shape, DType dtype) {
  if (shape.size() != 2)
    throw ShapeError(format_text("{}: a matrix must have 2 dimensions, got the shape {}", saving, shape));
  constexpr std::array fields{"integer", "integer", "real", "complex"};
  return format_text("%%MatrixMarket matrix {} {} general\n{} {}", format,
                     dtype == DType::UInt64 ? "unsigned-integer" : fields.at(static_cast<size_t>(kind_of(dtype))),
                     shape[0], shape[1]);
}

/// The shortest text that reads back as the number, and a space.
template <class Number>
void append(std::string& text, Number number) {
  std::array<char, 32> digits;
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr) += ' ';
}

/// A line for each value of a host vector, which starts with its indices if there are `positions`.
void write_lines(ReplacingFile& file, const Array& values, const int64_t* positions, int64_t columns) {
  const Array wide = cast(values, field_dtype(values.dtype));
  const int64_t parts = kind_of(wide.dtype) == Kind::Complex ? 2 : 1;
  visit_dtype(Types<int64_t, uint64_t, double>{}, real_dtype(wide.dtype), [&]<class Part>(Tag<Part>) {
    std::string line;
    for (int64_t entry = 0; entry < wide.numel(); ++entry, line.clear()) {
      if (positions != nullptr) {
        append(line, positions[entry] / columns + 1);
        append(line, positions[entry] % columns + 1);
      }
      for (int64_t part = 0; part < parts; ++part) append(line, wide.as<Part>()[entry * parts + part]);
      line.back() = '\n';
      file.write(line);
    }
  });
}

/// Integers must keep their values, and other numbers must not overflow.
Expression is_lost(const Array& converted, const Array& listed) {
  if (kind_of(converted.dtype) < Kind::Real) return deferred<fn::NotEqual>(converted, listed);
  return deferred<fn::Less>(deferred<fn::Isfinite>(converted), deferred<fn::Isfinite>(listed));
}

}  // namespace

SparseArray load_matrix_market(const Path& path, DType dtype) {
  return reading("load_matrix_market", path, [&] {
    InputFile file(path.string());
    const std::string text = file.read_text(file.remaining(), "the text");
    const SparseArray listed = add_repeats(parse_matrix(text, dtype));
    SparseArray converted = cast(listed, dtype);
    const bool drops_parts = kind_of(listed.values.dtype) == Kind::Complex && kind_of(dtype) != Kind::Complex;
    if (drops_parts) throw IoError(format_text("its values are complex, and {} was asked for", dtype));
    if (const Expression lost = is_lost(converted.values, listed.values); item_of<bool>(any(lost, {}))) {
      const auto first = item_of<int64_t>(place_of_extreme("load_matrix_market", End::Largest, lost, {}));
      throw IoError(format_text("line {}: it has a value that {} does not hold",
                                line_of_position(text, listed.positions.as<int64_t>()[first]), dtype));
    }
    return converted;
  });
}

void save_matrix_market(const Path& path, const SparseArray& matrix) {
  writing(saving, path, [&](ReplacingFile& file) {
    const SparseArray distinct = coalesce(matrix);
    file.write(
        format_text("{} {}\n", banner("coordinate", matrix.shape, matrix.values.dtype), distinct.values.numel()));
    Pieces values(distinct.values);
    Pieces positions(distinct.positions);
    while (true) {
      const auto [some_values, their_positions] = std::pair(values.next(), positions.next());
      if (!some_values || !their_positions) return;
      write_lines(file, *some_values, their_positions->as<int64_t>(), matrix.shape[1]);
    }
  });
}

void save_matrix_market(const Path& path, const CompressedRows& matrix) { save_matrix_market(path, to_coo(matrix)); }

void save_matrix_market(const Path& path, const Array& matrix) {
  writing(saving, path, [&](ReplacingFile& file) {
    file.write(banner("array", matrix.shape, matrix.dtype) + "\n");
    for (Pieces columns(transpose(matrix, 0, 1)); const auto piece = columns.next();)
      write_lines(file, *piece, nullptr, 0);
  });
}

}  // namespace wick::detail
