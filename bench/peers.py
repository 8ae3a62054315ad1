"""The other libraries' side of the benchmark."""

import importlib
import math
import os
import re
import statistics
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy

import ordinary_peers
import signal_peers
from cases import Case, Input
from torch_jobs import JOBS, compressed

Operations = dict[str, Callable[..., Any]]

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
warnings.filterwarnings("ignore", "Sparse")


def measure(call: Callable[[], Any], wait: Callable[[Any], Any]) -> float:
    """The median milliseconds of a call, over samples of about 10 ms of calls back to back, after a warm-up."""

    def sample(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls - 1):
            call()
        wait(call())
        return (time.perf_counter() - start) * 1000 / calls

    sample(1)
    estimate = sample(1)
    if estimate > 300:
        return estimate
    calls = min(max(int(10 / estimate), 1), 1000)
    return statistics.median(sample(calls) for _ in range(3 if estimate > 100 else 7))


class Peer:
    """A library with NumPy's interface. Subclasses say where theirs differs."""

    module = "numpy"
    package = ""  # that must be installed, if it is not the module's
    devices: tuple[str, ...] = ("cpu",)

    def __init__(self, device: str) -> None:
        self.device = device
        self.xp: Any = importlib.import_module(self.module)

    def random(self, shape: tuple[int, ...], uniform: bool) -> Any:
        generator = self.xp.random.default_rng()
        return (generator.random if uniform else generator.standard_normal)(shape, dtype="float32")

    def identity(self, order: int) -> Any:
        return self.xp.eye(order, dtype="float32")

    def cast(self, x: Any, dtype: str) -> Any:
        return x.astype(dtype)

    def contiguous(self, x: Any) -> Any:
        return self.xp.ascontiguousarray(x)

    def sigmoid(self, x: Any) -> Any:
        return 1 / (1 + self.xp.exp(-x))

    def softmax(self, x: Any, axis: int) -> Any:
        weights = self.xp.exp(x - x.max(axis, keepdims=True))
        return weights / weights.sum(axis, keepdims=True)

    def gather(self, x: Any, index: Any, axis: int) -> Any:
        return self.xp.take_along_axis(x, index, axis)

    def argsort(self, x: Any, axis: int) -> Any:
        return self.xp.argsort(x, axis=axis, kind="stable")

    def sort(self, x: Any, axis: int) -> Any:
        indices = self.argsort(x, axis)
        return self.xp.take_along_axis(x, indices, axis), indices

    def sort_descending(self, x: Any) -> Any:
        indices = self.argsort(-x, -1)
        return self.xp.take_along_axis(x, indices, -1), indices

    def sorted(self, x: Any) -> Any:
        return self.xp.sort(x)

    def sort_by_key(self, keys: Any, values: Any) -> Any:
        ordered, indices = self.sort(keys, -1)
        return ordered, values[indices]

    def topk(self, x: Any, k: int, axis: int) -> Any:
        """The k largest, in any order."""
        indices = self.xp.argpartition(x, -k, axis).take(self.xp.arange(-k, 0), axis)
        return self.xp.take_along_axis(x, indices, axis), indices

    def einsum(self, equation: str, *operands: Any) -> Any:
        return self.xp.einsum(equation, *operands, optimize=True)

    def from_numpy(self, x: Any) -> Any:
        return self.xp.asarray(x)

    def to_numpy(self, x: Any) -> Any:
        return x

    def prepare(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return function

    def wait(self, result: Any) -> None:
        pass

    def release_memory(self) -> None:
        """Leaves the GPU to the next library."""

    def operations(self, k: int) -> Operations:
        xp = self.xp

        def chain(a: Any, b: Any, c: Any) -> Any:
            return self.sigmoid(a * b + c) * 2 - a

        def rms_norm(a: Any, weight: Any) -> Any:
            return a * ((a * a).mean(-1)[..., None] + 1e-6) ** -0.5 * weight

        def min_max_rows(a: Any) -> Any:
            least = xp.amin(a, -1)[..., None]
            return (a - least) / (xp.amax(a, -1)[..., None] - least)

        def nearest_by_axis(a: Any, b: Any) -> Any:
            x, y, z = ((a[:, axis, None] - b[:, axis]) ** 2 for axis in range(3))
            return (x + y + z).argmin(1)

        def written_norm(a: Any) -> Any:
            centred = a - a.mean(-1)[..., None]
            return centred * ((centred * centred).mean(-1)[..., None] + 1e-5) ** -0.5

        return ordinary_peers.like_numpy(xp, k) | {
            "copy": lambda a: a.copy(),
            "add": lambda a, b: a + b,
            "add_transposed": lambda a, b: a + b.T,
            "add_misaligned": lambda a, b: a[1:] + b[:-1],
            "exp": lambda a: xp.exp(a),
            "fused": chain,
            "apply": chain,
            "less": lambda a, b: a < b,
            "to_half": lambda a: self.cast(a, "float16"),
            "transpose": lambda a: self.contiguous(a.T),
            "channels_last": lambda a: self.contiguous(xp.moveaxis(a, 1, 3)),
            "sum": lambda a: a.sum(),
            "sum_first": lambda a: a.sum(0),
            "sum_last": lambda a: a.sum(-1),
            "sum_channels": lambda a: a.sum((0, 2, 3)),
            "squared_distance": lambda a, b: ((a - b) ** 2).sum(),
            "amax": lambda a: a.max(),
            "argmax": lambda a: a.argmax(),
            "argmax_first": lambda a: a.argmax(0),
            "argmax_last": lambda a: a.argmax(-1),
            "var": lambda a: a.var(),
            "var_first": lambda a: a.var(0),
            "var_last": lambda a: a.var(-1),
            "norm": lambda a: xp.linalg.norm(a),
            "cumsum_first": lambda a: a.cumsum(0),
            "cumsum_last": lambda a: a.cumsum(-1),
            "softmax_first": lambda a: self.softmax(a, 0),
            "softmax_last": lambda a: self.softmax(a, -1),
            "layer_norm": lambda a, weight, bias: written_norm(a) * weight + bias,
            "rms_norm": rms_norm,
            "residual_norm": lambda a, b, weight: rms_norm(a + b, weight),
            "unit_rows": lambda a: a * (a * a).sum(-1)[..., None] ** -0.5,
            "min_max_rows": min_max_rows,
            "standard_columns": lambda a: (a - a.mean(0)) * a.var(0) ** -0.5,
            "nearest_by_axis": nearest_by_axis,
            "var_mean_last": lambda a: (a.var(-1), a.mean(-1)),
            "written_norm": written_norm,
            "masked_softmax": lambda a, mask: self.softmax(xp.where(mask > 0, a * 0.125, -1e4), -1),
            "nearest": lambda a, b: ((a[:, None] - b) ** 2).sum(-1).argmin(1),
            "stencil": lambda u: u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - u[1:-1, 1:-1] * 4,
            "cross": lambda a, b: xp.linalg.cross(a, b),
            "relu": lambda a: xp.maximum(a, 0),
            "silu": lambda a: a * self.sigmoid(a),
            "gather_first": lambda a, index: self.gather(a, index, 0),
            "gather_last": lambda a, index: self.gather(a, index, -1),
            "index_select": lambda a, index: a[index],
            "masked_select": lambda a: a[a > 0],
            "nonzero": lambda a: xp.nonzero(a),
            "bincount": lambda a: xp.bincount(a),
            "weighted_bincount": lambda a, weights: xp.bincount(a, weights),
            "cat_first": lambda *parts: xp.concatenate(parts, 0),
            "cat_last": lambda *parts: xp.concatenate(parts, -1),
            "tril": lambda a: xp.tril(a),
            "rand": lambda a: self.random(a.shape, uniform=True),
            "randn": lambda a: self.random(a.shape, uniform=False),
            "sort": lambda a: self.sort(a, -1),
            "sort_cub": lambda a: self.sort(a, -1),
            "sort_first": lambda a: self.sort(a, 0),
            "sort_middle": lambda a: self.sort(a, 1),
            "sort_descending": self.sort_descending,
            "sort_by_key": self.sort_by_key,
            "topk": lambda a: self.topk(a, k, -1),
            "topk_first": lambda a: self.topk(a, k, 0),
            "median": lambda a: xp.median(a, -1),
            "median_first": lambda a: xp.median(a, 0),
            "quantile": lambda a: xp.quantile(a, 0.3, -1),
            "unique": lambda a: xp.unique(a, return_inverse=True, return_counts=True),
            "histogram": lambda a: xp.histogram(a, k),
            "searchsorted": lambda a, b: xp.searchsorted(a, b),
            "sorted": self.sorted,
            "argsort": lambda a: self.argsort(a, -1),
            "matmul": lambda a, b: a @ b,
            "gram": lambda a: a.T @ a,
            "matmul_transposed": lambda a, b: a @ b.swapaxes(-2, -1),
            "permuted_scores": lambda a, b: a.swapaxes(1, 2) @ xp.moveaxis(b, 1, 3),
            "addmm": lambda a, b, bias: a @ b + bias,
            "linear": lambda x, weight, bias: x @ weight.T + bias,
            "einsum_chain": lambda *factors: self.einsum("ij,jk,kl->il", *factors),
            "einsum_scores": lambda a, b: self.einsum("bqhd,bkhd->bhqk", a, b),
            "matvec": lambda a, v: (a @ v[..., None])[..., 0],
            "vecdot": lambda a, b: (a * b).sum(-1),
            "solve": lambda a, b: xp.linalg.solve(a, b),
            "lstsq": lambda a, b: xp.linalg.lstsq(a, b, rcond=None)[0],
            "cond": lambda a: xp.linalg.cond(a),
            "eig": lambda a: xp.linalg.eig(a),
            "inv": lambda a: xp.linalg.inv(a),
            "det": lambda a: xp.linalg.det(a),
            "cholesky": lambda a: xp.linalg.cholesky(a),
            "qr": lambda a: xp.linalg.qr(a),
            "svd": lambda a: xp.linalg.svd(a, full_matrices=False),
            "eigh": lambda a: xp.linalg.eigh(a),
        }

    def signal_ways(self, k: int, inputs: list[Any]) -> dict[str, signal_peers.Ways]:
        return {}

    def shape_values(self, normal: Any, kind: str) -> Any:
        xp = self.xp
        order = normal.shape[-1]
        kinds: dict[str, Callable[[], Any]] = {
            "normal": lambda: normal,
            "symmetric": lambda: normal + normal.swapaxes(-2, -1),
            "positive": lambda: normal + normal.swapaxes(-2, -1) + self.identity(order) * (order + 20),
            "lower": lambda: xp.tril(normal) + self.identity(order) * (order + 20),
            "small": lambda: normal / order,
            "chances": lambda: self.sigmoid(normal),
            "relu": lambda: normal * (normal > 0),
            "wide": lambda: normal * (1 << 28),
            "rising": lambda: self.sorted(normal),
            "falling": lambda: -self.sorted(normal),
            "constant": lambda: normal * 0 + 1,
            "few": lambda: xp.floor(normal * 2),
            "masked": lambda: xp.where(normal < 0, -math.inf, normal),
            "clustered": lambda: xp.where(abs(normal) > 2.5, normal * 1e30, normal * 1e-4 + 1),
        }
        return kinds[kind]()

    def make_input(self, given: Input) -> Any:
        def below(bound: int) -> Any:
            # A float has 24 random bits.
            high, low = (self.cast(self.random(given.shape, uniform=True) * (1 << 24), "int64") for _ in range(2))
            return (high << 24 | low) % bound

        if numbered := re.fullmatch(r"(below|codes|hot)(\d+)", given.values):
            numbers = below(int(numbered[2]))
            if numbered[1] == "hot":
                return numbers * (self.random(given.shape, uniform=True) >= 0.99)
            return numbers * 0x9E3779B97F if numbered[1] == "codes" else numbers
        if given.values == "bits":
            return (below(1 << 32) - (1 << 31)) << 31 | below(1 << 31)
        if given.values == "file":
            return self.cast(self.from_numpy(numpy.load(os.environ["WICK_BENCH_FILE"])), given.dtype)
        uniform = given.values == "uniform"
        values = self.random(given.shape, uniform)
        return self.cast(values * 100 if uniform else self.shape_values(values, given.values), given.dtype)

    def time(self, case: Case) -> float:
        """Infinite if the library has no such operation."""
        if case.operation in signal_peers.OPERATIONS:
            inputs = [self.make_input(given) for given in case.inputs]
            ways = self.signal_ways(case.parameter, inputs).get(case.operation, [])
            return min((measure(partial(self.prepare(way), *inputs), self.wait) for way in ways), default=math.inf)
        if case.operation in ("upload", "download"):
            x = self.make_input(case.inputs[0])
            upload = partial(self.from_numpy, self.to_numpy(x))
            return measure(upload if case.operation == "upload" else partial(self.to_numpy, x), self.wait)
        among_themselves = case.operation == "knn_self"
        operation = self.operations(case.parameter).get("knn" if among_themselves else case.operation)
        if operation is None:
            return math.inf
        inputs = [self.make_input(given) for given in case.inputs] * (2 if among_themselves else 1)
        function = self.prepare(operation)
        return measure(lambda: function(*inputs), self.wait)

    def results(self, case: Case, inputs: list[Any]) -> list[Any]:
        """From NumPy's arrays, and as those."""
        found = self.prepare(self.operations(case.parameter)[case.operation])(*map(self.from_numpy, inputs))
        return [self.to_numpy(x) for x in (found if isinstance(found, tuple) else [found])]


class CuPy(Peer):
    module = "cupy"
    devices = ("cuda",)

    def to_numpy(self, x: Any) -> Any:
        return x.get()

    def operations(self, k: int) -> Operations:
        linalg = importlib.import_module("cupyx.scipy.linalg")

        def cholesky_solve(lower: Any, b: Any) -> Any:
            return linalg.solve_triangular(lower, linalg.solve_triangular(lower, b, lower=True), trans=1, lower=True)

        return super().operations(k) | {"cholesky_solve": cholesky_solve, "matrix_exp": lambda a: linalg.expm(a)}

    def signal_ways(self, k: int, inputs: list[Any]) -> dict[str, signal_peers.Ways]:
        return signal_peers.like_scipy(self.xp, "cupyx.scipy", self.device, k, inputs)

    def wait(self, result: Any) -> None:
        self.xp.cuda.Device().synchronize()

    def release_memory(self) -> None:
        self.xp.get_default_memory_pool().free_all_blocks()


class Jax(Peer):
    module = "jax.numpy"
    devices = ("cuda",)

    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.jax: Any = importlib.import_module("jax")
        self.jax.config.update("jax_enable_x64", True)
        self.jax.config.update("jax_default_matmul_precision", "highest")

    def random(self, shape: tuple[int, ...], uniform: bool) -> Any:
        draw = self.jax.random.uniform if uniform else self.jax.random.normal
        return draw(self.jax.random.key(time.perf_counter_ns()), shape, "float32")

    def contiguous(self, x: Any) -> Any:
        return x

    def sort(self, x: Any, axis: int) -> Any:
        return self.jax.lax.sort_key_val(x, self.jax.lax.broadcasted_iota("int64", x.shape, axis % x.ndim), axis)

    def sort_by_key(self, keys: Any, values: Any) -> Any:
        return self.jax.lax.sort_key_val(keys, values)

    def topk(self, x: Any, k: int, axis: int) -> Any:
        return self.jax.lax.top_k(x.swapaxes(axis, -1), k)

    def to_numpy(self, x: Any) -> Any:
        return self.jax.device_get(x.copy())  # an array keeps its first download

    def operations(self, k: int) -> Operations:
        linalg = importlib.import_module("jax.scipy.linalg")
        # Under jit, the draws would be constants.
        return {name: call for name, call in super().operations(k).items() if name not in ("rand", "randn")} | {
            "matmul_to_int32": lambda a, b: self.xp.matmul(a, b.T, preferred_element_type="int32"),
            "matmul_to_float": lambda a, b: self.xp.matmul(a, b, preferred_element_type="float32"),
            "cholesky_solve": lambda lower, b: linalg.cho_solve((lower, True), b),
            "matrix_exp": linalg.expm,
        }

    def prepare(self, function: Callable[..., Any]) -> Callable[..., Any]:
        compiled: Callable[..., Any] = self.jax.jit(function)
        return compiled

    def wait(self, result: Any) -> None:
        self.jax.block_until_ready(result)


class Torch(Peer):
    module = "torch"
    devices: tuple[str, ...] = ("cpu", "cuda")

    def random(self, shape: tuple[int, ...], uniform: bool) -> Any:
        return (self.xp.rand if uniform else self.xp.randn)(shape, device=self.device)

    def identity(self, order: int) -> Any:
        return self.xp.eye(order, device=self.device)

    def cast(self, x: Any, dtype: str) -> Any:
        return x.to(getattr(self.xp, dtype))

    def contiguous(self, x: Any) -> Any:
        return x.contiguous()

    def sigmoid(self, x: Any) -> Any:
        return x.sigmoid()

    def softmax(self, x: Any, axis: int) -> Any:
        return x.softmax(axis)

    def gather(self, x: Any, index: Any, axis: int) -> Any:
        return x.gather(axis, index)

    def argsort(self, x: Any, axis: int) -> Any:
        return self.xp.argsort(x, dim=axis, stable=True)

    def sort(self, x: Any, axis: int) -> Any:
        return self.xp.sort(x, dim=axis, stable=True)

    def sort_descending(self, x: Any) -> Any:
        return self.xp.sort(x, dim=-1, descending=True, stable=True)

    def sorted(self, x: Any) -> Any:
        return x.sort().values

    def topk(self, x: Any, k: int, axis: int) -> Any:
        return x.topk(k, axis)

    def einsum(self, equation: str, *operands: Any) -> Any:
        return self.xp.einsum(equation, *operands)

    def from_numpy(self, x: Any) -> Any:
        return self.xp.asarray(x, device=self.device)

    def to_numpy(self, x: Any) -> Any:
        return x.numpy(force=True)

    def wait(self, result: Any) -> None:
        if self.device == "cuda":
            self.xp.cuda.synchronize()

    def release_memory(self) -> None:
        self.xp.cuda.empty_cache()

    def operations(self, k: int) -> Operations:
        def index_add(a: Any, index: Any, source: Any) -> None:
            a.index_add_(0, index, source)

        def reduce_by_key(keys: Any, values: Any) -> Any:
            distinct, inverse = keys.unique(return_inverse=True)
            return distinct, values.new_zeros(len(distinct)).index_add_(0, inverse, values)

        def max_by_key(keys: Any, values: Any) -> Any:
            distinct, inverse = keys.unique(return_inverse=True)
            largest = values.new_empty(len(distinct))
            return distinct, largest.scatter_reduce_(0, inverse, values, "amax", include_self=False)

        def knn(queries: Any, points: Any) -> Any:
            blocks = queries.split(max((1 << (30 if self.device == "cuda" else 26)) // len(points), 1))
            return [self.xp.cdist(block, points).topk(k, largest=False) for block in blocks]

        functional = self.xp.nn.functional
        inherited = super().operations(k) | ordinary_peers.in_torch(self.xp, k)
        return inherited | {
            "copy": lambda a: a.clone(),
            "layer_norm": lambda a, weight, bias: functional.layer_norm(a, weight.shape, weight, bias),
            "rms_norm": lambda a, weight: functional.rms_norm(a, weight.shape, weight, 1e-6),
            "residual_norm": lambda a, b, weight: functional.rms_norm(a + b, weight.shape, weight, 1e-6),
            "var_mean_last": lambda a: self.xp.var_mean(a, -1),
            "relu": lambda a: functional.relu(a),
            "gelu": lambda a: functional.gelu(a),
            "silu": lambda a: functional.silu(a),
            "attention": functional.scaled_dot_product_attention,
            "causal_attention": partial(functional.scaled_dot_product_attention, is_causal=True),
            "masked_attention": functional.scaled_dot_product_attention,
            "mode": lambda a: a.mode(),
            "logsumexp_last": lambda a: a.logsumexp(-1),
            "index_select": lambda a, index: a.index_select(0, index),
            "matmul_to_int32": lambda a, b: self.xp._int_mm(a, b.T),
            "matmul_to_float": lambda a, b: self.xp.mm(a, b, out_dtype=self.xp.float32),
            "addmm": lambda a, b, bias: bias.addmm(a, b),
            "linear": lambda x, weight, bias: functional.linear(x, weight, bias),
            "vecdot": lambda a, b: self.xp.linalg.vecdot(a, b),
            "cholesky_solve": lambda lower, b: b.cholesky_solve(lower),
            "matrix_exp": lambda a: a.matrix_exp(),
            "unique_consecutive": lambda a: a.unique_consecutive(return_inverse=True, return_counts=True),
            "reduce_by_key": reduce_by_key,
            "max_by_key": max_by_key,
            "scatter_add": lambda a, index, source: a.scatter_add_(0, index, source),
            "nonzero": lambda a: a.nonzero(),
            "histogram": lambda a: a.float().histc(k),
            "cdist": lambda a, b: self.xp.cdist(a, b),
            "knn": knn,
            "index_add": index_add,
            "index_add_any_order": index_add,
        }

    def signal_ways(self, k: int, inputs: list[Any]) -> dict[str, signal_peers.Ways]:
        return signal_peers.in_torch(self.xp, self.device, k, inputs)

    def time(self, case: Case) -> float:
        # torch.compile heeds this only if it is set before compiling.
        self.xp.use_deterministic_algorithms(case.operation == "index_add")
        if not case.operation.startswith(("sparse", "job")):
            return super().time(case)
        inputs = [self.make_input(given) for given in case.inputs]
        if case.operation in JOBS:
            return measure(JOBS[case.operation](self.xp, case.parameter, *inputs), self.wait)
        entries = self.xp.sparse_coo_tensor(*inputs[:2], (case.parameter,) * 2)
        if case.operation == "sparse_coalesce":
            return measure(entries.coalesce, self.wait)
        matrix = compressed(self.xp, entries)
        return measure(lambda: matrix @ (matrix if case.operation == "sparse_square" else inputs[2]), self.wait)


class CompiledTorch(Torch):
    devices = ("cuda",)
    # For the slow decompositions and attention, it only calls the routines that PyTorch calls.
    left_out = (
        "sparse",
        "job",
        "knn",
        "svd",
        "eig",
        "qr",
        "lstsq",
        "cond",
        "pinv",
        "attention",
        "causal",
        "masked_attention",
    )

    def time(self, case: Case) -> float:
        if case.operation.startswith(self.left_out) or case.operation in signal_peers.OPERATIONS:
            return math.inf
        # It unrolls a network for rows up to 512, and compiling a long one takes minutes.
        if case.operation.startswith("sort") and any(32 < size <= 512 for size in case.inputs[0].shape):
            return math.inf
        return super().time(case)

    def prepare(self, function: Callable[..., Any]) -> Callable[..., Any]:
        self.xp.compiler.reset()
        compiled: Callable[..., Any] = self.xp.compile(function, dynamic=False)
        return compiled


class SciPy(Peer):
    """Only its tree of points, its distances, its transforms and its filters."""

    package = "scipy"

    def operations(self, k: int) -> Operations:
        spatial = importlib.import_module("scipy.spatial")
        return {
            "cdist": spatial.distance.cdist,
            "knn": lambda queries, points: spatial.cKDTree(points).query(queries, k, workers=-1),
        }

    def signal_ways(self, k: int, inputs: list[Any]) -> dict[str, signal_peers.Ways]:
        return signal_peers.like_scipy(self.xp, "scipy", self.device, k, inputs)

    def time(self, case: Case) -> float:
        # In many dimensions a tree takes minutes.
        return math.inf if case.operation.startswith("knn") and case.inputs[0].shape[1] > 16 else super().time(case)


class ScikitLearn(Peer):
    """Only its search of all points."""

    package = "sklearn"

    def operations(self, k: int) -> Operations:
        search = importlib.import_module("sklearn.neighbors").NearestNeighbors(n_neighbors=k, algorithm="brute")
        return {"knn": lambda queries, points: search.fit(points).kneighbors(queries)}


class Faiss(Peer):
    """Only its search of all points, which ranks them in floats."""

    package = "faiss"

    def operations(self, k: int) -> Operations:
        knn = importlib.import_module("faiss").knn
        return {"knn": lambda queries, points: knn(queries, points, k)}


PEERS: dict[str, type[Peer]] = {
    "numpy": Peer,
    "torch": Torch,
    "compile": CompiledTorch,
    "cupy": CuPy,
    "jax": Jax,
    "scipy": SciPy,
    "sklearn": ScikitLearn,
    "faiss": Faiss,
}
