"""Shows wick's tensors and shapes in gdb. Load it with `source wick_gdb.py`.

It reads the layout of `detail::Array` from memory, as a program's debug information may only declare wick's types.
"""

import math
import re
import struct
from dataclasses import dataclass

import gdb

MOST_DIMS = 16
SHAPE = struct.Struct(f"{MOST_DIMS}qi4x")
ARRAY = struct.Struct(f"16xQ{SHAPE.size}s{SHAPE.size}sBb")

# In the order of DType, with the codes of `struct`.
DTYPES = (
    *zip(("bool", "int8", "int16", "int32", "int64"), "?bhiq", strict=True),
    *zip(("uint8", "uint16", "uint32", "uint64"), "BHIQ", strict=True),
    *zip(("float16", "bfloat16", "float32", "float64"), "eHfd", strict=True),
    ("complex64", "2f"),
    ("complex128", "2d"),
)
MOST_PRINTED_WHOLE = 200
EDGE_ITEMS = 3


def read(address: int, size: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, size))


def sizes_in(stored: bytes) -> list[int]:
    *sizes, count = SHAPE.unpack(stored)
    if not 0 <= count <= MOST_DIMS:
        raise ValueError
    return sizes[:count]


@dataclass
class Elements:
    dtype: str
    code: str
    budget: int = MOST_PRINTED_WHOLE

    def one(self, address: int) -> str:
        self.budget -= 1
        parts = struct.unpack(self.code, read(address, struct.calcsize(self.code)))
        if self.dtype == "bfloat16":
            parts = struct.unpack("f", struct.pack("I", parts[0] << 16))
        if len(parts) == 2:
            return f"{parts[0]:g}{parts[1]:+g}i"
        return f"{parts[0]:g}" if isinstance(parts[0], float) else str(parts[0]).lower()

    def nested(self, address: int, dims: list[tuple[int, int]], summarises: bool) -> str:
        if not dims:
            return self.one(address)
        size, stride = dims[0]
        items = []
        skips = summarises and size > 2 * EDGE_ITEMS
        for index in [*range(EDGE_ITEMS), None, *range(size - EDGE_ITEMS, size)] if skips else range(size):
            if index is None or self.budget <= 0:
                items.append("...")
                if self.budget <= 0:
                    break
            else:
                items.append(self.nested(address + index * stride * struct.calcsize(self.code), dims[1:], summarises))
        return f"[{', '.join(items)}]"


def tensor_text(address: int) -> str:
    data, stored_shape, stored_strides, dtype, device = ARRAY.unpack(read(address, ARRAY.size))
    shape, strides = sizes_in(stored_shape), sizes_in(stored_strides)
    name, code = DTYPES[dtype]
    if device >= 0:
        return f"{name} {shape} on cuda:{device} (wick-print shows the values)"
    dims = list(zip(shape, strides, strict=True))
    values = "[]" if 0 in shape else Elements(name, code).nested(data, dims, math.prod(shape) > MOST_PRINTED_WHOLE)
    return f"{name} {shape} = {values}"


@dataclass
class Printer:
    _address: int
    _is_shape: bool

    def to_string(self) -> str:
        try:
            return str(sizes_in(read(self._address, SHAPE.size))) if self._is_shape else tensor_text(self._address)
        except (ValueError, IndexError, OverflowError, gdb.MemoryError):
            return "<not initialised>"


def find_printer(value: gdb.Value) -> Printer | None:
    if value.type.strip_typedefs().code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        value = value.referenced_value()
    kind = re.fullmatch(r"wick::(Shape|(?:Any)?Tensor(?:@wick)?<.*>)", value.type.strip_typedefs().tag or "")
    return Printer(int(value.address), kind[1] == "Shape") if kind and value.address is not None else None


class PrintByLibrary(gdb.Command):  # type: ignore[misc]
    """wick-print TENSOR: prints a tensor of any device. It runs wick's code in the program, and waits for the GPU."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        tensor = gdb.parse_and_eval(f"&({argument})")
        if find_printer(tensor.dereference()) is None or "Tensor" not in str(tensor.type.target().strip_typedefs()):
            raise gdb.GdbError(f"{argument} is no Tensor or AnyTensor")
        print(gdb.parse_and_eval(f"((char* (*)(long)) wick_text_of_tensor)({int(tensor)})").string())


gdb.pretty_printers.append(find_printer)
PrintByLibrary("wick-print", gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)
