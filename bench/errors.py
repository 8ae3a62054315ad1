"""The errors of products, and the backward errors of solvers and decompositions, in double precision.

Each is the largest in its batch, and relative to Frobenius norms. A function takes the inputs and then the results.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy

Array = numpy.ndarray[Any, Any]


def adjoint(a: Array) -> Array:
    return a.conj().swapaxes(-2, -1)


def norm(a: Array) -> Array:
    return numpy.asarray(numpy.linalg.norm(a, axis=(-2, -1)))


def distance(found: Array, exact: Array) -> float:
    return float((norm(found - exact) / norm(exact)).max())


def skew(columns: Array) -> float:
    return distance(adjoint(columns) @ columns, numpy.eye(columns.shape[-1]))


def of_solution(a: Array, b: Array, x: Array) -> float:
    return float((norm(a @ x - b) / (norm(a) * norm(x))).max())


def of_fit(a: Array, b: Array, x: Array) -> float:
    return float((norm(adjoint(a) @ (a @ x - b)) / (norm(a) * (norm(a) * norm(x) + norm(b)))).max())


def of_eigenpairs(a: Array, values: Array, vectors: Array) -> float:
    return float((norm(a @ vectors - vectors * values[..., None, :]) / norm(a)).max())


ERRORS: dict[str, Callable[..., float]] = {
    "matmul": lambda a, b, product: distance(product, a @ b),
    "gram": lambda a, product: distance(product, adjoint(a) @ a),
    "matmul_transposed": lambda a, b, product: distance(product, a @ adjoint(b)),
    "addmm": lambda a, b, bias, result: distance(result, a @ b + bias),
    "linear": lambda x, weight, bias, result: distance(result, x @ weight.T + bias),
    "solve": of_solution,
    "cholesky_solve": lambda lower, b, x: of_solution(lower @ adjoint(lower), b, x),
    "lstsq": of_fit,
    "inv": lambda a, inverse: of_solution(a, numpy.eye(a.shape[-1]), inverse),
    "cholesky": lambda a, lower: distance(lower @ adjoint(lower), a),
    "qr": lambda a, q, r: max(distance(q @ r, a), skew(q)),
    "svd": lambda a, u, s, vh: max(distance(u * s[..., None, :] @ vh, a), skew(u), skew(adjoint(vh))),
    "eigh": lambda a, values, vectors: max(of_eigenpairs(a, values, vectors), skew(vectors)),
    "eig": of_eigenpairs,
}


def error_of(operation: str, arrays: Sequence[Array]) -> float:
    return ERRORS[operation](*(x.astype(numpy.promote_types(x.dtype, "float64")) for x in arrays))
