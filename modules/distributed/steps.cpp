module;

#include <algorithm>
#include <bit>
#include <format>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "backend/distributed.h"
#include "backend/run.h"
#include "core/error.h"
#include "core/format_text.h"
#include "portable/hash.h"

module wick.distributed;

import :steps;

namespace wick::detail {
namespace {

using backend::Message;

int64_t row_bytes(const Array& x) { return row_size(x.shape) * x.element_size(); }

/// One for each rank, or only for those that have bytes.
std::vector<Message> messages_of(const World& world, const Starts& starts, int64_t bytes, bool keeps_empty) {
  std::vector<Message> messages;
  for (int rank = 0; rank < world.size(); ++rank) {
    if (keeps_empty || starts.count(rank) * bytes > 0)
      messages.push_back({rank, starts[rank] * bytes, starts.count(rank) * bytes});
  }
  return messages;
}

int64_t bytes_of_others(const World& world, std::span<const Message> messages) {
  int64_t bytes = 0;
  for (const Message& message : messages) bytes += message.rank == world.rank() ? 0 : message.bytes;
  return bytes;
}

Array exchange_messages(const World& world, const Array& x, std::span<const Message> outgoing, int64_t rows,
                        std::span<const Message> incoming) {
  Communicator& ranks = world.erased();
  const Array source = outgoing.empty() ? x : contiguous(x);
  Array target = allocate_rows(x, rows);
  backend::run(x.device, backend::Exchange{ranks, source, outgoing, target, incoming});
  ranks.traffic.sent += bytes_of_others(world, outgoing);
  ranks.traffic.received += bytes_of_others(world, incoming);
  return target;
}

void append(std::string& list, const std::string& item) { list += (list.empty() ? "" : ", ") + item; }

}  // namespace

Starts Starts::of_counts(std::span<const int64_t> counts) {
  std::vector<int64_t> starts{0};
  for (const int64_t count : counts) {
    int64_t next = 0;
    if (__builtin_add_overflow(starts.back(), count, &next)) throw ShapeError("the count of all ranks' rows overflows");
    starts.push_back(next);
  }
  Starts made;
  made.starts_ = std::make_shared<std::vector<int64_t>>(std::move(starts));
  return made;
}

Starts Starts::balanced(int64_t rows, int ranks) {
  std::vector<int64_t> counts(ranks, rows / ranks);
  std::fill_n(counts.begin(), rows % ranks, rows / ranks + 1);
  return of_counts(counts);
}

int64_t Starts::operator[](int rank) const { return (*starts_)[rank]; }
int64_t Starts::total() const { return starts_->back(); }
bool Starts::operator==(const Starts& other) const { return *starts_ == *other.starts_; }

Shape Shards::shape() const {
  Shape whole = local.shape;
  whole[0] = starts.total();
  return whole;
}

Call::Call(const World& world, std::string_view operation) : ranks_(world.erased()), operation_(operation) {
  signature_.operation = operation;
}

Call& Call::with(const Shards& x) {
  is_mixed_ |= &x.world.erased() != &ranks_;
  if (ranks_.size == 1) return *this;
  uint64_t hash = 0;
  for (int rank = 0; rank < x.world.size(); ++rank) hash = mix_bits(hash + x.starts[rank]);
  Array whole = x.local;
  whole.shape = x.shape();
  return with(whole, 0).with("shards", format_text("#{:x}", hash));
}

Call& Call::with(const Array& x, int first_dim) {
  if (ranks_.size == 1) return *this;
  append(signature_.dtypes, to_string(x.dtype));
  std::string sizes;
  for (int dim = 0; dim < x.ndim(); ++dim) append(sizes, dim < first_dim ? "any" : std::to_string(x.shape[dim]));
  append(signature_.shapes, "[" + sizes + "]");
  return with("device", device_name(x.device).substr(0, device_name(x.device).find(':')));
}

Call& Call::with(std::string_view name, const std::string& value) {
  append(signature_.options, format_text("{} {}", name, value));
  return *this;
}

void Call::refuse_mixed() { throw ValueError("the operands belong to different worlds"); }

std::string name_of(Reduce reduce) {
  return std::array{"Sum", "Mean", "Prod", "Min", "Max"}.at(static_cast<size_t>(reduce));
}

void agree_on_values(const World& world, std::string_view operation, std::string_view name, const Array& x) {
  uint64_t hash = 0;
  for_each_saved_part(x, [&](std::string_view bytes) { hash = mix_bits(hash + std::hash<std::string_view>{}(bytes)); });
  world.erased().agree({std::string(operation), {}, {}, format_text("{} #{:x}", name, hash)});
}

int64_t row_size(const Shape& shape) { return Shape(std::span(shape).subspan(1)).numel(); }

Array allocate_rows(const Array& x, int64_t rows) {
  Shape shape = x.shape;
  shape[0] = rows;
  return allocate("World", shape, x.dtype, x.device);
}

Array exchange(const World& world, const Array& x, const Starts& outgoing, const Starts& incoming) {
  if (world.size() == 1) return clone(x);
  return exchange_messages(world, x, messages_of(world, outgoing, row_bytes(x), false), incoming.total(),
                           messages_of(world, incoming, row_bytes(x), false));
}

Starts incoming_rows(const World& world, const Starts& outgoing) {
  std::vector<int64_t> counts(world.size());
  for (int rank = 0; rank < world.size(); ++rank) counts[rank] = outgoing.count(rank);
  return Starts::of_counts(world.erased().all_to_all(counts));
}

Array pass_rows(const World& world, const Array& x, int to, int from, int64_t rows) {
  const Message outgoing{to, 0, x.shape[0] * row_bytes(x)};
  const Message incoming{from, 0, rows * row_bytes(x)};
  const auto if_any = [](const Message& message) {
    return std::span(&message, message.rank >= 0 && message.bytes > 0 ? 1 : 0);
  };
  return exchange_messages(world, x, if_any(outgoing), rows, if_any(incoming));
}

Array gather_rows(const World& world, const Array& x, const Starts& starts) {
  if (world.size() == 1) return clone(x);
  Communicator& ranks = world.erased();
  Array all = allocate_rows(x, starts.total());
  if (all.numel() == 0) return all;
  const std::vector<Message> parts = messages_of(world, starts, row_bytes(x), true);
  backend::run(x.device, backend::AllGather{ranks, contiguous(x), all, parts});
  ranks.traffic.sent += parts[ranks.rank].bytes;
  ranks.traffic.received += bytes_of_others(world, parts);
  return all;
}

Array copy_from(const World& world, int root, const Array& x, const Shape& shape) {
  Communicator& ranks = world.erased();
  Array copy = ranks.rank == root ? clone(x) : allocate("broadcast", shape, x.dtype, x.device);
  if (ranks.size == 1 || copy.numel() == 0) return copy;
  backend::run(x.device, backend::Broadcast{ranks, copy, root});
  (ranks.rank == root ? ranks.traffic.sent : ranks.traffic.received) += copy.numel() * copy.element_size();
  return copy;
}

Shards shards_of(const World& world, Array local) {
  const int64_t rows = local.shape[0];
  Shards shards{world, std::move(local),
                Starts::of_counts(world.size() == 1 ? std::vector{rows} : world.erased().all_gather(rows))};
  check_shape("shard", shards.shape(), shards.local.dtype);
  return shards;
}

Shards with_starts(const Shards& x, const Starts& starts) {
  if (x.starts == starts) return x;
  const World& world = x.world;
  const auto shared_rows = [&](const Starts& own, const Starts& others) {
    std::vector<int64_t> counts(world.size());
    for (int rank = 0; rank < world.size(); ++rank) {
      counts[rank] = std::max<int64_t>(
          std::min(own[world.rank() + 1], others[rank + 1]) - std::max(own[world.rank()], others[rank]), 0);
    }
    return Starts::of_counts(counts);
  };
  return {world, exchange(world, x.local, shared_rows(x.starts, starts), shared_rows(starts, x.starts)), starts};
}

Tree::Link Tree::link_at(int span) const {
  const int rank = world_.rank();
  if (rank % span != 0) return {};
  return rank / span % 2 == 1 ? Link{.parent = rank - span}
                              : Link{.child = span < world_.size() - rank ? rank + span : -1};
}

int64_t Tree::rows_of(int first, int span) const {
  return first < 0 ? 0 : std::min(starts_[first + std::min(span, world_.size() - first)] - starts_[first], most_rows_);
}

void Tree::ascend(std::vector<Array>& own, FunctionRef<void(const std::vector<Array>&)> merge) const {
  for (int span = 1; span < world_.size(); span *= 2) {
    const auto [parent, child] = link_at(span);
    std::vector<Array> of_child;
    of_child.reserve(own.size());
    for (const Array& array : own) of_child.push_back(pass_rows(world_, array, parent, child, rows_of(child, span)));
    if (child >= 0) merge(of_child);
  }
}

Array Tree::descend(Array own, FunctionRef<Array(const Array&)> split) const {
  for (auto span = static_cast<int>(std::bit_floor<unsigned>(world_.size() - 1)); span > 0; span /= 2) {
    const auto [parent, child] = link_at(span);
    const int64_t rows = parent >= 0 || child >= 0 ? rows_of(world_.rank(), span) : 0;
    const Array both = child >= 0 ? split(own) : own;
    const Array came = pass_rows(world_, slice(both, 0, {.start = rows}), child, parent, parent >= 0 ? rows : 0);
    if (parent >= 0) own = came;
    if (child >= 0) own = narrow(both, 0, 0, rows);
  }
  return own;
}

std::string render(const Shards& x, std::string_view element_format) {
  MemberList list("sharded local offset shape", {});
  list.add(render(x.local, element_format));
  list.add(x.offset());
  list.add(to_string(x.shape()));
  return list.text();
}

}  // namespace wick::detail
