// Reading and writing by indices.
module;

#include <utility>

#include "backend/function_id.h"
#include "backend/index.h"
#include "backend/reduce.h"
#include "backend/run.h"
#include "core/error.h"
#include "core/format_text.h"
#include "core/trace.h"

module wick;

import :indices;
import :reduction;

namespace wick::detail {
namespace {

/// A 0-d array counts as one element along its only dimension.
Array with_a_dim(const Array& array) { return array.ndim() == 0 ? unsqueeze(array, 0) : array; }

/// Indices that are sorted along `dim`, with all but the last of each run put out of range.
Array last_of_runs(const Array& ascending, int dim) {
  const int64_t others = ascending.shape[dim] - 1;
  const Array earlier = narrow(ascending, dim, 0, others);
  Array last = allocate("index", ascending.shape, DType::Int64, ascending.device);
  assign(narrow(last, dim, 0, others),
         deferred<fn::Where>(deferred<fn::Equal>(earlier, narrow(ascending, dim, 1, others)), -1, earlier));
  assign(select(last, dim, others), select(ascending, dim, others));
  return last;
}

/// A dimension of an array, and indices into it that have the shape of the elements to move.
class Indexing {
 public:
  enum class Form : uint8_t {
    Slices,    ///< one dimension of indices, each for a whole slice
    Elements,  ///< an index for each element
  };

  Indexing(std::string_view operation, Form form, const Array& x, int64_t dim, const Array& index, bool wraps = false)
      : operation_(operation),
        form_(form),
        rows_(with_a_dim(x)),
        dim_(wrap_dim(operation, dim, x.ndim())),
        given_(operation, index, rows_, dim_, wraps),
        wraps_(wraps) {
    if (form == Form::Elements) {
      indices_ = with_a_dim(given_.wide());
      check_covers(rows_.shape, "the tensor", dim_);
      return;
    }
    if (index.ndim() > 1) {
      throw ShapeError(
          format_text("{}: the index must have one dimension, but has the shape {}", operation, index.shape));
    }
    Shape shape = rows_.shape;
    shape[dim_] = index.numel();
    check_shape(operation, shape, x.dtype);
    indices_ = broadcast_along(given_.wide(), dim_, shape);
  }

  /// The result is new, so the kernel can check as it goes.
  Array read(bool check) const {
    Array elements = allocate(operation_, indices_.shape, rows_.dtype, rows_.device);
    bool is_in_range = false;
    if (elements.numel() > 0) {
      IndexedLoop operands = loop_over(elements);
      backend::run(rows_.device, backend::Gather{operands, check ? &is_in_range : nullptr});
    }
    if (check && !is_in_range) given_.check();
    return elements;
  }

  void fill(const Scalar& value, bool check) {
    const Array single = full(operation_, {}, value, rows_.dtype, rows_.device);
    prepare_to_write(check);
    scatter_along(rows_, dim_, indices_, expand(single, indices_.shape), wraps_);
  }

  void copy(const Array& source, const ScatterOptions& options) {
    const Array given = take_source(source);
    prepare_to_write(options.check && indices_.numel() == 0);  // the backend checks those that it gets
    if (indices_.numel() == 0) return;
    const Array elements = cast(given, rows_.dtype);
    const auto without_repeats = [&] { scatter_along(rows_, dim_, indices_without_repeats(), elements); };
    const auto check = [&] { given_.check(); };
    IndexedLoop operands = loop_over(elements);
    backend::run(rows_.device,
                 backend::Scatter{operands, options.deterministic && may_repeat() ? without_repeats : Decomposition(),
                                  options.check ? check : Decomposition()});
  }

  void add(const Array& source, const IndexAddOptions& options) {
    const DType computed = computed_dtype(rows_.dtype);
    Array elements = take_source(source);
    check_option(operation_, options.alpha, rows_.dtype);
    to_constant(operation_, options.alpha, computed);
    // The elements keep their digits until they have been summed.
    const bool is_finer = kind_of(computed) >= Kind::Real && !holds_all_of(computed, elements.dtype);
    const DType summed = is_finer ? promote(computed, DType::Float64) : dtype_for_scalar(options.alpha, computed);
    if (kind_of(options.alpha) == Kind::Complex || to_double(options.alpha) != 1) {
      elements =
          compute<fn::Multiply>(cast(elements, summed), full(operation_, {}, options.alpha, summed, rows_.device));
    }
    prepare_to_write(options.check);
    if (indices_.numel() == 0) return;
    const Array terms = cast(elements, summed);
    const bool has_atomics = summed == computed && rows_.element_size() >= 4;
    const auto add_in_any_order = [&] {
      IndexedLoop operands = loop_over(terms);
      backend::run(rows_.device, backend::ScatterAdd{operands, may_repeat()});
    };
    if (may_repeat() ? has_atomics && !options.deterministic : summed == computed) return add_in_any_order();
    const auto otherwise = [&] {
      if (has_atomics && kind_of(rows_.dtype) == Kind::Integer) return add_in_any_order();
      add_sorted(terms);
    };
    backend::run(rows_.device, backend::AddByIndex{rows_, dim_, indices_, terms, otherwise});
  }

 private:
  IndexedLoop loop_over(const Array& elements) const {
    return IndexedLoop::of(rows_, dim_, indices_, elements, wraps_);
  }

  /// Of equal indices, all but the last are put out of range.
  Array indices_without_repeats() const {
    const auto [ascending, order] = sort(compact_indices(), {.dim = dim_});
    const Array kept = allocate(operation_, order.shape, DType::Int64, order.device);
    scatter_along(kept, dim_, order, last_of_runs(ascending, dim_));
    return expand(kept, indices_.shape);
  }

  /// Brings the elements with one index together, and sums them.
  void add_sorted(const Array& elements) const {
    const auto [ascending, order] = sort(compact_indices(), {.dim = dim_});
    const auto store_split_runs = [&](const Array& partial_sums, int64_t chunk_length) {
      store_totals(slice(ascending, dim_, {.step = chunk_length}), partial_sums);
    };
    backend::run(rows_.device, backend::AddSorted{rows_, dim_, expand(ascending, indices_.shape),
                                                  expand(order, indices_.shape), elements, store_split_runs});
  }

  /// Each of the ascending indices has as many partial sums, and each run of them gives one total.
  void store_totals(Array indices, const Array& partial_sums) const {
    const int64_t count = partial_sums.shape[dim_];
    const int64_t for_each_index = count / indices.shape[dim_];
    Expression terms = partial_sums;
    if (for_each_index == 2) {
      // These are doubles that came from floats, with digits to spare, and the scan is half as long.
      terms =
          deferred<fn::Add>(slice(partial_sums, dim_, {.step = 2}), slice(partial_sums, dim_, {.start = 1, .step = 2}));
    } else {
      const Array owners = compute<fn::FloorDivide>(arange(0, count, 1, DType::Int64, rows_.device), for_each_index);
      Shape repeated = indices.shape;
      repeated[dim_] = count;
      indices = gather_along(operation_, indices, dim_, broadcast_along(owners, dim_, repeated));
    }
    const Array totals = scan(operation_, scanner_id<reducers::Sum>, terms, dim_, rows_.dtype, indices).first;
    scatter_along(rows_, dim_, expand(last_of_runs(indices, dim_), totals.shape), totals);
  }

  bool may_repeat() const { return indices_.numel() > 0 && indices_.shape[dim_] > 1; }

  /// Each line of indices once.
  Array compact_indices() const {
    Array compact = unexpanded(indices_);
    compact.shape[dim_] = indices_.shape[dim_];
    return compact;
  }

  void check_covers(const Shape& shape, std::string_view name, int free_dim) const {
    bool covers = shape.size() == indices_.ndim();
    for (int dim = 0; covers && dim < shape.size(); ++dim)
      covers = dim == free_dim || shape[dim] >= indices_.shape[dim];
    if (covers) return;
    throw ShapeError(format_text("{}: the index {} must have as many dimensions as {} {}, and be no larger{}",
                                 operation_, indices_.shape, name, shape,
                                 free_dim < 0 ? "" : format_text(" but in dimension {}", free_dim)));
  }

  /// The part that is used, checked and safe from the writes.
  Array take_source(const Array& given) const {
    check_source(operation_, rows_, given);
    Array source = with_a_dim(given);
    if (form_ == Form::Slices && source.shape != indices_.shape) {
      throw ShapeError(format_text("{}: {} indices into dimension {} of {} need a source of shape {}, got {}",
                                   operation_, indices_.shape[dim_], dim_, rows_.shape, indices_.shape, given.shape));
    }
    check_covers(source.shape, "the source", -1);
    source.shape = indices_.shape;
    return apart_from_rows(source);
  }

  Array apart_from_rows(const Array& input) const {
    const bool overlaps = input.numel() > 0 && rows_.numel() > 0 && may_overlap(rows_, input);
    return overlaps ? expand(clone(unexpanded(input)), input.shape) : input;
  }

  void prepare_to_write(bool check) {
    check_writable(operation_, rows_, "a view");
    if (check) given_.check();
    indices_ = apart_from_rows(indices_);
  }

  std::string_view operation_;
  Form form_;
  Array rows_;
  int dim_;
  UserIndices given_;
  bool wraps_;
  Array indices_;
};

using Form = Indexing::Form;

}  // namespace

Array index_select(const Array& x, int64_t dim, const Array& index, const IndexOptions& options) {
  const TraceScope traced("index_select");
  const auto slices = [&](const Array& list) {
    return Indexing("index_select", Form::Slices, x, dim, list).read(options.check);
  };
  if (index.ndim() <= 1) return x.ndim() == 0 ? squeeze(slices(index)) : slices(index);
  const int along = wrap_dim("index_select", dim, x.ndim());
  Shape shape;
  for (int own = 0; own < std::max(x.ndim(), 1); ++own) {
    for (const int64_t size : own == along ? index.shape : Shape{x.shape[own]}) shape.push_back(size);
  }
  return view(slices(reshape(index, {index.numel()})), shape);
}

Array gather(const Array& x, int64_t dim, const Array& index, const IndexOptions& options) {
  const TraceScope traced("gather");
  return view(Indexing("gather", Form::Elements, x, dim, index).read(options.check), index.shape);
}

Array take(const Array& x, const Array& index, const IndexOptions& options) {
  const TraceScope traced("take");
  const Indexing flat("take", Form::Elements, reshape(x, {x.numel()}), 0, reshape(index, {index.numel()}), true);
  return view(flat.read(options.check), index.shape);
}

void index_copy(const Array& x, int64_t dim, const Array& index, const Array& source, const ScatterOptions& options) {
  const TraceScope traced("index_copy");
  Indexing("index_copy", Form::Slices, x, dim, index).copy(source, options);
}

void index_add(const Array& x, int64_t dim, const Array& index, const Array& source, const IndexAddOptions& options) {
  const TraceScope traced("index_add");
  Indexing("index_add", Form::Slices, x, dim, index).add(source, options);
}

void index_fill(const Array& x, int64_t dim, const Array& index, const Scalar& value, const IndexOptions& options) {
  const TraceScope traced("index_fill");
  Indexing("index_fill", Form::Slices, x, dim, index, true).fill(value, options.check);
}

void scatter(const Array& x, int64_t dim, const Array& index, const Array& source, const ScatterOptions& options) {
  const TraceScope traced("scatter");
  Indexing("scatter", Form::Elements, x, dim, index).copy(source, options);
}

void scatter(const Array& x, int64_t dim, const Array& index, const Scalar& value, const IndexOptions& options) {
  const TraceScope traced("scatter");
  Indexing("scatter", Form::Elements, x, dim, index).fill(value, options.check);
}

void scatter_add(const Array& x, int64_t dim, const Array& index, const Array& source, const ScatterOptions& options) {
  const TraceScope traced("scatter_add");
  Indexing("scatter_add", Form::Elements, x, dim, index)
      .add(source, {.check = options.check, .deterministic = options.deterministic});
}

}  // namespace wick::detail
