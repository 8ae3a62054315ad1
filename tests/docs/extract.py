"""Writes the C++ examples of some Markdown pages into one source file.

usage: extract.py OUTPUT PAGE...
A page becomes a function, in which an example sees the names of those before it, and those of given.h.
"""

import re
import sys
from pathlib import Path

output, *pages = map(Path, sys.argv[1:])
source = '#include "docs/given.h"\n'
for page in pages:
    text = page.read_text()
    programs, body, depth = "", "", 0
    for example in re.finditer(r"^```cpp\n(.*?)^```", text, re.S | re.M):
        line = text.count("\n", 0, example.start(1)) + 1
        code = f'#line {line} "{page}"\n' + re.sub(r"^(#include|import) .*", "", example[1], flags=re.M)
        if "int main" in code:
            programs += code.replace("int main", "auto program")
        else:
            body += "{\n" + code
            depth += 1
    source += f"namespace {page.stem}_page {{\n{programs}void examples() {{\n{body}{'}' * depth}}}\n}}\n"
output.write_text(source)
