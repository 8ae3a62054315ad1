"""The benchmark's cases. wick and every peer run this one list."""

import math
from dataclasses import dataclass

ITEM_BYTES = {
    "bool": 1,
    "int8": 1,
    "uint8": 1,
    "float16": 2,
    "bfloat16": 2,
    "int32": 4,
    "float32": 4,
    "int64": 8,
    "float64": 8,
    "complex64": 8,
    "complex128": 16,
}


@dataclass(frozen=True)
class Input:
    shape: tuple[int, ...]
    dtype: str = "float32"
    values: str = "normal"  # or a kind in `make_input` or `shape_values` of peers.py

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def bytes(self) -> int:
        return self.count * ITEM_BYTES[self.dtype]

    @property
    def sizes(self) -> str:
        return "x".join(map(str, self.shape))


@dataclass(frozen=True)
class Case:
    operation: str
    inputs: tuple[Input, ...]
    result_bytes: int
    parameter: int = 0  # k, the shortest ragged segment, or a sparse matrix's order

    @property
    def name(self) -> str:
        shapes = dict.fromkeys(given.sizes for given in self.inputs)
        first = self.inputs[0]
        if self.operation.startswith(("sparse", "job_clustering")):
            factor = "".join(f" by {given.sizes}" for given in self.inputs[2:])
            return f"{self.operation} {self.parameter}x{self.parameter} with {first.shape[1]}{factor}"
        operation = f"{self.operation} {self.parameter}" if self.parameter else self.operation
        plain = ("normal", "uniform", "symmetric", "positive", "lower", "small", "chances")
        values = [given.values for given in self.inputs[:1] if given.values not in plain]
        values += [given.values for given in self.inputs[1:] if given.values.startswith("hot")]
        if len(self.inputs) > 3 and len(shapes) == 1:
            values.append(f"in {len(self.inputs)} parts")
        return " ".join([operation, first.dtype, *shapes, *values])

    @property
    def line(self) -> str:
        """As measure.h reads it."""
        inputs = (f"{given.dtype}:{given.sizes}:{given.values}" for given in self.inputs)
        return " ".join([self.operation, str(self.parameter), *inputs])

    @property
    def least_bytes(self) -> int:
        """Each input read once, and each result written once."""
        return sum(given.bytes for given in self.inputs) + self.result_bytes


Families = dict[str, list[Case]]


def pointwise(operation: str, *shapes: tuple[int, ...], dtype: str = "float32") -> Case:
    inputs = tuple(Input(shape, dtype, "uniform" if "int" in dtype else "normal") for shape in shapes)
    return Case(operation, inputs, inputs[0].bytes)


def rows(length: int, total: int = 1 << 26, dtype: str = "float32", values: str = "normal") -> Input:
    return Input((max(total // length, 1), length), dtype, values)


def sort(given: Input, operation: str = "sort", parameter: int = 0) -> Case:
    values = 0 if operation == "argsort" else given.bytes
    indices = 0 if operation == "sorted" else 8 * given.count
    return Case(operation, (given,), values + indices, parameter)


def select(operation: str, given: Input, k: int = 0) -> Case:
    chosen = given.count // given.shape[0 if operation.endswith("first") else -1] * max(k, 1)
    return Case(operation, (given,), chosen * (ITEM_BYTES[given.dtype] + 8), k)


def system(operation: str, a: tuple[int, ...], columns: int, dtype: str = "float32") -> Case:
    b = Input((*a[:-1], columns), dtype)
    return Case(
        operation,
        (Input(a, dtype, "lower" if operation == "cholesky_solve" else "normal"), b),
        b.bytes // a[-2] * a[-1],
    )


def factor(operation: str, shape: tuple[int, ...], dtype: str = "float32") -> Case:
    values = {"eigh": "symmetric", "cholesky": "positive", "matrix_exp": "small"}.get(operation, "normal")
    matrices = Input(shape, dtype, values)
    results = {"det": 0, "cond": 0, "qr": 2, "svd": 2, "eig": 2}.get(operation, 1)
    return Case(operation, (matrices,), matrices.bytes * results)


def product(
    operation: str, result: int, *shapes: tuple[int, ...], dtype: str = "float32", values: str = "normal"
) -> Case:
    """`result` counts the entries."""
    return Case(operation, tuple(Input(shape, dtype, values) for shape in shapes), result * ITEM_BYTES[dtype])


def matmul(a: tuple[int, ...], b: tuple[int, ...], dtype: str = "float32", values: str = "normal") -> Case:
    return product("matmul", math.prod(a[:-1]) * b[-1], a, b, dtype=dtype, values=values)


def attention(operation: str, queries: tuple[int, ...], keys: int = 0, dtype: str = "float16") -> Case:
    """There are as many keys as queries by default. A mask hides the same keys from all of a sequence."""
    given, others = Input(queries, dtype), Input((*queries[:2], keys or queries[2], queries[3]), dtype)
    mask = [Input((queries[0], 1, 1, others.shape[2]), "bool", "relu")] if operation == "masked_attention" else []
    return Case(operation, (given, others, others, *mask), given.bytes)


def copy_case(device: str) -> Case:
    """The case whose rate gives every floor."""
    return pointwise("copy", (1 << (28 if device == "cuda" else 24),))


def memory_bound_cases(side: int) -> list[Case]:
    total = side * side
    square = (side, side)
    return [
        pointwise("add", (total,), (total,)),
        pointwise("add", (total - 1,), (total - 1,)),
        pointwise("add", (16,), (16,)),
        *(pointwise("add_misaligned", (total,), (total,), dtype=dtype) for dtype in ("float32", "float16", "uint8")),
        pointwise("exp", (total,)),
        pointwise("fused", (total,), (total,), (total,)),
        pointwise("fused", square, square, (side,), dtype="float16"),
        pointwise("apply", (total,), (total,), (total,)),
        *(
            pointwise("add", square, other, dtype=dtype)
            for other in ((side,), (side, 1))
            for dtype in ("float32", "float16", "uint8")
        ),
        pointwise("add", (side - 1, side - 1), (side - 1,)),
        *(pointwise("add", (total // 3, 3), (3,), dtype=dtype) for dtype in ("float32", "float16", "uint8")),
        pointwise("add", (total // 3, 3), (total // 3, 1)),
        pointwise("add_transposed", square, square),
        *(pointwise("transpose", square, dtype=dtype) for dtype in ("float32", "float16")),
        pointwise("transpose", (side - 1, side - 1)),
        pointwise("channels_last", (total >> 18, 64, 64, 64)),
        pointwise("channels_last", (total // 3 >> 16, 3, 256, 256)),
        Case("less", (Input((total,)),) * 2, total),
        Case("to_half", (Input((total,)),), 2 * total),
    ]


def reduction(operation: str, shape: tuple[int, ...], dtype: str = "float32") -> Case:
    given = Input(shape, dtype)
    length = {"first": shape[0], "last": shape[-1]}.get(operation.split("_")[-1], given.count)
    return Case(operation, (given,), given.count // length * (8 if "argmax" in operation else ITEM_BYTES[dtype]))


def line_cases(side: int) -> list[Case]:
    """Reductions, scans and softmax."""
    total = side * side
    line, square, odd = (total,), (side, side), (side - 1, side - 1)
    skinny = ((total // 3, 3), (3, total // 3))
    short = (total // 32, 32)
    return [
        reduction("sum", line),
        reduction("sum", (total - 1,), "float16"),
        reduction("sum", (total // 2,), "float64"),
        *(reduction(name, shape) for name in ("sum_first", "sum_last") for shape in (square, odd, *skinny, short)),
        reduction("sum_channels", (total >> 18, 64, 64, 64)),
        Case("squared_distance", (Input(line),) * 2, 0),
        *(reduction(name, line) for name in ("amax", "argmax", "var", "norm")),
        *(reduction(name, square) for name in ("argmax_first", "argmax_last", "var_last", "logsumexp_last")),
        *(reduction(name, skinny[0]) for name in ("argmax_last", "var_first")),
        pointwise("cumsum_last", line),
        *(pointwise(name, shape) for name in ("cumsum_first", "cumsum_last") for shape in (square, odd, *skinny)),
        pointwise("cumsum_last", short),
        *(pointwise("softmax_last", rows(length, total).shape) for length in (3, 32, 1000, 8191, 8192, 32768, 150000)),
        *(pointwise("softmax_last", shape, dtype="bfloat16") for shape in (square, (64, 150000))),
        *(pointwise("softmax_first", shape) for shape in (square, *skinny)),
    ]


def fusion_cases(side: int) -> list[Case]:
    """Reductions with pointwise work around them, views of expressions, and activations."""
    total = side * side

    def of_rows(operation: str, length: int, vectors: int, dtype: str = "float32") -> Case:
        return pointwise(operation, rows(length, total).shape, *[(length,)] * vectors, dtype=dtype)

    return [
        *(of_rows("layer_norm", length, 2) for length in (3, 64, 768, 4096, 32768, 1000000)),
        of_rows("layer_norm", 4096, 2, "bfloat16"),
        of_rows("rms_norm", 4096, 1),
        *(of_rows("written_norm", length, 0) for length in (1000, 100000)),
        of_rows("masked_softmax", 2048, 1),
        reduction("var_mean_last", (side, side)),
        *(of_rows("unit_rows", length, 0) for length in (5, 1537)),
        *(of_rows("min_max_rows", length, 0) for length in (45, 20001, 400000)),
        pointwise("standard_columns", (500, total // 500)),
        pointwise("residual_norm", *[rows(5120, total).shape] * 2, (5120,), dtype="float16"),
        *(Case(name, (Input((2 * side, 3)), Input((side, 3))), 16 * side) for name in ("nearest", "nearest_by_axis")),
        pointwise("stencil", (side, side)),
        pointwise("cross", *[(total // 4, 3)] * 2),
        *(pointwise(name, (total,)) for name in ("relu", "gelu", "silu")),
    ]


def moving_cases(side: int) -> list[Case]:
    """Indexing, joining and drawing."""
    total = side * side
    square, table = Input((side, side)), Input((total // 256, 256))
    in_rows = Input(square.shape, "int64", f"below{side}")
    of_table = Input(table.shape[:1], "int64", f"below{table.shape[0]}")
    return [
        *(Case(name, (square, in_rows), square.bytes) for name in ("gather_last", "gather_first")),
        Case("gather_last", (Input((total // 3, 3)), Input((total // 3, 3), "int64", "below3")), square.bytes),
        Case("index_select", (table, of_table), table.bytes),
        *(Case(name, (table, of_table, table), table.bytes) for name in ("index_add", "index_add_any_order")),
        Case("masked_select", (square,), square.bytes // 2),
        Case("bincount", (Input((total,), "int64", "below100"),), 0),
        *(Case(name, (Input((side // 2, side)),) * 2, square.bytes) for name in ("cat_first", "cat_last")),
        Case("cat_last", (Input((total // 6, 3)),) * 2, square.bytes),
        Case("cat_first", (Input((10, 100)),) * 100, 400000),
        pointwise("tril", square.shape),
        # These read nothing, but the input gives them their shape.
        *(Case(name, (Input((total,)),), 0) for name in ("rand", "randn")),
    ]


def ordering_cases() -> list[Case]:
    total = 1 << 26
    lengths = (2, 8, 32, 128, 512, 1000, 1024, 4096, 8192, 16384, 65536, 131072, 1 << 20, total)
    past_powers = (1025, 4097, 16385)
    line = Input((total,))
    return [
        *(sort(rows(length)) for length in sorted(lengths + past_powers)),
        *(sort(rows(total, total, *kind)) for kind in (("float64", "normal"), ("int64", "bits"))),
        *(sort(rows(length), "sort_cub") for length in (1024, 65536)),
        sort(Input((1024, 65536)), "sort_first"),
        *(sort(rows(length, count * length)) for count, length in ((1, 1000), (32, 150000))),
        *(sort(line, "ragged", shortest) for shortest in (2, 16, 256)),
        *(select("topk", rows(length), k) for k, length in ((8, 1024), (50, 131072), (100, total), (10000, total))),
        *(select("median", rows(length)) for length in (8192, total)),
        select("quantile", rows(8192)),
        select("mode", rows(1024, dtype="int32", values="uniform")),
        Case("sort_by_key", (Input((50000000,)),) * 2, 8 * 50000000),
        Case("unique", (Input((total,), "int64", "uniform"),), 8 * total),
        Case("searchsorted", (Input((1 << 20,), values="rising"), line), 8 * total),
    ]


def cliff_cases() -> list[Case]:
    """Both sides of each cut-over, and other dtypes, dimensions, totals and spreads of values."""
    total = 1 << 26
    regimes = (17, 1024, 4096, 16384, 65536, total)
    lengths = (
        3,
        4,
        5,
        9,
        16,
        17,
        33,
        64,
        65,
        129,
        256,
        257,
        513,
        2048,
        2049,
        3073,
        8193,
        24577,
        65537,
        1 << 23,
        total - 1,
    )
    dtypes = (("uint8", "uniform"), ("float16", "normal"), ("int32", "wide"), ("int64", "wide"), ("float64", "normal"))
    spreads = ("rising", "falling", "constant", "few", "masked", "clustered")
    small = ((1, 32), (1, 4096), (1, 16384), (1, 16385), (1, 100000), (64, 1000), (64, 20000), (1, 1 << 20))
    firsts = ((3, total // 3), (32, 1 << 21), (4096, 16384), (16384, 4096), (65536, 1024), (total // 3, 3))
    tops = {
        **{8: (2,), 64: (1, 8), 256: (8,), 257: (8, 9), 513: (33,), 1024: (1, 32, 33, 256, 257)},
        **{
            4097: (8,),
            16384: (100, 4096, 4097),
            16385: (8, 128, 129, 256, 257),
            131072: (1000, 65536),
            total: (1, total // 2),
        },
    }
    return [
        *(sort(rows(length)) for length in lengths),
        *(sort(rows(length, total, *dtype)) for dtype in dtypes for length in regimes),
        *(sort(rows(length, values=spread)) for spread in spreads for length in regimes),
        *(sort(rows(length, total, "float64", "clustered")) for length in (1025, 4096, 8193)),
        *(sort(rows(length, values="clustered")) for length in (513, 1025, 2049)),
        *(sort(rows(length), operation) for operation in ("sort_descending", "sorted") for length in regimes),
        *(sort(Input(shape)) for shape in small),
        *(sort(Input(shape), "sort_first") for shape in firsts),
        *(sort(Input(shape), "sort_middle") for shape in ((1024, 256, 256), (22000, 1000, 3))),
        *(select("topk", rows(length), k) for length, counts in tops.items() for k in counts),
        *(
            select("topk", given, k)
            for k, length in ((8, 1024), (50, 131072), (1000, 131072))
            for given in (
                *(rows(length, total, *dtype) for dtype in dtypes),
                *(rows(length, values=spread) for spread in spreads),
            )
        ),
        *(select("topk", Input(shape), k) for shape in (*small[1:], (64, 150000)) for k in (10, 200)),
        select("topk_first", Input((1024, 65536)), 8),
        *(select("median", rows(length)) for length in (3, 33, 512, 513, 1025, 16384, 16385, 1 << 20)),
        *(select("median", Input(shape)) for shape in small),
        select("median_first", Input((9, total // 9))),
    ]


def group_cases(count: int) -> list[Case]:
    def indices(bound: int, kind: str = "below") -> Input:
        return Input((count,), "int64", f"{kind}{bound}")

    line = Input((count,))
    targets = ((2, "below"), (100000, "below"), (100000, "hot"), (count, "below"))
    return [
        *(Case("index_add", (Input((size,)), indices(size), line), 4 * size) for size in (256, 100000)),
        *(Case("scatter_add", (Input((size,)), indices(size, kind), line), 4 * size) for size, kind in targets),
        *(Case("weighted_bincount", (indices(size), line), 4 * size) for size in (256, 100000)),
        *(Case("reduce_by_key", (indices(size, "codes"), line), 12 * size) for size in (100000, count // 8)),
        Case("max_by_key", (indices(100000, "codes"), line), 12 * 100000),
        Case("unique_consecutive", (indices(2),), 16 * count),
        *(Case("histogram", (given,), 0, 256) for given in (line, Input((count,), "uint8", "uniform"))),
        *(Case("nonzero", (Input((count,), dtype, "relu"),), 4 * count) for dtype in ("bool", "float32")),
    ]


def knn(queries: int, points: int, dimension: int, k: int) -> Case:
    return Case("knn", (Input((queries, dimension)), Input((points, dimension))), 12 * queries * k, k)


def knn_self(points: Input, k: int) -> Case:
    return Case("knn_self", (points,), 12 * points.shape[0] * k, k)


def neighbour_cases() -> list[Case]:
    return [
        *(Case("cdist", (Input((2000, dimension)),) * 2, 4 * 2000**2) for dimension in (3, 128)),
        knn(50000, 50000, 3, 16),
        knn(5000, 100000, 7, 5),
        knn(2000, 100000, 24, 100),
        knn(2000, 100000, 128, 10),
    ]


def file_cases(shape: tuple[int, ...]) -> list[Case]:
    """For a table of points in a file."""
    points = Input(shape, values="file")
    return [
        knn_self(points, 10),
        Case("cdist", (points, points), 4 * shape[0] ** 2),
        Case("job_k_means", (points,), 0, 10),
        sort(points, "sort_first"),
        Case("unique", (points,), 8 * points.count),
        Case("histogram", (points,), 0, 256),
    ]


def product_cases() -> list[Case]:
    square, heads = (4096, 4096), (8, 512, 16, 64)
    scores = 8 * 16 * 512 * 512
    return [
        *(matmul((order, order), (order, order)) for order in (1024, 1500, 2048, 3001, 4096, 8192)),
        matmul((16384, 768), (768, 3072)),
        matmul((300, 50000), (50000, 700)),
        *(product("gram", shape[1] ** 2, shape) for shape in (square, (30011, 1100))),
        matmul((64, 512, 1024), (64, 1024, 512)),
        matmul(square, square, values="relu"),
        matmul(square, square, "float16"),
        *(matmul(shape, shape) for shape in ((1000000, 3, 3), (200000, 12, 12), (50000, 17, 17))),
        *(matmul((rows, inner), (inner, columns)) for rows, inner, columns in ((20000000, 3, 3), (2000000, 40, 5))),
        product("permuted_scores", scores, heads, heads, dtype="float16"),
        product("einsum_scores", scores, heads, heads, dtype="float16"),
        product("matmul_transposed", scores, (8, 4, 4, 512, 64), (8, 4, 1, 512, 64), dtype="float16"),
        *(
            product("addmm", 16384 * 4096, (16384, 1024), (1024, 4096), (4096,), dtype=dtype)
            for dtype in ("float16", "float32")
        ),
        product("linear", 16384 * 2304, (32, 512, 768), (2304, 768), (2304,), dtype="float16"),
        product("matmul_to_int32", 4 * 4096 * 4096, square, square, dtype="int8", values="uniform"),
        product("matmul_to_float", 2 * 4096 * 4096, square, square, dtype="float16"),
        product("einsum_chain", 4096 * 8, square, square, (4096, 8)),
        product("matvec", 4000000 * 4, (4000000, 4, 4), (4000000, 4)),
        product("vecdot", 1 << 19, *[(1 << 19, 96)] * 2),
        attention("causal_attention", (8, 12, 512, 64)),
        attention("causal_attention", (2, 32, 4096, 128), dtype="bfloat16"),
        attention("attention", (64, 16, 197, 64)),
        attention("attention", (4, 32, 1, 128), 4096, "bfloat16"),
        attention("attention", (8, 12, 512, 64), dtype="float32"),
        attention("masked_attention", (64, 12, 256, 32)),
    ]


def large_solver_cases() -> list[Case]:
    dtypes = ("float32", "float64")
    return [
        *(system("solve", (order, order), 16, dtype) for dtype in dtypes for order in (2999, 4096)),
        *(factor("inv", (order, order)) for order in (2999, 4096)),
        *(factor("qr", shape) for shape in ((2999, 2999), (4096, 4096), (200000, 200), (70001, 333))),
        *(factor("svd", shape) for shape in ((1777, 1777), (4096, 4096), (200000, 200), (333, 70001))),
        factor("svd", (4096, 4096), "float64"),
        *(system("lstsq", shape, 1) for shape in ((3000, 3000), (500, 4000), (2000, 100, 20), (7001, 1333))),
        system("cholesky_solve", (3000, 3000), 1),
        *(factor("eig", shape) for shape in ((2000, 4, 4), (500, 19, 19))),
        *(factor(operation, shape) for operation in ("matrix_exp", "cond") for shape in ((20000, 6, 6), (1024, 1024))),
    ]


def order_cases(largest: int) -> list[Case]:
    """Square matrices of each order, alone and in batches of about 2^22 entries."""
    orders = [order for power in range(1, 14) for order in (1 << power, (1 << power) + 1) if order <= largest]
    shapes: list[tuple[int, ...]] = [(order, order) for order in orders]
    shapes += [(min((1 << 22) // order**2, 100000), order, order) for order in orders if order <= 1024]
    return [
        *(matmul(shape, shape) for shape in shapes),
        *(system("solve", shape, 1) for shape in shapes),
        *(factor(operation, shape) for operation in ("inv", "cholesky", "qr", "eigh", "svd") for shape in shapes),
    ]


def linear_algebra_cases() -> list[Case]:
    small = ((100000, 3, 3), (100000, 8, 8), (16384, 32, 32))
    middle = ((1024, 33, 33), (256, 64, 64), (256, 128, 128), (64, 256, 256))
    dtypes = ("float32", "float64")
    return [
        *(system("solve", shape, 1, dtype) for dtype in dtypes for shape in small),
        *(system("solve", shape, 1) for shape in ((16384, 16, 16), *middle)),
        *(system("lstsq", (262144, 128), 1, dtype) for dtype in dtypes),
        system("lstsq", (10000, 20, 3), 1),
        *(factor("eigh", shape, dtype) for dtype in dtypes for shape in small),
        *(factor("eigh", shape) for shape in (*middle, (512, 512), (4096, 4096))),
        *(factor(operation, shape) for operation in ("inv", "det", "cholesky", "svd") for shape in small + middle),
        *(factor(operation, (order, order)) for operation in ("inv", "cholesky", "eigh") for order in (64, 256)),
        *(factor("qr", shape) for shape in ((1024, 32, 32), (262144, 16), (262144, 17), (64, 8192, 4))),
        factor("qr", (262144, 8), "float64"),
    ]


def sparse_cases(count: int) -> list[Case]:
    """Square matrices with `count` entries at random places."""

    def entries(order: int) -> tuple[Input, Input]:
        return Input((2, count), "int64", f"below{order}"), Input((count,))

    # A product reads 8 bytes for each entry, not the 20 that it is made from.
    return [
        *(Case("sparse_coalesce", entries(order), 20 * count, order) for order in (4096, 65535, count // 16)),
        Case("sparse_square", entries(count // 2), 12 * count, count // 2),
        *(
            Case(operation, (*entries(order), Input((order, *columns))), -12 * count, order)
            for operation in ("sparse_matmul", "sparse_matmul_any_order")
            for order in (count // 1024, count // 16)
            for columns in ((), (8,), (64,))
        ),
    ]


def job_cases(points: int, nodes: int, sales: int) -> list[Case]:
    edges = Input((2, 8 * nodes), "int64", f"below{nodes}"), Input((8 * nodes,), "float64", "uniform")
    return [
        Case("job_normals", (Input((points, 3)),), 12 * points, 16),
        *(Case("job_k_means", (Input((4 * nodes, size)),), 0, count) for size, count in ((3, 256), (64, 1000))),
        Case(
            "job_group_by", (Input((sales,), "int64", "codes100000"), *[Input((sales,), values="uniform")] * 2), 0, 10
        ),
        Case("job_sampling", (Input((64, 150000), "bfloat16"),), 8 * 64, 50),
        Case("job_clustering", edges, 8 * nodes, nodes),
    ]


def model_cases(count: int, tokens: tuple[int, int], dtype: str) -> list[Case]:
    """Jobs on `count` filters, points or samples, and a block of GPT-2 on a batch of tokens and on a few."""
    sides = (math.isqrt(count) // 50 * 40, math.isqrt(10 * count))
    return [
        Case("job_kalman", (Input((20, count, 3)),), 24 * count),
        Case("job_registration", (Input((count, 3), values="uniform"),), 0),
        *(Case("job_conjugate_gradients", (Input((side, side), "float64"),), 8 * side**2, 200) for side in sides),
        *(Case("job_ridge", (Input((count, size)), Input((count, 10))), 0) for size in (100, 2000)),
        *(Case("job_transformer", (Input((*shape, 768), dtype),), 0, 12) for shape in (tokens, (1, 16))),
    ]


def ordinary_cases(side: int) -> list[Case]:
    """The calls of ordinary.h."""
    total, order = side * side, side // 8
    line, square, thin = (total,), (side, side), (total // 100, 100)
    values, mask = Input(square), Input(square, "bool", "relu")
    columns = Input((side // 2,), "int64", f"below{side}")
    return [
        Case("where", (mask, values, values), values.bytes),
        pointwise("clamp", line),
        Case("pow", (Input(line, values="uniform"),), values.bytes),
        pointwise("tanh", line, dtype="float16"),
        pointwise("lerp", line, line),
        pointwise("remainder", line, dtype="int32"),
        Case("isclose", (values, values), total),
        Case("to_float", (Input(line, "uint8", "uniform"),), values.bytes),
        *(pointwise(name, square) for name in ("flip_last", "roll_last")),
        Case("repeat", (Input((side // 2, side // 2)),), values.bytes),
        Case("stack_last", (Input((total // 3,)),) * 3, values.bytes),
        Case("masked_fill", (values, mask), 0),
        Case("take", (values, Input((total // 4,), "int64", f"below{total}")), total),
        Case("scatter_last", (values, Input(square, "int64", f"below{side}"), values), 0),
        Case("index_copy", (values, columns, Input((side // 2, side))), 0),
        Case("index_select_last", (values, columns), values.bytes // 2),
        *(reduction(name, thin) for name in ("prod_last", "max_last", "norm1_last", "stddev_first")),
        reduction("any_last", square, "bool"),
        reduction("count_nonzero", line),
        reduction("mean_middle", (total >> 14, 128, 128)),
        *(pointwise(name, thin) for name in ("cumprod_last", "log_softmax_last")),
        Case("cummax_last", (values,), 3 * values.bytes),
        select("kthvalue", Input(square), 100),
        Case("randint", (Input((total // 2,), "int64", "uniform"),), 0),
        Case("randperm", (Input((total // 16,), "int64", "uniform"),), 0),
        Case("bernoulli", (Input(square, values="chances"),), values.bytes),
        Case("multinomial", (Input((256, 50000), values="uniform"),), 0),
        Case("outer", (Input((side,)),) * 2, values.bytes),
        Case("dot", (Input(line),) * 2, 0),
        Case("diag", (Input((side,)),), values.bytes),
        Case("solve_triangular", (Input((order, order), values="lower"), Input((order, 64))), 256 * order),
        Case("slogdet", (Input((order, order)),), 0),
        factor("pinv", (4 * order, 100)),
        Case("eigvalsh", (Input((10 * order, 6, 6), values="symmetric"),), 0),
        Case("svdvals", (Input((order, order // 2)),), 0),
    ]


def signal_cases(total: int) -> list[Case]:
    side = math.isqrt(total)
    cube = (round(total ** (1 / 3)),) * 3

    def transform(operation: str, shape: tuple[int, ...], dtype: str = "complex64") -> Case:
        return Case(operation, (Input(shape, dtype),), Input(shape, dtype).bytes)

    def filtered(shape: tuple[int, ...], taps: tuple[int, ...], dtype: str = "float32") -> Case:
        return Case("convolve", (Input(shape, dtype), Input(taps, dtype)), Input(shape, dtype).bytes)

    def framed(operation: str, shape: tuple[int, ...], size: int, result_bytes: int) -> Case:
        dtype = "complex64" if operation == "istft" else "float32"
        return Case(operation, (Input(shape, dtype), Input((size,), values="uniform")), result_bytes)

    lengths = (3, 9, 33, 65, 129, 257, 385, 513, 1025, 4096, 16384, 65536)
    return [
        *(Case(name, (Input((16, side // 4, side // 4)),), 4 * total, 3) for name in ("pad", "pad_reflect")),
        *(transform("fft", (total // n, n)) for n in (16, 1000, 1009, 4096, total)),
        transform("fft", (total // 1024, 1024), "complex128"),
        transform("fft", (total // 1024, 1024), "float32"),
        transform("fft", (1024,)),
        transform("ifft", (total // 1024, 1024)),
        transform("fft_first", (side, side)),
        transform("fft_middle", cube),
        *(transform("rfft", (total // n, n), "float32") for n in (400, 1024, total)),
        transform("irfft", (total // 1024, 513)),
        *(transform("fftn", shape) for shape in ((side, side), cube)),
        *(transform("rfftn", shape, "float32") for shape in ((side, side), (1080, 1920), cube)),
        transform("irfftn", (side, side // 2 + 1)),
        transform("fftshift", (side, side)),
        *(framed("stft", shape, size, 16 * total) for shape, size in (((total,), 1024), ((256, total // 256), 400))),
        *(framed("spectrogram", (total,), size, 8 * total) for size in (256, 1024, 4096)),
        framed("istft", (total // 256, 513), 1024, 4 * total),
        *(filtered((total,), (length,)) for length in lengths),
        *(filtered((total // n, n), (length,)) for n, length in ((50, 7), (10007, 101), (48000, 2000))),
        *(filtered((total,), (length,), dtype) for dtype in ("float64", "complex64") for length in (31, 1001)),
        *(filtered((side, side), (size, size)) for size in (3, 5, 7, 11, 15, 21, 31, 101)),
        *(filtered((3, 1080, 1920), taps) for taps in ((4, 6), (25, 1), (1, 25))),
        filtered((total // 1024, 32, 32), (3, 3)),
        *(filtered(cube, (size,) * 3) for size in (3, 7, 15)),
        Case("correlate", (Input((1080, 1920)), Input((64, 64))), 4 * 1017 * 1857),
    ]


def gpu_families() -> Families:
    return {
        "pointwise": memory_bound_cases(8192),
        "reductions and scans": line_cases(8192),
        "fusion": fusion_cases(8192),
        "indexing and copies": [
            *moving_cases(8192),
            *(Case(name, (Input((count,)),), 0) for name in ("upload", "download") for count in (1 << 21, 1 << 26)),
        ],
        "ordering": ordering_cases(),
        "groups": group_cases(50000000),
        "neighbours": [*neighbour_cases(), knn(10000, 1000000, 128, 10), knn_self(Input((1000000, 3)), 8)],
        "products": product_cases(),
        "solvers": [*linear_algebra_cases(), *large_solver_cases()],
        "sparse tensors": sparse_cases(1 << 24),
        "signals": signal_cases(1 << 24),
        "ordinary calls": ordinary_cases(8192),
        "whole jobs": [*job_cases(32768, 1 << 18, 50000000), *model_cases(100000, (8, 512), "float16")],
    }


def cpu_families() -> Families:
    total = 1 << 24
    return {
        "pointwise": memory_bound_cases(4096),
        "reductions and scans": line_cases(4096),
        "fusion": fusion_cases(4096),
        "indexing and copies": moving_cases(4096),
        "ordering": [
            *(sort(rows(length, total), name) for name in ("sorted", "argsort") for length in (32, 1024, total)),
            *(sort(rows(length, total, "float64"), "argsort") for length in (32, 1024, total)),
            *(select("topk", rows(length, total), k) for k, length in ((8, 1024), (100, total))),
            select("median", rows(8192, total)),
            Case("searchsorted", (Input((1 << 20,), values="rising"), Input((total // 4,))), 2 * total),
        ],
        "groups": group_cases(50000000),
        "neighbours": neighbour_cases(),
        "products": [
            *(matmul(shape, shape) for shape in ((1000000, 3, 3), (50000, 12, 12), (1024, 1024))),
            matmul((4000000, 3), (3, 3)),
            product("linear", 2048 * 768, (2048, 256), (768, 256), (768,)),
            *(attention(name, (2, 12, 512, 64), dtype="float32") for name in ("attention", "causal_attention")),
            product("einsum_scores", 4 * 8 * 256 * 256, *[(4, 256, 8, 64)] * 2),
            product("einsum_chain", 1024 * 8, (1024, 1024), (1024, 1024), (1024, 8)),
            product("matvec", 1000000 * 4, (1000000, 4, 4), (1000000, 4)),
            product("vecdot", 1 << 17, *[(1 << 17, 96)] * 2),
        ],
        "solvers": [
            *(system("solve", shape, 1, "float64") for shape in ((100000, 3, 3), (1024, 1024))),
            *(system("lstsq", shape, 1) for shape in ((1000, 1000), (200, 2000))),
            system("cholesky_solve", (2000, 2000), 1),
            *(factor(name, shape) for name in ("qr", "svd") for shape in ((1000, 1000), (50000, 100))),
            factor("eig", (2000, 4, 4)),
            *(factor(name, shape) for name in ("matrix_exp", "cond") for shape in ((20000, 6, 6), (512, 512))),
            system("lstsq", (16384, 128), 1, "float64"),
            *(factor("eigh", shape, "float64") for shape in ((100000, 3, 3), (1024, 1024))),
            factor("qr", (262144, 8), "float64"),
        ],
        "sparse tensors": sparse_cases(1 << 21),
        "signals": signal_cases(1 << 22),
        "ordinary calls": ordinary_cases(4096),
        "whole jobs": [*job_cases(8192, 1 << 14, 5000000), *model_cases(10000, (1, 256), "float32")],
    }
