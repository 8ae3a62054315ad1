"""Products, solvers, decompositions and sparse tensors. Hard matrices have tests of their own; these are benign."""

import math

import torch
from draws import ALL, EXACT, EXTREME, FLOATS, INEXACT, NUMERIC, PLAIN, SOLVABLE, SPECIAL, WIDE_UNSIGNED
from torch import linalg
from torch.nn.attention import SDPBackend, sdpa_kernel

from peers import Operation, promoted, widened

TRIANGLES = "LU"


def order(d):
    return d.randint(34, 180) if d.flag(0.03) else d.size()


def batch(d):
    return [d.choice([0, 1, 1, 2, 2, 3, 3, 5]) for _ in range(d.choice([0, 0, 1, 1, 2]))]


def plain(d, dtype, *shape):
    """The errors of other values' long sums would depend on their order."""
    return d.tensor([dtype], shape, EXACT)


def benign(d, rows=None, columns=None):
    """Of full rank, with singular values from 1 to 4."""
    dtype = d.choice(SOLVABLE)
    rows = order(d) if rows is None else rows
    shape = [*batch(d), rows, rows if columns is None else columns]
    noise = torch.from_numpy(d.bulk.standard_normal((2, *shape)))
    u, s, vh = linalg.svd(torch.complex(*noise) if dtype.is_complex else noise[0], full_matrices=False)
    return ((u * torch.from_numpy(d.bulk.uniform(1, 4, s.shape)).unsqueeze(-2)) @ vh).to(dtype)


def oblong(d):
    return benign(d, order(d), order(d))


def positive(d):
    a = benign(d)
    return a @ a.mH


def dominant(d):
    """Both its triangles are benign, also with ones on the diagonal."""
    a = benign(d)
    return a / 8 + torch.eye(a.shape[-1])


def system(d, a, is_left=True):
    """PyTorch takes a batch of right sides of some shapes for vectors, so there is one more dimension to them."""
    sizes = [a.shape[-2], d.size()]
    return a, plain(
        d, a.dtype, *(1 if d.flag(0.3) else size for size in a.shape[:-2]), *(sizes if is_left else sizes[::-1])
    )


def sided(matrix, flags):
    return lambda d: (*system(d, matrix(d), is_left := d.flag()), is_left, *(d.flag() for _ in range(flags)))


def draw_matmul(d):
    dtype, shape, inner = d.choice(ALL), batch(d), order(d)
    left = [inner] if d.flag(0.15) else [*d.narrower(shape), order(d), inner]
    right = [inner] if d.flag(0.15) else [*d.narrower(shape), inner, d.size()]
    return plain(d, dtype, *left), plain(d, d.choice(ALL) if d.flag(0.1) else dtype, *right)


def draw_matmul_wide(d):
    is_whole = d.flag()
    dtypes = [torch.bool, torch.int8, torch.uint8, torch.int16] if is_whole else [torch.float16, torch.bfloat16]
    dtype, shape, inner = d.choice(dtypes), batch(d), order(d)
    oddness = EXTREME if is_whole else PLAIN
    a = d.tensor([dtype], [*d.narrower(shape), order(d), inner], oddness)
    return a, d.tensor(dtypes if d.flag(0.2) else [dtype], [*d.narrower(shape), inner, order(d)], oddness), is_whole


def widened_factors(a, b, is_whole):
    return *(x.to(torch.int32 if is_whole else torch.float32) for x in (a, b)), is_whole


def draw_linear(d):
    dtype, inputs, outputs = d.choice(NUMERIC), order(d), order(d)
    bias = plain(d, dtype, outputs) if d.flag(0.7) else None
    return plain(d, dtype, *batch(d), inputs), plain(d, dtype, outputs, inputs), bias


def draw_attention(d):
    dtype, shape, queries, keys = d.choice(FLOATS), batch(d), order(d), max(order(d), 1)
    size, value_size = (d.choice([3, 8, 8, 24, 64, 104]) for _ in range(2))
    mask = (
        plain(d, d.choice([torch.bool, dtype]), *d.narrower(shape), d.choice([1, queries]), keys) if d.flag() else None
    )
    shared = d.narrower(shape)
    operands = (plain(d, dtype, *shape, queries, size), plain(d, dtype, *shared, keys, size))
    return *(x / 4 for x in operands), plain(d, dtype, *shared, keys, value_size), mask, mask is None and d.flag()


def attention(queries, keys, values, mask, is_causal):
    keys, values = (x.expand(*queries.shape[:-2], -1, -1) for x in (keys, values))
    with sdpa_kernel(SDPBackend.MATH):  # PyTorch's fused kernel crashes on an empty batch
        return torch.nn.functional.scaled_dot_product_attention(queries, keys, values, mask, is_causal=is_causal)


def draw_einsum(d):
    sizes = {letter: d.choice([0, *[1, 2, 3, 4, 7] * 6]) for letter in "abcdE"}
    terms = ["".join(d.choices(list(sizes), k=d.randint(0, 3))) for _ in range(d.randint(1, 4))]
    letters = sorted(set("".join(terms)))
    dtype, shape = d.choice([torch.int64, *SOLVABLE]), batch(d) if d.flag(0.3) else []
    operands = [plain(d, dtype, *d.narrower(shape), *(sizes[letter] for letter in term)) for term in terms]
    dots = "..." if shape else ""
    output = f"->{dots}{''.join(d.sample(letters, d.randint(0, len(letters))))}" if d.flag(0.7) else ""
    return ",".join(dots + term for term in terms) + output, *operands


def draw_matvec(d):
    dtype, shape, inner = d.choice(ALL), batch(d), order(d)
    return plain(d, dtype, *d.narrower(shape), order(d), inner), plain(d, dtype, *d.narrower(shape), inner)


def draw_vecdot(d):
    dtype, shape = d.choice(INEXACT), d.shape(1)
    return (a := plain(d, dtype, *shape)), plain(d, dtype, *d.narrower(shape)), d.dim(a, may_be_bad=False)


def draw_cond(d):
    p = d.choice([1, 2, math.inf]) * d.choice([1.0, -1.0])
    rows = order(d) or 1
    return benign(d, rows, (order(d) or 1) if abs(p) == 2 else rows), p


def draw_addmm(batch_dims):
    def draw(d):
        dtype = d.choice(NUMERIC)
        *lead, rows, inner, columns = (d.size() for _ in range(batch_dims + 3))
        added = plain(d, dtype, *d.narrower([*lead, rows, columns]))
        return added, plain(d, dtype, *lead, rows, inner), plain(d, dtype, *lead, inner, columns), d.randint(0, 3)

    return draw


def draw_cross(d):
    shape = d.shape(1)
    dim = d.randrange(len(shape))
    shape[dim] = 3
    dtype = d.choice(NUMERIC)
    return plain(d, dtype, *shape), plain(d, dtype, *shape), dim


def entries(d, shape):
    count = d.choice([0, 1, 5, 40, 400]) if all(shape) else 0
    indices = torch.stack([d.indices([count], size, may_be_bad=False) for size in shape])
    return indices, plain(d, torch.float64, count), shape


def coalesce(*parts):
    distinct = torch.sparse_coo_tensor(*parts).coalesce()
    return distinct.indices(), distinct.values(), distinct.transpose(0, -1).to_dense()


def sparse_arithmetic(indices, values, shape, dense):
    a, b = torch.sparse_coo_tensor(indices, values, shape).coalesce(), dense.to_sparse()
    return (a - b * 2).to_dense(), (a * b + a * dense).to_dense(), dense.sparse_mask(a).to_dense(), a.to_dense().sum(0)


def compressed_rows(indices, values, shape, dense):
    a = torch.sparse_coo_tensor(indices, values, shape).to_dense()
    return a @ dense.T, a.diagonal(1), a * 2 - dense, dense + a


def draw_sparse_matmul(d):
    shape = [order(d), order(d)]
    return *entries(d, shape), d.tensor(INEXACT, [shape[1], *d.shape(0, 1, longest=99)], PLAIN)


def sparse_matmul(indices, values, shape, dense):
    dense = widened(dense)
    return torch.sparse_coo_tensor(indices, values.to(dense.dtype), shape).to_dense() @ dense


def trace(a):
    diagonal = a.diagonal(0, -2, -1)
    return diagonal.to(torch.int64).sum(-1).to(torch.uint64) if a.dtype in WIDE_UNSIGNED else diagonal.sum(-1)


def lstsq(a, b):
    return linalg.pinv(a) @ b, linalg.matrix_rank(a)


def taylor_exp(a):
    """PyTorch's matrix_exp has only 11 digits for doubles of norms near 0.04."""
    total = term = torch.eye(a.shape[-1], dtype=a.dtype).expand(a.shape)
    for power in range(1, 40):
        term = term @ a / power
        total = total + term
    return total


def recomposed_svd(u, s, vh, *_):
    rank = s.shape[-1]
    return s, (u[..., :rank] * s.unsqueeze(-2)) @ vh[..., :rank, :], u.mH @ u, vh @ vh.mH


def power_sums(values, *_):
    """These do not depend on the order."""
    return [(values / 4).pow(power).sum(-1) for power in (1, 2, 3)]


def solver(name, draw, in_torch, size=4, **more):
    """Errors grow with the order, relative to the size of the result's entries."""
    return Operation(name, draw, in_torch, ulps=32, scale=lambda a, *_: size * max(a.shape[-2:]), **more)


def product(name, draw, in_torch, **more):
    def scale(*arguments):
        return in_torch(*(x.abs() if torch.is_tensor(x) else x for x in arguments))

    return Operation(name, draw, in_torch, ulps=8, scale=scale, **more)


OPERATIONS = [
    product("matmul", draw_matmul, torch.matmul, convert=promoted),
    product("matmul_wide", draw_matmul_wide, lambda a, b, _: a @ b, convert=widened_factors),
    product("linear", draw_linear, torch.nn.functional.linear),
    Operation(
        "scaled_dot_product_attention",
        draw_attention,
        attention,
        ulps=8,
        scale=lambda q, k, v, *_: v.abs().amax(-2, keepdim=True),
    ),
    product("einsum", draw_einsum, torch.einsum),
    product("matvec", draw_matvec, lambda a, v: (a @ v.unsqueeze(-1)).squeeze(-1)),
    product("vecdot", draw_vecdot, lambda a, b, dim: linalg.vecdot(a, b, dim=dim)),
    product("addmm", draw_addmm(0), lambda x, a, b, beta: x.addmm(a, b, beta=beta, alpha=2)),
    product("baddbmm", draw_addmm(1), lambda x, a, b, beta: x.baddbmm(a, b, beta=beta, alpha=2)),
    product("dot", lambda d: (x := d.tensor(ALL, d.shape(1, 1), EXACT), plain(d, x.dtype, *x.shape)), torch.dot),
    product("outer", lambda d: [plain(d, dtype, d.size()) for dtype in [d.choice(ALL)] * 2], torch.outer),
    product("trace", lambda d: [d.tensor(ALL[:-2], d.shape(2), SPECIAL)], trace),
    Operation(
        "cross",
        draw_cross,
        lambda a, b, dim: linalg.cross(a, b, dim=dim),
        ulps=4,
        scale=lambda a, b, dim: a.abs().sum(dim, keepdim=True) * b.abs().sum(dim, keepdim=True),
    ),
    solver("solve", lambda d: system(d, benign(d)), linalg.solve),
    solver("inv", lambda d: [benign(d)], linalg.inv, 1),
    Operation("det", lambda d: [benign(d, d.size())], linalg.det, ulps=256),
    solver("slogdet", lambda d: [benign(d)], linalg.slogdet, 1),
    solver("matrix_exp", lambda d: [benign(d) * d.choice([0, 0.01, 0.3, 1])], taylor_exp),
    solver("cond", draw_cond, linalg.cond),
    solver("lu_factor", lambda d: [oblong(d)], linalg.lu_factor),
    solver(
        "lu_solve",
        sided(benign, 1),
        lambda a, b, left, adjoint: linalg.lu_solve(*linalg.lu_factor(a), b, left=left, adjoint=adjoint),
    ),
    solver(
        "solve_triangular",
        sided(dominant, 2),
        lambda a, b, left, upper, unit: linalg.solve_triangular(a, b, upper=upper, left=left, unitriangular=unit),
    ),
    solver("cholesky", lambda d: (positive(d), d.flag()), lambda a, upper: linalg.cholesky(a, upper=upper), 1),
    solver(
        "cholesky_solve",
        lambda d: (*system(d, linalg.cholesky(positive(d), upper=(upper := d.flag()))), upper),
        lambda factor, b, upper: b.cholesky_solve(factor, upper),
    ),
    solver(
        "cholesky_inverse",
        lambda d: (linalg.cholesky(positive(d), upper=(upper := d.flag())), upper),
        torch.cholesky_inverse,
        1,
    ),
    solver("lstsq", lambda d: system(d, oblong(d)), lstsq),
    solver("pinv", lambda d: [oblong(d)], linalg.pinv, 1),
    Operation("matrix_rank", lambda d: [torch.cat([a := oblong(d), a], -1)], linalg.matrix_rank),
    solver(
        "eigh",
        lambda d: (positive(d), d.randrange(2)),
        lambda a, side: linalg.eigh(a, TRIANGLES[side]),
        canonical=lambda w, v, *_: (w, (v * w.unsqueeze(-2)) @ v.mH, v.mH @ v),
    ),
    solver("eigvalsh", lambda d: (benign(d), d.randrange(2)), lambda a, side: linalg.eigvalsh(a, TRIANGLES[side])),
    solver(
        "eig",
        lambda d: [benign(d, d.size())],
        linalg.eig,
        canonical=lambda w, v, a: [*power_sums(w), a.to(v.dtype) @ v - v * w.unsqueeze(-2), v.norm(dim=-2)],
    ),
    solver("eigvals", lambda d: [benign(d, d.size())], linalg.eigvals, canonical=power_sums),
    solver("svd", lambda d: (oblong(d), d.flag()), linalg.svd, 1, canonical=recomposed_svd),
    solver("svdvals", lambda d: [oblong(d)], linalg.svdvals, 1),
    solver("qr", lambda d: (oblong(d), d.randrange(2)), lambda a, mode: linalg.qr(a, ["reduced", "complete"][mode]), 1),
    Operation("coalesce", lambda d: entries(d, d.shape(1)), coalesce),
    Operation(
        "sparse_arithmetic",
        lambda d: (*entries(d, shape := d.shape(1)), plain(d, torch.float64, *shape)),
        sparse_arithmetic,
        ulps=64,
        scale=lambda _, values, *rest: values.abs().sum(),
    ),
    Operation(
        "compressed_rows",
        lambda d: (*entries(d, shape := [order(d), order(d)]), plain(d, torch.float64, *shape)),
        compressed_rows,
        ulps=64,
        scale=lambda _, values, shape, dense: values.abs().sum() * (1 + dense.abs().sum()),
    ),
    Operation(
        "sparse_matmul", draw_sparse_matmul, sparse_matmul, ulps=64, scale=lambda _, values, *rest: values.abs().sum()
    ),
]
