#include "call.h"

template <Device D>
Operations<D> line_operations() {
  using C = Call<D>&;
  return {
      {"sum", [](C c) { c.give(sum(c[0], {.dims = c.list(1), .keepdim = c.flag(2)})); }},
      {"prod", [](C c) { c.give(prod(c[0], {.dims = c.list(1), .keepdim = c.flag(2)})); }},
      {"mean", [](C c) { c.give(mean(c[0], {.dims = c.list(1), .keepdim = c.flag(2)})); }},
      {"amin", [](C c) { c.give(amin(c[0], {.dims = c.list(1), .keepdim = c.flag(2)})); }},
      {"amax", [](C c) { c.give(amax(c[0], {.dims = c.list(1), .keepdim = c.flag(2)})); }},
      {"all", [](C c) { c.give(all(c[0], {.dims = c.list(1), .keepdim = c.flag(2)})); }},
      {"any", [](C c) { c.give(any(c[0], {.dims = c.list(1), .keepdim = c.flag(2)})); }},
      {"count_nonzero", [](C c) { c.give(count_nonzero(c[0], {.dims = c.list(1), .keepdim = c.flag(2)})); }},
      {"logsumexp", [](C c) { c.give(logsumexp(c[0], {.dims = c.list(1), .keepdim = c.flag(2)})); }},
      {"var", [](C c) { c.give(var(c[0], {.dims = c.list(1), .keepdim = c.flag(2), .correction = c.real(3)})); }},
      {"stddev", [](C c) { c.give(stddev(c[0], {.dims = c.list(1), .keepdim = c.flag(2), .correction = c.real(3)})); }},
      {"norm", [](C c) { c.give(norm(c[0], {.p = c.real(3), .dims = c.list(1), .keepdim = c.flag(2)})); }},
      {"dist", [](C c) { c.give(dist(c[0], c[1], {.p = c.real(2)})); }},
      {"renorm", [](C c) { c.give(renorm(c[0], c.real(1), c.integer(2), 2.5)); }},
      {"sum_of_product", [](C c) { c.give(sum(lazy(c[0]) * c[1], {.dims = c.list(2)})); }},
      {"equal", [](C c) { c.give(full<bool>({}, equal(c[0], c[1]), D{})); }},
      {"allclose", [](C c) { c.give(full<bool>({}, allclose(c[0], c[1], {.rtol = 0.25, .atol = 4}), D{})); }},
      {"min", [](C c) { c.give_both(min(c[0], {c.maybe(1), c.flag(2)})); }},
      {"max", [](C c) { c.give_both(max(c[0], {c.maybe(1), c.flag(2)})); }},
      {"median", [](C c) { c.give_both(median(c[0], {c.maybe(1), c.flag(2)})); }},
      {"argmin", [](C c) { c.give(argmin(c[0], {c.maybe(1), c.flag(2)})); }},
      {"argmax", [](C c) { c.give(argmax(c[0], {c.maybe(1), c.flag(2)})); }},
      {"softmax", [](C c) { c.give(softmax(c[0], {c.integer(1)})); }},
      {"log_softmax", [](C c) { c.give(log_softmax(c[0], {c.integer(1)})); }},
      {"var_mean",
       [](C c) { c.give_both(var_mean(c[0], {.dims = c.list(1), .keepdim = c.flag(2), .correction = c.real(3)})); }},
      {"layer_norm", [](C c) { c.give(layer_norm(c[0], c[1], c[2], {.eps = 1})); }},
      {"rms_norm", [](C c) { c.give(rms_norm(c[0], c[1], {.eps = 1})); }},
      {"centred", [](C c) { c.give(eval(lazy(c[0]) - lazy(c[0]).mean(c.integer(1)))); }},
      {"cumsum", [](C c) { c.give(cumsum(c[0], {c.integer(1)})); }},
      {"cumprod", [](C c) { c.give(cumprod(c[0], {c.integer(1)})); }},
      {"cummin", [](C c) { c.give_both(cummin(c[0], {c.integer(1)})); }},
      {"cummax", [](C c) { c.give_both(cummax(c[0], {c.integer(1)})); }},
      {"segment_reduce", [](C c) { c.give(segment_reduce(c[0], c[1], {c.template choice<Reduce>(2), c.integer(3)})); }},
      {"bincount", [](C c) { c.give(bincount(c[0], {c.integer(2)}), bincount(c[0], c[1], {c.integer(2)})); }},
      {"histogram", [](C c) { c.give_both(histogram(c[0], c.integer(1), {.range = Interval{-4, 4}})); }},
      {"histogram_by_edges", [](C c) { c.give(histogram(c[0], c[1]).hist); }},
      {"sort", [](C c) { c.give_both(sort(c[0], {c.integer(1), c.flag(2)})); }},
      {"sort_cub", [](C c) { c.give_both(sort(c[0], {c.integer(1), c.flag(2), SortMethod::Cub})); }},
      {"sorted", [](C c) { c.give(sorted(c[0], {c.integer(1), c.flag(2)})); }},
      {"argsort", [](C c) { c.give(argsort(c[0], {c.integer(1), c.flag(2)})); }},
      {"sort_by_key", [](C c) { c.give_both(sort_by_key(c[0], c[3], {c.integer(1), c.flag(2)})); }},
      {"segmented_sort", [](C c) { c.give_both(segmented_sort(c[0], c[3], {c.integer(1), c.flag(2)})); }},
      {"topk", [](C c) { c.give_both(topk(c[0], c.integer(3), {c.integer(1), c.flag(2)})); }},
      {"kthvalue", [](C c) { c.give_both(kthvalue(c[0], c.integer(3), {c.integer(1), c.flag(2)})); }},
      {"mode", [](C c) { c.give_both(mode(c[0], {c.integer(1), c.flag(2)})); }},
      {"quantile",
       [](C c) { c.give(quantile(c[0], c[3], {c.maybe(1), c.flag(2), c.template choice<Interpolation>(4)})); }},
      {"unique",
       [](C c) {
         const auto [values, inverse, counts] = unique(c[0], {.dim = c.maybe(1)});
         c.give(values, inverse, counts);
       }},
      {"unique_consecutive",
       [](C c) {
         const auto [values, inverse, counts] = unique_consecutive(c[0], {.dim = c.maybe(1)});
         c.give(values, inverse, counts);
       }},
      {"reduce_by_key", [](C c) { c.give_both(reduce_by_key(c[0], c[1], {c.template choice<Reduce>(2)})); }},
      {"cdist", [](C c) { c.give(cdist(c[0], c[1], {static_cast<double>(c.integer(2)) / 2})); }},
      {"knn", [](C c) { c.give_both(knn(c[0], c[1], c.integer(2))); }},
      {"searchsorted", [](C c) { c.give(searchsorted(c[0], c[1], {.right = c.flag(2)})); }},
  };
}

template Operations<Cpu> line_operations();
template Operations<Cuda> line_operations();
