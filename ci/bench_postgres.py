"""Times SQL on encrypted columns against plaintext, and recording against not recording, in interleaved runs.

    .venv/bin/python ci/bench_postgres.py [--rows 200000] [--rounds 5] [--scale 0.01] [--json]

A backend and its worker each keep a CPU busy, so it needs two that nothing else uses.
"""

import csv
import json
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random

import click

import tpch
from opreplay.build import build_pack
from opreplay.client import Connection
from opreplay.log import open_log
from opreplay.terminal import print_table
from opreplay_enclave.keys import Key
from opreplay_enclave.postgres.cluster import Cluster
from tpch_postgres import loaded

QUERIES = {
    "a<b": "SELECT count(*) FROM {schema}.numbers WHERE a < b",
    "a+b": "SELECT count(a + b) FROM {schema}.numbers",
    "LIKE": "SELECT count(*) FROM {schema}.comments WHERE s LIKE '%special%requests%'",
}


def create_tables(client: Connection, rows: int, scratch: Path) -> None:
    """`numbers` and `comments`: encrypted in the schema public, and in plaintext in `plain`."""
    random = Random(0)
    tpch.generate(round(rows / 1_500_000 + 0.001, 3), scratch, ["orders"])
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


def measure(
    cluster: Cluster,
    client: Connection,
    plain: Callable[[], float],
    queries: Sequence[str],
    rounds: int,
    log: Path,
) -> dict[str, float]:
    """Each ratio is the median of the rounds' own ratios, so that a machine's drift cancels."""
    statements = [statement for query in queries for statement in client.rewrite(query)]

    def encrypted(record: bool) -> float:
        cluster.ask("record", log=str(log) if record else None)
        # The first statement starts a worker, and is not what is measured.
        client.execute("SELECT a < b FROM numbers LIMIT 1")
        return seconds(client.raw.execute, statements)

    plain(), encrypted(False)
    runs = []
    for _ in range(rounds):
        log.unlink(missing_ok=True)
        runs.append((plain(), encrypted(False), encrypted(True)))
        cluster.ask("record", log=None)
    recorded = open_log(log)
    return {
        "calls": recorded.calls - 1,
        "plaintext ms": round(1000 * statistics.median(run[0] for run in runs), 1),
        "encrypted ms": round(1000 * statistics.median(run[1] for run in runs), 1),
        "times plaintext": round(statistics.median(run[1] / run[0] for run in runs), 1),
        "recording adds %": round(100 * statistics.median(run[2] / run[1] - 1 for run in runs), 1),
        "raw bytes/call": round(sum(tally.raw_bytes for tally in recorded.tally()) / recorded.calls, 1),
        "log bytes/call": round(recorded.size / recorded.calls, 1),
    }


@click.command(help=__doc__)
@click.option("--rows", default=200_000, type=click.IntRange(1))
@click.option("--rounds", default=5, type=click.IntRange(1))
@click.option("--scale", default=0.01, help="Of TPC-H.")
@click.option("--json", "as_json", is_flag=True)
def main(rows: int, rounds: int, scale: float, as_json: bool) -> None:
    results = {}
    with tempfile.TemporaryDirectory(prefix="bench-") as name:
        scratch = Path(name)
        with loaded(scale, Key.generate(), build_pack([], scratch / "pack")) as (cluster, client, plain):
            create_tables(client, rows, scratch)
            for title, queries in (
                *((title, [query]) for title, query in QUERIES.items()),
                ("TPC-H", [*tpch.queries().values()]),
            ):
                clear, hidden = (
                    [query.replace("{schema}", schema) for query in queries] for schema in ("plain", "public")
                )
                results[title] = measure(
                    cluster, client, partial(seconds, plain.execute, clear), hidden, rounds, scratch / "log"
                )
    if as_json:
        print(json.dumps(results))
    else:
        print_table(["query", *results["TPC-H"]], [[title, *row.values()] for title, row in results.items()])


if __name__ == "__main__":
    main()
