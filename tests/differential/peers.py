"""What PyTorch, or else NumPy, gives for a call, and whether wick's result agrees."""

import functools
import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy
import torch
from draws import COMPLEX, FLOATS, INEXACT, WHOLE, WIDE_UNSIGNED, numpy_dtype

BAD_ARGUMENT = re.compile("out of (range|bounds)|must match|mismatch|invalid for input|[Ee]xpected reduction dim")


@dataclass(frozen=True)
class Operation:
    name: str
    draw: Callable  # gives the arguments
    in_torch: Callable
    in_numpy: Callable | None = None  # for integers that PyTorch refuses
    convert: Callable | None = None  # the arguments, to the dtypes that wick says it computes in
    ulps: float = 0  # if there are any, the peer computes in double precision
    scale: Callable | None = None  # of the arguments: what errors are relative to, beside the result
    canonical: Callable | None = None  # of the results and the arguments: the part of them that is specified


class Refused(Exception):
    """The peer finds the arguments bad, and so must wick."""


class Unsupported(Exception):
    """Neither peer has the operation for these dtypes."""


def each_tensor(arguments, change):
    return [change(given) if torch.is_tensor(given) else given for given in arguments]


def promote(a, b):
    if a not in WIDE_UNSIGNED and b not in WIDE_UNSIGNED:
        return torch.promote_types(a, b)
    return getattr(torch, numpy.promote_types(numpy_dtype(a), numpy_dtype(b)).name)


def promoted(*arguments):
    """The tensors in their common dtype. Unlike in PyTorch, one with no dimensions counts like any other."""
    common = functools.reduce(promote, (given.dtype for given in arguments if torch.is_tensor(given)))
    return each_tensor(arguments, lambda x: x.to(common))


def whole_as(dtype):
    return lambda *arguments: each_tensor(arguments, lambda x: x.to(dtype) if x.dtype in WHOLE else x)


def widened(x):
    return x.to(torch.float64 if x.dtype in FLOATS else torch.complex128) if x.dtype in INEXACT else x


def signed(x):
    """PyTorch has few operations on bools and wide unsigned types."""
    if x.dtype == torch.uint64 and bool((x.to(torch.int64) < 0).any()):
        raise Unsupported
    return x.to(torch.int64) if x.dtype in [torch.bool, *WIDE_UNSIGNED] else x


def attempt(function, arguments):
    """On copies, as some operations write. None if the library has no such operation."""
    try:
        results = function(*each_tensor(arguments, lambda x: x.clone(memory_format=torch.contiguous_format)))
    except (RuntimeError, TypeError, ValueError, IndexError) as error:
        if isinstance(error, IndexError) or BAD_ARGUMENT.search(str(error)):
            raise Refused(error) from error
        return None
    return [torch.as_tensor(result) for result in (results if isinstance(results, tuple | list) else [results])]


def through_numpy(function):
    return lambda *arguments: torch.from_numpy(numpy.array(function(*each_tensor(arguments, torch.Tensor.numpy))))


def expect(operation, arguments):
    """The results, and their dtypes where a peer has the operation for the very dtypes."""
    native = attempt(operation.in_torch, arguments)
    if native is None and operation.in_numpy:
        native = attempt(through_numpy(operation.in_numpy), arguments)
    results = native
    if operation.ulps or native is None:
        results = attempt(operation.in_torch, each_tensor(arguments, widened)) or native
    if results is None and not operation.in_numpy:
        results = attempt(operation.in_torch, each_tensor(arguments, lambda x: signed(widened(x))))
    if results is None:
        raise Unsupported
    return results, native and [result.dtype for result in native]


def differences(found, wanted, dtype, ulps, scale):
    """A mask of the elements that differ. `dtype` gives the precision."""
    if dtype not in INEXACT:
        return torch.as_tensor(found.numpy() != wanted.to(found.dtype).numpy())
    info = torch.finfo(dtype)
    rounded, found, wanted = widened(wanted.to(found.dtype)), widened(found), widened(wanted)
    if found.dtype in COMPLEX:
        agree = (
            torch.view_as_real(found).isclose(torch.view_as_real(rounded.resolve_conj()), 0, 0, equal_nan=True).all(-1)
        )
        agree |= found.isinf() & rounded.isinf()  # C has one complex infinity
    else:
        agree = found.isclose(rounded, 0, 0, equal_nan=True)
    magnitude = (
        wanted.abs()
        .double()
        .maximum(torch.as_tensor(scale).double().nan_to_num(0, math.inf))
        .clamp(info.tiny, info.max)
    )
    return ~(agree | ((found - wanted).abs() <= ulps * info.eps * magnitude))


def mismatch(operation, arguments, found, wanted, dtypes):
    """What differs, if anything does."""
    if [x.shape for x in found] != [x.shape for x in wanted]:
        return f"shapes {[list(x.shape) for x in found]}, not {[list(x.shape) for x in wanted]}"
    if dtypes and [x.dtype for x in found] != dtypes:
        return f"dtypes {[x.dtype for x in found]}, not {dtypes}"
    precisions = [x.dtype for x in found]
    wide_arguments = each_tensor(arguments, widened)
    if operation.canonical:
        found, wanted = (
            operation.canonical(*each_tensor(results, widened), *wide_arguments) for results in (found, wanted)
        )
        precisions = [precisions[0] if x.dtype in INEXACT else x.dtype for x in found]
    for number, (ours, theirs, dtype) in enumerate(zip(found, wanted, precisions, strict=True)):
        scale = operation.scale(*wide_arguments) if operation.scale and dtype in INEXACT else 0
        wrong = differences(ours, theirs, dtype, operation.ulps, scale)
        if wrong.any():
            place = tuple(wrong.nonzero()[0].tolist())
            alike = (x for x in arguments if torch.is_tensor(x) and x.shape == ours.shape)
            inputs = [x[place].item() for x in alike]
            return f"result {number}{list(place)} is {ours[place].item()}, not {theirs[place].item()}, from {inputs}"
    return None
