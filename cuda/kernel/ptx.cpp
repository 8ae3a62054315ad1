#include "ptx.h"

#include <cxxabi.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <memory>

#include "core/error.h"
#include "core/format_text.h"

namespace wick::detail::cuda {
namespace {

/// Splits PTX into words, directives and single punctuation marks, without its comments and strings.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) {}

  /// Empty at the end.
  std::string_view next() {
    do {
      drop(rest_.find_first_not_of(" \t\r\n"));
    } while (skip("//", "\n") || skip("/*", "*/") || skip("\"", "\""));
    const bool is_mark = rest_.find_first_of("(),[]{};") == 0;
    const std::string_view token = rest_.substr(0, is_mark ? 1 : rest_.find_first_of(" \t\r\n(),[]{};./\"", 1));
    drop(token.size());
    return token;
  }

 private:
  void drop(size_t count) { rest_.remove_prefix(std::min(count, rest_.size())); }

  bool skip(std::string_view opening, std::string_view closing) {
    if (!rest_.starts_with(opening)) return false;
    drop(rest_.find(closing, opening.size()));
    drop(closing.size());
    return true;
  }

  std::string_view rest_;
};

/// Zero if it is not a number.
size_t number(std::string_view text) {
  size_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

/// Reads a list such as `(.param .u64 data, .param .align 4 .b8 options[12])`.
std::vector<PtxParameter> parse_parameters(Tokens& tokens) {
  std::vector<PtxParameter> parameters;
  if (tokens.next() != "(") return parameters;
  for (std::string_view token = tokens.next(); !token.empty() && token != ")"; token = tokens.next()) {
    if (token.size() > 2 && token[0] == '.' && number(token.substr(2)) > 0) {
      parameters.push_back({number(token.substr(2)) / 8, token[1]});
    } else if (token == "[" && !parameters.empty()) {
      parameters.back() = {parameters.back().size * number(tokens.next()), 'b'};
    }
  }
  return parameters;
}

/// Such as "math::scale<float>", or the symbol itself if it is not mangled.
std::string cpp_name(const std::string& symbol) {
  const std::string whole = demangle(symbol);
  std::string_view name = whole;
  if (name.starts_with("void ")) name.remove_prefix(5);
  return std::string(name.substr(0, name.find('(')));
}

}  // namespace

std::string demangle(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                    std::free);
  return text ? text.get() : symbol;
}

PtxEntry find_entry(std::string_view ptx, std::string_view name) {
  std::vector<PtxEntry> matches;
  std::string all;
  Tokens tokens(ptx);
  for (std::string_view token = tokens.next(); !token.empty(); token = tokens.next()) {
    if (token != ".entry") continue;
    PtxEntry entry{std::string(tokens.next()), parse_parameters(tokens)};
    if (entry.symbol == name) return entry;
    all += " " + entry.symbol;
    if (cpp_name(entry.symbol) == name) matches.push_back(std::move(entry));
  }
  if (matches.size() == 1) return matches.front();
  throw CompileError(format_text("Kernel: the PTX has {} kernel called '{}'; its entries are:{}",
                                 matches.empty() ? "no" : "more than one", name, all.empty() ? " none" : all));
}

}  // namespace wick::detail::cuda
