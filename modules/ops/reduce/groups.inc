// Reductions of groups of elements: segments, equal integers and ranges of values.

export namespace wick {

enum class Reduce : uint8_t { Sum, Mean, Prod, Min, Max };

struct SegmentOptions {
  Reduce reduce = Reduce::Sum;
  int64_t dim = 0;
};

struct BincountOptions {
  int64_t minlength = 0;
};

struct Interval {
  double low;
  double high;
};

struct HistogramOptions {
  std::optional<Interval> range{};  ///< of equal bins; by default from the smallest element to the largest
  bool density = false;             ///< whether to scale the result so that its integral is 1
};

template <class X>
struct Histogram {
  X hist;
  X bin_edges;
};

}  // namespace wick

export namespace wick::detail {

constexpr DType histogram_dtype(DType dtype) { return computed_dtype(mean_dtype(dtype)); }

void check_reducible(std::string_view operation, Reduce reduce, DType dtype);
Array segment_reduce(const Expression& x, const Array& offsets, const SegmentOptions& options);

// These two take the int64 number of each element's group, from 0. The reduction is a sum or a mean, of slices.
Array count_groups(std::string_view operation, const Array& numbers, int64_t groups);
Array sum_groups(std::string_view operation, const Array& values, const Array& numbers, int64_t count, Reduce reduce);

/// The weights may be null.
Array bincount(const Expression& x, const Array* weights, const BincountOptions& options);
Array histogram_edges(const Expression& x, int64_t bins, const HistogramOptions& options);
Array histogram_edges(const Expression& x, const Array& edges, const HistogramOptions& options);
Array histogram(const Expression& x, const Array& edges, const Array* weights, const HistogramOptions& options);

template <class X, class Bins>
auto typed_histogram(const X& x, const Bins& bins, const Array* weights, const HistogramOptions& options) {
  using Reals = Result<histogram_dtype(static_dtype<X>), X>;
  Array edges;
  if constexpr (TensorOrExpr<Bins>) {
    edges = histogram_edges(x.erased(), stored(bins), options);
  } else {
    edges = histogram_edges(x.erased(), static_cast<int64_t>(bins), options);
  }
  return Histogram<Reals>{Reals(histogram(x.erased(), edges, weights, options)),
                          Reals(cast(edges, histogram_dtype(x.dtype())))};
}

}  // namespace wick::detail

export namespace wick {

/// A number of equal bins, or a tensor of their ascending edges.
template <class B>
concept Bins = std::integral<B> || OrderedValues<B>;

/// One result for each stretch of `dim` between neighbouring offsets, of the type that `sum` gives; so a mean
/// needs Inexact elements. This waits for the GPU, to check the offsets.
template <TensorOrExpr X, IntegralValues O>
  requires SameDevice<X, O>
[[nodiscard]] detail::Sums<X> segment_reduce(const X& x, const O& offsets, const SegmentOptions& options = {}) {
  return detail::Sums<X>(detail::segment_reduce(x.erased(), detail::stored(offsets), options));
}

/// How often each integer from 0 to the largest occurs. This waits for the GPU.
template <IntegralValues X>
[[nodiscard]] detail::Indices<X> bincount(const X& x, const BincountOptions& options = {}) {
  return detail::Indices<X>(detail::bincount(x.erased(), nullptr, options));
}

/// The sums of their weights instead. Whole weights give double.
template <IntegralValues X, TensorOrExpr W>
  requires SameDevice<X, W>
[[nodiscard]] detail::Means<W> bincount(const X& x, const W& weights, const BincountOptions& options = {}) {
  const detail::Array& in_memory = detail::stored(weights);
  return detail::Means<W>(detail::bincount(x.erased(), &in_memory, options));
}

/// How many elements lie in each bin, which holds its lower edge; the last one holds both. NaN lies in none.
/// Both results are float for floats and half types, and otherwise double.
template <OrderedValues X, Bins B>
  requires SameDevice<X, B>
[[nodiscard]] auto histogram(const X& x, const B& bins, const HistogramOptions& options = {}) {
  return detail::typed_histogram(x, bins, nullptr, options);
}

/// The sums of their weights instead, which have x's shape.
template <OrderedValues X, Bins B, OrderedValues W>
  requires SameDevice<X, B, W>
[[nodiscard]] auto histogram(const X& x, const B& bins, const W& weights, const HistogramOptions& options = {}) {
  const detail::Array& in_memory = detail::stored(weights);
  return detail::typed_histogram(x, bins, &in_memory, options);
}

}  // namespace wick
