"""The peers' side of bench/scaling, under mpirun: a stable sort with indices, and least squares.

The arguments are "numpy" or "heat", the count of floats, and the rows and columns of a matrix of doubles.
"""

import importlib
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy

WORLD = importlib.import_module("mpi4py.MPI").COMM_WORLD
Jobs = dict[str, Callable[[], Any]]


def milliseconds(call: Callable[[], Any]) -> float:
    """The median of three calls after a first, unless that takes over a second."""
    samples: list[float] = []
    for _ in range(4):
        WORLD.Barrier()
        start = time.perf_counter()
        call()
        samples.append(max(WORLD.allgather(time.perf_counter() - start)) * 1000)
        if samples[0] > 1000:
            return samples[0]
    return statistics.median(samples[1:])


def sample_sort(x: Any) -> tuple[Any, Any]:
    order = numpy.argsort(x, kind="stable")
    keys, indices = x[order], order + WORLD.rank * len(x)
    if WORLD.size == 1:
        return keys, indices
    samples = numpy.sort(numpy.concatenate(WORLD.allgather(keys[:: max(len(keys) // 1024, 1)])))
    splitters = samples[numpy.arange(1, WORLD.size) * len(samples) // WORLD.size]
    sent = numpy.diff(numpy.searchsorted(keys, splitters), prepend=0, append=len(keys))
    received = WORLD.alltoall(sent.tolist())

    def exchanged(own: Any) -> Any:
        came = numpy.empty(sum(received), own.dtype)
        WORLD.Alltoallv([own, sent], [came, received])
        return came

    keys, indices = exchanged(keys), exchanged(indices)
    order = numpy.argsort(keys, kind="stable")  # which merges the runs
    return keys[order], indices[order]


def tsqr_fit(a: Any, b: Any) -> Any:
    triangles = WORLD.gather(numpy.linalg.qr(numpy.column_stack([a, b]), "r"))
    stack = numpy.vstack(triangles) if WORLD.rank == 0 else None
    return WORLD.bcast(None if stack is None else numpy.linalg.lstsq(stack[:, :-1], stack[:, -1])[0])


def in_numpy(x: Any, a: Any, b: Any) -> Jobs:
    return {"sort": lambda: sample_sort(x), "lstsq": lambda: tsqr_fit(a, b)}


def in_heat(x: Any, a: Any, b: Any) -> Jobs:
    heat = importlib.import_module("heat")
    keys, both = heat.array(x, is_split=0), heat.array(numpy.column_stack([a, b]), is_split=0)

    def fit() -> Any:
        r = heat.linalg.qr(both, mode="r").R.resplit(None).numpy()
        return numpy.linalg.solve(r[:-1, :-1], r[:-1, -1])

    return {"sort": lambda: heat.sort(keys), "lstsq": fit}


def main() -> None:
    count, rows, columns = map(int, sys.argv[2:])
    generator = numpy.random.default_rng(WORLD.rank)
    x = generator.standard_normal(count // WORLD.size, numpy.float32)
    a, b = generator.standard_normal((rows // WORLD.size, columns)), generator.standard_normal(rows // WORLD.size)
    for name, call in reversed({"numpy": in_numpy, "heat": in_heat}[sys.argv[1]](x, a, b).items()):
        figure = milliseconds(call)
        if WORLD.rank == 0:
            print(name, figure, flush=True)


if __name__ == "__main__":
    main()
