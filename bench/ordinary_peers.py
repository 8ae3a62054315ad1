"""The calls of ordinary.h in the other libraries."""

from collections.abc import Callable
from typing import Any


def like_numpy(xp: Any, k: int) -> dict[str, Callable[..., Any]]:
    return {
        "where": lambda mask, a, b: xp.where(mask, a, b),
        "clamp": lambda a: a.clip(-1, 1),
        "pow": lambda a: a**2.5,
        "tanh": lambda a: xp.tanh(a),
        "lerp": lambda a, b: a + 0.3 * (b - a),
        "remainder": lambda a: a % 7,
        "isclose": lambda a, b: xp.isclose(a, b),
        "to_float": lambda a: a.astype("float32"),
        "flip_last": lambda a: a[:, ::-1].copy(),
        "roll_last": lambda a: xp.roll(a, 5, -1),
        "repeat": lambda a: xp.tile(a, (2, 2)),
        "stack_last": lambda *parts: xp.stack(parts, -1),
        "take": lambda a, index: a.take(index),
        "index_select_last": lambda a, index: a.take(index, -1),
        "prod_last": lambda a: a.prod(-1),
        "max_last": lambda a: (a.max(-1), a.argmax(-1)),
        "norm1_last": lambda a: xp.linalg.norm(a, 1, -1),
        "stddev_first": lambda a: a.std(0),
        "any_last": lambda a: a.any(-1),
        "count_nonzero": lambda a: xp.count_nonzero(a),
        "mean_middle": lambda a: a.mean(1),
        "cumprod_last": lambda a: a.cumprod(-1),
        "kthvalue": lambda a: xp.argpartition(a, k - 1)[:, k - 1],
        "outer": lambda a, b: xp.outer(a, b),
        "dot": lambda a, b: a @ b,
        "diag": lambda a: xp.diag(a),
        "slogdet": lambda a: xp.linalg.slogdet(a),
        "pinv": lambda a: xp.linalg.pinv(a),
        "eigvalsh": lambda a: xp.linalg.eigvalsh(a),
        "svdvals": lambda a: xp.linalg.svd(a, compute_uv=False),
    }


def in_torch(torch: Any, k: int) -> dict[str, Callable[..., Any]]:
    """Those that differ from NumPy's, or that it lacks."""
    return {
        "lerp": lambda a, b: a.lerp(b, 0.3),
        "to_float": lambda a: a.float(),
        "flip_last": lambda a: a.flip(-1),
        "masked_fill": lambda a, mask: a.masked_fill_(mask, 0),
        "scatter_last": lambda a, index, source: a.scatter_(-1, index, source),
        "index_copy": lambda a, index, source: a.index_copy_(0, index, source),
        "index_select_last": lambda a, index: a.index_select(-1, index),
        "max_last": lambda a: a.max(-1),
        "log_softmax_last": lambda a: a.log_softmax(-1),
        "cummax_last": lambda a: a.cummax(-1),
        "kthvalue": lambda a: a.kthvalue(k),
        "randint": lambda a: torch.randint_like(a, 1000),
        "randperm": lambda a: torch.randperm(len(a), device=a.device),
        "bernoulli": lambda a: a.bernoulli(),
        "multinomial": lambda a: a.multinomial(1),
        "solve_triangular": lambda a, b: torch.linalg.solve_triangular(a, b, upper=False),
        "svdvals": lambda a: torch.linalg.svdvals(a),
    }
