"""Previews calls, and finds for each withheld one the source lines at fault and a remedy."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from opreplay.anonymize.preview import Previewed, Previewer
from opreplay.calls import Call
from opreplay.preview.remedy import Refusal, Remedy, find_remedy
from opreplay_rules import Rules
from opreplay_runtime.pack import Pack

# Batches start small, so that the first answer is quick, and double, so that a long log is too.
_FIRST_BATCH = 32
_LARGEST_BATCH = 4096
# How long the search for one remedy may go on, at the usual effort.
_SECONDS_FOR_REMEDY = 20


@dataclass(frozen=True)
class Explained:
    previewed: Previewed
    sources: dict[str, str]
    """The text at each of its sites."""


def explain(
    previewer: Previewer, pack: Pack, rules: Rules, calls: Iterable[Call], *, only_withheld: bool = False
) -> Iterator[Explained]:
    """Works only a little ahead of its reader, who may stop early."""
    calls, size = iter(calls), _FIRST_BATCH
    while batch := list(islice(calls, size)):
        size = min(2 * size, _LARGEST_BATCH)
        for each in previewer.preview(batch, rules):
            if each.reason or not only_withheld:
                sources = {site: _source_line(pack, site) for site in each.sites}
                yield Explained(each, sources)


def _refusal(previewed: Previewed) -> Refusal | None:
    return Refusal(previewed.reason, previewed.cause) if previewed.reason else None


def remedy_for(previewer: Previewer, rules: Rules, previewed: Previewed, effort: float) -> Remedy:
    call, refusal = previewed.call, _refusal(previewed)
    if not refusal:
        return Remedy([])

    def attempt(changed: Rules) -> Refusal | None:
        return _refusal(previewer.preview([call], changed)[0])

    return find_remedy(call, rules, refusal, attempt, _SECONDS_FOR_REMEDY * max(effort, 1))


def _source_line(pack: Pack, site: str) -> str:
    """Nothing for a site that is not in this pack's sources."""
    file, _, line = site.rpartition(":")
    with contextlib.suppress(OSError, ValueError, IndexError):
        return (pack.sources / file).read_text(errors="replace").split("\n")[int(line) - 1].strip()
    return ""
