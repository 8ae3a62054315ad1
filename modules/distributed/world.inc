// The ranks of a job, and the collectives on each one's own tensor. All ranks make the same calls in the same order.
// An error on any is thrown on all. On a GPU, a collective is queued on the current stream.

export namespace wick {

using wick::Traffic;

/// Copies refer to the same ranks, and one thread at a time may use those.
class World {
 public:
  /// All ranks of the job, or this process alone if no launcher started it. It starts MPI unless the application has,
  /// and then also ends it at exit.
  World() : ranks_(detail::Communicator::of_all()) {}

  /// The ranks of an MPI_Comm, which all call this. wick's messages never meet the application's.
  template <class Communicator>
    requires std::is_scalar_v<Communicator>
  [[nodiscard]] static World borrow(Communicator communicator) {
    return World(detail::Communicator::of(static_cast<const void*>(&communicator), sizeof(Communicator)));
  }

  // With no moves, a world is never empty.
  World(const World&) = default;
  World& operator=(const World&) = default;
  ~World() = default;

  /// This process's number, from 0.
  [[nodiscard]] int rank() const { return ranks_->rank; }

  /// How many ranks there are.
  [[nodiscard]] int size() const { return ranks_->size; }

  /// Waits until all ranks have called it, but not for their GPUs.
  void barrier() const;

  /// This world's ranks on a host take its GPUs in turn. Throws DeviceError if it has none.
  [[nodiscard]] Cuda gpu() const;

  /// What this rank has sent to the others and received from them so far.
  [[nodiscard]] Traffic traffic() const { return ranks_->traffic; }

  /// For wick's own use.
  detail::Communicator& erased() const { return *ranks_; }

 private:
  explicit World(std::shared_ptr<detail::Communicator> ranks) : ranks_(std::move(ranks)) {}

  std::shared_ptr<detail::Communicator> ranks_;
};

struct CollectiveOptions {
  Reduce reduce = Reduce::Sum;
};

}  // namespace wick

namespace wick::detail {

template <class D>
struct Collectives {
  static Array all_reduce(const World& world, const Expression& x, const CollectiveOptions& options);
  static Array reduce_scatter(const World& world, const Expression& x, const CollectiveOptions& options);
  static Array broadcast(const World& world, const Expression& x, int root);
  static Array all_gather(const World& world, const Expression& x);
  static Array all_to_all(const World& world, const Expression& x, std::span<const int64_t> rows_for_each_rank);
};

template <class X>
using CollectivesOf = Collectives<typename X::device_type>;

}  // namespace wick::detail

export namespace wick {

/// The reduction over the ranks of each element, in x's type and with the same bits on all.
template <TensorOrExpr X>
[[nodiscard]] detail::Evaluated<X> all_reduce(const World& world, const X& x, const CollectiveOptions& options = {}) {
  return detail::Evaluated<X>(detail::CollectivesOf<X>::all_reduce(world, x.erased(), options));
}

/// This rank's rows of `all_reduce`. If they cannot be shared evenly, the first ranks have one more.
template <TensorOrExpr X>
[[nodiscard]] detail::Evaluated<X> reduce_scatter(const World& world, const X& x,
                                                  const CollectiveOptions& options = {}) {
  return detail::Evaluated<X>(detail::CollectivesOf<X>::reduce_scatter(world, x.erased(), options));
}

/// A copy of the root's x. The others' has its type, and either its shape or no elements.
template <TensorOrExpr X>
[[nodiscard]] detail::Evaluated<X> broadcast(const World& world, const X& x, int root = 0) {
  return detail::Evaluated<X>(detail::CollectivesOf<X>::broadcast(world, x.erased(), root));
}

/// The rows of all ranks, in their order. Each may have any number, and a 0-d tensor is one.
template <TensorOrExpr X>
[[nodiscard]] detail::Evaluated<X> all_gather(const World& world, const X& x) {
  return detail::Evaluated<X>(detail::CollectivesOf<X>::all_gather(world, x.erased()));
}

/// Sends so many of x's rows to each rank in turn, and returns those that came, in the order of their ranks.
template <TensorOrExpr X>
[[nodiscard]] detail::Evaluated<X> all_to_all(const World& world, const X& x,
                                              std::span<const int64_t> rows_for_each_rank) {
  return detail::Evaluated<X>(detail::CollectivesOf<X>::all_to_all(world, x.erased(), rows_for_each_rank));
}

/// The same, with the counts in braces.
template <TensorOrExpr X>
[[nodiscard]] detail::Evaluated<X> all_to_all(const World& world, const X& x,
                                              std::initializer_list<int64_t> rows_for_each_rank) {
  return all_to_all(world, x, std::span<const int64_t>(rows_for_each_rank.begin(), rows_for_each_rank.size()));
}

}  // namespace wick
