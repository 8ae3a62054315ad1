"""Calls wick on NumPy, PyTorch or CuPy arrays, through the library that bridge.cpp makes.

>>> wick = Bridge("build/release/lib/libwick_bridge.so")
>>> wick.call("sorted", numpy.array([3, 1, 2]), numpy.from_dlpack)
array([1, 2, 3])
"""

import ctypes
from collections.abc import Callable
from ctypes import c_char_p, c_int, c_void_p, py_object
from dataclasses import dataclass
from typing import Any

CUDA = 2  # DLPack's device type
DEFAULT_STREAM, PER_THREAD_STREAM = 1, 2

# A capsule's receiver renames it to say that it has taken the tensor over.
OFFERED, TAKEN = b"dltensor_versioned", b"used_dltensor_versioned"


def bind(library: ctypes.CDLL, name: str, result: Any, *parameters: Any) -> Any:
    function = library[name]
    function.restype, function.argtypes = result, parameters
    return function


new_capsule = bind(ctypes.pythonapi, "PyCapsule_New", py_object, c_void_p, c_char_p, c_void_p)
capsule_pointer = bind(ctypes.pythonapi, "PyCapsule_GetPointer", c_void_p, py_object, c_char_p)
capsule_has_name = bind(ctypes.pythonapi, "PyCapsule_IsValid", c_int, py_object, c_char_p)
rename_capsule = bind(ctypes.pythonapi, "PyCapsule_SetName", c_int, py_object, c_char_p)


@dataclass
class Offer:
    """A result, as a library's from_dlpack takes it."""

    library: ctypes.CDLL
    capsule: Any
    device: tuple[int, int]

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device

    def __dlpack__(self, stream: int | None = None, **_: Any) -> Any:
        if stream is not None and stream > PER_THREAD_STREAM:
            bind(self.library, "wick_hand_over", None, c_void_p)(stream)
        return self.capsule


class Bridge:
    def __init__(self, path: str) -> None:
        self.library = ctypes.CDLL(path)

    def call(self, operation: str, x: Any, from_dlpack: Callable[[Any], Any]) -> Any:
        """As DLPack asks, keep a result until your stream has finished with it, unless that is the default one."""
        function = bind(self.library, f"wick_{operation}", c_void_p, c_void_p)
        device = x.__dlpack_device__()
        given = x.__dlpack__(max_version=(1, 0), stream=DEFAULT_STREAM if device[0] == CUDA else None)
        argument = capsule_pointer(given, OFFERED)
        rename_capsule(given, TAKEN)

        result = function(argument)
        if result is None:
            raise RuntimeError(bind(self.library, "wick_last_error", c_char_p)().decode())
        capsule = new_capsule(result, OFFERED, None)
        try:
            return from_dlpack(Offer(self.library, capsule, device))
        finally:
            if capsule_has_name(capsule, OFFERED):
                bind(self.library, "wick_drop", None, c_void_p)(result)
