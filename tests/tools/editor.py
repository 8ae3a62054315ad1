"""Asks clangd for completions and signatures in the project that is given, as an editor would."""

import json
import subprocess
import sys
from pathlib import Path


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
    shown = ask(server, "textDocument/hover", **place)["contents"]["value"]
    assert "const LineOptions & options" in shown, f"{path.name}: {shown}"


project = Path(sys.argv[1])
command = ["clangd", "--log=error", "--experimental-modules-support", "--background-index=false", "--clang-tidy=false"]
with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as clangd:
    try:
        ask(clangd, "initialize", rootUri=project.as_uri(), capabilities={})
        for name in ("main.cpp", "through_header.cpp"):
            check(clangd, project / name)
    finally:
        clangd.kill()
print("clangd completes, and shows signatures")
