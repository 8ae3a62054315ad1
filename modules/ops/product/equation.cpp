// Reads the equation of einsum.
module;

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/array.h"
#include "core/error.h"
#include "core/format_text.h"

module wick;

import :contraction;

namespace wick::detail {
namespace {

[[noreturn]] void refuse(std::string_view equation, std::string_view fault) {
  throw ValueError(format_text("einsum: \"{}\" {}", equation, fault));
}

/// The text for one operand, or for the result.
struct Subscripts {
  std::string letters;
  std::optional<size_t> ellipsis;  ///< how many letters come before it

  Subscripts(std::string_view equation, std::string_view text) {
    for (; !text.empty(); text.remove_prefix(1)) {
      const char next = text.front();
      if ((next >= 'a' && next <= 'z') || (next >= 'A' && next <= 'Z')) {
        letters.push_back(next);
      } else if (text.starts_with("...")) {
        if (ellipsis) refuse(equation, "has two ellipses in one term");
        ellipsis = letters.size();
        text.remove_prefix(2);
      } else if (next != ' ') {
        refuse(equation, format_text("has neither a letter from a to z or A to Z nor \"...\" at \"{}\"", text));
      }
    }
  }

  /// Ellipses are aligned at their ends.
  Labels labels(int64_t in_ellipsis) const {
    const size_t before = ellipsis.value_or(0);
    Labels all(letters.substr(0, before));
    for (int64_t left = ellipsis ? in_ellipsis : 0; left > 0; --left) all.push_back(label_count - left);
    for (const char letter : letters.substr(before)) all.push_back(letter);
    return all;
  }
};

std::string name_of_label(int64_t label) {
  return label < first_of_ellipsis ? format_text("'{}'", static_cast<char>(label)) : "a dimension of \"...\"";
}

std::vector<Labels> read_inputs(std::string_view equation, std::string_view text, std::span<const Array> operands) {
  const auto terms = static_cast<size_t>(std::ranges::count(text, ',')) + 1;
  if (terms != operands.size()) refuse(equation, format_text("is for {} operands, got {}", terms, operands.size()));
  if (terms > most_operands) refuse(equation, format_text("has more than {} operands", most_operands));
  std::vector<Labels> inputs;
  for (const Array& operand : operands) {
    const std::string_view term = text.substr(0, text.find(','));
    text.remove_prefix(std::min(term.size() + 1, text.size()));
    const Subscripts subscripts(equation, term);
    const int64_t unnamed = operand.ndim() - std::ssize(subscripts.letters);
    if (unnamed < 0 || (unnamed > 0 && !subscripts.ellipsis)) {
      throw ShapeError(format_text("einsum: \"{}\" names {} dimensions, but operand {} has the shape {}", term,
                                   subscripts.letters.size(), inputs.size(), operand.shape));
    }
    inputs.push_back(subscripts.labels(unnamed));
  }
  return inputs;
}

}  // namespace

LabelSet set_of(const Labels& labels) {
  LabelSet set;
  for (const int64_t label : labels) set.set(label);
  return set;
}

Equation::Equation(std::string_view text, std::span<const Array> operands) {
  const size_t arrow = text.find("->");
  inputs = read_inputs(text, text.substr(0, arrow), operands);
  sizes.fill(1);
  std::array<int, label_count> uses{};
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Labels& labels = inputs[index];
    const Shape& shape = operands[index].shape;
    for (int dim = 0; dim < labels.size(); ++dim) {
      int64_t& size = sizes.at(labels[dim]);
      const int64_t in_operand = shape[std::ranges::find(labels, labels[dim]) - labels.begin()];
      if (shape[dim] != in_operand || (size != 1 && shape[dim] != 1 && shape[dim] != size)) {
        throw ShapeError(format_text("einsum: in \"{}\", {} has the size {}, but {} in operand {}, of the shape {}",
                                     text, name_of_label(labels[dim]), shape[dim] != in_operand ? in_operand : size,
                                     shape[dim], index, shape));
      }
      if (shape[dim] != 1) size = shape[dim];
      ++uses.at(labels[dim]);
    }
  }

  Subscripts result(text, arrow == std::string_view::npos ? "..." : text.substr(arrow + 2));
  for (char letter = 'A'; letter <= 'z' && arrow == std::string_view::npos; ++letter) {
    if (uses.at(letter) == 1) result.letters.push_back(letter);
  }
  for (const char letter : result.letters) {
    if (uses.at(letter) == 0) refuse(text, format_text("has '{}' in its result, but in no operand", letter));
    if (std::ranges::count(result.letters, letter) > 1)
      refuse(text, format_text("has '{}' twice in its result", letter));
  }
  const int64_t unnamed =
      std::count_if(uses.begin() + first_of_ellipsis, uses.end(), [](int count) { return count > 0; });
  if (std::ssize(result.letters) + (result.ellipsis ? unnamed : 0) > Shape::max_size)
    throw ShapeError(format_text("einsum: the result would have more than {} dimensions", Shape::max_size));
  output = result.labels(unnamed);
}

Shape Equation::shape_of(const Labels& labels) const {
  Shape shape = labels;
  for (int64_t& size : shape) size = sizes.at(size);
  return shape;
}

}  // namespace wick::detail
