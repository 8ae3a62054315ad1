"""Indexing, joining, views, factories and random numbers."""

import math

import numpy
import torch
from draws import ALL, FLOATS, INEXACT, PLAIN

from peers import Operation, promoted

METHOD = torch.Tensor


def target(d, fewest=1, oddness=PLAIN):
    return d.tensor(ALL, d.shape(fewest), oddness, may_repeat=False)


def by_slices(d):
    x = target(d)
    dim = d.dim(x, may_be_bad=False)
    shape = list(x.shape)
    shape[dim] = d.size()
    return x, dim, d.indices([shape[dim]], x.shape[dim], may_be_bad=x.numel() > 0), d.tensor([x.dtype], shape, PLAIN)


def by_elements(d):
    x = target(d)
    dim = d.dim(x, may_be_bad=False)
    shape = [d.randint(min(size, 1), size) for size in x.shape]
    shape[dim] = d.size()
    return (
        x,
        dim,
        d.indices(shape, x.shape[dim]),
        d.tensor([x.dtype], [size + d.randint(0, 1) for size in shape], PLAIN),
    )


def by_mask(d):
    x = target(d, 0)
    return x, d.tensor([torch.bool], d.narrower(x.shape))


def checking(function):
    """PyTorch takes any index into an empty tensor."""

    def checked(x, dim, index, *rest):
        if index.numel() and not x.shape[dim]:
            raise IndexError
        return function(x, dim, index, *rest)

    return checked


def adding(name, draw, function):
    return Operation(
        name, draw, function, ulps=16, scale=lambda x, dim, index, source: function(x.abs(), dim, index, source.abs())
    )


def parts(d, may_differ):
    first = d.tensor(shape=d.shape(int(may_differ)))
    dim = d.dim(first, may_be_bad=False)
    shapes = [list(first.shape) for _ in range(d.randint(0, 3))]
    for shape in shapes if may_differ else []:
        shape[dim] = d.size()
    return (
        dim,
        first,
        *(d.tensor(ALL if len(shapes) == 1 and d.flag(0.2) else [first.dtype], shape) for shape in shapes),
    )


def with_dims(count, *ranges, fewest=0):
    """A tensor, some of its dimensions, and an integer from each range."""
    return lambda d: (
        x := d.tensor(shape=d.shape(fewest)),
        *(d.dim(x) for _ in range(count)),
        *(d.randint(*ends) for ends in ranges),
    )


def reshaping(d):
    x = d.tensor()
    shape = d.sample(x.shape, x.dim()) + [1] * d.randint(0, 1)
    if len(shape) > 1 and d.flag():
        shape[:2] = [-1 if x.numel() and d.flag() else shape[0] * shape[1] + d.flag(0.05)]
    return x, shape


def draw_roll(d):
    x = d.tensor()
    dims = d.dims(x)
    return x, [d.randint(-40, 40) for _ in dims or [0]], dims


def draw_slice(d):
    x = d.tensor(shape=d.shape(1))
    return x, d.dim(x), *(None if d.flag(0.3) else d.randint(-9, 9) for _ in range(2)), d.choice([1, 2, 5, -1, -3])


def sliced(x, dim, *ends):
    """PyTorch has no negative steps."""
    return x.index_select(dim, torch.from_numpy(numpy.arange(x.shape[dim])[slice(*ends)].copy()))


def draw_as_strided(d):
    shape = [d.randint(1, 4) for _ in range(d.randint(0, 3))]
    return d.tensor(shape=[30]), shape, [d.randint(0, 5) for _ in shape], d.randint(0, 5)


def stepping(d):
    start, step = d.randint(-20, 20), d.choice([-3, -1, 1, 2, 7])
    return start, start + step * d.randint(0, 30) // 2, step, step / 4


def spacing(d):
    return d.uniform(-5, 5), d.uniform(-5, 5), d.size()


def drawn(name, draw, in_torch, low, high):
    """The values are wick's own, so only their range is compared."""
    return Operation(name, draw, in_torch, canonical=lambda x, *_: [(x.real >= low) & (x.real < high)])


def law(name, low, high, *parameters):
    return drawn(
        name, lambda d: [d.shape()], lambda shape: getattr(torch.empty(shape), f"{name}_")(*parameters), low, high
    )


def draw_weights(d):
    """As many are not zero as are drawn."""
    size = d.randint(1, 40)
    count = d.randint(1, size)
    weights = torch.tensor(
        [d.sample([d.uniform(0.1, 9)] * count + [0] * (size - count), size) for _ in range(d.randint(1, 3))]
    )
    return weights.to(d.choice(FLOATS)), count


OPERATIONS = [
    Operation("index_select", lambda d: by_slices(d)[:3], checking(torch.index_select)),
    Operation("index_copy", by_slices, checking(torch.index_copy)),
    adding("index_add", by_slices, checking(torch.index_add)),
    Operation("index_fill", lambda d: (*(xs := by_slices(d))[:3], d.number([xs[0].dtype])), checking(torch.index_fill)),
    Operation("gather", lambda d: by_elements(d)[:3], torch.gather),
    Operation("scatter", by_elements, torch.scatter),
    adding("scatter_add", by_elements, torch.scatter_add),
    Operation(
        "take", lambda d: (x := d.tensor(), d.indices(d.shape(), x.numel()) - d.choice([0, x.numel()])), torch.take
    ),
    Operation("masked_select", by_mask, torch.masked_select),
    Operation("masked_fill", lambda d: (*(xs := by_mask(d)), d.number([xs[0].dtype])), torch.masked_fill),
    Operation(
        "masked_scatter",
        lambda d: (*(xs := by_mask(d)), d.tensor([xs[0].dtype], [xs[0].numel(), 2])),
        torch.masked_scatter,
    ),
    Operation("nonzero", with_dims(0), torch.nonzero),
    Operation("cat", lambda d: parts(d, may_differ=True), lambda dim, *xs: torch.cat(xs, dim), convert=promoted),
    Operation("stack", lambda d: parts(d, may_differ=False), lambda dim, *xs: torch.stack(xs, dim), convert=promoted),
    Operation(
        "split",
        lambda d: (x := d.tensor(shape=d.shape(1, longest=50)), d.dim(x), d.randint(1, 9)),
        lambda x, dim, size: x.split(size, dim),
    ),
    Operation("chunk", with_dims(1, (1, 9), fewest=1), lambda x, dim, count: x.chunk(count, dim)),
    Operation(
        "repeat",
        lambda d: (x := d.tensor(), [d.randint(0, 3) for _ in range(x.dim() + d.randint(0, 1))]),
        METHOD.repeat,
    ),
    Operation("roll", draw_roll, torch.roll),
    Operation("flatten", with_dims(2), torch.flatten),
    Operation("diag", lambda d: (d.tensor(shape=d.shape(1, 2, longest=99)), d.randint(-5, 5)), torch.diag),
    *(Operation(name, with_dims(0, (-5, 5), fewest=2), getattr(torch, name)) for name in ("tril", "triu")),
    Operation(
        "broadcast_tensors",
        lambda d: [d.tensor(shape=d.narrower(shape)) for shape in [d.shape()] * 2],
        torch.broadcast_tensors,
    ),
    *(Operation(name, reshaping, getattr(METHOD, name)) for name in ("reshape", "view")),
    Operation("expand", lambda d: (d.tensor(shape=d.narrower(shape := d.shape())), shape), METHOD.expand),
    Operation("permute", lambda d: (x := d.tensor(), d.sample(range(x.dim()), x.dim())), torch.permute),
    *(Operation(name, with_dims(0), getattr(METHOD, name)) for name in ("clone", "contiguous")),
    *(Operation(name, with_dims(1), getattr(METHOD, name)) for name in ("squeeze", "unsqueeze", "flip")),
    Operation("transpose", with_dims(2), torch.transpose),
    Operation("select", with_dims(1, (-3, 3), fewest=1), torch.select),
    Operation("narrow", with_dims(1, (-2, 2), (0, 2), fewest=1), torch.narrow),
    Operation("unfold", with_dims(1, (0, 3), (1, 3), fewest=1), METHOD.unfold),
    Operation(
        "diagonal", lambda d: (x := d.tensor(shape=d.shape(2)), d.randint(-4, 4), d.dim(x), d.dim(x)), torch.diagonal
    ),
    Operation("slice", draw_slice, sliced),
    Operation("as_strided", draw_as_strided, torch.as_strided),
    Operation(
        "full_like",
        lambda d: (x := d.tensor(), d.number([x.dtype])),
        lambda x, value: [torch.full_like(x, fill) for fill in (value, 0, 1)],
    ),
    Operation("eye", lambda d: (d.size(), d.size()), torch.eye),
    Operation(
        "arange",
        stepping,
        lambda start, stop, step, fine: (
            torch.arange(start, stop, step).int(),
            torch.arange(start, stop, fine, dtype=torch.float64),
        ),
    ),
    Operation("linspace", spacing, torch.linspace, ulps=2, scale=lambda *_: 5),
    Operation("logspace", spacing, lambda *given: torch.logspace(*given, base=3, dtype=torch.float64), ulps=16),
    drawn("rand_like", lambda d: [d.tensor(INEXACT)], torch.rand_like, 0, 1),
    drawn("randn_like", lambda d: [d.tensor(INEXACT)], torch.randn_like, -9, 9),
    drawn("randint", lambda d: [d.shape()], lambda shape: torch.randint(-3, 4, shape), -3, 4),
    law("uniform", 2, 3, 2, 3),
    law("normal", 11, 29, 20, 1),
    drawn("normal_of_tensors", lambda d: [d.shape()], lambda shape: torch.normal(torch.full(shape, 20.0), 1.0), 11, 29),
    law("log_normal", 1e-4, 1e4, 0, 1),
    law("exponential", 0, 99, 2),
    law("cauchy", -1e38, math.inf),
    law("geometric", 1, 99, 0.5),
    Operation("bernoulli", lambda d: [d.tensor([torch.bool]).to(d.choice(FLOATS))], torch.bernoulli),
    Operation("randperm", lambda d: d.shape(1, 1), torch.randperm, canonical=lambda x, _: [x.sort().values]),
    Operation("multinomial", draw_weights, torch.multinomial, canonical=lambda x, *_: [x.sort().values]),
]
