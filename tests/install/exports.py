"""Checks that the libraries export what the public headers declare: all of it, and no more.

usage: exports.py HEADER-FOLDER FILE...
A FILE is one of the shared libraries, or a static one that they were made from.
"""

import re
import subprocess
import sys
from pathlib import Path

# lib/pollux.map.in gives the reason.
PRIVATE = {"pollux::c::note_exception()"}


def symbols(file: str, *options: str) -> list[tuple[str, str]]:
    """The kind and the name of each symbol that `file` defines."""
    command = ["nm", "--demangle", "--defined-only", "--without-symbol-versions", *options, file]
    listing = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return re.findall(r"^[0-9a-f]+ ([^A]) (.*)$", listing, re.MULTILINE)


def is_public(symbol: str, headers: str) -> bool:
    def body_of(name: str) -> str:
        found = re.search(rf"^(class|struct) {name}\b[^;]*?{{.*?^}};", headers, re.M | re.S)
        return found[0] if found else ""

    def declares(text: str, function: str) -> bool:
        return re.search(rf"[ *&]{re.escape(function)}\(", text) is not None

    if match := re.fullmatch(r"typeinfo (?:name )?for pollux::(\w+)", symbol):
        return bool(body_of(match[1]))
    if re.fullmatch(r"pollux_\w+", symbol):
        return declares(headers, symbol)
    match = re.match(r"pollux::(?:(\w+)::)?([^:(\[]+)(?:\[abi:\w+\])?\((.*)", symbol)
    if not match:
        return False
    owner, function, parameters = match.groups()
    # An internal overload differs only in its parameters.
    types = re.findall(r"pollux::(?:\w+::)*(\w+)", parameters)
    return declares(body_of(owner) if owner else headers, function) and all(
        re.search(rf"(class|struct) (\[\[\w+\]\] )?{name}\b", headers) for name in types
    )


def main(folder: str, *files: str) -> int:
    headers = "\n".join(path.read_text() for path in Path(folder).rglob("*.h*"))
    exported = {name for file in files if ".so" in file for _, name in symbols(file, "--dynamic")}
    defined = {
        name for file in files if file.endswith(".a") for kind, name in symbols(file) if kind == "T"
    }
    public = {name for name in exported | defined if is_public(name, headers)}

    faults = [f"exported, but in no public header: {name}" for name in exported - public - PRIVATE]
    faults += [f"in a public header, but not exported: {name}" for name in public - exported]
    print("\n".join(sorted(faults)) or f"{len(exported)} names are exported")
    return 1 if faults or not public else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
