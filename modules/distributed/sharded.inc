// One tensor, whose first dimension is spread over the ranks in their order.

namespace wick::detail {

/// Where each rank's rows start, and last the count of all.
class Starts {
 public:
  static Starts of_counts(std::span<const int64_t> counts);

  /// The first ranks have one row more.
  static Starts balanced(int64_t rows, int ranks);

  int64_t operator[](int rank) const;
  int64_t count(int rank) const { return (*this)[rank + 1] - (*this)[rank]; }
  int64_t total() const;
  bool operator==(const Starts& other) const;

 private:
  std::shared_ptr<const std::vector<int64_t>> starts_;
};

/// A Sharded with its types erased.
struct Shards {
  World world;
  Array local;
  Starts starts;

  Shape shape() const;
  int64_t offset() const { return starts[world.rank()]; }
};

template <class D>
struct Sharding {
  static Shards shard(const World& world, const Expression& rows);
  static Shards map(const Shards& x, FunctionRef<Array()> work);
  static Array gather(const Shards& x);
  static Shards rebalance(const Shards& x);
};

/// With no `dtype`, the file's. `device` may throw.
Shards load_npy(const World& world, const Path& path, const DType* dtype, FunctionRef<DeviceId()> device);
void save_npy(const Path& path, const Shards& x);

template <class T, class D>
struct LocalTensor {
  using Type = Tensor<T, D>;
};
template <class D>
struct LocalTensor<AnyElement, D> {
  using Type = AnyTensor<D>;
};

}  // namespace wick::detail

export namespace wick {

template <class T, Device D = Cpu>
class Sharded;

/// One whose dtype is known only at run time.
template <Device D = Cpu>
using AnySharded = Sharded<AnyElement, D>;

}  // namespace wick

namespace wick::detail {

/// The Sharded whose rows are an X.
template <class X>
using ShardedAs = Sharded<If<is_dynamic<X>, AnyElement, ElementOf<X>>, typename X::device_type>;

}  // namespace wick::detail

export namespace wick {

/// Copies share the rows, as those of a Tensor do. Only `map` and `gather` of its members need all ranks.
template <class T, Device D>
class Sharded {
 public:
  using Local = detail::LocalTensor<T, D>::Type;

  /// This rank's rows, of which there may be none.
  [[nodiscard]] Local local() const { return Local(shards_.local); }

  /// That of the whole tensor.
  [[nodiscard]] Shape shape() const { return shards_.shape(); }

  /// Its element type.
  [[nodiscard]] DType dtype() const { return shards_.local.dtype; }

  /// How many rows the earlier ranks have.
  [[nodiscard]] int64_t offset() const { return shards_.offset(); }

  /// The ranks that share it.
  [[nodiscard]] World world() const { return shards_.world; }

  /// A copy of the whole tensor on each rank.
  [[nodiscard]] Local gather() const { return Local(detail::Sharding<D>::gather(shards_)); }

  /// The shards of `work(local())`, which is a tensor or an expression with as many rows. No element is sent.
  /// The work makes no call that needs other ranks.
  template <class Work>
    requires TensorOrExpr<std::invoke_result_t<const Work&, Local>>
  [[nodiscard]] auto map(const Work& work) const {
    const auto erased_work = [&] { return detail::Array(detail::stored(work(local()))); };
    return detail::ShardedAs<std::invoke_result_t<const Work&, Local>>(detail::Sharding<D>::map(shards_, erased_work));
  }

  /// For wick's own use: to and from the form that operations work on.
  explicit Sharded(detail::Shards shards) : shards_(std::move(shards)) {}
  const detail::Shards& erased() const { return shards_; }

 private:
  detail::Shards shards_;
};

/// The tensor whose rows are each rank's, in their order. It shares their memory.
template <TensorOrExpr X>
[[nodiscard]] detail::ShardedAs<X> shard(const World& world, const X& my_rows) {
  return detail::ShardedAs<X>(detail::Sharding<typename X::device_type>::shard(world, my_rows.erased()));
}

/// The same tensor, in shards that differ by at most one row. It is x itself if no row has to move.
template <class T, class D>
[[nodiscard]] Sharded<T, D> rebalance(const Sharded<T, D>& x) {
  return Sharded<T, D>(detail::Sharding<D>::rebalance(x.erased()));
}

/// Each rank reads its own rows, in balanced shards. Throws DTypeError unless T holds all values of the file's type.
template <Element T, Device D = Cpu>
[[nodiscard]] Sharded<T, D> load_npy(const World& world, const Path& path, D device = {}) {
  const DType dtype = dtype_of<T>;
  return Sharded<T, D>(detail::load_npy(world, path, &dtype, [&] { return detail::device_id(device); }));
}

/// The same, in the file's own type.
template <Device D = Cpu>
[[nodiscard]] AnySharded<D> load_npy(const World& world, const Path& path, D device = {}) {
  return AnySharded<D>(detail::load_npy(world, path, nullptr, [&] { return detail::device_id(device); }));
}

/// Each rank writes its own rows of one ordinary file, which all must see. If any fails, the old file stays whole.
template <class T, class D>
void save_npy(const Path& path, const Sharded<T, D>& x) {
  detail::save_npy(path, x.erased());
}

}  // namespace wick
