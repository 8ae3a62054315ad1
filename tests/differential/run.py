"""Compares wick with PyTorch and NumPy on drawn calls. A case depends only on the seed and its name and number."""

import argparse
import collections
import ctypes
import multiprocessing
import re
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from ctypes import c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p

import exact
import lines
import matrices
import moves
import pointwise
import signals
import torch
from bridge import OFFERED, TAKEN, bind, capsule_pointer, new_capsule, rename_capsule
from draws import Draw

from peers import Refused, Unsupported, expect, mismatch

OPERATIONS = {
    operation.name: operation
    for family in (pointwise, exact, lines, moves, matrices, signals)
    for operation in family.OPERATIONS
}


class Wick:
    def __init__(self, path, device):
        self.library = ctypes.CDLL(path)
        self.on_gpu = device == "cuda"

    def invoke(self, name, result, *typed):
        return bind(self.library, name, result, *map(type, typed))(*typed)

    def push(self, given, draw):
        if torch.is_tensor(given):
            capsule = draw.laid_out(given).__dlpack__(max_version=(1, 0))
            typed = c_void_p(capsule_pointer(capsule, OFFERED)), c_bool(given.dtype == torch.bfloat16)
            rename_capsule(capsule, TAKEN)
            self.invoke("push_tensor", None, *typed)
        elif isinstance(given, str):
            self.invoke("push_text", None, c_char_p(given.encode()))
        elif isinstance(given, list):
            self.invoke("push_list", None, (c_int64 * len(given))(*given), c_size_t(len(given)))
        elif isinstance(given, complex):
            self.invoke("push_complex", None, c_double(given.real), c_double(given.imag))
        elif given is None:
            self.invoke("push_none", None)
        else:
            self.invoke(
                f"push_{type(given).__name__}", None, {bool: c_bool, int: c_int64, float: c_double}[type(given)](given)
            )

    def call(self, name, arguments, draw):
        """The results, or the message with which wick refuses."""
        for given in arguments:
            self.push(given, draw)
        count = self.invoke("make_call", c_int, c_char_p(name.encode()), c_bool(self.on_gpu))
        if count < 0:
            message = self.invoke("error_message", c_char_p).decode()
            if count < -1:
                raise RuntimeError(message)
            return message
        results = (self.invoke("take_result", c_void_p, c_int(number)) for number in range(count))
        return [torch.from_dlpack(new_capsule(result, OFFERED, None)) for result in results]


def run_case(wick, operation, arguments, draw):
    """The kind of outcome, and for a mismatch what it is."""
    found = wick.call(operation.name.partition("/")[0], arguments, draw)
    converted = operation.convert(*arguments) if operation.convert else arguments
    try:
        wanted, dtypes = expect(operation, converted)
    except Refused as refusal:
        return ("refused by both", None) if isinstance(found, str) else ("mismatched", f"accepted, despite: {refusal}")
    except Unsupported:
        return "without a peer", None
    if isinstance(found, str):
        return ("mismatched", f"refused: {found}") if dtypes else ("refused by both", None)
    difference = mismatch(operation, converted, found, wanted, dtypes)
    return "mismatched" if difference else "agreed", difference


def describe(given):
    return f"{str(given.dtype).removeprefix('torch.')}{list(given.shape)}" if torch.is_tensor(given) else repr(given)


def run_operation(name, settings):
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    wick, operation = Wick(settings.library, settings.device), OPERATIONS[name]
    outcomes = collections.Counter()
    for number in range(settings.cases):
        draw = Draw(f"{settings.seed} {name} {number}")
        arguments = operation.draw(draw)
        try:
            outcome, difference = run_case(wick, operation, arguments, draw)
        except RuntimeError as failure:
            outcome, difference = "mismatched", f"failed: {failure}"
        outcomes[outcome] += 1
        if difference and outcomes[outcome] <= settings.shown:
            print(f"{name} {number} ({', '.join(map(describe, arguments))}): {difference:.300}\n", end="", flush=True)
    if outcomes["agreed"] < settings.cases / 4:
        print(f"{name}: few cases were compared: {dict(outcomes)}", flush=True)
    return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library")
    parser.add_argument("filter", nargs="?", default="", help="a regular expression for the operations' names")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--cases", type=int, default=50, help="for each operation")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shown", type=int, default=3, help="mismatches for each operation")
    settings = parser.parse_args()
    names = [name for name in OPERATIONS if re.search(settings.filter, name)]
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        # The last families compile the most kernels.
        outcomes = sum(pool.map(run_operation, names[::-1], [settings] * len(names)), collections.Counter())
    print(f"{outcomes.total()} cases of {len(names)} operations on {settings.device}: {dict(outcomes)}")
    sys.exit(outcomes["mismatched"] > 0 or not outcomes["agreed"])


if __name__ == "__main__":
    main()
