"""Lines two packs up. Their sites are numbered differently, so their lines are matched by text."""

import difflib
from collections.abc import Iterator, Sequence

from opreplay_engines.effects import Line
from opreplay_replay.workbench.paths import source_lines
from opreplay_replay.workbench.runner import Traced
from opreplay_runtime.pack import Pack


def shared_lines(pack: Pack, other: Pack, op: str) -> dict[Line, Line]:
    """For each line of `pack` that `other` has too, where it is there. The operator's file may be renamed."""
    names = [name.removeprefix("src/") for name in pack.manifest["files"] if name.startswith("src/")]
    files = {name: name for name in names}
    files[pack.operator(op).file] = other.operator(op).file
    shared: dict[Line, Line] = {}
    for mine, theirs in files.items():
        for start, other_start, size in _matches(source_lines(pack, mine), source_lines(other, theirs)):
            shared |= {(mine, start + at): (theirs, other_start + at) for at in range(1, size + 1)}
    return shared


def _matches(mine: Sequence[str], theirs: Sequence[str]) -> Sequence[tuple[int, int, int]]:
    # A pack may have hundreds of headers, and difflib is slow even on equal files.
    if mine == theirs:
        return [(0, 0, len(mine))]
    return difflib.SequenceMatcher(None, mine, theirs, False).get_matching_blocks()


def first_decision(
    pack: Pack, mine: Traced, other: Pack, theirs: Traced, shared: dict[Line, Line]
) -> int | None:
    """The first decision of `mine` after the last that both calls take alike, on shared lines."""
    same = {line: line for line in shared.values()}
    following = 0
    ours, others = _comparable(pack, mine, shared), _comparable(other, theirs, same)
    for (at, one), (_, another) in zip(ours, others, strict=False):
        if one != another:
            break
        following = at + 1
    later = range(following, len(mine.decisions))
    return next((at for at in later if mine.decisions[at][0] >= len(pack.operators)), None)


def _comparable(pack: Pack, traced: Traced, lines: dict[Line, Line]) -> Iterator[tuple[int, object]]:
    for at, (index, value) in enumerate(traced.decisions):
        site = pack.sites[index]
        if index >= len(pack.operators) and (site.file, site.line) in lines:
            yield at, (lines[site.file, site.line], site.kind, value)
