"""DLPack against NumPy, and against PyTorch and CuPy where they and a GPU are present.

usage: exchange.py LIBRARY, with examples/python on the module path.
"""

import gc
import importlib
import importlib.util
import os
import sys
import unittest
import weakref

import numpy
from bridge import Bridge

torch, cupy = (importlib.import_module(name) if importlib.util.find_spec(name) else None for name in ("torch", "cupy"))
HAS_GPU = os.environ.get("WICK_REQUIRE_GPU") == "1" or bool(torch and torch.cuda.is_available())
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = ["bool", *INTEGERS, "float16", "float32", "float64", "complex64", "complex128"]

wick = Bridge(sys.argv.pop(1))


class Unversioned:
    """An array as a library from before DLPack 1.0 offers it."""

    def __init__(self, x):
        self.x = x

    def __dlpack_device__(self):
        return self.x.__dlpack_device__()

    def __dlpack__(self, stream=None):
        return self.x.__dlpack__(stream=stream)


class Exchange:
    """The checks that every library passes."""

    def call(self, operation, x):
        return wick.call(operation, x, self.xp.from_dlpack)

    def test_every_dtype_and_view_crosses_with_no_copy(self):
        for dtype in DTYPES:
            whole = (numpy.arange(24).reshape(4, 6) % 5).astype(dtype)
            for view in (lambda a: a, lambda a: a[1:, 1::2], lambda a: a.T, lambda a: a[2, 3:4].reshape(())):
                x = view(self.array(whole))
                result = self.call("transposed", x)
                self.assertEqual(result.dtype, x.dtype)
                self.assertEqual(self.address(result), self.address(x))
                self.assertEqual(result.tolist(), view(whole).T.tolist())
        self.assertEqual(tuple(self.call("transposed", self.array(numpy.ones((0, 3)))).shape), (3, 0))

    def test_wick_writes_to_the_callers_memory(self):
        x = self.array(numpy.arange(6.0))
        self.call("double_in_place", x[1::2])
        self.assertEqual(x.tolist(), [0, 2, 2, 6, 4, 10])

    def test_results_outlive_their_inputs(self):
        given = numpy.random.default_rng(1).standard_normal((50, 300))
        results = [self.call(operation, self.array(given)) for operation in ("sorted", "transposed")]
        gc.collect()
        for _ in range(3):
            self.call("sorted", self.array(-given))
        self.assertEqual(results[0].tolist(), numpy.sort(given).tolist())
        self.assertEqual(results[1].tolist(), given.T.tolist())

    def test_a_copy_shares_no_memory(self):
        x = self.array(numpy.arange(6.0))
        result = wick.call("transposed", x, lambda offer: self.xp.from_dlpack(offer, copy=True))
        x += 1
        self.assertEqual(result.tolist(), [0, 1, 2, 3, 4, 5])

    def test_capsules_with_no_version_cross_both_ways(self):
        x = self.array(numpy.arange(6.0))
        result = wick.call("transposed", Unversioned(x), lambda offer: self.xp.from_dlpack(Unversioned(offer)))
        self.assertEqual(self.address(result), self.address(x))
        self.assertEqual(result.tolist(), [0, 1, 2, 3, 4, 5])

    def test_errors_arrive_as_exceptions(self):
        with self.assertRaisesRegex(RuntimeError, "sorted: .*Ordered"):
            self.call("sorted", self.array(numpy.ones(2, "complex64")))


class NumPy(Exchange, unittest.TestCase):
    xp = numpy
    array = staticmethod(numpy.array)

    def address(self, x):
        return x.ctypes.data

    def test_reversed(self):
        x = numpy.arange(4)[::-1]
        result = self.call("transposed", x)
        self.assertEqual(result.tolist(), [3, 2, 1, 0])
        self.assertEqual(self.address(result), self.address(x))

    def test_read_only(self):
        x = numpy.arange(4)
        self.assertTrue(self.call("transposed", x).flags.writeable)
        x.flags.writeable = False
        self.assertFalse(self.call("transposed", x).flags.writeable)
        with self.assertRaisesRegex(RuntimeError, "read-only"):
            self.call("double_in_place", x)

    def test_an_array_lives_as_long_as_its_views(self):
        x = numpy.arange(4)
        watched = weakref.ref(x)
        view = self.call("transposed", x)
        del x
        self.assertIsNotNone(watched())
        del view
        self.assertIsNone(watched())


class OnGpu(Exchange):
    def test_work_is_ordered_with_the_callers_stream(self):
        with self.side_stream():
            x = self.array(numpy.zeros(1 << 24, "float32"))
            for _ in range(200):
                x += 1
            result = self.call("sorted", x)
            self.assertEqual((float(result.min()), float(result.max())), (200, 200))


@unittest.skipUnless(HAS_GPU and torch, "needs a GPU and PyTorch")
class PyTorch(OnGpu, unittest.TestCase):
    xp = torch

    def array(self, x):
        return torch.from_numpy(x).cuda()

    def address(self, x):
        return x.data_ptr()

    def side_stream(self):
        return torch.cuda.stream(torch.cuda.Stream())

    def test_bfloat16(self):
        x = torch.randn(1000, device="cuda").bfloat16()
        self.assertTrue(torch.equal(self.call("sorted", x), x.sort().values))


@unittest.skipUnless(HAS_GPU and cupy, "needs a GPU and CuPy")
class CuPy(OnGpu, unittest.TestCase):
    xp = cupy

    def array(self, x):
        return cupy.array(x)

    def address(self, x):
        return x.data.ptr

    def side_stream(self):
        return cupy.cuda.Stream(non_blocking=True)


if __name__ == "__main__":
    unittest.main()
