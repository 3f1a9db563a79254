"""Fails if a C or C++ file includes a header from a folder above its own, or beside it.

The order of the folders is the one that pyproject.toml gives for Python's imports.
"""

import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

_INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
_SUFFIXES = (".c", ".h", ".cpp", ".hpp")
_INSTALLED = "core/opreplay_runtime/native"
# Operators are written against operator.h alone, so the corpus lies below all that has a Python package.
_LOWEST = "operator-corpus"


def folders_from_the_top(root: Path) -> list[str]:
    contracts = tomllib.loads((root / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    (packages,) = (contract["layers"] for contract in contracts if contract["type"] == "layers")
    return [*(next(root.glob(f"*/{package}/__init__.py")).parts[-3] for package in packages), _LOWEST]


def upward_includes(root: Path) -> Iterator[str]:
    folders = folders_from_the_top(root)
    for level, folder in enumerate(folders):
        for source in sorted((root / folder).rglob("*")):
            if source.suffix not in _SUFFIXES or source.is_relative_to(root / _INSTALLED):
                continue
            for header in _INCLUDE.findall(source.read_text()):
                places = [source.parent / header, *(root / each / header for each in folders)]
                found = next((place.resolve() for place in places if place.is_file()), None)
                if found and found.relative_to(root).parts[0] not in folders[level:]:
                    yield f"{source.relative_to(root)} includes {found.relative_to(root)}"


if __name__ == "__main__":
    if upward := list(upward_includes(Path(__file__).resolve().parents[1])):
        sys.exit("\n".join(["error: includes must run down the table in docs/architecture.md", *upward]))
