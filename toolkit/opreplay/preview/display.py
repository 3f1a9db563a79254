"""Previews as a table for people, and as JSON."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from opreplay.anonymize.preview import Previewed, PreviewedArgument
from opreplay.preview.explain import Explained
from opreplay.preview.remedy import Remedy
from opreplay.report import Accuracy, Figure, wording
from opreplay_runtime.terminal import print_table, printable
from opreplay_runtime.types import Type
from opreplay_runtime.values import decode
from opreplay_solver.settings import MOST_EFFORT

_WIDEST_VALUE = 60
_MOST_SITES = 4


def as_data(explained: Explained, remedy: Remedy) -> dict[str, Any]:
    previewed, call = explained.previewed, explained.previewed.call
    arguments = []
    for declared, label, value, each in zip(
        call.operator.arguments, call.labels, call.arguments, previewed.arguments, strict=True
    ):
        data: dict[str, Any] = {"name": declared.name, "column": label, "type": str(declared.type)}
        data |= {"rule": each.rule, "level": each.level, "value": decode(declared.type, value)}
        if not previewed.reason:
            data |= {"stand_in": decode(declared.type, each.stand_in), "allowed": each.allowed}
            data |= {"rule_bits": each.rule_bits, "path_bits": each.path_bits, "pinned": sorted(each.pinned)}
            data |= {"candidates_log2": each.candidate_bits, "accuracy": each.accuracy}
        arguments.append(data)
    withheld = {
        "reason": previewed.reason,
        "argument": previewed.cause,
        "detail": previewed.detail,
        "sites": explained.sources,
        "remedy": [asdict(change) for change in remedy.changes],
        "remedy_cut_short": remedy.is_cut_short,
    }
    return {
        "call": call.line,
        "op": call.operator.name,
        "outcome": previewed.outcome.name,
        "args": arguments,
        "withheld": withheld if previewed.reason else None,
    }


def print_previews(previews: Sequence[Explained], *, with_calls: bool) -> None:
    """Without `with_calls` the operators are idle ones, and only the rules' part is shown."""
    headings = ("call", "column", "rule", "value", "stand-in", "rule bits", "path bits", "candidates")
    rows = [row for each in previews for row in _rows(each.previewed)]
    shown = [at for at, name in enumerate(headings) if with_calls or name not in ("call", "path bits")]
    print_table([headings[at] for at in shown], ([row[at] for at in shown] for row in rows))


def remarks(previews: Sequence[Explained]) -> list[str]:
    """Where pseudonyms collide among these calls."""
    values: dict[tuple[Type, bytes], set[tuple[str, bytes]]] = defaultdict(set)
    for previewed in (each.previewed for each in previews if not each.previewed.reason):
        call = previewed.call
        for at, argument in enumerate(previewed.arguments):
            if argument.rule == "pseudonym" and not argument.allowed:
                type_ = call.operator.arguments[at].type
                values[type_, argument.stand_in].add((call.labels[at], call.arguments[at]))
    colliding = [found for found in values.values() if len({value for _, value in found}) > 1]
    counts = Counter(label for found in colliding for label, _ in found)
    return [f"{label}: {wording.collisions(number)}" for label, number in sorted(counts.items())]


def _spelled(type_: Type, encoded: bytes) -> str:
    value = decode(type_, encoded)
    text = json.dumps(value, ensure_ascii=False) if type_ in (Type.TEXT, Type.BOOL) else str(value)
    if type_ is Type.BYTEA:
        text = f"\\x{encoded.hex()}"
    return text if len(text) <= _WIDEST_VALUE else text[: _WIDEST_VALUE - 3] + "..."


def _rows(previewed: Previewed) -> list[tuple[str, ...]]:
    call, rows = previewed.call, []
    for at, each in enumerate(previewed.arguments):
        type_ = call.operator.arguments[at].type
        rule = "allow" if each.allowed else wording.rule(each.rule, each.level)
        result = ("withheld", "", "", "") if previewed.reason else _released(type_, each)
        first = "" if at else f"{call.line} {call.operator.name}"
        rows.append((first, call.labels[at], rule, _spelled(type_, call.arguments[at]), *result))
    return rows


def _released(type_: Type, argument: PreviewedArgument) -> tuple[str, ...]:
    return (
        _spelled(type_, argument.stand_in),
        wording.bits(argument.rule_bits, Accuracy.EXACT),
        wording.bits(argument.path_bits, argument.accuracy),
        wording.candidates(Figure(argument.candidate_bits, argument.accuracy)),
    )


def print_why_withheld(explained: Explained, effort: float) -> None:
    previewed, call = explained.previewed, explained.previewed.call
    assert previewed.reason
    cause = "" if previewed.cause is None else f" for {call.labels[previewed.cause]}"
    detail = previewed.detail or wording.MEANINGS[previewed.reason]
    lines = [f"Call {call.line} is withheld{cause}, {previewed.reason}: {detail}."]
    lines += [f"  {site}  {text.expandtabs(1)}" for site, text in explained.sources.items()][:_MOST_SITES]
    if previewed.reason in wording.HELPED_BY_EFFORT and effort < MOST_EFFORT:
        lines.append("A higher --effort may release it, and needs no change to the rules.")
    _print(["", *lines])


def print_remedy(remedy: Remedy) -> None:
    if remedy.changes:
        changes = "\n".join(map(str, remedy.changes)).split("\n")
        _print(["This change releases it:", *(f"  {line}" for line in changes)])
    else:
        _print(["No change to the rules was found that releases it."])
    if remedy.is_cut_short:
        _print(
            [f"The search ran out of time, so {'a milder change' if remedy.changes else 'one'} may exist."]
        )


def _print(lines: Sequence[str]) -> None:
    """Flushes, because a long search may follow."""
    print(printable("\n".join(lines), keep_lines=True), flush=True)
