"""Gives the files of a build the names that they have in a pack, which do not depend on where they lay.

For `build /home/ext/src/ops.c -I /home/ext/src/gen -I /opt/lib/include` they are

    /home/ext/src/ops.c          ops.c
    /home/ext/src/gen/table.h    gen/table.h
    /opt/lib/include/lib/api.h   outside-1/lib/api.h

Files that find each other by a relative path keep their places relative to each other.
"""

import itertools
import os
from collections.abc import Collection, Sequence
from pathlib import Path


def absolute(path: Path | str) -> Path:
    """Without following links, so that a file keeps the name by which it is included."""
    return Path(os.path.normpath(Path.cwd() / path))


class Layout:
    def __init__(self, units: Collection[Path], folders: Sequence[Path], files: Collection[Path]) -> None:
        """The options name the `folders`. `files` are spelled as clang found them, with any ".."."""
        beside_units = {unit.parent for unit in units}
        reached = {folder: [folder] for folder in folders}
        main = [*beside_units]
        for file in files:
            starts = [folder for folder in [*beside_units, *folders] if file.is_relative_to(folder)]
            start = max(starts, key=lambda folder: len(folder.parts), default=None)
            tree = main if start is None or start in beside_units else reached[start]
            tree.append(absolute(file).parent)
        roots = [Path(os.path.commonpath(tree)) for tree in [main, *reached.values()]]
        outermost = [
            min(filter(root.is_relative_to, roots), key=lambda each: len(each.parts)) for root in roots
        ]
        first, *others = dict.fromkeys(outermost)
        taken = {
            absolute(file).relative_to(first).parts[0]
            for file in files
            if absolute(file).is_relative_to(first)
        }
        names = (name for number in itertools.count(1) if (name := f"outside-{number}") not in taken)
        self._places = {first: Path(), **{root: Path(next(names)) for root in others}}

    def name_of(self, path: Path) -> Path:
        (root,) = filter(absolute(path).is_relative_to, self._places)
        return self._places[root] / absolute(path).relative_to(root)
