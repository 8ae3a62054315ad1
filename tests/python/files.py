"""wick reads what NumPy, SciPy and safetensors write, and they read what it writes.

usage: files.py CONVERTER
"""

import itertools
import resource
import struct
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path

import numpy
import safetensors.numpy
import scipy.io
import scipy.sparse

CONVERTER = sys.argv.pop(1)
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = ["bool", *INTEGERS, "float16", "float32", "float64", "complex64"]


def samples():
    draws = numpy.random.default_rng(2)
    return {
        f"{dtype}/größe {shape}": numpy.array(draws.integers(0, 100, shape) * 0.75, dtype)
        for dtype, shape in itertools.product(DTYPES, [(), (0, 3), (5,), (3, 4, 2)])
    }


class Files(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def convert(self, source, target, *options):
        subprocess.run([CONVERTER, self.folder / source, self.folder / target, *options], check=True)
        return self.folder / target

    def check_views(self, found, given):
        self.assertEqual(set(found), set(given))
        for name, x in given.items():
            expected = x.swapaxes(0, -1)[::-1] if x.ndim else x
            numpy.testing.assert_array_equal(found[name], expected.astype(x.dtype.newbyteorder("=")), strict=True)

    def test_npz(self):
        given = samples() | {
            "fortran": numpy.asfortranarray(numpy.arange(6).reshape(2, 3) * (1 + 2j)),
            "big-endian": numpy.arange(300000, dtype=">f4"),
        }
        for save, options in itertools.product([numpy.savez, numpy.savez_compressed], [(), ("compress",)]):
            save(self.folder / "in.npz", **given)
            with numpy.load(self.convert("in.npz", "out.npz", *options)) as found:
                self.check_views(found, given)
                self.assertIsNone(found.zip.testzip())

    def test_more_members_than_a_plain_zip_holds(self):
        numpy.savez(self.folder / "one.npz", x=numpy.array(7))
        with zipfile.ZipFile(self.folder / "one.npz") as one, zipfile.ZipFile(self.folder / "in.npz", "w") as many:
            member = one.read("x.npy")
            many.writestr("__MACOSX/._0.npy", "what an archiver adds")
            for number in range(66000):
                many.writestr(f"{number}.npy", member)
        with numpy.load(self.convert("in.npz", "out.npz")) as found:
            self.assertEqual((len(found), found["65999"]), (66000, 7))

    def test_an_entry_that_overstates_its_size_takes_little_memory(self):
        claimed = 4_000_000_000
        with (
            zipfile.ZipFile(self.folder / "in.npz", "w", zipfile.ZIP_DEFLATED) as archive,
            archive.open("x.npy", "w") as entry,
        ):
            numpy.lib.format.write_array_header_1_0(
                entry, {"descr": "|u1", "fortran_order": False, "shape": (claimed,)}
            )
            entry.write(bytes(1000000))
        honest = (self.folder / "in.npz").read_bytes()
        (self.folder / "in.npz").write_bytes(
            honest.replace(struct.pack("<I", 1000128), struct.pack("<I", claimed + 128))
        )
        run = subprocess.run(
            [CONVERTER, self.folder / "in.npz", self.folder / "out.npz"],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (claimed // 2, claimed // 2)),
            env={"OPENBLAS_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertRegex(run.stderr, "cannot read 'x' .*damaged")

    def test_safetensors(self):
        given, metadata = samples(), {"note": 'a "quoted"\nline'}
        safetensors.numpy.save_file(given, self.folder / "in.safetensors", metadata)
        path = self.convert("in.safetensors", "out.safetensors")
        self.check_views(safetensors.numpy.load_file(path), given)
        self.assertEqual(safetensors.safe_open(path, "numpy").metadata(), metadata)

    def test_matrix_market(self):
        draws = numpy.random.default_rng(3)
        real = draws.standard_normal((6, 6)) * (draws.random((6, 6)) < 0.4)
        both = real + 1j * real[::-1]
        matrices = [real[:4], real + real.T, real - real.T, both, both + both.conj().T, (real * 99).astype("int32")]
        matrices.append(abs(matrices[-1]).astype("uint64"))
        for matrix, form, options in itertools.product(
            matrices, [numpy.array, scipy.sparse.coo_array], [(), ("dense",)]
        ):
            scipy.io.mmwrite(self.folder / "in.mtx", form(matrix))
            found = scipy.io.mmread(self.convert("in.mtx", "out.mtx", *options), spmatrix=False)
            numpy.testing.assert_array_equal(found if options else found.toarray(), matrix.T)


if __name__ == "__main__":
    unittest.main()
