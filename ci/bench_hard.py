"""What `anonymize` costs on hard inputs, each at one size and at ten times that size.

Each figure is a whole command with one job and no cache. Its processor time is that of all its processes,
less that of a log with one easy call. Name some ROWS to run only those.
"""

import itertools
import json
import random
import resource
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import click

from opreplay import api
from opreplay_runtime.terminal import print_table, say
from peak_memory import run_measured

OPREPLAY = Path(sys.executable).with_name("opreplay")
SOURCE = Path(__file__).with_name("hard") / "operators.c"
PUBLIC = '[columns]\n"t.public" = "public"'
# A smaller difference from the start-up time is noise, so no growth is worked out from it.
LEAST_SECONDS = 0.05

_FIRST_NAMES = ("Maria", "Jonathan", "Wei", "Fatima", "Olga", "Santiago", "Priya", "Kenji", "Amara", "Lars")
_LAST_NAMES = ("Kowalczyk", "Fernandez", "Okafor", "Lindqvist", "Nakamura", "Thompson", "Haddad", "Rossi")
_STREETS = ("Maple Avenue", "Station Road", "Harbour Lane", "King Street", "Orchard Close", "Mill Hill")
_TOWNS = ("Springfield", "Newcastle", "Riverside", "Georgetown", "Ashford", "Fairview")

Line = dict[str, Any]
"""One call, as `opreplay record` reads it."""


@dataclass(frozen=True)
class Row:
    size: int
    unit: str
    calls: Callable[[int], list[Line]]
    rules: Callable[[int], str] = lambda _: PUBLIC
    needed_growth: int = 10
    """How many times as much the job itself has to do at ten times the size."""
    is_shipped: bool = True
    """Whether its operator is a shipped one, or else one of SOURCE."""


@dataclass(frozen=True)
class Measured:
    seconds: float
    mebibytes: int
    calls: int
    outcome: str


def call(op: str, *arguments: object, columns: Sequence[str] = ("t.a", "t.b", "t.c")) -> Line:
    return {"op": op, "args": arguments, "columns": columns[: len(arguments)]}


def text_of(size: int, piece: Callable[[], str]) -> str:
    text = ""
    while len(text) < size:
        text += piece()
    return text[:size]


def prose(size: int) -> str:
    source = random.Random(size)
    return text_of(size, lambda: f"{source.choice(_STREETS + _TOWNS).lower()} ")


def checksum_calls(size: int) -> list[Line]:
    """Among 1,000 easy calls, one text that has the public checksum and one that has not."""
    text, checksum = prose(size), 14695981039346656037
    for byte in text.encode():
        checksum = (checksum ^ byte) * 1099511628211 % 2**64
    signed = (checksum + 2**63) % 2**64 - 2**63
    hard = [call("has_checksum", text, each, columns=("t.a", "t.public")) for each in (signed, 1)]
    return [call("iso_week", "2024-06-12")] * 1000 + hard


def pairs(size: int, count: int, piece: Callable[[random.Random], str]) -> list[Line]:
    """No two pairs have the same lengths, so each is a footprint of its own. They average `size`."""
    source = random.Random(size)
    lengths = source.sample(list(itertools.product(range(size - 5, size + 6), repeat=2)), count)
    texts = ([text_of(length, lambda: piece(source)) for length in both] for both in lengths)
    return [call("edit_distance", *both) for both in texts]


def near_pairs(size: int) -> list[Line]:
    """Every second pair differs by one slip of the pen, and the others are unrelated."""
    source, lines = random.Random(size), []
    for number, length in enumerate(range(size - 5, size + 5)):
        one, other = (text_of(length, lambda: name(source)) for _ in range(2))
        if number % 2:
            at = source.randrange(length)
            other = f"{one[:at]}x{one[at + 1 :]}"
        lines.append(call("is_near", one, other))
    return lines


def name(source: random.Random) -> str:
    return f"{source.choice(_FIRST_NAMES)} {source.choice(_LAST_NAMES)} "


def address(source: random.Random) -> str:
    street, town = source.choice(_STREETS), source.choice(_TOWNS)
    return f"{source.randrange(1, 999)} {street}, {town} {source.randrange(10000, 99999)}, "


def new_year_calls(years: int) -> list[Line]:
    first_days = (date(2021 - year, 1, 1) + timedelta(day) for year in range(years) for day in range(3))
    return [call("iso_week", day.isoformat()) for day in first_days]


def like_calls(size: int) -> list[Line]:
    """The texts are cut to the longest that there can be."""
    text = prose(min(size, 2**20) - len("needle")) + "needle"
    return [call("text_like", text, "%needle%", columns=("t.a", "t.public"))]


def table_rules(tables: int) -> str:
    return "[columns]\n" + "".join(f'"t{number}.*" = "hide"\n' for number in range(tables))


ROWS = {
    "checksum": Row(1000, "bytes", checksum_calls, is_shipped=False),
    "names": Row(
        20, "bytes", lambda size: pairs(size, 2000 // size, name), needed_growth=100, is_shipped=False
    ),
    "addresses": Row(
        55, "bytes", lambda size: pairs(size, 1100 // size, address), needed_growth=100, is_shipped=False
    ),
    "near-names": Row(20, "bytes", near_pairs, needed_growth=100, is_shipped=False),
    "padded-number": Row(1024, "bytes", lambda size: [call("text_to_int8", "8675309".center(size))]),
    "substring": Row(2000, "bytes", lambda size: [call("text_substring", prose(size), size // 3, 40)]),
    "candidates": Row(
        1000,
        "candidates",
        lambda _: [call("int4_add", 1234, 5678), call("int4_add", 2_000_000_000, 1_500_000_000)],
        lambda size: f"[defaults]\nmin_candidates = {size}",
    ),
    "rules": Row(
        1000,
        "rules",
        lambda size: [call("int4_neg", 7, columns=[f"t{number}.a"]) for number in range(size)],
        table_rules,
    ),
    # No text is longer than 1 MiB, so these two end there.
    "equal-texts": Row(2**20 // 10, "bytes", lambda size: [call("text_eq", prose(size), prose(size))]),
    "like": Row(2**20 // 10, "bytes", like_calls),
    "iso-week": Row(3, "years", new_year_calls, is_shipped=False),
}


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(folder: Path, pack: Path, lines: list[Line], rules: str, options: Sequence[str]) -> Measured:
    calls, log, key, report = (folder / each for each in ("calls.jsonl", "calls.log", "key", "report.json"))
    calls.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    (folder / "rules.toml").write_text(rules)
    api.record(calls, log, ops=pack, key=key)
    command: list[str | Path] = [OPREPLAY, "anonymize", log, "--ops", pack, "--key", key, *options]
    command += ["--rules", folder / "rules.toml", "--report", report, "-o", folder / "out"]
    before = processor_seconds()
    usage = run_measured([*command, "--jobs=1", "--no-cache"])
    seconds = processor_seconds() - before
    figures = json.loads(report.read_text())
    withheld = sum((Counter(row["withheld"]) for row in figures["operators"]), Counter[str]())
    outcome = [f"{figures['totals']['released'] / len(lines):.1%} released"]
    outcome += [f"{number} {reason}" for reason, number in withheld.items()]
    return Measured(seconds, usage.mebibytes, len(lines), ", ".join(outcome))


@click.command(help=__doc__)
@click.argument("names", metavar="[ROWS]...", nargs=-1, type=click.Choice(list(ROWS)))
@click.option("--folder", type=click.Path(path_type=Path), default="build/bench/hard", show_default=True)
@click.option("--effort", help="Passed on to `anonymize`.")
@click.option("--small", is_flag=True, help="Leave out the runs at ten times the size.")
def main(names: tuple[str, ...], folder: Path, effort: str | None, small: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    shipped, own = api.build([], folder / "shipped"), api.build([SOURCE], folder / "own")
    if not (folder / "key").exists():
        api.keygen(folder / "key")
    options = [f"--effort={effort}"] if effort else []
    easy = [measure(folder, shipped, [call("int4_neg", 7)], "", options) for _ in range(3)]
    start_up = min(each.seconds for each in easy)
    print(f"one easy call: {start_up:.2f} s of processor time")

    table = []
    for row_name in names or ROWS:
        row, first_cost = ROWS[row_name], None
        for size in (row.size,) if small else (row.size, 10 * row.size):
            run = measure(
                folder, shipped if row.is_shipped else own, row.calls(size), row.rules(size), options
            )
            seconds = max(run.seconds - start_up, 0)
            say(f"{row_name} at {size:,} {row.unit}: {seconds:.2f} s, {run.outcome}")
            # Where the size is that of one call, the growth is that of one call's time.
            cost = max(seconds, LEAST_SECONDS) / (run.calls if row.unit == "bytes" else 1)
            table.append(
                {
                    "row": row_name,
                    "size": f"{size:,} {row.unit}",
                    "calls": run.calls,
                    "seconds": f"{seconds:.2f}",
                    "times one easy call": f"{run.seconds / start_up:.1f}",
                    "growth": f"{cost / first_cost:.1f} of {row.needed_growth}" if first_cost else "",
                    "MiB": run.mebibytes,
                    "outcome": run.outcome,
                }
            )
            first_cost = cost
    print_table(list(table[0]), [list(each.values()) for each in table])


if __name__ == "__main__":
    main()
