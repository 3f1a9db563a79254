"""A pack: operators built once, in a folder.

manifest.json   the format, the digests, the signatures and the sites of decisions
src/            the sources, and the operator.h that they were built with
pack.bc         instrumented bitcode, for the engines
operators.so    optimized: the enclave, the tracer and the verifier all run this one library
debug.so        unoptimized, with debug information: for gdb
"""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from opreplay_runtime.errors import BadInput, CheckFailed, did_you_mean, require_format
from opreplay_runtime.shipped import FIRST_OPERATORS, is_marked
from opreplay_runtime.types import Type

PACK_FORMAT = 3
"""Format 2 differs in that its sources need options, or are not all C. Format 3 has more types."""
TYPES_OF_FORMAT_3 = frozenset({Type.BYTEA, Type.TIMESTAMPTZ, Type.UUID})
SUPPORT = "opr_support"
"""The folder in src/ for what the adapters add: wrappers, support code and their headers."""
MANIFEST = "manifest.json"
CONTENTS = (MANIFEST, "src", "pack.bc", "operators.so", "debug.so")


@dataclass(frozen=True)
class Argument:
    name: str
    type: Type


@dataclass(frozen=True)
class Operator:
    index: int
    name: str
    arguments: tuple[Argument, ...]
    result: Type
    file: str
    line: int
    symbol: str
    """Of the function that returns op_status, which may be a generated wrapper."""
    function: str
    """The symbol of the user's function, which is at that file and line."""

    @classmethod
    def described(cls, index: int, entry: dict[str, Any]) -> Self:
        """From an entry of the manifest."""
        arguments = tuple(Argument(each["name"], Type.named(each["type"])) for each in entry["arguments"])
        name, result = entry["name"], Type.named(entry["result"])
        symbol, function = entry.get("symbol", name), entry.get("function", name)
        return cls(index, name, arguments, result, entry["file"], entry["line"], symbol, function)


@dataclass(frozen=True)
class Site:
    """A place in the source where a decision is taken or a call can stop."""

    kind: str
    """branch, switch, check, pin (a value that engines need concrete), call (of libc), loop, result, or
    library (all that happens in headers and support code on behalf of this line)."""
    file: str
    """Relative to the pack's src/."""
    line: int
    column: int
    function: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Pack:
    folder: Path
    digest: str
    """Of the sources. Logs name their pack by it, so a rebuild of the same sources serves them."""
    build: str
    """Of the bitcode. Equal builds number their decisions alike."""
    operators: dict[str, Operator]
    sites: tuple[Site, ...]
    manifest: dict[str, Any]

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Reads the manifest and checks every file against it."""
        if not (folder / MANIFEST).is_file():
            raise BadInput(f"{folder} is not a pack", "make one with `opreplay build -o PACK`")
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            require_format(folder, manifest["format"], PACK_FORMAT)
            _check_files(folder, manifest["files"])
            operators = [
                Operator.described(index, entry) for index, entry in enumerate(manifest["operators"])
            ]
            sites = tuple(Site(*entry) for entry in manifest["sites"])
            by_name = {operator.name: operator for operator in operators}
            return cls(folder.resolve(), manifest["digest"], manifest["build"], by_name, sites, manifest)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise BadInput(f"{folder / MANIFEST} is damaged", "build the pack again") from None

    @property
    def sources(self) -> Path:
        return self.folder / "src"

    def operator(self, name: str) -> Operator:
        if name not in self.operators:
            raise BadInput(f'the pack has no operator "{name}"', did_you_mean(name, self.operators))
        return self.operators[name]

    def is_shipped(self, operator: Operator) -> bool:
        """Whether it means what the shipped operator of its name does, if there is one."""
        file = os.path.normpath(f"src/{operator.file}")
        return operator.name in FIRST_OPERATORS or (
            file in self.manifest["files"] and is_marked(self.folder / file)
        )


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _check_files(folder: Path, digests: dict[str, str]) -> None:
    for name, digest in digests.items():
        path = folder / name
        if not path.is_file() or file_digest(path) != digest:
            raise CheckFailed(
                f"{path} is missing or was changed after the pack was built", "build the pack again"
            )
