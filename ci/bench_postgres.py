"""Times SQL on encrypted columns against plaintext, and recording against not recording, in interleaved runs.

    .venv/bin/python ci/bench_postgres.py [--rows 200000] [--rounds 20] [--scale 0.01] [--json]

A machine's speed drifts within a second, so two clusters with the same rows take turns, statement by
statement, and only one records. They change places halfway. A backend and its worker each keep a CPU busy, so
it needs two that nothing else uses.
"""

import contextlib
import csv
import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import islice, permutations
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import click
import psycopg

import tpch
from opreplay.build import build_pack
from opreplay_database.client import Connection
from opreplay_database.cluster import Cluster
from opreplay_enclave.keys import Key
from opreplay_enclave.log import open_log
from opreplay_runtime.terminal import print_table
from tpch_postgres import loaded

QUERIES = {
    "a<b": "SELECT count(*) FROM {schema}.numbers WHERE a < b",
    "a+b": "SELECT count(a + b) FROM {schema}.numbers",
    "LIKE": "SELECT count(*) FROM {schema}.comments WHERE s LIKE '%special%requests%'",
}


class Side(NamedTuple):
    cluster: Cluster
    client: Connection
    plain: psycopg.Connection[Any]


class Round(NamedTuple):
    """The seconds that the same queries took in each way."""

    plain: float
    encrypted: float
    recorded: float


def create_tables(client: Connection, rows: int, scratch: Path) -> None:
    """`numbers` and `comments`: encrypted in the schema public, and in plaintext in `plain`."""
    random = Random(0)
    tpch.generate(round(rows / tpch.ROWS_AT_SCALE_1["orders"] + 0.001, 3), scratch, ["orders"])
    with (scratch / "orders.csv").open(newline="") as orders:
        comments = [(row["o_comment"],) for row in islice(csv.DictReader(orders), rows)]
    numbers = [(random.randrange(10**9), random.randrange(10**9)) for _ in range(rows)]
    for table, columns, values in (
        ("numbers", "a enc_int4, b enc_int4", numbers),
        ("comments", "s enc_text", comments),
    ):
        with (scratch / "rows.csv").open("w", newline="") as file:
            csv.writer(file).writerows([[column.split()[0] for column in columns.split(", ")], *values])
        for name, declared in ((f"public.{table}", columns), (f"plain.{table}", columns.replace("enc_", ""))):
            client.execute(f"CREATE TABLE {name} ({declared})")
            client.load(name, scratch / "rows.csv")
            client.execute(f"VACUUM {name}")


def seconds(run: Callable[[bytes], object], statements: Sequence[str]) -> float:
    began = time.perf_counter()
    for statement in statements:
        run(statement.encode())
    return time.perf_counter() - began


def one_round(queries: Sequence[str], quiet: Side, recording: Side, turn: int) -> Round:
    plain = encrypted = recorded = 0.0
    for text in queries:
        hidden = quiet.client.rewrite(text.replace("{schema}", "public"))
        plain += seconds(quiet.plain.execute, [text.replace("{schema}", "plain")])
        # The two sides take turns to go first, so that the order favours neither.
        for side in (quiet, recording) if turn % 2 else (recording, quiet):
            taken = seconds(side.client.raw.execute, hidden)
            if side is quiet:
                encrypted += taken
            else:
                recorded += taken
    return Round(plain, encrypted, recorded)


def measure(sides: Sequence[Side], queries: Sequence[str], rounds: int, log: Path) -> dict[str, object]:
    """Each figure is the median of the rounds' own, and a range is their middle half."""
    runs: list[Round] = []
    for quiet, recording in permutations(sides):
        log.unlink(missing_ok=True)
        recording.cluster.ask("record", log=str(log))
        # The first round starts the workers, and does not count.
        runs += [one_round(queries, quiet, recording, turn) for turn in range(rounds // 2 + 1)][1:]
        recording.cluster.ask("record", log=None)
    recorded = open_log(log)
    calls = recorded.calls // (rounds // 2 + 1)

    def spread(figures: Iterable[float]) -> str:
        lower, median, upper = statistics.quantiles(figures)
        return f"{median:.1f} ({lower:.1f} to {upper:.1f})"

    return {
        "calls": calls,
        "ns/call": round(statistics.median(run.encrypted for run in runs) * 1e9 / calls),
        "times plaintext": spread(run.encrypted / run.plain for run in runs),
        "recording adds %": spread(100 * (run.recorded / run.encrypted - 1) for run in runs),
        "adds ns/call": round(statistics.median(run.recorded - run.encrypted for run in runs) * 1e9 / calls),
        "raw bytes/call": round(sum(tally.raw_bytes for tally in recorded.tally()) / recorded.calls, 1),
        "log bytes/call": round(recorded.size / recorded.calls, 1),
    }


@click.command(help=__doc__)
@click.option("--rows", default=200_000, type=click.IntRange(1))
@click.option("--rounds", default=20, type=click.IntRange(2))
@click.option("--scale", default=0.01, help="Of TPC-H.")
@click.option("--json", "as_json", is_flag=True)
def main(rows: int, rounds: int, scale: float, as_json: bool) -> None:
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        key, pack = Key.generate(), build_pack([], scratch / "pack")
        sides = [Side(*stack.enter_context(loaded(scale, key, pack))) for _ in range(2)]
        for side in sides:
            create_tables(side.client, rows, Path(tempfile.mkdtemp(dir=scratch)))
        # Without this, the kernel would write the tables out during the first rounds.
        os.sync()
        workloads = {title: [query] for title, query in QUERIES.items()} | {
            "TPC-H": [*tpch.queries().values()]
        }
        results = {
            title: measure(sides, queries, rounds, scratch / "log") for title, queries in workloads.items()
        }
    if as_json:
        print(json.dumps(results))
    else:
        print_table(["query", *results["TPC-H"]], [[title, *row.values()] for title, row in results.items()])


if __name__ == "__main__":
    main()
