"""A log of failures in words: what `show` tells a DBA about each symptom."""

from collections.abc import Iterable, Iterator

from opreplay_replay.anonymized.entry import WRONG_RESULT, WRONG_STATUS
from opreplay_replay.workbench.runner import Row
from opreplay_replay.workbench.wording import row_in_words
from opreplay_runtime.statuses import STATUSES, status_in_words
from opreplay_runtime.terminal import printable

_LEVELS = {
    "symptom": "found from the code alone, with nothing of a real call",
    "shape": "found from the code, given one failing call's lengths, scales and public arguments",
    "path": "found on the path of a real failing call",
}


def by_symptom(rows: Iterable[Row]) -> list[list[Row]]:
    """The stand-ins of each symptom, both in the order of the log."""
    symptoms: dict[tuple[object, ...], list[Row]] = {}
    for row in rows:
        symptoms.setdefault((_what_is_wrong(row), row["level"], *row["statements"]), []).append(row)
    return list(symptoms.values())


def symptom_in_words(stand_ins: list[Row]) -> Iterator[str]:
    first = stand_ins[0]
    yield printable(_what_is_wrong(first))
    yield f"  level: {first['level']} ({_LEVELS[first['level']]})"
    for statement in first["statements"]:
        yield f"  in: {printable(' '.join(statement.split()))}"
    for row in stand_ins:
        yield f"  {row_in_words(row)}"


def _what_is_wrong(row: Row) -> str:
    op, symptom = row["op"], row["symptom"]
    if symptom == WRONG_RESULT:
        return f"{op} gives a wrong result"
    if symptom == WRONG_STATUS:
        return f"{op} ends with the wrong status"
    if symptom in STATUSES:
        return f"{op} gives {status_in_words(symptom)}, which the owner counts as a failure"
    return f"{op} has a fault: {symptom}" + (f" at {row['site']}" if "site" in row else "")
