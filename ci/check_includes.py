"""Fails if a C or C++ file includes a header from a folder above its own, or outside the layers.

The order of the folders, and the pairs that are forbidden besides, are those that pyproject.toml gives for
Python's imports.
"""

import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
_SUFFIXES = (".c", ".h", ".cpp", ".hpp")
_INSTALLED = "core/opreplay_runtime/native"
# Operators are written against operator.h alone, so the corpus lies below all that has a Python package.
_LOWEST = "operator-corpus"


def _contracts(root: Path, kind: str) -> list[dict[str, Any]]:
    contracts = tomllib.loads((root / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    return [contract for contract in contracts if contract["type"] == kind]


def _folders_of(root: Path, packages: list[str]) -> list[str]:
    """Names of modules inside a package, and of other projects' packages, stand for no folder."""
    return [path.parts[-3] for package in packages for path in root.glob(f"*/{package}/__init__.py")]


def allowed_folders(root: Path) -> dict[str, list[str]]:
    """For each folder from the top down, the folders whose headers it may include."""
    (order,) = _contracts(root, "layers")
    folders = [*_folders_of(root, order["layers"]), _LOWEST]
    allowed = {folder: folders[level:] for level, folder in enumerate(folders)}
    for contract in _contracts(root, "forbidden"):
        forbidden = _folders_of(root, contract["forbidden_modules"])
        for folder in allowed.keys() & _folders_of(root, contract["source_modules"]):
            allowed[folder] = [each for each in allowed[folder] if each not in forbidden]
    return allowed


def upward_includes(root: Path) -> Iterator[str]:
    allowed = allowed_folders(root)
    for folder in allowed:
        for source in sorted((root / folder).rglob("*")):
            if source.suffix not in _SUFFIXES or source.is_relative_to(root / _INSTALLED):
                continue
            for header in _INCLUDE.findall(source.read_text()):
                places = [source.parent / header, *(root / each / header for each in allowed)]
                found = next((place.resolve() for place in places if place.is_file()), None)
                if found and found.relative_to(root).parts[0] not in allowed[folder]:
                    yield f"{source.relative_to(root)} includes {found.relative_to(root)}"


if __name__ == "__main__":
    if upward := list(upward_includes(Path(__file__).resolve().parents[1])):
        sys.exit("\n".join(["error: includes must run down the table in docs/architecture.md", *upward]))
