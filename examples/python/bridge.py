"""Calls wick on NumPy, PyTorch or CuPy arrays, through the library that bridge.cpp makes.

>>> wick = Bridge("build/release/lib/libwick_bridge.so")
>>> wick.call("sorted", numpy.array([3, 1, 2]), numpy.from_dlpack)
array([1, 2, 3])
"""

import ctypes
from collections.abc import Callable
from ctypes import c_bool, c_char_p, c_int, c_void_p, py_object
from typing import Any

CUDA = 2  # DLPack's device type
DEFAULT_STREAM, PER_THREAD_STREAM = 1, 2

# A capsule's receiver renames it to say that it has taken the tensor over.
OFFERED, TAKEN = b"dltensor_versioned", b"used_dltensor_versioned"
OFFERED_UNVERSIONED, TAKEN_UNVERSIONED = b"dltensor", b"used_dltensor"


def bind(library: ctypes.CDLL, name: str, result: Any, *parameters: Any) -> Any:
    function = library[name]
    function.restype, function.argtypes = result, parameters
    return function


new_capsule = bind(ctypes.pythonapi, "PyCapsule_New", py_object, c_void_p, c_char_p, c_void_p)
capsule_pointer = bind(ctypes.pythonapi, "PyCapsule_GetPointer", c_void_p, py_object, c_char_p)
capsule_has_name = bind(ctypes.pythonapi, "PyCapsule_IsValid", c_int, py_object, c_char_p)
rename_capsule = bind(ctypes.pythonapi, "PyCapsule_SetName", c_int, py_object, c_char_p)


def convert(library: ctypes.CDLL, operation: str, tensor: int) -> int:
    result: int | None = bind(library, f"wick_{operation}", c_void_p, c_void_p)(tensor)
    if result is None:
        raise RuntimeError(bind(library, "wick_last_error", c_char_p)().decode())
    return result


class Offer:
    """A result, as a library's from_dlpack takes it."""

    def __init__(self, library: ctypes.CDLL, tensor: int, device: tuple[int, int]) -> None:
        self.library, self.tensor, self.device = library, tensor, device
        self.capsule: Any = None

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device

    def __dlpack__(
        self,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if self.capsule is not None:
            raise BufferError("a result can be taken only once")
        if dl_device is not None and tuple(dl_device) != tuple(self.device):
            raise BufferError(f"the result is on the device {self.device}, and {dl_device} was asked for")
        is_versioned = max_version is not None and max_version[0] >= 1
        if not is_versioned and not copy and bind(self.library, "wick_is_read_only", c_bool, c_void_p)(self.tensor):
            raise BufferError("the result is read-only, which DLPack cannot say before version 1")
        if copy:
            copied = convert(self.library, "copy", self.tensor)
            self.drop()
            self.tensor = copied
        if stream is not None and stream > PER_THREAD_STREAM:
            bind(self.library, "wick_hand_over", None, c_void_p)(stream)
        if is_versioned:
            self.capsule = new_capsule(self.tensor, OFFERED, None)
        else:
            self.capsule = new_capsule(convert(self.library, "remove_version", self.tensor), OFFERED_UNVERSIONED, None)
        return self.capsule

    def drop(self) -> None:
        """Unless the receiver has taken the tensor over."""
        if self.capsule is None or capsule_has_name(self.capsule, OFFERED):
            bind(self.library, "wick_drop", None, c_void_p)(self.tensor)
        elif capsule_has_name(self.capsule, OFFERED_UNVERSIONED):
            unversioned = capsule_pointer(self.capsule, OFFERED_UNVERSIONED)
            bind(self.library, "wick_drop", None, c_void_p)(convert(self.library, "add_version", unversioned))


class Bridge:
    def __init__(self, path: str) -> None:
        self.library = ctypes.CDLL(path)

    def take(self, x: Any) -> int:
        stream = DEFAULT_STREAM if x.__dlpack_device__()[0] == CUDA else None
        try:
            capsule = x.__dlpack__(max_version=(1, 0), stream=stream)
        except TypeError:
            capsule = x.__dlpack__(stream=stream)
        is_versioned = capsule_has_name(capsule, OFFERED)
        tensor: int = capsule_pointer(capsule, OFFERED if is_versioned else OFFERED_UNVERSIONED)
        rename_capsule(capsule, TAKEN if is_versioned else TAKEN_UNVERSIONED)
        return tensor if is_versioned else convert(self.library, "add_version", tensor)

    def call(self, operation: str, x: Any, from_dlpack: Callable[[Any], Any]) -> Any:
        """As DLPack asks, keep a result until your stream has finished with it, unless that is the default one."""
        if not hasattr(self.library, f"wick_{operation}"):
            raise AttributeError(f"the bridge has no operation called {operation!r}")
        offer = Offer(self.library, convert(self.library, operation, self.take(x)), x.__dlpack_device__())
        try:
            return from_dlpack(offer)
        finally:
            offer.drop()
