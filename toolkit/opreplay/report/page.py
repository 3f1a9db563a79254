"""The report as one HTML page, with no script and nothing to fetch."""

import re
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import jinja2

from opreplay.report import verdict, wording
from opreplay.report.model import MOST_POSITIONS, Positions, Report
from opreplay_runtime.terminal import printable

# In percent of a bar's height, so that what is revealed in even one call stays visible.
_LOWEST_BAR = 8


@dataclass(frozen=True)
class PicturedByte:
    """One byte of the picture: in what percentage of the calls that have it, it is in each state."""

    title: str
    kept: float
    pinned: float
    masked: float


def picture(positions: Positions) -> list[PicturedByte]:
    cells = []
    for at, (present, kept, masked, pinned) in enumerate(zip_longest(*vars(positions).values(), fillvalue=0)):
        if not present:
            break
        title = f"byte {at + 1}, in {present:,} calls: kept {kept:,}, pinned {pinned:,}, masked {masked:,}"
        heights = (
            max(round(100 * calls / present, 1), _LOWEST_BAR) if calls else 0
            for calls in (kept, pinned, masked)
        )
        cells.append(PicturedByte(title, *heights))
    return cells


def pieces(label: str) -> list[str]:
    """A long label wraps after its separators."""
    return re.split(r"(?<=[.:+])", printable(label))


def fill_template(template: Path, **names: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(template.parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number="{:,}".format, pieces=pieces, text=lambda value: printable(str(value)))
    return environment.get_template(template.name).render(names)


def render(report: Report) -> str:
    return fill_template(
        Path(__file__).with_name("page.html"),
        report=report,
        causes=wording.causes(report),
        verdict=verdict,
        wording=wording,
        picture=picture,
        most_positions=MOST_POSITIONS,
    )
