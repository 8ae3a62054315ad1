"""Asks clangd for completions and contracts in a project, as an editor would, given it and wick's prefix."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

CONTRACT = "The sums up to and including each position"


def send(server, **message):
    text = json.dumps({"jsonrpc": "2.0", **message}).encode()
    server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(text), text))
    server.stdin.flush()


def wait_for(server, key, value):
    while True:
        length = int(server.stdout.readline().split()[1])
        server.stdout.readline()
        message = json.loads(server.stdout.read(length))
        if message.get(key) == value:
            return message


def ask(server, method, **params):
    send(server, id=method, method=method, params=params)
    return wait_for(server, "id", method)["result"]


def check(server, path):
    text = path.read_text()
    document = {"uri": path.as_uri()}
    opened = document | {"languageId": "cpp", "version": 1, "text": text}
    send(server, method="textDocument/didOpen", params={"textDocument": opened})
    problems = wait_for(server, "method", "textDocument/publishDiagnostics")["params"]["diagnostics"]
    assert not [problem for problem in problems if problem["severity"] == 1], problems

    line, source = next((number, source) for number, source in enumerate(text.splitlines()) if "cumsum" in source)
    place = {"textDocument": document, "position": {"line": line, "character": source.index("cumsum") + 4}}
    offered = [item["filterText"] for item in ask(server, "textDocument/completion", **place)["items"]]
    assert "cumsum" in offered, f"{path.name}: {offered}"
    for _ in range(240):  # the comments come from an index that is built meanwhile
        shown = ask(server, "textDocument/hover", **place)["contents"]["value"]
        if CONTRACT in shown:
            break
        time.sleep(0.25)
    assert "const LineOptions & options" in shown, f"{path.name}: {shown}"
    assert CONTRACT in shown, f"{path.name}: {shown}"


project, prefix = map(Path, sys.argv[1:])
manual = (Path(__file__).parents[2] / "docs/building.md").read_text()
(project / ".clangd").write_text(
    re.search("```yaml\n(CompileFlags:.*?)```", manual, re.DOTALL)[1].replace("DIR", str(prefix))
)
command = ["clangd", "--log=error", "--clang-tidy=false"]
with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as clangd:
    try:
        ask(clangd, "initialize", rootUri=project.as_uri(), capabilities={})
        for name in ("main.cpp", "through_header.cpp"):
            check(clangd, project / name)
    finally:
        clangd.kill()
print("clangd completes, and shows contracts")
