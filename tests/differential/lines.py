"""Reductions, scans and ordering."""

import itertools
import math

import numpy
import torch
from draws import ALL, COMPLEX, EXACT, EXTREME, FLOATS, INEXACT, ORDERED, PLAIN, SPECIAL, WHOLE, WIDE_UNSIGNED

from peers import Operation, Refused, promoted, whole_as

INTERPOLATIONS = ["linear", "lower", "higher", "midpoint", "nearest"]
precise = whole_as(torch.float64)


def summable(d, dtypes=ALL, shape=None):
    """Where wick gives the true total, the peers overflow on the way."""
    dtype = d.choice(dtypes)
    return d.tensor([dtype], shape, PLAIN if dtype in COMPLEX else SPECIAL if dtype in FLOATS else EXTREME)


def factors(d):
    """Few, and near enough to 1 for any partial product to fit."""
    return summable(d, shape=[d.randint(0, 4) for _ in range(d.randint(0, 3))])


def ordered(d):
    return d.tensor(ORDERED)


def over_dims(tensor, *more):
    return lambda d: (x := tensor(d), d.dims(x), d.flag(), *(d.choice(choices) for choices in more))


def along(tensor, count=1):
    return lambda d: (x := tensor(d), d.dim(x), d.flag())[: count + 1]


def along_or_over(d):
    x = ordered(d)
    return x, None if d.flag(0.25) else d.dim(x), d.flag()


def reducing(function):
    """No dimensions means all."""
    return lambda x, dims, keepdim, *more: function(x, tuple(dims or range(x.dim())), keepdim, *more)


def unsigned_totals(function):
    """PyTorch would give int64."""
    return lambda x, *rest: (
        function(x.to(torch.int64), *rest).to(torch.uint64) if x.dtype in WIDE_UNSIGNED else function(x, *rest)
    )


def product(x, dims, keepdim):
    for dim in dims:
        x = x.prod(dim, keepdim=True)
    return x.sum(dims, keepdim)


def stable_window(x, dim, descending, start, length):
    """PyTorch leaves open which of equal values its selections give."""
    size = x.shape[dim] if x.dim() else 1
    if not 0 <= start <= start + length <= size:
        raise Refused("there are too few elements")
    return [
        torch.atleast_1d(part).narrow(dim, start, length)
        for part in x.sort(dim=dim, descending=descending, stable=True)
    ]


def choosing(choose):
    """From a function that keeps the dimension, one with wick's options."""

    def with_options(x, dim, keepdim, *more):
        if dim is None or x.dim() == 0:
            parts = choose(x.flatten(), dim or 0, *more)
            return [part.reshape([1] * x.dim() * keepdim) for part in parts]
        return [part if keepdim else part.squeeze(dim) for part in choose(x, dim, *more)]

    return with_options


def median(x, dim):
    _, middle = stable_window(x, dim, False, (x.shape[dim] - 1) // 2, 1)
    is_nan = x.isnan()
    indices = torch.where(is_nan.any(dim, keepdim=True), is_nan.int().argmax(dim, keepdim=True), middle)
    return x.median(dim, keepdim=True).values, indices


def mode(x, dim):
    values = x.mode(dim, keepdim=True).values if x.numel() else x.amax(dim, keepdim=True)
    return values, (x == values).int().argmax(dim, keepdim=True)


def with_count(d, fewest):
    x = d.tensor(ORDERED, d.shape(1))
    dim = d.dim(x, may_be_bad=False)
    return x, dim, d.flag(), d.randint(fewest, x.shape[dim] + 1) if d.flag(0.9) else min(5, x.shape[dim])


def with_offsets(d, tensor):
    x = tensor(d.shape(1))
    dim = d.dim(x, may_be_bad=False)
    return x, dim, d.offsets(x.shape[dim])


def segments(x, dim, offsets):
    return [x.narrow(dim, start, stop - start) for start, stop in itertools.pairwise(offsets.tolist())]


def segmented_sort(x, dim, descending, offsets):
    parts = (part.sort(dim=dim, descending=descending, stable=True) for part in segments(x, dim, offsets))
    return [torch.cat(results, dim) for results in zip(*parts, strict=True)]


def draw_segment_reduce(d):
    x, dim, offsets = with_offsets(d, lambda shape: d.tensor(FLOATS, shape, SPECIAL))
    return x, offsets, d.choice([0, 1, 3, 4]), dim


def segment_reduce(x, offsets, kind, dim):
    name = ["sum", "mean", "prod", "min", "max"][kind]
    return torch.segment_reduce(x.movedim(dim, 0), name, offsets=offsets).movedim(0, dim)


def draw_segmented_sort(d):
    x, dim, offsets = with_offsets(d, lambda shape: d.tensor(ORDERED, shape))
    return x, dim, d.flag(), offsets


def draw_search(d):
    shape = d.shape(1)
    ascending = d.tensor(ORDERED[1:5] + FLOATS, shape).sort().values
    values = d.tensor([ascending.dtype], None if len(shape) == 1 else [*shape[:-1], d.size()])
    return ascending, values, d.flag()


def searchsorted(ascending, values, right):
    """PyTorch's search is upset by NaN."""
    rows, queries = (x.double().numpy() if x.dtype in FLOATS else x.numpy() for x in (ascending, values))
    positions = numpy.zeros(values.shape, "int64")
    for row in numpy.ndindex(rows.shape[:-1]):
        positions[row] = numpy.searchsorted(rows[row], queries[row], "right" if right else "left")
    return positions


def draw_unique(d):
    x = d.tensor(ORDERED, oddness=PLAIN)
    return x, d.dim(x) if x.dim() and x.numel() and d.flag(0.3) else None


def draw_reduce_by_key(d):
    keys = d.tensor([torch.int8, torch.int64, torch.float32], [d.randint(1, 60)], PLAIN)
    return keys, d.tensor(FLOATS, [len(keys), *d.shape(0, 1)], SPECIAL), d.choice([0, 1, 3, 4])


def reduce_by_key(keys, values, kind):
    ascending, order = keys.sort(stable=True)
    distinct, counts = ascending.unique_consecutive(return_counts=True)
    return distinct, segment_reduce(values[order], torch.cat([counts.new_zeros(1), counts.cumsum(0)]), kind, 0)


def draw_points(d, dtypes, oddness):
    dtype, dimension = d.choice(dtypes), d.randint(1, 20)
    return [d.tensor([dtype], [d.randint(1, 90), dimension], oddness) for _ in range(2)]


def draw_knn(d):
    """Sums of these squares are exact in any order, so ties are the same."""
    queries, points = draw_points(d, [torch.float32, torch.float64], EXACT)
    return queries, points, d.randint(0, min(len(points), d.choice([3, 90])))


def knn(queries, points, k):
    squares, indices = (queries[:, None] - points).square().sum(-1).sort(stable=True)
    return squares[:, :k].sqrt(), indices[:, :k]


def draw_quantile(d):
    """PyTorch gives NaN beside an infinity."""
    x = d.tensor(ORDERED, oddness=PLAIN)
    fractions = torch.tensor([d.randint(0, 8) / 8 for _ in range(d.randint(1, 3))], dtype=torch.float64)
    return x, None if d.flag(0.25) else d.dim(x), d.flag(), fractions if d.flag() else fractions[0], d.randrange(5)


def quantile(x, dim, keepdim, fractions, kind):
    return x.double().quantile(fractions, dim, keepdim, interpolation=INTERPOLATIONS[kind]).to(x.dtype)


def pair(dtypes, oddness):
    return lambda d: (
        x := d.tensor(dtypes, oddness=oddness),
        x if d.flag(0.3) else d.tensor([x.dtype], d.narrower(x.shape), oddness),
    )


def largest(x, *_):
    """Of the finite magnitudes."""
    return x.abs().double().nan_to_num(0, 0).max() if x.numel() else 0


def magnitudes(function):
    return lambda x, *rest: function(x.abs(), *rest)


def refined(result, by_sums):
    """PyTorch's errors grow with the length of a line, but for those of its `sum`, which is pairwise."""
    return torch.where(result.isfinite(), by_sums.to(result.dtype), result)


def log_softmax(x, dim):
    return refined(x.log_softmax(dim), x - x.logsumexp(dim, keepdim=True))


def norm(x, dims, keepdim, p):
    result = torch.linalg.vector_norm(x, p, dims, keepdim)
    return result if p in (0, math.inf, -math.inf) else refined(result, x.abs().pow(p).sum(dims, keepdim) ** (1 / p))


def dist(a, b, p):
    return refined(a.dist(b, p), norm((a - b).flatten(), (0,), False, p))


def bincount(x, weights, least):
    counts = x.bincount(minlength=least)
    return counts, ((x == torch.arange(len(counts))[:, None]) * weights).sum(1)


def checking_dim(function):
    """PyTorch takes any dimension of an empty tensor."""
    return lambda x, dim: (torch.atleast_1d(x).size(dim), function(x, dim))[1]


def spread(name, function, power, has_mean=False):
    def in_torch(x, dims, keepdim, lost):
        result = function(x, dims, correction=lost, keepdim=keepdim)
        squares = (x - x.mean(dims, keepdim=True)).abs().square().sum(dims, keepdim)
        result = refined(result, (squares / (math.prod(x.shape[dim] for dim in dims) - lost)) ** power)
        return (result, x.mean(dims, keepdim)) if has_mean else result

    draw = over_dims(
        lambda d: summable(d, [d.choice([dtype for dtype in ALL if dtype not in (torch.int64, torch.uint64)])]),
        [0.0, 1.0],
    )
    return Operation(
        name,
        draw,
        reducing(in_torch),
        None,
        precise,
        32,
        lambda x, *_: largest(x) * 1e-2,
    )


def with_vectors(count):
    """A tensor, and some that have its last dimension."""
    return lambda d: (
        x := d.tensor(FLOATS, d.shape(1), PLAIN),
        *(d.tensor([x.dtype], x.shape[-1:], PLAIN) for _ in range(count)),
    )


def norm_of_rows(name, vectors):
    def in_torch(x, *parameters):
        return getattr(torch.nn.functional, name)(x, x.shape[-1:], *parameters, eps=1)

    return Operation(name, with_vectors(vectors), in_torch, ulps=8, scale=lambda x, weight, *_: weight.abs() * 4)


POWERS = [0.0, 0.5, 1.0, 2.0, 3.0, -1.0, math.inf, -math.inf]
total, mean = reducing(torch.sum), reducing(torch.mean)
floats = lambda d: d.tensor(FLOATS, oddness=SPECIAL)  # noqa: E731

OPERATIONS = [
    Operation("sum", over_dims(summable), unsigned_totals(total), ulps=2, scale=magnitudes(total)),
    Operation("prod", over_dims(factors), unsigned_totals(reducing(product)), ulps=32),
    Operation("mean", over_dims(summable), mean, None, precise, 2, magnitudes(mean)),
    *(Operation(name, over_dims(ordered), reducing(getattr(torch, name))) for name in ("amin", "amax")),
    *(
        Operation(
            name,
            over_dims(lambda d: d.tensor()),
            reducing(getattr(torch, name)),
            convert=lambda x, *rest: (x.bool(), *rest),
        )
        for name in ("all", "any")
    ),
    Operation("count_nonzero", over_dims(lambda d: d.tensor()), lambda x, *rest: total(x.bool(), *rest)),
    Operation(
        "logsumexp",
        over_dims(lambda d: d.tensor(ORDERED, oddness=SPECIAL)),
        reducing(torch.logsumexp),
        None,
        whole_as(torch.float32),
        8,
        largest,
    ),
    spread("var", torch.var, 1),
    spread("stddev", torch.std, 0.5),
    spread("var_mean", torch.var, 1, has_mean=True),
    norm_of_rows("layer_norm", 2),
    norm_of_rows("rms_norm", 1),
    Operation(
        "centred",
        along(lambda d: d.tensor(INEXACT, oddness=PLAIN)),
        lambda x, dim: x - x.mean(dim, keepdim=True),
        ulps=2,
        scale=largest,
    ),
    Operation(
        "norm",
        over_dims(lambda d: summable(d, INEXACT), POWERS),
        reducing(norm),
        ulps=64,
    ),
    Operation("dist", lambda d: (*pair(INEXACT, PLAIN)(d), d.choice([1.0, 2.0, math.inf])), dist, ulps=64),
    Operation(
        "renorm",
        lambda d: (x := d.tensor(INEXACT, d.shape(2), PLAIN), d.choice([1.0, 2.0]), d.dim(x)),
        lambda x, p, dim: x.renorm(p, dim, 2.5),
        ulps=64,
        scale=lambda x, *_: x.abs() * 1e7,
    ),
    Operation(
        "sum_of_product",
        lambda d: (*(xs := pair(FLOATS[2:], SPECIAL)(d)), d.dims(xs[0])),
        lambda a, b, dims: total(a * b, dims, False),
        ulps=2,
        scale=lambda a, b, dims: total((a * b).abs(), dims, False),
    ),
    Operation("equal", pair(ALL, EXTREME), torch.equal),
    Operation(
        "allclose", pair([torch.int32, torch.float64], SPECIAL), lambda a, b: a.allclose(b, 0.25, 4), convert=promoted
    ),
    Operation("min", along_or_over, choosing(lambda x, dim: x.min(dim, keepdim=True))),
    Operation("max", along_or_over, choosing(lambda x, dim: x.max(dim, keepdim=True))),
    Operation("argmin", along_or_over, torch.argmin),
    Operation("argmax", along_or_over, torch.argmax),
    Operation("softmax", along(floats), lambda x, dim: refined(x.softmax(dim), log_softmax(x, dim).exp()), ulps=32),
    Operation("log_softmax", along(floats), log_softmax, ulps=8, scale=largest),
    Operation("cumsum", along(summable), unsigned_totals(torch.cumsum), ulps=16, scale=magnitudes(torch.cumsum)),
    Operation("cumprod", along(factors), unsigned_totals(torch.cumprod), ulps=8),
    *(Operation(name, along(ordered), checking_dim(getattr(torch, name))) for name in ("cummin", "cummax")),
    Operation(
        "segment_reduce",
        draw_segment_reduce,
        segment_reduce,
        ulps=16,
        scale=lambda x, offsets, _, dim: segment_reduce(x.abs(), offsets, 0, dim),
    ),
    Operation(
        "bincount",
        lambda d: (
            x := d.indices(d.shape(1, 1), 20, may_be_bad=False).to(d.choice(WHOLE[1:6])),
            d.tensor([torch.float64], x.shape, PLAIN),
            d.randint(0, 30),
        ),
        bincount,
        ulps=16,
        scale=lambda x, weights, least: x.bincount(weights.abs(), least),
    ),
    Operation(
        "histogram",
        lambda d: (d.tensor(FLOATS[2:], oddness=SPECIAL), d.choice([1, 2, 8, 64])),
        lambda x, bins: torch.histogram(x.flatten(), bins, range=(-4, 4)),
    ),
    *(
        Operation(name, along(ordered, 2), lambda x, dim, down: x.sort(dim=dim, descending=down, stable=True))
        for name in ("sort", "sort_cub")
    ),
    Operation("sorted", along(ordered, 2), lambda x, dim, down: x.sort(dim, down).values),
    Operation("argsort", along(ordered, 2), lambda x, dim, down: x.argsort(dim=dim, descending=down, stable=True)),
    Operation(
        "sort_by_key",
        lambda d: (*(xs := along(ordered, 2)(d)), d.tensor(shape=xs[0].shape)),
        lambda x, dim, down, y: (
            x.sort(dim, down).values,
            y.gather(dim, x.argsort(dim=dim, descending=down, stable=True)),
        ),
    ),
    Operation("segmented_sort", draw_segmented_sort, segmented_sort),
    Operation("topk", lambda d: with_count(d, 0), lambda x, dim, down, k: stable_window(x, dim, down, 0, k)),
    Operation(
        "kthvalue", lambda d: with_count(d, 1), choosing(lambda x, dim, k: stable_window(x, dim, False, k - 1, 1))
    ),
    Operation("median", along_or_over, choosing(median)),
    Operation("mode", along(lambda d: d.tensor(ORDERED, oddness=PLAIN), 2), choosing(mode)),
    Operation("quantile", draw_quantile, quantile, None, precise, 4, largest),
    Operation("unique", draw_unique, lambda x, dim: x.unique(return_inverse=True, return_counts=True, dim=dim)),
    Operation(
        "unique_consecutive",
        draw_unique,
        lambda x, dim: x.unique_consecutive(return_inverse=True, return_counts=True, dim=dim),
    ),
    Operation(
        "reduce_by_key",
        draw_reduce_by_key,
        reduce_by_key,
        ulps=16,
        scale=lambda _, values, kind: values.nan_to_num(0, 0, 0).abs().sum(),
    ),
    Operation(
        "cdist",
        lambda d: (*draw_points(d, FLOATS, PLAIN), d.choice([0, 1, 2, 3, 4, 4, 4, 6])),
        lambda a, b, twice_p: torch.cdist(a, b, twice_p / 2, "donot_use_mm_for_euclid_dist"),
        ulps=16,
    ),
    Operation("knn", draw_knn, knn, ulps=1),
    Operation("searchsorted", draw_search, searchsorted),
]
