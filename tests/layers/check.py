"""Checks that no part of the library depends on a layer above it: by an include, an import, or a symbol.

usage: check.py BUILD_DIR
"""

import json
import re
import subprocess
import sys
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(sys.argv.pop(1))

# What each layer may use, besides itself. docs/architecture.md has the picture.
BELOW = {
    "core": set(),
    "portable": {"core"},
    "backend": {"core", "portable"},
    "engine": {"core", "portable", "backend"},
    "ops": {"core", "portable", "backend", "engine"},
    "io": {"core", "portable", "backend", "engine", "ops"},
    "signal": {"core", "portable", "backend", "engine", "ops", "io"},
    "distributed": {"core", "portable", "backend", "engine", "ops", "io"},
    "cpu": {"core", "portable", "backend"},
    "cuda": {"core", "portable", "backend"},
}
FAMILIES = {
    "index",
    "kernel",
    "linalg",
    "neighbours",
    "pointwise",
    "product",
    "random",
    "reduce",
    "shape",
    "sort",
    "sparse",
}
COMPONENTS = {"distributed", "signal"}
INTERFACE = ROOT / "modules/interface.cppm"
SOURCES = [path for top in ("modules", "cuda") for path in (ROOT / top).glob("*/**/*.*")]
SOURCES = [path for path in SOURCES if path.is_file()]


def layer_of(path):
    """None for a file that is in no layer."""
    parts = path.relative_to(ROOT).parts if path.is_relative_to(ROOT) else ()
    if parts[:1] == ("cuda",):
        return "cuda"
    return parts[1] if parts[:1] == ("modules",) and len(parts) > 2 else None


def may_use(user, used):
    return layer_of(used) in {layer_of(user), *BELOW[layer_of(user)]}


def includes(path):
    for name in re.findall(r'^#include "(.*)"', path.read_text(), re.M):
        found = [(folder / name).resolve() for folder in (path.parent, ROOT / "modules", ROOT / "cuda")]
        yield from [candidate for candidate in found if candidate.exists()][:1]


def symbols(unit, option):
    output = BUILD / unit["output"]
    listing = subprocess.run(["nm", "--demangle", option, output], capture_output=True, text=True, check=True).stdout
    return [line[17:].split(" ", 1) for line in listing.splitlines()]


class Layers(unittest.TestCase):
    def test_includes_and_imports_go_down(self):
        partitions = {
            name: path for path in SOURCES for name in re.findall(r"^module wick[.\w]*(:\w+);", path.read_text(), re.M)
        }
        uses = [(path, used) for path in SOURCES for used in includes(path)]
        for path in SOURCES:
            imports = set(re.findall(r"^import (:\w+);", path.read_text(), re.M)) - {":interface"}
            uses += [(path, partitions[name]) for name in imports]
        self.assertGreater(len(uses), 300)
        self.assertEqual([f"{user} uses {used}" for user, used in uses if not may_use(user, used)], [])

    def test_the_interface_is_in_the_order_of_the_layers(self):
        pieces = [path for path in includes(INTERFACE) if path.suffix == ".inc"]
        self.assertCountEqual(
            pieces, [path for path in SOURCES if path.suffix == ".inc" and layer_of(path) not in COMPONENTS]
        )
        self.assertEqual(pieces, sorted(pieces, key=lambda path: len(BELOW[layer_of(path)])))

    def test_calls_go_down(self):
        """Each unit of the module sees the whole interface, so only its symbols tell what it calls."""
        units = {Path(unit["file"]): unit for unit in json.loads((BUILD / "compile_commands.json").read_text())}
        units = {path: unit for path, unit in units.items() if layer_of(path) in ("core", "engine", "ops", "io")}
        homes = {name: path for path in units for kind, name in symbols(units[path], "--defined-only") if kind == "T"}
        calls = [
            (path, name) for path in units for _, name in symbols(units[path], "--undefined-only") if name in homes
        ]
        self.assertGreater(len(calls), 300)
        self.assertEqual([f"{path} calls {name}" for path, name in calls if not may_use(path, homes[name])], [])

    def test_a_family_has_one_name_in_every_layer(self):
        self.assertEqual({path.name for path in (ROOT / "modules/ops").iterdir()}, FAMILIES)
        for place in ("modules/backend/{}.h", "modules/cpu/{}", "cuda/{}", "tests/{}"):
            self.assertEqual(
                [family for family in FAMILIES | COMPONENTS if not (ROOT / place.format(family)).exists()], [], place
            )

    def test_no_operation_asks_for_its_device(self):
        asks = re.compile(r"[=!]= DeviceId::|DeviceId::\w+ [=!]=")
        self.assertEqual(
            [path for path in SOURCES if layer_of(path) in {"ops", *COMPONENTS} and asks.search(path.read_text())], []
        )


if __name__ == "__main__":
    unittest.main()
