"""Times replay in a clone against live operators and against plaintext, in interleaved runs.

    .venv/bin/python ci/bench_replay.py [--rows 200000] [--rounds 9] [--json]

"Shuffled" is the hard case: a copy of the table in random order, so that no call follows the one before it
in the log. Live operators need two CPUs that nothing else uses.
"""

import json
import statistics
import tempfile
from pathlib import Path

import click

from bench_postgres import QUERIES, create_tables, seconds
from opreplay.build import build_pack
from opreplay_database import client as clients
from opreplay_database import service
from opreplay_database.cluster import Cluster
from opreplay_database.connect import connect
from opreplay_enclave.keys import Key
from opreplay_runtime.terminal import print_table
from tpch_replay import SERIAL, cloned


def record(cluster: Cluster, key: Key, rows: int, log: Path) -> dict[str, str]:
    """Returns each query as it was sent."""
    with clients.connect(cluster.folder, key) as client:
        client.raw.execute(f"CREATE SCHEMA plain; CREATE SCHEMA shuffled; {SERIAL}")
        create_tables(client, rows, log.parent)
        for table in ("numbers", "comments"):
            client.raw.execute(f"CREATE TABLE shuffled.{table} AS TABLE {table} ORDER BY random()".encode())
            client.raw.execute(f"VACUUM shuffled.{table}".encode())
        sent = {title: client.rewrite(query.format(schema="public"))[0] for title, query in QUERIES.items()}
        cluster.ask("record", log=str(log))
        seconds(client.raw.execute, list(sent.values()))
        cluster.ask("record", log=None)
    return sent


def measure(
    cluster: Cluster, key: Key, sent: dict[str, str], log: Path, rounds: int
) -> dict[str, dict[str, float]]:
    """Each ratio is the median of the rounds' own ratios, so that a machine's drift cancels."""
    results = {}
    with cloned(cluster, log) as clone:
        # Only here do the clone and the enclave serve at once.
        cluster.ask("resume")
        with connect(cluster, key) as live:
            live.execute(SERIAL)
            for title, statement in sent.items():
                ways = {
                    "plaintext": (clone.execute, QUERIES[title].format(schema="plain")),
                    "live": (live.execute, statement),
                    "replay": (clone.execute, statement),
                    "shuffled": (clone.execute, statement.replace("public.", "shuffled.")),
                }
                runs = [
                    {way: seconds(run, [text]) for way, (run, text) in ways.items()}
                    for _ in range(rounds + 1)
                ]
                del runs[0]  # The first round only warms the caches.
                results[title] = {
                    "plaintext ms": round(1000 * statistics.median(run["plaintext"] for run in runs), 1),
                    **{
                        f"{way} / plaintext": round(
                            statistics.median(run[way] / run["plaintext"] for run in runs), 1
                        )
                        for way in ("live", "replay", "shuffled")
                    },
                }
    return results


@click.command(help=__doc__)
@click.option("--rows", default=200_000, type=click.IntRange(1))
@click.option("--rounds", default=9, type=click.IntRange(1))
@click.option("--json", "as_json", is_flag=True)
def main(rows: int, rounds: int, as_json: bool) -> None:
    key = Key.generate()
    with (
        tempfile.TemporaryDirectory(prefix="bench-") as scratch,
        tempfile.TemporaryDirectory(prefix="bench-") as db,
    ):
        cluster, log = (
            service.start(Path(db), key, build_pack([], Path(scratch, "pack"))),
            Path(scratch, "log"),
        )
        try:
            results = measure(cluster, key, record(cluster, key, rows, log), log, rounds)
        finally:
            service.stop(cluster)
    if as_json:
        print(json.dumps(results))
    else:
        print_table(["query", *results["LIKE"]], [[title, *row.values()] for title, row in results.items()])


if __name__ == "__main__":
    main()
