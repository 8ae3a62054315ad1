"""The benchmark's cases. wick and every peer run this one list."""

import math
from dataclasses import dataclass

ITEM_BYTES = {"uint8": 1, "float16": 2, "bfloat16": 2, "int32": 4, "float32": 4, "int64": 8, "float64": 8}


@dataclass(frozen=True)
class Input:
    shape: tuple[int, ...]
    dtype: str = "float32"
    symmetric: bool = False

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def bytes(self) -> int:
        return self.count * ITEM_BYTES[self.dtype]

    @property
    def sizes(self) -> str:
        return "x".join(map(str, self.shape))

    @property
    def values(self) -> str:
        if self.symmetric:
            return "symmetric"
        return "uniform" if "int" in self.dtype else "normal"


@dataclass(frozen=True)
class Case:
    operation: str
    inputs: tuple[Input, ...]
    result_bytes: int

    @property
    def name(self) -> str:
        shapes = dict.fromkeys(given.sizes for given in self.inputs)
        return f"{self.operation} {self.inputs[0].dtype} {' '.join(shapes)}"

    @property
    def least_bytes(self) -> int:
        """Each input read once, and each result written once."""
        return sum(given.bytes for given in self.inputs) + self.result_bytes


def pointwise(operation: str, *shapes: tuple[int, ...], dtype: str = "float32") -> Case:
    inputs = tuple(Input(shape, dtype) for shape in shapes)
    return Case(operation, inputs, inputs[0].bytes)


def sort(operation: str, length: int, total: int, dtype: str = "float32") -> Case:
    rows = Input((max(total // length, 1), length), dtype)
    values = 0 if operation == "argsort" else rows.bytes
    indices = 0 if operation == "sorted" else 8 * rows.count
    return Case(operation, (rows,), values + indices)


def system(operation: str, a: tuple[int, ...], columns: int, dtype: str = "float32") -> Case:
    b = Input((*a[:-1], columns), dtype)
    return Case(operation, (Input(a, dtype), b), b.bytes // a[-2] * a[-1])


def eigh(shape: tuple[int, ...], dtype: str = "float32") -> Case:
    matrices = Input(shape, dtype, symmetric=True)
    return Case("eigh", (matrices,), matrices.bytes)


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
        Case("sum", (Input((total,)),), 0),
        *(
            Case(operation, (Input(shape),), 4 * shape[kept])
            for operation, kept in (("sum_first", 1), ("sum_last", 0))
            for shape in (square, (side - 1, side - 1), (total // 3, 3))
        ),
    ]


def gpu_cases() -> list[Case]:
    total = 1 << 26
    lengths = (8, 32, 128, 256, 512, 1000, 1024, 1025, 4096, 8192, 8193, 32768, 65536, 1 << 20, total)
    batches = ((100000, 3, 3), (100000, 8, 8), (16384, 32, 32))
    return [
        *memory_bound_cases(8192),
        *(sort("sort", length, total) for length in lengths),
        *(sort("sort", length, total, dtype) for dtype in ("float16", "float64") for length in (1024, 65536)),
        sort("sort", 150000, 32 * 150000),
        sort("sort_first", 65536, total),
        *(pointwise("matmul", (4096, 4096), (4096, 4096), dtype=dtype) for dtype in ("float32", "float16")),
        *(system("solve", shape, 1) for shape in batches),
        system("solve", (4096, 4096), 16),
        system("lstsq", (262144, 128), 1),
        *(eigh(shape) for shape in ((16384, 32, 32), (512, 512), (4096, 4096))),
    ]


def cpu_cases() -> list[Case]:
    total = 1 << 24
    return [
        *memory_bound_cases(4096),
        *(sort(operation, length, total) for operation in ("sorted", "argsort") for length in (32, 1024, total)),
        pointwise("matmul", (1024, 1024), (1024, 1024)),
        *(system("solve", shape, 1, "float64") for shape in ((100000, 3, 3), (1024, 1024))),
        system("lstsq", (16384, 128), 1, "float64"),
        *(eigh(shape, "float64") for shape in ((100000, 3, 3), (1024, 1024))),
    ]
