"""Puts a path's constraints into a few lines that a person can read."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from opreplay_engines.paths import Constraint
from opreplay_replay.workbench.paths import located
from opreplay_runtime.pack import Operator, Pack, Site

_INDEX = re.compile(r"(?<=\[)(\d+)(?=\])")
_BOUND = re.compile(
    r"(?P<length>(?:min\()?str\w+\([^()]*\)(?:, \d+\))?) (?P<relation>[<>]=?|==) (?P<limit>\d+)"
)
# A library's model may need many conditions for what is one call in the source.
_MOST_LINES_OF_A_CALL = 3
_WITHOUT_LINE = "library code"
_LIBRARY_SITES = ("call", "library")
# Stands for all the sites of support code, which cannot be told apart.
_NO_LINE = Site("library", "", 0, 0, "")


def requirements(
    pack: Pack, operator: Operator, constraints: Sequence[Constraint], everything: bool = False
) -> list[str]:
    """Unless `everything` is wanted, what is too long to read is shown by its line of source."""
    if everything:
        return _folded(map(_spelled, constraints))
    by_site: dict[Site | None, list[Constraint]] = {}
    for constraint in _with_tightest_lengths(constraints):
        site = constraint.site
        by_site.setdefault(_NO_LINE if site and not site.line else site, []).append(constraint)
    lines = []
    for site, together in by_site.items():
        spelled = _folded(map(_spelled, together))
        is_long = site and site.kind in _LIBRARY_SITES and len(spelled) > _MOST_LINES_OF_A_CALL
        if site and (is_long or any(each.is_cut for each in together)):
            about = _positions_in_words(operator, {place for each in together for place in each.positions})
            where = located(pack, site) if site.line else _WITHOUT_LINE
            spelled = [f"  requires the same way for {about} through {where}"]
        lines += spelled
    return list(dict.fromkeys(lines))


def _spelled(constraint: Constraint) -> str:
    site = constraint.site
    return f"  requires {constraint.text}" + (f"  ({site if site.line else _WITHOUT_LINE})" if site else "")


def _with_tightest_lengths(constraints: Sequence[Constraint]) -> list[Constraint]:
    """A loop up to strlen(a) compares it with every number on the way. That becomes `strlen(a) == 12`."""
    lowest: dict[str, tuple[int, int]] = {}
    highest: dict[str, tuple[int, int]] = {}
    kept = {}
    for at, constraint in enumerate(constraints):
        if not (bound := _BOUND.fullmatch(constraint.text.replace(") != 0", ") > 0"))):
            kept[at] = constraint
            continue
        length, relation, limit = bound["length"], bound["relation"], int(bound["limit"])
        if not relation.startswith("<"):
            low = (limit + (relation == ">"), at)
            lowest[length] = max(low, lowest.get(length, low))
        if not relation.startswith(">"):
            high = (limit - (relation == "<"), at)
            highest[length] = min(high, highest.get(length, high))
    for length in lowest.keys() | highest.keys():
        limits = [side[length] for side in (lowest, highest) if length in side]
        if length in lowest and length in highest and lowest[length][0] == highest[length][0]:
            limit, at = max(limits)
            kept[at] = replace(constraints[at], text=f"{length} == {limit}")
        else:
            kept |= {at: constraints[at] for _, at in limits}
    return [kept[at] for at in sorted(kept)]


def _positions_in_words(operator: Operator, positions: set[tuple[int, int]]) -> str:
    parts = []
    for index, places in itertools.groupby(sorted(positions), lambda place: place[0]):
        argument, offsets = operator.arguments[index], [offset for _, offset in places]
        where = f"[{_range(offsets[0], offsets[-1])}]" if argument.type.is_bytes else ""
        parts.append(argument.name + where)
    return " and ".join(parts)


def _range(first: int, last: int) -> str:
    return str(first) if first == last else f"{first}..{last}"


def _folded(lines: Iterable[str]) -> list[str]:
    """Constraints that differ only in indexes that count up become one: a[0..3] == b[1..4]."""
    runs: list[tuple[tuple[str, ...], list[int], list[int]]] = []
    latest: dict[tuple[str, ...], int] = {}
    for line in lines:
        pieces = _INDEX.split(line)
        shape, indexes = tuple(pieces[::2]), [int(index) for index in pieces[1::2]]
        if shape in latest:
            _, first, last = runs[latest[shape]]
            # An index may stay as it is while the others count.
            steps = [now - before for before, now in zip(last, indexes, strict=True)]
            if set(steps) <= {0, 1} and (
                first == last or steps == [a != b for a, b in zip(first, last, strict=True)]
            ):
                runs[latest[shape]] = shape, first, indexes
                continue
        latest[shape] = len(runs)
        runs.append((shape, indexes, indexes))
    return [
        "".join(map("".join, zip(shape, [*map(_range, first, last), ""], strict=True)))
        for shape, first, last in runs
    ]
