"""Records the 22 TPC-H queries with serial plans, and reruns them in a clone, in shuffled order.

    .venv/bin/python ci/tpch_replay.py [--scale 0.01] [--seed 0]

Each must give the ciphertexts that it gave the owner, and run under EXPLAIN ANALYZE.
"""

import contextlib
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

import click
import psycopg

import tpch
from opreplay.build import build_pack
from opreplay_database.cluster import OWNER, Cluster
from opreplay_database.connect import connect
from opreplay_database.maintenance import mode
from opreplay_database.maintenance.statements import one_line
from opreplay_database.notary import Notary
from opreplay_enclave.keys import Key
from opreplay_enclave.log import open_log
from tpch_postgres import loaded

SERIAL = "SET max_parallel_workers_per_gather = 0; SET synchronize_seqscans = off"


@contextlib.contextmanager
def cloned(cluster: Cluster, log: Path) -> Iterator[psycopg.Connection[Any]]:
    """A connection to a clone beside the log. The cluster's own connections do not outlast it."""
    try:
        state = mode.enter(Notary(cluster), [log], log.with_name("clone"), allow_same_user=True)
        url = state.clone_of(cluster).url(OWNER)
        with psycopg.connect(url, autocommit=True, prepare_threshold=None) as connection:
            connection.execute(SERIAL)
            yield connection
    finally:
        mode.leave(Notary(cluster))


@click.command(help=__doc__)
@click.option("--scale", default=0.01, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(scale: float, seed: int) -> None:
    key, same = Key.generate(), 0
    with (
        tempfile.TemporaryDirectory(prefix="replay-") as scratch,
        loaded(scale, key, build_pack([], Path(scratch, "pack"))) as (cluster, client, _),
    ):
        log = Path(scratch, "queries.log")
        statements = {number: client.rewrite(query)[0] for number, query in tpch.queries().items()}
        with connect(cluster, key) as owner:
            owner.execute(SERIAL)
            cluster.ask("record", log=str(log))
            answers = {number: owner.execute(text.encode()).fetchall() for number, text in statements.items()}
        with cloned(cluster, log) as clone:
            listed = {query.text: one_line(query.text) for query in open_log(log).queries}
            for number in Random(seed).sample(list(statements), len(statements)):
                line, began = listed[statements[number]], time.perf_counter()
                agrees = clone.execute(line.encode()).fetchall() == answers[number]
                took = time.perf_counter() - began
                ((plans,),) = clone.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {line}".encode()).fetchall()
                agrees &= plans[0]["Plan"]["Actual Rows"] == len(answers[number])
                verdict = "same" if agrees else "DIFFERENT"
                print(f"Q{number:<3}{len(answers[number]):6} rows {took:6.2f} s  {verdict}", flush=True)
                same += agrees
    print(f"{same} of {len(statements)} queries give the same ciphertexts in the clone")
    sys.exit(same != len(statements))


if __name__ == "__main__":
    main()
