// The steps that the algorithms are made of.
module;

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backend/distributed.h"
#include "core/array.h"
#include "core/function_ref.h"
#include "core/trace.h"

module wick.distributed:steps;

import :interface;

namespace wick::detail {

/// Collects what must be the same on every rank.
class Call {
 public:
  /// The name is a string literal.
  Call(const World& world, std::string_view operation);

  Call& with(const Shards& x);
  /// Its dtype, its device, and its sizes from `first_dim` on.
  Call& with(const Array& x, int first_dim);
  Call& with(std::string_view name, const std::string& value);

  /// Does the work of all ranks. If it throws on any, it does on all.
  template <class Work>
  auto run(const Work& work) {
    const TraceScope traced(operation_);
    try {
      ranks_.agree(signature_);
      if (is_mixed_) refuse_mixed();
      auto result = work();
      ranks_.agree();
      return result;
    } catch (...) {
      ranks_.fail(operation_);
    }
  }

 private:
  [[noreturn]] static void refuse_mixed();

  Communicator& ranks_;
  std::string_view operation_;
  CallSignature signature_;
  bool is_mixed_ = false;  ///< whether its operands have different worlds
};

std::string name_of(Reduce reduce);

/// Throws ValueError unless all ranks have the same values.
void agree_on_values(const World& world, std::string_view operation, std::string_view name, const Array& x);

/// The elements in one.
int64_t row_size(const Shape& shape);

/// A tensor with x's other sizes.
Array allocate_rows(const Array& x, int64_t rows);

/// Sends the rows between each two of `outgoing` to a rank, and returns those that come between each two of `incoming`.
Array exchange(const World& world, const Array& x, const Starts& outgoing, const Starts& incoming);

/// Learns what `exchange` will bring.
Starts incoming_rows(const World& world, const Starts& outgoing);

/// Sends x to one rank, or takes so many rows from one, or neither.
Array pass_rows(const World& world, const Array& x, int to, int from, int64_t rows);

Array gather_rows(const World& world, const Array& x, const Starts& starts);

/// Only the root's values count, and only the others' dtype and device.
Array copy_from(const World& world, int root, const Array& x, const Shape& shape);

/// Counts the rows.
Shards shards_of(const World& world, Array local);

/// x itself, if it has these starts.
Shards with_starts(const Shards& x, const Starts& starts);

/// As `all_reduce`, of tensors that the ranks have agreed on.
template <class D>
AnyTensor<D> combine(const World& world, const AnyTensor<D>& x, Reduce reduce);

/// A binary tree over the ranks, in which each merges a later one's rows into its own, until rank 0 has all. The rows
/// that stand for some ranks are as many as those have, up to a limit.
class Tree {
 public:
  Tree(const Shards& x, int64_t most_rows) : world_(x.world), starts_(x.starts), most_rows_(most_rows) {}

  /// Calls `merge` with each child's arrays, which replaces the own ones.
  void ascend(std::vector<Array>& own, FunctionRef<void(const std::vector<Array>&)> merge) const;

  /// Goes back from rank 0. `split` is called for each child, the last first: it takes the rows for both, and gives
  /// the own ones from before that merge, and then the child's.
  Array descend(Array own, FunctionRef<Array(const Array&)> split) const;

 private:
  struct Link {
    int parent = -1;
    int child = -1;
  };

  Link link_at(int span) const;
  int64_t rows_of(int first, int span) const;

  const World& world_;
  const Starts& starts_;
  int64_t most_rows_;
};

/// Where an element of the whole stable order falls among this rank's ordered elements.
struct Cut {
  int64_t before;  ///< how many of those precede it
  int64_t lower;   ///< how many precede its value
  int64_t upper;   ///< how many do not follow its value
  bool is_here;    ///< whether it is the one after those before
};

/// For each of the sorted lines [lines, length], the cut at each of its positions, which go up to the total length.
template <class D>
std::vector<Cut> find_cuts(const World& world, const AnyTensor<D>& lines, int64_t total,
                           std::span<const int64_t> positions, bool descending);

}  // namespace wick::detail
