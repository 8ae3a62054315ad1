"""Pointwise operations."""

import math

import numpy
import torch
from draws import ALL, COMPLEX, EXTREME, FLOATS, INEXACT, INTEGERS, NUMERIC, ORDERED, PLAIN, SPECIAL, WHOLE, numpy_dtype

from peers import Operation, promoted, whole_as, widened

REALS = INTEGERS + FLOATS


def operands(count, dtypes=ALL, oddness=EXTREME, takes_numbers=False, takes_odd_complex=False):
    """Complex infinities are promised only in the common cases."""

    def draw(d):
        shape = d.shape()
        first = d.choice(dtypes)
        chosen = [first] + [d.choice(dtypes) if d.flag(0.1) else first for _ in range(count - 1)]
        has_number = takes_numbers and d.flag(0.15)
        number = d.number(dtypes)
        is_complex = any(dtype in COMPLEX for dtype in chosen) or (has_number and isinstance(number, complex))
        level = PLAIN if is_complex and not takes_odd_complex else oddness
        arguments = [d.tensor([dtype], d.narrower(shape), level) for dtype in chosen]
        if has_number:
            arguments[d.randrange(count)] = number
        elif count > 1 and d.flag(0.01):
            arguments[0] = d.tensor([first], oddness=PLAIN)
        return arguments

    return draw


def common(*arguments):
    """Numbers too become tensors of the common dtype."""
    arguments = promoted(*arguments)
    model = next(given for given in arguments if torch.is_tensor(given))
    dtype = model.dtype
    for given in arguments:
        if not torch.is_tensor(given):
            dtype = torch.result_type(torch.empty(1, dtype=dtype), given)
    dtype = torch.complex64 if dtype == torch.complex32 else dtype
    return [given.to(dtype) if torch.is_tensor(given) else torch.tensor(given).to(dtype) for given in arguments]


def fractional(*arguments):
    return whole_as(torch.float32)(*common(*arguments))


def exactly(*arguments):
    """Tensors compare by their true values, which become their ranks."""
    if not all(torch.is_tensor(x) for x in arguments):
        return (
            common(*arguments)
            if any(torch.is_tensor(x) and x.dtype in INEXACT for x in arguments)
            else as_doubles(*arguments)
        )
    if not any(x.dtype in WHOLE for x in arguments):
        return common(*arguments)
    values = [x.flatten().tolist() for x in arguments]
    values = [[v.real if isinstance(v, complex) and v.imag == 0 else v for v in each] for each in values]
    ranks = {
        v: rank
        for rank, v in enumerate(sorted({v for each in values for v in each if not isinstance(v, complex) and v == v}))
    }
    return [
        torch.tensor([ranks.get(v, math.nan) for v in each], dtype=torch.float64).reshape(x.shape)
        for x, each in zip(arguments, values, strict=True)
    ]


def as_doubles(*arguments):
    """Of integers and a small number, whose order that does not change."""
    dtype = torch.complex128 if any(isinstance(x, complex) for x in arguments) else torch.float64
    return [torch.as_tensor(x).to(dtype) for x in arguments]


def saturated(x, model):
    """Floats saturate as integers, and NaN gives 0."""
    if x.dtype not in INEXACT or model.dtype not in INTEGERS:
        return x.to(model.dtype)
    info = numpy.iinfo(numpy_dtype(model.dtype))
    reals = widened(x).real.nan_to_num(0).flatten().tolist()
    return torch.from_numpy(
        numpy.array([min(max(int(real), info.min), info.max) for real in reals], info.dtype)
    ).reshape(x.shape)


def only_floats(function):
    """NumPy's integers neither trap nor are undefined."""

    def refusing(a, b):
        if a.dtype in WHOLE:
            raise TypeError
        return function(a, b)

    return refusing


def in_double(function):
    """PyTorch's remainders are NaN where the quotient overflows."""
    return only_floats(
        lambda a, b: torch.as_tensor(numpy.array(function(a.double().numpy(), b.double().numpy()))).to(a.dtype)
    )


def without_complex_zeros(x, a, b):
    """Dividing by them gives complex infinities."""
    return [x, a, b.masked_fill(b == 0, 1) if any(y.is_complex() for y in (x, a, b)) else b]


def target_and_source(dtypes):
    def draw(d):
        target = d.tensor(dtypes, may_repeat=False)
        return target, d.tensor([target.dtype], d.narrower(target.shape))

    return draw


def with_a_dim(d):
    x = d.tensor(ORDERED, d.shape(1), may_repeat=False)
    return x, d.dim(x)


def total(*terms):
    return sum(term.abs() for term in terms if torch.is_tensor(term))


def elementary(name, dtypes=ALL, ulps=6, **more):
    return Operation(name, operands(1, dtypes), getattr(torch, name), convert=fractional, ulps=ulps, **more)


def unary(name, dtypes, in_torch=None, in_numpy=None, **more):
    return Operation(
        name, operands(1, dtypes), in_torch or getattr(torch, name), in_numpy or getattr(numpy, name), **more
    )


def binary(name, dtypes, in_torch=None, in_numpy=None, convert=common, **more):
    draw = operands(2, dtypes, takes_numbers=True)
    return Operation(name, draw, in_torch or getattr(torch, name), in_numpy or getattr(numpy, name), convert, **more)


def gated(name, share):
    """PyTorch gives NaN at minus infinity, and its gelu cancels in the negative tail."""
    return Operation(
        name,
        operands(1, ORDERED),
        lambda x: torch.where(x == -math.inf, 0, x * share(x)),
        convert=fractional,
        ulps=8,
        scale=lambda x: torch.where(x.isfinite() & (x < 0), x * share(x) * x * x / 4, 0).abs().nan_to_num(0),
    )


ELEMENTARY = "sqrt rsqrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
COMPARISONS = {"lt": numpy.less, "le": numpy.less_equal, "gt": numpy.greater, "ge": numpy.greater_equal}

OPERATIONS = [
    *(elementary(name) for name in [*ELEMENTARY.split(), "reciprocal"]),
    *(elementary(name, ORDERED) for name in ("sigmoid", "erf", "erfinv")),
    elementary("lgamma", ORDERED, scale=lambda x: (x < 0) * 8),
    elementary("angle"),
    gated("gelu", lambda x: torch.erfc(-x / math.sqrt(2)) / 2),
    gated("silu", torch.sigmoid),
    unary("relu", REALS, torch.relu, lambda x: numpy.maximum(x, 0)),
    *(unary(name, REALS) for name in ("floor", "ceil", "round", "trunc")),
    *(
        Operation(name, operands(1, takes_odd_complex=True), getattr(torch, name))
        for name in ("isnan", "isinf", "isfinite", "real", "conj", "logical_not", "nan_to_num")
    ),
    Operation("imag", operands(1), lambda x: x.imag if x.is_complex() else torch.zeros_like(x)),
    Operation("frac", operands(1, FLOATS), torch.frac),
    unary("abs", NUMERIC, ulps=2),
    unary("sign", ALL, torch.sgn, ulps=3),
    unary("negate", NUMERIC, torch.neg, numpy.negative),
    unary("bitwise_not", WHOLE),
    binary("add", ALL, ulps=0.51),
    binary("subtract", NUMERIC, ulps=0.51),
    binary("multiply", ALL, ulps=2),
    binary("divide", ALL, convert=fractional, ulps=3),
    binary("pow", REALS, ulps=4),
    *(binary(name, ORDERED, convert=fractional, ulps=3) for name in ("atan2", "hypot")),
    *(binary(name, REALS, in_double(getattr(numpy, name)), ulps=1) for name in ("remainder", "fmod")),
    binary("floor_divide", REALS, only_floats(torch.floor_divide), ulps=2),
    *(binary(name, ORDERED) for name in ("minimum", "maximum")),
    *(binary(name, WHOLE) for name in ("bitwise_and", "bitwise_or", "bitwise_xor")),
    *(binary(name, INTEGERS, only_floats(None)) for name in ("left_shift", "right_shift")),
    *(
        binary(name, ALL, convert=lambda *xs: [torch.as_tensor(x).to(bool) for x in xs])
        for name in ("logical_and", "logical_or", "logical_xor")
    ),
    *(binary(name, ORDERED, in_numpy=function, convert=exactly) for name, function in COMPARISONS.items()),
    binary("eq", ALL, in_numpy=numpy.equal, convert=exactly),
    binary("ne", ALL, in_numpy=numpy.not_equal, convert=exactly),
    Operation(
        "where",
        lambda d: [d.tensor([torch.bool], d.narrower((xs := operands(2)(d))[0].shape)), *xs],
        torch.where,
        numpy.where,
        lambda mask, *xs: [mask, *common(*xs)],
    ),
    Operation("clamp", operands(3, REALS), torch.clamp, numpy.clip, common),
    Operation("clamp_max", lambda d: (x := d.tensor(REALS), d.number([x.dtype])), torch.clamp_max, numpy.minimum),
    Operation(
        "lerp",
        operands(3, INEXACT, PLAIN),
        torch.lerp,
        None,
        common,
        4,
        lambda a, b, weight: total(a, b) * (1 + weight.abs()),
    ),
    Operation(
        "addcmul",
        operands(3, NUMERIC, SPECIAL),
        lambda *xs: torch.addcmul(*xs, value=2),
        None,
        common,
        4,
        lambda x, a, b: total(x),
    ),
    Operation(
        "addcdiv",
        lambda d: without_complex_zeros(*operands(3, INEXACT, SPECIAL)(d)),
        lambda *xs: torch.addcdiv(*xs, value=2),
        None,
        common,
        6,
        lambda x, a, b: total(x),
    ),
    Operation(
        "isclose",
        lambda d: [*operands(2, [torch.int32, torch.float64], SPECIAL)(d), d.flag()],
        lambda a, b, nan: a.isclose(b, 0.25, 0.5, nan),
        convert=promoted,
    ),
    Operation(
        "round_decimals",
        lambda d: (d.tensor(FLOATS[2:], oddness=SPECIAL), d.randint(-1, 3)),
        lambda x, places: x.round(decimals=places),
    ),
    Operation("cast", lambda d: (d.tensor(), d.tensor(shape=[])), saturated),
    Operation("assign", target_and_source(ALL), torch.Tensor.copy_),
    Operation("add_in_place", target_and_source(ORDERED), torch.Tensor.add_),
    Operation("add_own_reverse", with_a_dim, lambda x, dim: x + x.flip(dim)),
    Operation(
        "eval",
        lambda d: operands(3, [d.choice(REALS)], SPECIAL)(d),
        lambda a, b, c: (a * b).maximum(c) + a,
        ulps=2,
        scale=lambda a, b, c: total(a),
    ),
    Operation("apply2", target_and_source([torch.float32]), lambda x, y: torch.where(y > x, y, x)),
]
