"""Output for people. Users' text stays text: never markup, never a control sequence."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console


def printable(text: str, *, keep_lines: bool = False) -> str:
    """The text with its control characters spelled out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or (keep_lines and c == "\n") else ascii(c)[1:-1] for c in text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def say(message: str) -> None:
    """A message on standard error, after the data that is waiting for standard output."""
    sys.stdout.flush()
    print(printable(message, keep_lines=True), file=sys.stderr)


def console(*, stderr: bool = False) -> Console:
    from rich.console import Console

    # Piped output is not wrapped to a screen that is not there.
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 10_000
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], *, stderr: bool = False) -> None:
    """Whole numbers are grouped in thousands and aligned to the right."""
    rows = list(rows)
    numeric = [any(type(row[at]) is int for row in rows) for at in range(len(headings))]
    cells = [[f"{cell:,}" if type(cell) is int else printable(str(cell)) for cell in row] for row in rows]
    stream = sys.stderr if stderr else sys.stdout
    lines = (
        _fitted(console(stderr=stderr), headings, cells, numeric)
        if stream.isatty()
        else _padded([headings, *cells], numeric)
    )
    stream.write("".join(line.rstrip(" ") + "\n" for line in lines))


def _fitted(
    screen: Console, headings: Sequence[str], rows: list[list[str]], numeric: list[bool]
) -> list[str]:
    from rich.table import Table

    table = Table(box=None, pad_edge=False, header_style="bold")
    for heading, right in zip(headings, numeric, strict=True):
        table.add_column(heading, justify="right" if right else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    with screen.capture() as captured:
        screen.print(table)
    return captured.get().splitlines()


def _padded(rows: Sequence[Sequence[str]], numeric: list[bool]) -> Iterator[str]:
    """With no screen there is nothing to fold, and rich's layout is slow to load."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        yield "  ".join(
            gap + cell if right else cell + gap for cell, gap, right in zip(row, gaps, numeric, strict=True)
        )
