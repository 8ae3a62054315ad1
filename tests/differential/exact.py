"""Mixed types and the ends of each type, where NumPy and PyTorch round too early. The oracle is Python itself."""

import bisect
import math
import operator
import statistics
from fractions import Fraction

import numpy
import torch
from draws import FLOATS, INTEGERS, ORDERED, numpy_dtype

from peers import Operation

WHOLE_LANDMARKS = [
    sign * 2**bits + step
    for bits in (0, 7, 8, 11, 15, 16, 24, 31, 32, 53, 62, 63, 64)
    for sign in (1, -1)
    for step in range(-2, 3)
]
REAL_LANDMARKS = [0.1, 0.7, -0.5, 2**24 + 0.5, 1e-40, 1e-320, 65504, 3.4e38, -3.4e38, 1.7e308, math.inf, -math.inf]
LONG_INTEGERS = [torch.int64, torch.uint64]


def landmarks(d, dtypes, count=None, is_finite=False):
    """A vector."""
    dtype = d.choice(dtypes)
    count = d.randint(1, 40) if count is None else count
    if dtype == torch.bool:
        return torch.tensor([d.flag() for _ in range(count)])
    if dtype in FLOATS:
        values = torch.tensor(
            [float(n) for n in d.choices(WHOLE_LANDMARKS + REAL_LANDMARKS * 3, k=count)], dtype=torch.float64
        ).to(dtype)
        return (
            values.where(values.abs() < 1e300, 1)
            if is_finite and dtype == torch.float64
            else values.nan_to_num(0, 1, 1)
            if is_finite
            else values
        )
    info = numpy.iinfo(numpy_dtype(dtype))
    return torch.from_numpy(
        numpy.array(d.choices([n for n in WHOLE_LANDMARKS if info.min <= n <= info.max], k=count), info.dtype)
    )


def ascending(x):
    return (
        x[numpy.argsort(numpy.array(x.tolist(), object), kind="stable").tolist()]
        if x.dtype not in INTEGERS
        else torch.from_numpy(numpy.sort(x.numpy()))
    )


def counterpart(number, x):
    """Beside floats, a real number stands for the nearest one, unless that is 0 or infinite."""
    if isinstance(number, int) or x.dtype not in FLOATS:
        return number
    rounded = torch.tensor(number, dtype=torch.float64).to(x.dtype).item()
    return rounded if rounded and math.isfinite(rounded) else number


def two_operands(d):
    a = landmarks(d, ORDERED)
    if d.flag(0.6):
        return a.unsqueeze(1), landmarks(d, ORDERED)
    number = d.choice(
        [n for n in WHOLE_LANDMARKS + REAL_LANDMARKS * 8 if isinstance(n, float) or -(2**63) <= n < 2**63]
    )
    return a, float(number) if d.flag(0.2) else number


def comparing(function):
    def compare(a, b):
        if not torch.is_tensor(b):
            return torch.tensor([function(x, counterpart(b, a)) for x in a.tolist()])
        return torch.tensor([[function(x, y) for y in b.tolist()] for (x,) in a.tolist()])

    return compare


def searchsorted(rows, values, right):
    return torch.tensor(
        [(bisect.bisect_right if right else bisect.bisect_left)(rows.tolist(), x) for x in values.tolist()]
    )


def histogram(x, edges):
    bounds = edges.tolist()
    counts = [0] * (len(bounds) - 1)
    for sample in x.tolist():
        if bounds[0] <= sample <= bounds[-1]:
            counts[bisect.bisect_right(bounds[:-1], sample) - 1] += 1
    return torch.tensor(counts, dtype=torch.float32 if x.dtype in FLOATS[:3] else torch.float64)


def as_double(fraction):
    return torch.tensor(float(fraction), dtype=torch.float64)


def crowd(d):
    """Long integers that lie close together."""
    centre = landmarks(d, LONG_INTEGERS, 1).numpy()
    return torch.from_numpy(centre // 2 + d.bulk.integers(0, 9, d.randint(2, 50)).astype(centre.dtype))


def cancelling_sums(d):
    """Large terms that cancel within each slot, and small ones. A double and its error can hold each sum."""
    target, source = d.choice(
        [(torch.float64, torch.float64), (torch.float32, torch.float64), (torch.float32, torch.int64)]
    )
    slots = d.randint(1, 4)
    pairs = [(d.randrange(slots), 2 ** d.randint(30, 60)) for _ in range(d.randint(1, 60))]
    terms = (
        pairs
        + [(slot, -term) for slot, term in pairs]
        + [(d.randrange(slots), d.randint(-9, 9)) for _ in range(d.randint(1, 90))]
    )
    d.shuffle(terms)
    index, values = zip(*terms, strict=True)
    return torch.arange(slots).to(target), 0, torch.tensor(index), torch.tensor(values).to(source)


def index_add(x, _, index, source):
    totals = [Fraction(old) for old in x.tolist()]
    for slot, term in zip(index.tolist(), source.tolist(), strict=True):
        totals[slot] += Fraction(term)
    return torch.tensor([float(total) for total in totals], dtype=x.dtype)


def linspace(start, stop, steps):
    return torch.tensor([int(start + Fraction((stop - start) * step, max(steps - 1, 1))) for step in range(steps)])


OPERATIONS = [
    *(
        Operation(f"{name}/exact", two_operands, comparing(getattr(operator, name)))
        for name in ("lt", "le", "gt", "ge", "eq", "ne")
    ),
    Operation(
        "searchsorted/exact",
        lambda d: (ascending(landmarks(d, ORDERED)), landmarks(d, ORDERED), d.flag()),
        searchsorted,
    ),
    Operation(
        "histogram_by_edges/exact",
        lambda d: (landmarks(d, ORDERED), ascending(landmarks(d, ORDERED, d.randint(2, 9)))),
        histogram,
    ),
    Operation(
        "dist/exact",
        lambda d: (landmarks(d, INTEGERS, 1), landmarks(d, [*INTEGERS, torch.float64], 1, is_finite=True), 1.0),
        lambda a, b, _: as_double(abs(Fraction(a.item()) - Fraction(b.item()))),
        ulps=1,
    ),
    Operation(
        "mean/exact",
        lambda d: (landmarks(d, LONG_INTEGERS), [], False),
        lambda x, *_: as_double(Fraction(sum(x.tolist()), len(x))),
        ulps=2,
    ),
    Operation(
        "var/exact",
        lambda d: (crowd(d), [], False, 1.0),
        lambda x, *_: as_double(statistics.variance(map(Fraction, x.tolist()))),
        ulps=8,
    ),
    Operation("index_add/exact", cancelling_sums, index_add),
    Operation("whole_linspace/exact", lambda d: (*landmarks(d, [torch.int64], 2).tolist(), d.randint(1, 50)), linspace),
]
