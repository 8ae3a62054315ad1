module;

#include <map>

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/array.h"
#include "io/file.h"

module wick;

import :stored;

namespace wick {
namespace detail {

void Members::add(const std::string& name, size_t number) {
  const auto [place, is_new] = numbers_.emplace(name, number);
  if (is_new) {
    names_.push_back(name);
  } else {
    place->second.reset();
  }
}

Array Members::at(std::string_view name) const {
  return on_file(operation_, "cannot read " + excerpt(name) + " from", path_, [&] {
    const auto found = numbers_.find(name);
    if (found == numbers_.end()) throw IoError("it has no tensor of that name");
    const std::optional<size_t> number = found->second;
    if (!number) throw IoError("it has several tensors of that name");

    return read(*number);
  });
}

void check_distinct(const NamedTensors& tensors) {
  std::set<std::string_view> seen;
  for (const std::string& name : tensors.names()) {
    if (!seen.insert(name).second) throw IoError("the name " + excerpt(name) + " is given twice");
  }
}

}  // namespace detail

std::vector<std::string> TensorFile::names() const { return members_->names(); }
bool TensorFile::contains(std::string_view name) const { return members_->contains(name); }
AnyTensor<Cpu> TensorFile::at(std::string_view name) const { return AnyTensor<Cpu>(members_->at(name)); }
Metadata TensorFile::metadata() const { return members_->metadata; }

NamedTensors::NamedTensors() = default;
NamedTensors::NamedTensors(NamedTensors&& other) noexcept = default;
NamedTensors::~NamedTensors() = default;

NamedTensors::NamedTensors(std::initializer_list<Entry> entries) {
  for (const Entry& entry : entries) add(entry);
}

void NamedTensors::add(const Entry& entry) {
  names_.emplace_back(entry.name);
  arrays_.add(entry.array);
}

}  // namespace wick
