"""Stops the project's program in gdb, and checks what wick_gdb.py prints. Takes the project and wick's prefix."""

import subprocess
import sys

project, prefix = sys.argv[1:]
IN_CALLEE = {"print given": "float32 [2, 3] = [[0, 1, 2], [3, 4, 5]]"}
IN_MAIN = {
    "print turned": "int8 [3, 2] = [[2, 5], [1, 4], [0, 3]]",
    "print many": "int64 [1000] = [0, 1, 2, ..., 997, 998, 999]",
    "print any": "bfloat16 [3] = [1.5, 2, 2.5]",
    "print root": "complex128 [] = 1-2i",
    "print none": "bool [0, 4] = []",
    "print shape": "= [2, 3]",
    "wick-print many": "tensor([",
}
commands = [f"source {prefix}/share/wick/wick_gdb.py", "break count_of", "run", *IN_CALLEE, "up", *IN_MAIN]
options = [word for command in commands for word in ("-ex", command)]
done = subprocess.run(["gdb", "-nx", "-batch", *options, f"{project}/build/program"], capture_output=True, text=True)
missing = [text for text in (IN_CALLEE | IN_MAIN).values() if text not in done.stdout]
assert not missing, f"gdb did not print {missing}:\n{done.stdout}{done.stderr}"
print("gdb shows tensors")
