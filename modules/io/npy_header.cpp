#include "npy_header.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "core/error.h"

namespace wick::detail {
namespace {

constexpr uint32_t longest_header = 65535;

/// In the order of DType. The digits count bytes, and BFloat16 has no code.
constexpr std::array<std::string_view, dtype_count> type_codes{"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4",
                                                               "u8", "f2", "",   "f4", "f8", "c8", "c16"};

void parse_descr(std::string_view descr, NpyHeader& header) {
  header.big_endian = descr.starts_with('>');
  const std::string_view code = descr.substr(std::min(descr.find_first_not_of("<>|="), descr.size()));
  const auto* found = std::ranges::find(type_codes, code);
  if (!code.empty() && found != type_codes.end()) {
    header.dtype = static_cast<DType>(found - type_codes.begin());
    return;
  }
  const std::map<std::string_view, std::string_view> kinds{
      {"O", "pickled Python objects"}, {"S", "byte strings"}, {"U", "Unicode strings"}, {"V", "raw bytes"},
      {"M", "dates and times"},        {"m", "time spans"},   {"f", "long doubles"},    {"c", "complex long doubles"}};
  const auto kind = kinds.find(code.substr(0, 1));
  throw IoError("the dtype " + excerpt(descr) + (kind == kinds.end() ? "" : " (" + std::string(kind->second) + ")") +
                " is not supported");
}

class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  NpyHeader parse() {
    NpyHeader header;
    std::set<std::string_view> missing{"descr", "fortran_order", "shape"};
    expect("{");
    parse_items("}", [&] {
      const std::string_view key = parse_string();
      if (missing.erase(key) == 0) throw IoError("the header has an unknown or repeated key " + excerpt(key));
      expect(":");
      if (key == "descr") {
        if (accept("[")) throw IoError("a structured dtype (a list of fields) is not supported");
        parse_descr(parse_string(), header);
      } else if (key == "fortran_order") {
        header.fortran_order = accept("True");
        if (!header.fortran_order) expect("False");
      } else {
        expect("(");
        parse_items(")", [&] { parse_size(header.shape); });
      }
    });
    if (!missing.empty()) throw IoError("the header lacks the key " + excerpt(*missing.begin()));
    skip_space();
    if (!rest_.empty()) fail("its end");
    return header;
  }

 private:
  [[noreturn]] void fail(std::string_view expected) const {
    throw IoError("the header is malformed: expected " + std::string(expected) + " at " + excerpt(rest_));
  }

  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(excerpt(token));
  }

  /// Items separated by commas, the last comma being optional.
  template <class ParseItem>
  void parse_items(std::string_view closing, const ParseItem& parse_item) {
    while (!accept(closing)) {
      parse_item();
      if (accept(",")) continue;
      expect(closing);
      return;
    }
  }

  std::string_view parse_string() {
    skip_space();
    const size_t end =
        rest_.starts_with('\'') || rest_.starts_with('"') ? rest_.find(rest_[0], 1) : std::string_view::npos;
    if (end == std::string_view::npos) fail("a string");
    const std::string_view text = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void parse_size(Shape& shape) {
    int64_t size = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
    if (error == std::errc::result_out_of_range) throw IoError("a size overflows in the shape at " + excerpt(rest_));
    if (error != std::errc{} || size < 0) fail("a size of 0 or more");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // as Python 2 wrote long integers
    if (shape.size() == Shape::max_size) {
      throw IoError("the shape has more than " + std::to_string(Shape::max_size) + " dimensions");
    }
    shape.push_back(size);
  }

  std::string_view rest_;
};

}  // namespace

NpyHeader read_npy_header(ByteSource& input) {
  const std::string magic =
      input.read_text(std::min<int64_t>(input.remaining(), std::ssize(npy_magic)), "the magic string");
  if (magic.starts_with("PK")) throw IoError("it is a zip archive, such as a .npz file, not a .npy file");
  if (!npy_magic.starts_with(magic))
    throw IoError("it is not a .npy file: it does not start with NumPy's magic string");

  std::array<uint8_t, 2> version{};
  input.read(version.data(), 2, "the version");
  if (version[0] < 1 || version[0] > 3 || version[1] != 0) {
    throw IoError("format version " + std::to_string(version[0]) + "." + std::to_string(version[1]) +
                  " is not supported");
  }
  uint32_t length = 0;
  input.read(&length, version[0] == 1 ? 2 : 4, "the header's length");
  if (length > longest_header) {
    throw IoError("the header is too long: " + std::to_string(length) + " bytes, above the limit of " +
                  std::to_string(longest_header));
  }
  return HeaderParser(input.read_text(length, "the header")).parse();
}

std::string npy_preamble(DType dtype, const Shape& shape) {
  const std::string code(type_codes.at(static_cast<size_t>(dtype)));
  if (code.empty()) throw IoError("the .npy format has no " + std::string(name_of(dtype)) + "; cast to float first");
  const std::string sizes = to_string(shape);
  std::string dict = "{'descr': '" + ((size_of(dtype) == 1 ? "|" : "<") + code) +
                     "', 'fortran_order': False, 'shape': (" + sizes.substr(1, sizes.size() - 2) +
                     (shape.size() == 1 ? "," : "") + "), }";

  // After the magic come the version and the length. Padding aligns the data to 64 bytes.
  const size_t before_dict = npy_magic.size() + 4;
  dict.resize(ceil_div(before_dict + dict.size() + 1, 64) * 64 - before_dict, ' ');
  dict.back() = '\n';
  return std::string(npy_magic) +
         std::string{1, 0, static_cast<char>(dict.size() & 0xff), static_cast<char>(dict.size() >> 8)} + dict;
}

}  // namespace wick::detail
