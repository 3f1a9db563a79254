"""A call's decisions, with their source lines."""

import functools
from pathlib import Path

from opreplay_replay.workbench.runner import Traced
from opreplay_runtime.pack import Pack, Site
from opreplay_runtime.terminal import printable

_DECISIONS_ON_EACH_SIDE = 15


def source_lines(pack: Pack, file: str) -> tuple[str, ...]:
    """Nothing for a file that is not the pack's own, such as a system header."""
    name = f"src/{Path(file)}"
    return _lines(pack.folder / name) if name in pack.manifest["files"] else ()


@functools.cache
def _lines(path: Path) -> tuple[str, ...]:
    return tuple(line.decode(errors="replace").strip() for line in path.read_bytes().splitlines())


def source_line(pack: Pack, line: tuple[str, int]) -> str:
    """Empty if the pack has no such line."""
    file, number = line
    return "".join(source_lines(pack, file)[max(number - 1, 0) : number])


def located(pack: Pack, site: Site) -> str:
    """The site, and its line of source."""
    text = source_line(pack, (site.file, site.line))
    return printable(f"{site}: {text}" if text else str(site))


def listing(pack: Pack, traced: Traced, taken: int, everything: bool) -> list[str]:
    """The decisions near the current one, which is the first that is not `taken` yet.

    Checks that pass are left out, unless `everything` is wanted: there is one at each memory access.
    """
    notable = [
        at
        for at, (site, value) in enumerate(traced.decisions)
        if everything or not _is_routine(pack, site, value)
    ]
    current = sum(at < taken for at in notable)
    start = (
        0
        if everything
        else max(0, min(current - _DECISIONS_ON_EACH_SIDE, len(notable) - 2 * _DECISIONS_ON_EACH_SIDE))
    )
    end = len(notable) if everything else start + 2 * _DECISIONS_ON_EACH_SIDE
    lines = [f"   ... {start:,} earlier"] if start else []
    for number, at in enumerate(notable[start:end], start):
        index, value = traced.decisions[at]
        site = pack.sites[index]
        mark = "=>" if number == current else "  "
        lines.append(f"{mark} {at:>6}  {_choice(site, value):<12} {located(pack, site)}")
    if end < len(notable):
        lines.append(f"   ... {len(notable) - end:,} later")
    else:
        lines.append(
            f"{'=>' if current == len(notable) else '  '} {'end':>6}  {traced.behaviour.outcome.name}"
        )
    return lines


def _is_routine(pack: Pack, site: int, value: int) -> bool:
    # The first sites are those of the operators' results.
    kind = pack.sites[site].kind
    return (
        site < len(pack.operators) or kind in ("pin", "library") or (kind in ("check", "call") and value == 1)
    )


def _choice(site: Site, value: int) -> str:
    if site.kind == "check":
        return "check passed" if value else "check failed"
    if site.kind in ("branch", "loop"):
        return "true" if value else "false"
    return f"{'arm' if site.kind == 'switch' else 'value'} {value}"
