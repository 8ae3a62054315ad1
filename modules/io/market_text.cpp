#include "market_text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string>

#include "core/error.h"
#include "file.h"

namespace wick::detail {
namespace {

enum class Format : uint8_t { Coordinate, Array };
enum class Field : uint8_t { Real, Double, Complex, Integer, Unsigned, Pattern };
enum class Symmetry : uint8_t { General, Symmetric, Skew, Hermitian };

std::string lower_case(std::string_view word) {
  std::string lower(word);
  for (char& letter : lower) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return lower;
}

template <class Number>
std::optional<Number> whole_word_as(std::string_view word) {
  Number number{};
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  return error == std::errc{} && end == word.data() + word.size() ? std::optional(number) : std::nullopt;
}

/// Also the rarer spellings: Fortran's "1D3", an integer's "1e+16", and numbers that round to zero.
/// A long double has the digits of any integer.
template <class Number>
std::optional<Number> unusual_number(std::string_view word) {
  std::string spelling = lower_case(word);
  std::ranges::replace(spelling, 'd', 'e');
  const std::optional<long double> exact = whole_word_as<long double>(spelling);
  if constexpr (std::floating_point<Number>) {
    if (const auto number = whole_word_as<Number>(spelling)) return number;
    return exact && std::abs(*exact) < 1 ? exact : std::nullopt;
  } else {
    using Limits = std::numeric_limits<Number>;
    const bool fits = exact && *exact == std::trunc(*exact) && *exact >= Limits::min() && *exact <= Limits::max();
    return fits ? std::optional(static_cast<Number>(*exact)) : std::nullopt;
  }
}

/// The words of a text, line by line. Lines end in LF, CRLF or CR.
class Words {
 public:
  explicit Words(std::string_view text) : rest_(text) {}

  /// Moves to the next line that is not blank. False at the end.
  bool next_line() {
    for (line_ = {}; line_.empty() && !rest_.empty(); skip_space()) {
      line_ = take_until(rest_, [](char letter) { return letter == '\n' || letter == '\r'; });
      rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<size_t>(1, rest_.size()));
      ++line_number_;
    }
    return !line_.empty();
  }

  /// As `next_line`, past comments too.
  bool next_data_line() {
    while (next_line()) {
      if (!line_.starts_with('%')) return true;
    }
    return false;
  }

  std::string_view word(std::string_view expected) {
    if (line_.empty()) fail("expected " + std::string(expected) + ", but the line ends");
    const std::string_view found = take_until(line_, is_space);
    skip_space();
    return found;
  }

  template <class Number>
  Number number(std::string_view expected) {
    const std::string_view found = word(expected);
    const std::string_view digits = found.substr(found.starts_with('+') && !found.starts_with("+-") ? 1 : 0);
    std::optional<Number> parsed = whole_word_as<Number>(digits);
    if (!parsed) parsed = unusual_number<Number>(digits);
    if (!parsed && std::floating_point<Number> && unusual_number<long double>(digits))
      fail("the value " + excerpt(found) + " overflows a double");
    if (!parsed) fail("expected " + std::string(expected) + ", got " + excerpt(found));
    return *parsed;
  }

  /// The position of the next word among the choices, in any letter case.
  template <class Choice>
  Choice choice(std::string_view expected, std::initializer_list<std::string_view> choices) {
    const std::string_view found = word(expected);
    const auto* chosen = std::ranges::find(choices, lower_case(found));
    if (chosen == choices.end()) fail("expected " + std::string(expected) + ", got " + excerpt(found));
    return static_cast<Choice>(chosen - choices.begin());
  }

  bool has_word() const { return !line_.empty() && !line_.starts_with('%'); }
  int64_t line_number() const { return line_number_; }

  void end_line() const {
    if (has_word()) fail("expected the line to end, got " + excerpt(line_));
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw IoError("line " + std::to_string(line_number_) + ": " + cause);
  }

 private:
  static bool is_space(char letter) { return letter == ' ' || letter == '\t'; }

  template <class IsEnd>
  static std::string_view take_until(std::string_view& text, IsEnd is_end) {
    const std::string_view taken(text.begin(), std::ranges::find_if(text, is_end));
    text.remove_prefix(taken.size());
    return taken;
  }

  void skip_space() {
    take_until(line_, [](char letter) { return !is_space(letter); });
  }

  std::string_view rest_;
  std::string_view line_;
  int64_t line_number_ = 0;
};

class MarketParser {
 public:
  /// With a position to seek, it stops at the first line that adds to that element.
  explicit MarketParser(std::string_view text, int64_t sought = -1) : words_(text), sought_(sought) {}

  int64_t line_number() const { return words_.line_number(); }

  MarketMatrix parse(MarketValues wanted) {
    parse_banner();
    parse_sizes();
    const bool is_real = field_ == Field::Real || field_ == Field::Double;
    if (field_ == Field::Complex) {
      parse_entries<std::complex<double>>();
    } else if (field_ == Field::Unsigned || (is_real && wanted == MarketValues::Unsigned)) {
      parse_entries<uint64_t>();
    } else if (!is_real || wanted == MarketValues::Signed) {
      parse_entries<int64_t>();
    } else {
      parse_entries<double>();
    }
    return std::move(matrix_);
  }

 private:
  void parse_banner() {
    const std::string mark = words_.next_line() ? lower_case(words_.word("the banner")) : "";
    if (mark != "%%matrixmarket" && mark != "%matrixmarket")
      throw IoError("it is not a Matrix Market file: it does not start with %%MatrixMarket");
    words_.choice<int>("'matrix'", {"matrix"});
    format_ = words_.choice<Format>("'coordinate' or 'array'", {"coordinate", "array"});
    field_ = words_.choice<Field>("'real', 'complex', 'integer' or 'pattern'",
                                  {"real", "double", "complex", "integer", "unsigned-integer", "pattern"});
    symmetry_ = words_.choice<Symmetry>("'general', 'symmetric', 'skew-symmetric' or 'hermitian'",
                                        {"general", "symmetric", "skew-symmetric", "hermitian"});
    words_.end_line();
    if (field_ == Field::Pattern && format_ == Format::Array) words_.fail("an array cannot be a pattern");
  }

  int64_t parse_size(std::string_view expected) {
    const auto size = words_.number<int64_t>(expected);
    if (size < 0) words_.fail(std::string(expected) + " is negative");
    return size;
  }

  void parse_sizes() {
    if (!words_.next_data_line()) throw IoError("the file is truncated: it has no line of sizes");
    const int64_t rows = matrix_.rows = parse_size("the number of rows");
    matrix_.columns = parse_size("the number of columns");
    if (__builtin_mul_overflow(rows, matrix_.columns, &count_))
      words_.fail("the matrix has more than 2^63 - 1 elements");
    if (symmetry_ != Symmetry::General) {
      if (rows != matrix_.columns) words_.fail("a matrix with a symmetry must be square");
      count_ = (count_ - rows) / 2 + (symmetry_ == Symmetry::Skew ? 0 : rows);
    }
    if (format_ == Format::Coordinate) count_ = parse_size("the number of entries");
    words_.end_line();
  }

  int64_t parse_index(std::string_view name, int64_t size) {
    const auto index = words_.number<int64_t>(name);
    if (index < 1 || index > size)
      words_.fail(std::string(name) + " must be from 1 to " + std::to_string(size) + ", got " + std::to_string(index));
    return index - 1;
  }

  template <class Value>
  Value parse_value() {
    if constexpr (std::integral<Value>) {
      if (field_ != Field::Pattern) return words_.number<Value>("an integer of 64 bits");
      // Some collections list values under this banner, which other readers pass over.
      while (words_.has_word()) words_.number<double>("a number");
      return 1;
    } else if constexpr (std::floating_point<Value>) {
      return words_.number<double>("a real number");
    } else {
      return {words_.number<double>("a real part"), words_.number<double>("an imaginary part")};
    }
  }

  template <class Value>
  Value mirror_image(Value value) const {
    if constexpr (std::same_as<Value, std::complex<double>>) {
      if (symmetry_ == Symmetry::Hermitian) return std::conj(value);
    }
    if (symmetry_ != Symmetry::Skew) return value;
    if constexpr (std::integral<Value>) {
      if (Value negative{}; __builtin_sub_overflow(0, value, &negative))
        words_.fail("the value has no negative in its type");
    }
    return -value;
  }

  /// An array lists each column from this row down.
  int64_t first_row(int64_t column) const {
    return symmetry_ == Symmetry::General ? 0 : column + (symmetry_ == Symmetry::Skew ? 1 : 0);
  }

  void check_one_triangle(bool is_lower) {
    if (lists_lower_.value_or(is_lower) != is_lower)
      words_.fail("the banner names a symmetry, but entries are listed on both sides of the diagonal");
    lists_lower_ = is_lower;
  }

  template <class Value>
  void parse_entries() {
    auto& values = matrix_.values.emplace<std::vector<Value>>();
    const auto add = [&](int64_t i, int64_t j, Value value) {
      matrix_.positions.push_back(i * matrix_.columns + j);
      values.push_back(value);
    };
    int64_t row = first_row(0) - 1;
    int64_t column = 0;
    for (int64_t entry = 0; entry < count_; ++entry) {
      if (!words_.next_data_line()) {
        throw IoError("the file is truncated: it has " + std::to_string(entry) + " of its " + std::to_string(count_) +
                      " entries");
      }
      if (format_ == Format::Coordinate) {
        row = parse_index("the row", matrix_.rows);
        column = parse_index("the column", matrix_.columns);
      } else if (++row == matrix_.rows) {
        row = first_row(++column);
      }
      const auto value = parse_value<Value>();
      words_.end_line();
      add(row, column, value);
      const bool is_mirrored = symmetry_ != Symmetry::General;
      if (matrix_.positions.back() == sought_ || (is_mirrored && column * matrix_.columns + row == sought_)) return;
      if (row == column || !is_mirrored) continue;
      check_one_triangle(row > column);
      add(column, row, mirror_image(value));
    }
    if (words_.next_data_line())
      words_.fail("there are more entries than the " + std::to_string(count_) + " that were declared");
  }

  Words words_;
  int64_t sought_;
  Format format_{};
  Field field_{};
  Symmetry symmetry_{};
  int64_t count_ = 0;
  std::optional<bool> lists_lower_;
  MarketMatrix matrix_;
};

std::string_view plain_text(std::string_view text) {
  if (text.starts_with("\x1f\x8b")) throw IoError("it is compressed with gzip; unpack it first");
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) throw IoError("it is in UTF-16; save it as UTF-8");
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  return text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

}  // namespace

MarketMatrix parse_matrix_market(std::string_view text, MarketValues wanted) {
  return MarketParser(plain_text(text)).parse(wanted);
}

int64_t line_of_position(std::string_view text, int64_t position) {
  MarketParser parser(plain_text(text), position);
  parser.parse(MarketValues::AsListed);
  return parser.line_number();
}

}  // namespace wick::detail
