"""Merges the figures of all chunks (tracer/figures.cpp) into the rows of the report."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import zip_longest

from opreplay.anonymize.pseudonyms import Pseudonyms
from opreplay.report import (
    Accuracy,
    Alone,
    Answers,
    ArgumentRow,
    Bits,
    Exposure,
    Figure,
    OperatorRow,
    Positions,
    Reason,
    Withheld,
)
from opreplay_rules import Rules
from opreplay_runtime.messages import figures_pb2, to_text
from opreplay_runtime.messages.figures_pb2 import (
    AloneCounts,
    ArgumentFigures,
    ChunkFigures,
    ColumnExposure,
    WithheldKey,
)
from opreplay_runtime.types import Type
from opreplay_solver.settings import SolverSettings

_ENGINES = {figures_pb2.EMBEDDED_ENGINE: "embedded", figures_pb2.KLEE_ENGINE: "klee"}
_METHODS = {
    figures_pb2.NO_METHOD: "withheld",
    figures_pb2.BY_SEARCH: "search",
    figures_pb2.BY_BYTE_SETS: "byte sets",
    figures_pb2.BY_SMT: "SMT",
}
# A site of the reference pack has this bit set (see footprint/verdict.hpp).
_REFERENCE_SITE = 1 << 31
_MOST_FOOTPRINT_IDS = 1 << 20


def reason_of(reason: figures_pb2.VerdictReason) -> Reason | None:
    """None for a call that is released."""
    return None if reason == figures_pb2.RELEASED else Reason[figures_pb2.VerdictReason.Name(reason)]


def accuracy_of(precision: figures_pb2.FigurePrecision) -> Accuracy:
    return Accuracy[figures_pb2.FigurePrecision.Name(precision)]


def site_name(solver: SolverSettings, site: int) -> str:
    if site & _REFERENCE_SITE and solver.reference:
        return f"{solver.reference.sites[site - _REFERENCE_SITE]} of the reference"
    return str(solver.pack.sites[site])


class DistinctCounter:
    """Counts distinct random 64-bit numbers: exactly up to a million, and then to a fraction of a percent."""

    def __init__(self) -> None:
        # Whenever too many are held, the limit is halved, and only the numbers below it are kept.
        self._kept: set[int] = set()
        self._halvings = 0

    def update(self, numbers: Iterable[int]) -> None:
        limit = 1 << (64 - self._halvings)
        self._kept.update(filter(limit.__gt__, numbers) if self._halvings else numbers)
        while len(self._kept) > _MOST_FOOTPRINT_IDS:
            self._halvings += 1
            limit //= 2
            self._kept = {number for number in self._kept if number < limit}

    @property
    def count(self) -> int:
        return len(self._kept) << self._halvings


class LogFigures:
    def __init__(self) -> None:
        self.footprints = DistinctCounter()
        self.pseudonyms = Pseudonyms()
        self._calls: dict[str, Counter[figures_pb2.VerdictReason]] = defaultdict(Counter)
        self._methods: dict[str, Counter[str]] = defaultdict(Counter)
        self._engines: dict[str, set[str]] = defaultdict(set)
        # These two are indexed by serialized keys, because a message cannot be hashed.
        self._arguments: dict[bytes, ArgumentFigures] = defaultdict(ArgumentFigures)
        self._withheld: dict[bytes, Counter[bytes]] = defaultdict(Counter)
        self._columns: dict[tuple[bytes, int], ColumnExposure] = defaultdict(ColumnExposure)

    def add(self, chunk: ChunkFigures) -> None:
        self.footprints.update(chunk.footprint_ids)
        self.pseudonyms.add(chunk.pseudonyms)
        for count in chunk.calls:
            self._calls[count.op][count.reason] += count.calls
        for found in chunk.footprints:
            self._methods[found.op]["cache" if found.from_cache else _METHODS[found.method]] += (
                found.footprints
            )
            if found.engine != figures_pb2.NO_ENGINE:
                self._engines[found.op].add(_ENGINES[found.engine])
        for argument in chunk.arguments:
            key = argument.key.SerializeToString()
            _merge(self._arguments[key], argument)
            for withheld in argument.withheld:
                self._withheld[key][withheld.key.SerializeToString()] += withheld.calls
        for column in chunk.columns:
            _merge_column(self._columns[column.label, column.type], column)

    def operators(self) -> list[OperatorRow]:
        return [
            OperatorRow(
                op,
                ", ".join(sorted(self._engines[op])),
                calls[figures_pb2.RELEASED],
                {reason: number for code, number in calls.items() if (reason := reason_of(code))},
                dict(self._methods[op]),
            )
            for op, calls in sorted(self._calls.items())
        ]

    def arguments(self, solver: SolverSettings, rules: Rules) -> list[ArgumentRow]:
        rows = []
        for key, figures in sorted(self._arguments.items()):
            empty = _empty_row(solver, rules, figures_pb2.ArgumentKey.FromString(key))
            row = _with_figures(empty, figures)
            # Adding rows merges the decisions that are on one line of source.
            for why, calls in sorted(self._withheld[key].items()):
                row += replace(empty, withheld=(_withheld(solver, WithheldKey.FromString(why), calls),))
            rows.append(row)
        return rows

    def exposures(self, counts: AloneCounts, rules: Rules) -> list[Exposure]:
        alone = {
            (each.label, each.type): Alone(each.alone, each.values, 2**each.halvings)
            for each in counts.columns
        }
        names = {key: rules.present_name(to_text(key[0]), Type(key[1])) for key in self._columns}
        calls: Counter[str] = Counter()
        for key, column in self._columns.items():
            calls[names[key]] += column.released + column.withheld
        return [
            Exposure(
                label=to_text(label),
                type=Type(type_),
                is_public=rules.choose(to_text(label), Type(type_)).rule == "public",
                released=column.released,
                withheld=column.withheld,
                order_tests=column.order_tests,
                equality_tests=column.equality_tests,
                public_answers=Answers(column.public_answers.calls, column.public_answers.gaps),
                hidden_answers=Answers(column.hidden_answers.calls, column.hidden_answers.gaps),
                alone=alone[label, type_],
                calls_under_other_labels=calls[names[label, type_]] - column.released - column.withheld,
            )
            for (label, type_), column in sorted(self._columns.items())
        ]


def _merge_column(total: ColumnExposure, part: ColumnExposure) -> None:
    total.released += part.released
    total.withheld += part.withheld
    total.order_tests += part.order_tests
    total.equality_tests += part.equality_tests
    total.public_answers.calls += part.public_answers.calls
    total.public_answers.gaps += part.public_answers.gaps
    total.hidden_answers.calls += part.hidden_answers.calls
    total.hidden_answers.gaps += part.hidden_answers.gaps


def _merge(total: ArgumentFigures, part: ArgumentFigures) -> None:
    total.at_boundary += part.at_boundary
    total.equal_to_public += part.equal_to_public
    if not part.released:
        return
    if not total.released or part.fewest_candidate_bits < total.fewest_candidate_bits:
        total.fewest_candidate_bits = part.fewest_candidate_bits
        total.fewest_is_bound = part.fewest_is_bound
    elif part.fewest_candidate_bits == total.fewest_candidate_bits:
        total.fewest_is_bound |= part.fewest_is_bound
    total.released += part.released
    total.allowed += part.allowed
    total.not_preferred += part.not_preferred
    total.related += part.related
    total.total_rule_bits += part.total_rule_bits
    total.total_path_bits += part.total_path_bits
    total.most_rule_bits = max(total.most_rule_bits, part.most_rule_bits)
    total.most_path_bits = max(total.most_path_bits, part.most_path_bits)
    total.weakest_precision = max(total.weakest_precision, part.weakest_precision)
    if part.present:
        total.present[:] = _sums(total.present, part.present)
        total.kept[:] = _sums(total.kept, part.kept)
        total.masked[:] = _sums(total.masked, part.masked)
        total.pinned[:] = _sums(total.pinned, part.pinned)


def _sums(one: Iterable[int], other: Iterable[int]) -> list[int]:
    return [a + b for a, b in zip_longest(one, other, fillvalue=0)]


def _empty_row(solver: SolverSettings, rules: Rules, key: figures_pb2.ArgumentKey) -> ArgumentRow:
    name = solver.pack.operators[key.op].arguments[key.index].name
    label, type_ = to_text(key.label), Type(key.type)
    limits = rules.choose(label, type_).policy.levels[key.level].limits
    return ArgumentRow(
        key.op,
        key.index,
        label,
        type_,
        to_text(key.rule),
        key.level,
        name,
        min_candidates=limits.min_candidates,
    )


def _with_figures(row: ArgumentRow, figures: ArgumentFigures) -> ArgumentRow:
    row = replace(row, boundary_would_release=figures.at_boundary, equal_to_public=figures.equal_to_public)
    if not figures.released:
        return row
    accuracy = accuracy_of(figures.weakest_precision)
    fewest = Figure(
        abs(figures.fewest_candidate_bits), Accuracy.BOUND if figures.fewest_is_bound else accuracy
    )
    return replace(
        row,
        released=figures.released,
        allowed=figures.allowed,
        not_preferred=figures.not_preferred,
        related=figures.related,
        rule_bits=Bits(figures.total_rule_bits, figures.most_rule_bits),
        path_bits=Bits(figures.total_path_bits, figures.most_path_bits, accuracy),
        fewest_candidates=fewest.above_proof(row.min_candidates),
        positions=Positions(
            tuple(figures.present), tuple(figures.kept), tuple(figures.masked), tuple(figures.pinned)
        ),
    )


def _withheld(solver: SolverSettings, key: WithheldKey, calls: int) -> Withheld:
    reason = reason_of(key.reason)
    assert reason
    site = site_name(solver, key.site) if key.HasField("site") else ""
    return Withheld(reason, calls, key.is_cause, site, to_text(key.detail))
