"""Merges the tracers' figures (tracer/tally.cpp), and turns them into the rows of the owner's report."""

from array import array
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import zip_longest

from opreplay.report import Accuracy, ArgumentRow, Bits, Figure, OperatorRow, Positions, Reason, Withheld
from opreplay_runtime.types import Type
from opreplay_runtime.wire import Reader
from opreplay_solver.settings import SolverSettings

# In the order of footprint/verdict.hpp.
REASONS = (None, *Reason)
ACCURACIES = (Accuracy.EXACT, Accuracy.BOUND, Accuracy.ESTIMATE)
_ENGINES = ("", "embedded", "klee")
_METHODS = ("withheld", "search", "byte sets", "SMT")
_REFERENCE_SITE = 1 << 31
_SUMS = 7
_EXACT_FOOTPRINTS = 1 << 20


def site_name(solver: SolverSettings, site: int) -> str:
    if site & _REFERENCE_SITE and solver.reference:
        return f"{solver.reference.sites[site - _REFERENCE_SITE]} of the reference"
    return str(solver.pack.sites[site])


class Tally:
    def __init__(self) -> None:
        self._sums: dict[bytes, list[float]] = defaultdict(list)
        self._peaks: dict[bytes, list[float]] = {}
        # To bound memory, only the digests below 2**(64 - _halvings) are kept.
        self._footprints: set[int] = set()
        self._halvings = 0

    def add(self, serialized: bytes) -> None:
        reader = Reader(serialized, "tally")
        self._add_footprints(array("Q", reader.blob()))
        while not reader.done():
            key, sums, peaks = reader.blob(), array("d", reader.blob()), array("d", reader.blob())
            self._sums[key] = [a + b for a, b in zip_longest(self._sums[key], sums, fillvalue=0.0)]
            if peaks:
                self._peaks[key] = list(map(max, self._peaks.get(key, peaks), peaks))

    @property
    def footprints(self) -> int:
        """Exact up to a million; beyond that, an estimate that is within a fraction of a percent."""
        return len(self._footprints) << self._halvings

    def operators(self) -> list[OperatorRow]:
        calls: dict[str, Counter[Reason | None]] = defaultdict(Counter)
        methods: dict[str, Counter[str]] = defaultdict(Counter)
        engines: dict[str, set[str]] = defaultdict(set)
        for key, sums in self._sums.items():
            reader = Reader(key)
            kind, op = reader.raw(1), reader.text()
            if kind == b"O":
                calls[op][REASONS[reader.byte()]] += int(sums[0])
            elif kind == b"F":
                engines[op].add(_ENGINES[reader.byte()])
                method, from_cache = _METHODS[reader.byte()], reader.byte()
                methods[op]["cache" if from_cache else method] += int(sums[0])
        return [
            OperatorRow(
                op,
                ", ".join(sorted(engines[op] - {""})),
                calls[op][None],
                {reason: number for reason, number in calls[op].items() if reason},
                dict(methods[op]),
            )
            for op in sorted(calls)
        ]

    def arguments(self, solver: SolverSettings) -> list[ArgumentRow]:
        rows: dict[tuple[str, int, str, Type, str, int], ArgumentRow] = {}
        for key, sums in sorted(self._sums.items()):
            reader = Reader(key)
            kind = reader.raw(1)
            if kind not in (b"A", b"W"):
                continue
            names = (
                reader.text(),
                reader.number(),
                reader.text(),
                Type(reader.byte()),
                reader.text(),
                reader.number(),
            )
            row = ArgumentRow(*names, name=solver.pack.operators[names[0]].arguments[names[1]].name)
            if kind == b"A":
                row = _with_figures(row, sums, self._peaks.get(key))
            else:
                reason, is_cause, detail = REASONS[reader.byte()], bool(reader.byte()), reader.text()
                assert reason
                site = "" if reader.done() else site_name(solver, reader.number())
                row = replace(row, withheld=(Withheld(reason, int(sums[0]), is_cause, site, detail),))
            rows[names] = rows[names] + row if names in rows else row
        return list(rows.values())

    def _add_footprints(self, digests: "array[int]") -> None:
        limit = 1 << 64 - self._halvings
        self._footprints.update(filter(limit.__gt__, digests) if self._halvings else digests)
        while len(self._footprints) > _EXACT_FOOTPRINTS:
            self._halvings += 1
            limit >>= 1
            self._footprints = set(filter(limit.__gt__, self._footprints))


def _with_figures(row: ArgumentRow, sums: list[float], peaks: list[float] | None) -> ArgumentRow:
    released, allowed, at_boundary, not_preferred, equal, rule_bits, path_bits = (sums + [0.0] * _SUMS)[
        :_SUMS
    ]
    row = replace(row, boundary_would_release=int(at_boundary), equal_to_public=int(equal))
    if peaks is None:
        return row
    accuracy = ACCURACIES[int(peaks[3])]
    return replace(
        row,
        released=int(released),
        allowed=int(allowed),
        not_preferred=int(not_preferred),
        rule_bits=Bits(rule_bits, peaks[0]),
        path_bits=Bits(path_bits, peaks[1], accuracy),
        fewest_candidates=Figure(abs(peaks[2]), accuracy),
        positions=Positions(*(tuple(map(int, sums[_SUMS + kind :: 4])) for kind in range(4))),
    )
