"""Seeded draws of dtypes, shapes, values and layouts."""

import math
import random

import numpy
import torch

WIDE_UNSIGNED = [torch.uint16, torch.uint32, torch.uint64]
INTEGERS = [torch.int8, torch.int16, torch.int32, torch.int64, torch.uint8, *WIDE_UNSIGNED]
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
COMPLEX = [torch.complex64, torch.complex128]
WHOLE = [torch.bool, *INTEGERS]
ORDERED = WHOLE + FLOATS
INEXACT = FLOATS + COMPLEX
NUMERIC = INTEGERS + INEXACT
SOLVABLE = FLOATS[2:] + COMPLEX
ALL = ORDERED + COMPLEX

# How odd values may be: quarters, whose sums and products are exact; ordinary ones;
# also zeros, infinities and NaN; also the ends of the type's range.
EXACT, PLAIN, SPECIAL, EXTREME = range(4)


def numpy_dtype(dtype):
    return numpy.dtype("float16" if dtype == torch.bfloat16 else str(dtype).removeprefix("torch."))


class Draw(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.bulk = numpy.random.default_rng(self.getrandbits(64))

    def flag(self, probability=0.5):
        return self.random() < probability

    def size(self):
        return 0 if self.flag(0.03) else self.choice([1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 16, 17, 33])

    def shape(self, fewest=0, most=4, longest=40000):
        shape = [self.size() for _ in range(self.randint(fewest, most))]
        while math.prod(shape) > 2000:
            shape[shape.index(max(shape))] //= 2
        if shape and math.prod(shape) <= 16 and self.flag(0.06):
            shape[self.randrange(len(shape))] = int(longest ** self.uniform(0.4, 1))
        return shape

    def narrower(self, shape):
        """A shape that broadcasts to `shape`."""
        if self.flag():
            return list(shape)
        return [1 if self.flag(0.3) else size for size in shape[self.randint(0, len(shape)) :]]

    def dim(self, x, may_be_bad=True):
        ndim = max(x.dim(), 1)
        return self.choice([ndim, -ndim - 1]) if may_be_bad and self.flag(0.02) else self.randrange(-ndim, ndim)

    def dims(self, x):
        return [dim - self.choice([0, x.dim()]) for dim in self.sample(range(x.dim()), self.randint(0, x.dim()))]

    def tensor(self, dtypes=ALL, shape=None, oddness=EXTREME, may_repeat=True):
        """Unless it is to be written to, it may be expanded along some dimensions."""
        dtype = self.choice(dtypes)
        shape = self.shape() if shape is None else list(shape)
        stored = [min(size, 1) if may_repeat and self.flag(0.08) else size for size in shape]
        oddness = oddness if self.flag(0.4) else min(oddness, PLAIN)
        if dtype in COMPLEX:
            parts = (self.reals(dtype.to_real(), stored, oddness) for _ in range(2))
            return torch.complex(*parts).expand(shape)
        return (self.reals if dtype in FLOATS else self.integers)(dtype, stored, oddness).expand(shape)

    def sprinkle(self, values, odd):
        """Some of the odd values, in some places."""
        odd = numpy.array(self.sample(odd, self.randint(1, len(odd))), values.dtype)
        places = self.bulk.random(values.shape) < self.choice([0.02, 0.3])
        return numpy.where(places, self.bulk.choice(odd, values.shape), values)

    def reals(self, dtype, shape, oddness):
        values = numpy.array(self.bulk.standard_normal(shape) * 3)
        if self.flag() or oddness == EXACT:
            values = numpy.array((values * 4).round() / 4)  # with ties
        info = torch.finfo(dtype)
        odd = [0.0, -0.0, 1, -1, math.inf, -math.inf, math.nan, -math.nan]
        if oddness == EXTREME:
            odd += [info.max, info.min, info.tiny, -info.tiny * info.eps, 1000.5]
        return torch.from_numpy(values if oddness <= PLAIN else self.sprinkle(values, odd)).to(dtype)

    def integers(self, dtype, shape, oddness):
        if dtype == torch.bool:
            return torch.from_numpy(numpy.array(self.bulk.random(shape) < self.choice([0.02, 0.5, 0.98])))
        info = numpy.iinfo(numpy_dtype(dtype))
        values = numpy.array(self.bulk.integers(max(info.min, -9), 10, shape), info.dtype)
        odd = [info.min, info.max, info.max - 1, info.max // 2 + 1, info.bits - 1, info.bits]
        return torch.from_numpy(self.sprinkle(values, odd) if oddness == EXTREME else values)

    def indices(self, shape, size, may_be_bad=True):
        values = numpy.array(self.bulk.integers(0, max(size, 1), shape))
        if may_be_bad and values.size and self.flag(0.03):
            values.flat[self.randrange(values.size)] = self.choice([size, -size - 1])
        return torch.from_numpy(values)

    def offsets(self, length):
        """They cover the length."""
        return torch.tensor([0, *sorted(self.randint(0, length) for _ in range(self.randint(0, 6))), length])

    def number(self, dtypes):
        """One that each of its kind's dtypes holds."""
        dtype = self.choice(dtypes)
        real = self.randint(-12, 12) / 4
        if dtype in INEXACT:
            return real if dtype in FLOATS else complex(real, self.randint(-2, 2))
        return self.flag() if dtype == torch.bool else self.randint(0, 9)

    def laid_out(self, x):
        """A NumPy copy that may be permuted, stepped, reversed or misaligned, and is expanded where `x` is."""
        stored = x[tuple(slice(1 if stride == 0 and x.numel() else None) for stride in x.stride())].resolve_conj()
        values = (stored.view(torch.int16) if x.dtype == torch.bfloat16 else stored).numpy()
        is_plain = self.flag(0.4)
        order = list(range(x.dim())) if is_plain else self.sample(range(x.dim()), x.dim())
        steps = [1 if is_plain else self.choice([1, 1, 1, 2, -1, -3]) for _ in order]
        sizes = [values.shape[dim] * abs(step) for dim, step in zip(order, steps, strict=True)]
        padding = self.choice([0, 0, 1, 3])
        storage = numpy.ones(math.prod(sizes) + padding, values.dtype)[padding:].reshape(sizes)
        view = storage[(*(slice(None, None, step) for step in steps), ...)].transpose(numpy.argsort(order))
        view[...] = values
        return view if view.shape == x.shape else numpy.broadcast_to(view, x.shape)
