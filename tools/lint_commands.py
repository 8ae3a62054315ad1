"""Prints the compilation database that clang-tidy reads, given CMake's and a folder for a further unit.

Clang reads nvcc's units in its own CUDA mode. The kernels that only NVRTC compiles get that further unit.
"""

import json
import os
import shlex
import sys
from pathlib import Path

Unit = dict[str, str]

ROOT = Path(__file__).resolve().parents[1]


def for_clang(unit: Unit, source: Path) -> Unit:
    """Clang checks device code also when it compiles only for the host."""
    words = shlex.split(unit["command"])
    kept = [
        word
        for before, word in zip(["", *words], words, strict=False)
        if word.startswith(("-I", "-D", "-isystem")) or before == "-isystem"
    ]
    toolkit = next(Path(os.environ["WICK_TOOLCHAIN"]).glob("targets/*"))
    cuda = ["-xcuda", "--cuda-host-only", "--offload-arch=sm_90", "-nocudalib", "-Wno-unknown-cuda-version"]
    command = [
        "clang++",
        "-std=c++20",
        *cuda,
        f"--cuda-path={toolkit}",
        f"-isystem{toolkit}/include/cccl",
        *kept,
        "-c",
        str(source),
    ]
    return {"directory": unit["directory"], "file": str(source), "command": shlex.join(command)}


def main(database: Path, folder: Path) -> None:
    # CMake compiles the interface again for each set of flags that imports it, and once is enough here.
    units = {Path(unit["file"]): unit for unit in reversed(json.loads(database.read_text()))}
    of_library = units[ROOT / "cuda/reduce/sums.cu"]
    run_time = folder / "run_time_kernels.cu"
    headers = ("reduce/scan", "reduce/fused", "kernel/user_complex", "signal/direct", "signal/pieces")
    run_time.write_text("".join(f'#include "{header}.cuh"\n' for header in headers))
    commands = [for_clang(unit, path) if path.suffix == ".cu" else unit for path, unit in units.items()]
    json.dump([*commands, for_clang(of_library, run_time)], sys.stdout)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]).resolve())
