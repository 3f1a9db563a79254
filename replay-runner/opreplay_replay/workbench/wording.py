"""Calls and groups of calls in words, for the terminal and for gdb."""

import json
from collections.abc import Iterable
from typing import Any

from opreplay_replay.anonymized import AnonymizedLog, Holds
from opreplay_replay.workbench.runner import Counts, Row
from opreplay_runtime.statuses import STATUSES, status_in_words
from opreplay_runtime.terminal import count, printable
from opreplay_runtime.types import Type
from opreplay_runtime.values import Json

_LONGEST_VALUE, _KEPT_AT_VALUE_END = 100, 20
_PATH_DIGITS = 8


def shortened(text: str, longest: int, kept_at_end: int) -> str:
    if len(text) <= longest:
        return text
    end = f"...{text[-kept_at_end:]}"
    return text[: longest - len(end)] + end


def value_in_words(value: Json) -> str:
    spelled = json.dumps(value, ensure_ascii=False)
    shown = shortened(spelled, _LONGEST_VALUE, _KEPT_AT_VALUE_END)
    # With a long text, its length is often the bug.
    length = f" [{count(len(value), 'character')}]" if shown != spelled and isinstance(value, str) else ""
    return printable(shown + length)


def parse_typed(type_: Type, text: str) -> Any:
    """A value as a user types it, unchecked: JSON, but a text, a date or a decimal needs no quotes."""
    if type_.is_text and not text.startswith(('"', '{"hex"')):
        return text
    try:
        return json.loads(text, parse_constant=str, parse_float=str if type_.is_decimal else float)
    except (ValueError, RecursionError):
        return text


def call_in_words(op: str, args: Iterable[Json]) -> str:
    return f"{op}({', '.join(map(value_in_words, args))})"


def outcome_in_words(row: Row) -> str:
    words: str = row["outcome"] or "no such operator"
    if "leaked" in row:
        words += f" of {count(row['leaked'], 'byte')}"
    if "site" in row:
        words += f" at {row['site']}"
    if "detail" in row:
        words += f" ({row['detail']})"
    return printable(words)


def ending_in_words(row: Row) -> str:
    """The result, or else the outcome."""
    if row.get("result") is None:
        return outcome_in_words(row)
    result = value_in_words(row["result"])
    return result if row["outcome"] == "ok" else f"{result}, {outcome_in_words(row)}"


def comparison_in_words(row: Row) -> str:
    """How the expected ending, the reference and the recording differ from this call, if they do."""
    words = ""
    if "expected" in row and row.get("verdict") != "fixed":
        right = _expected_in_words(row["expected"])
        # A call that leaks may still give the right answer.
        words += f", {'and' if _gives_expected(row) else 'but'} should give {right}"
    if _is_wrong(row) and not words.endswith(f"should give {ending_in_words(row['reference'])}"):
        right = ending_in_words(row["reference"])
        words += f", but the reference gives {'another result' if right == row['outcome'] else right}"
    if "recorded" in row:
        recorded = ending_in_words(row["recorded"])
        same_ending = all(row.get(key) == row["recorded"].get(key) for key in ("outcome", "result"))
        words += "; recorded on another path" if same_ending else f"; recorded: {recorded}"
    return words


def _expected_status(expected: Json) -> str:
    return expected.get("status", "ok") if isinstance(expected, dict) else "ok"


def _expected_in_words(expected: Json) -> str:
    status = _expected_status(expected)
    return value_in_words(expected) if status == "ok" else status_in_words(status)


def _gives_expected(row: Row) -> bool:
    return json.dumps(row["result"]) == json.dumps(row["expected"])


def replayed_in_words(row: Row) -> str:
    return f"{call_in_words(row['op'], row['args'])} -> {ending_in_words(row)}{comparison_in_words(row)}"


def row_in_words(row: Row) -> str:
    verdict = f"  [{row['verdict']}]" if "verdict" in row else ""
    return f"call {row['call']}: {replayed_in_words(row)}{verdict}"


def _is_wrong(row: Row) -> bool:
    """A fault is plain enough without saying that the reference has none."""
    return bool(row.get("disagree")) and row["outcome"] in STATUSES


def group_table(groups: list[Row], log: AnonymizedLog) -> tuple[list[str], list[list[object]]]:
    """Headings and rows. Replayed groups have a verdict where recorded ones have a path."""
    replayed = any("verdict" in group for group in groups)
    rows: list[list[object]] = []
    for group in groups:
        outcome = outcome_in_words(group) + (", disagrees" if _is_wrong(group) else "")
        path = group["path"][:_PATH_DIGITS] if group["paths"] == 1 else count(group["paths"], "path")
        example = call_in_words("", group["args"])
        if group.get("result") is not None:
            example += f" -> {value_in_words(group['result'])}"
        kind = group["verdict"] if replayed else path
        example += comparison_in_words(group)
        rows.append([group["calls"], group["op"], outcome, kind, str(group["call"]), example])
    return [
        f"{_noun(log)}s",
        "operator",
        "outcome",
        "verdict" if replayed else "path",
        "first",
        "stand-in",
    ], rows


def growth_table(rows: Iterable[Row]) -> tuple[list[str], list[list[object]]]:
    """Memory that was never freed, by operator and site, the most first. Takes groups."""
    calls: dict[str, int] = {}
    leaks: dict[tuple[str, str], list[int]] = {}
    for row in rows:
        many = row["calls"]
        calls[row["op"]] = calls.get(row["op"], 0) + many
        if row["outcome"] == "leak":
            leak = leaks.setdefault((row["op"], row.get("site", "")), [0, 0])
            leak[0] += row["total_leaked"]
            leak[1] += many
    return [
        "operator",
        "allocated at",
        "bytes leaked",
        "leaking calls",
        "all calls",
        "bytes a million calls",
    ], [
        [op, site, size, leaking, calls[op], size * 1_000_000 // calls[op]]
        for (op, site), (size, leaking) in sorted(leaks.items(), key=lambda item: -item[1][0])
    ]


def _noun(log: AnonymizedLog) -> str:
    """A count of failures or paths says nothing about how many calls there were."""
    return "call" if log.header.holds is Holds.CALLS else "stand-in"


def counts_in_words(counts: Counts, log: AnonymizedLog) -> str:
    in_log = len(log)
    noun = _noun(log)
    if in_log and not counts.calls and not counts.unseen:
        return f"0 {noun}s of {in_log:,} match the filters; `opreplay show` without any lists what there is"
    verdicts = [
        f"{number:,} {verdict.replace('-', ' ')}"
        for verdict, number in counts.verdicts.items()
        if number and verdict != "not-run"
    ]
    words = count(counts.calls, noun) + (f": {', '.join(verdicts)}" if verdicts else "")
    if counts.faults:
        words += f"; {count(counts.faults, 'fault')}"
    if counts.disagreeing:
        words += f"; {counts.disagreeing:,} in disagreement with the reference"
    return words
