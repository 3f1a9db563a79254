"""Gathers the files that a pack is built from."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from opreplay_engines.toolchain import LANGUAGE_FLAGS, clang, run_tool
from opreplay_runtime.errors import BadInput
from opreplay_runtime.installed import installed
from opreplay_runtime.wire import Writer

HEADER = "operator.h"


@dataclass(frozen=True)
class Sources:
    units: tuple[Path, ...]
    """The C files, among `files`."""
    files: dict[Path, bytes]
    """The C files and their own headers, by their path below the folder that holds them all."""

    @classmethod
    def gather(cls, paths: Sequence[Path]) -> Self:
        for path in paths:
            if not path.is_file():
                raise BadInput(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
        units = {_absolute(path) for path in paths}
        everything = units | (included_files(sorted(units)) - {_absolute(installed(f"include/{HEADER}"))})
        root = Path(os.path.commonpath([path.parent for path in everything]))
        files = {path.relative_to(root): path.read_bytes() for path in sorted(everything)}
        return cls(tuple(unit.relative_to(root) for unit in sorted(units)), files)

    @property
    def digest(self) -> str:
        """Leaves out the shipped operator.h, so that a later opreplay can rebuild the pack of an old log."""
        listing = Writer()
        for path, content in self.files.items():
            listing.text(path).byte(path in self.units).blob(content)
        return hashlib.sha256(bytes(listing)).hexdigest()

    def write(self, folder: Path) -> None:
        for path, content in {
            Path(HEADER): installed(f"include/{HEADER}").read_bytes(),
            **self.files,
        }.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)


def _absolute(path: Path | str) -> Path:
    """Without following links, so that a file keeps the name by which it is included."""
    return Path(os.path.normpath(Path.cwd() / path))


def included_files(units: Sequence[Path]) -> set[Path]:
    command: list[str | Path] = [
        clang(),
        "-MM",
        "-MT",
        "unit",
        "-I",
        installed("include"),
        *LANGUAGE_FLAGS,
        "-x",
        "c",
        *units,
    ]
    rules = run_tool(command, None, "the sources do not compile").replace("\\\n", " ")
    words = re.findall(r"(?:\\ |\S)+", rules)
    return {_absolute(re.sub(r"\\([ #])|\$(\$)", r"\1\2", word)) for word in words if word != "unit:"}
