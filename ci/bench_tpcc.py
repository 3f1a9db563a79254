"""Runs TPC-C on plain tables and, through the proxy, on encrypted ones, and compares the throughput.

    .venv/bin/python ci/bench_tpcc.py [--warehouses 2] [--terminals 4] [--rounds 40] [--seconds 1] [--json]

One server has both sets of tables. Commits do not wait for the disk, which would hide the cost of everything
else. At the end the consistency conditions must hold, and the log must verify.
"""

import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from random import Random
from typing import NamedTuple

import click
import psutil
import psycopg
from psycopg.conninfo import make_conninfo

import tpcc_consistency
import tpcc_data
from opreplay.build import build_pack
from opreplay_database import service
from opreplay_database.cluster import Cluster
from opreplay_enclave.keys import Key
from opreplay_runtime.terminal import print_table
from tpcc_data import Scale
from tpcc_terminal import Terminal

PLAIN, RELAYED, ENCRYPTED, RECORDED = "plain", "plain, through the proxy", "encrypted", "encrypted, recorded"
PARTS = ("terminals", "server", "proxy", "enclave")
_OPREPLAY = (sys.executable, "-m", "opreplay")
_SETTINGS = "shared_buffers = 2GB\nmax_wal_size = 16GB\ncheckpoint_timeout = 1h\nsynchronous_commit = off\n"

_terminals: dict[str, Terminal] = {}
"""A terminal's process keeps its connections from turn to turn."""


class Turn(NamedTuple):
    transactions: int
    seconds: float
    cpu_seconds: dict[str, float]

    @property
    def rate(self) -> float:
        return self.transactions / self.seconds


def work(address: str, scale: Scale, number: int, seconds: float) -> tuple[int, float]:
    """Returns the transactions that it has run, and its own CPU time."""
    if address not in _terminals:
        _terminals[address] = Terminal(address, scale, number)
    done, began, end = 0, time.process_time(), time.perf_counter() + seconds
    while time.perf_counter() < end:
        _terminals[address].next_transaction()
        done += 1
    return done, time.process_time() - began


@contextlib.contextmanager
def serving(scratch: Path) -> Iterator[tuple[Cluster, psutil.Process, str]]:
    """A cluster, its proxy, and the proxy's address."""
    key, pack = Key.generate(), build_pack([], scratch / "pack")
    key.save(scratch / "key")
    service.stop(service.start(scratch / "db", key, pack))
    with (scratch / "db/data/postgresql.conf").open("a") as settings:
        settings.write(_SETTINGS)
    cluster = service.start(scratch / "db", key, pack)
    command = [*_OPREPLAY, "proxy", str(cluster.folder), "--key", str(scratch / "key")]
    try:
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as proxy:
            assert proxy.stdout
            try:
                yield cluster, psutil.Process(proxy.pid), proxy.stdout.readline().strip()
            finally:
                proxy.terminate()
    finally:
        service.stop(cluster)


def cpu_seconds(cluster: Cluster, proxy: psutil.Process) -> Counter[tuple[str, int]]:
    """Of each process, by its part and its id."""
    server = psutil.Process(int((cluster.folder / "data/postmaster.pid").read_text().split()[0]))
    enclave = psutil.Process(cluster.ask("status")["enclave"])
    used: Counter[tuple[str, int]] = Counter()
    for part, root in (("server", server), ("proxy", proxy), ("enclave", enclave)):
        for process in (root, *root.children(recursive=True)):
            with contextlib.suppress(psutil.NoSuchProcess):
                used[part, process.pid] = sum(process.cpu_times()[:2])
    return used


def spread(figures: Iterable[float]) -> str:
    lower, median, upper = statistics.quantiles(figures)
    return f"{median:.0f} ({lower:.0f} to {upper:.0f})"


def summary(turns: dict[str, list[Turn]]) -> dict[str, dict[str, str]]:
    """Each ratio is the median of the rounds' own, and a range is their middle half."""

    def percent(way: str, of: str) -> list[float]:
        return [100 * a.rate / b.rate for a, b in zip(turns[way], turns[of], strict=True)]

    def milliseconds(way: str, part: str) -> float:
        return statistics.median(1000 * each.cpu_seconds[part] / each.transactions for each in turns[way])

    ways = {
        way: {
            "transactions/s": spread(each.rate for each in turns[way]),
            "% of plain": spread(percent(way, PLAIN)),
            **{f"{part} ms": f"{milliseconds(way, part):.2f}" for part in PARTS},
        }
        for way in turns
    }
    shares = {
        "the proxy's % of the CPU time, encrypted": spread(
            100 * each.cpu_seconds["proxy"] / sum(each.cpu_seconds.values()) for each in turns[ENCRYPTED]
        ),
        "% of the throughput that recording costs": spread(
            100 - each for each in percent(RECORDED, ENCRYPTED)
        ),
    }
    return {**ways, "shares": shares}


@click.command(help=__doc__)
@click.option("--warehouses", default=2, type=click.IntRange(1))
@click.option("--terminals", default=4, type=click.IntRange(1))
@click.option("--rounds", default=40, type=click.IntRange(2))
@click.option("--seconds", default=1.0, help="Of each turn.")
@click.option("--shrink", default=1, type=click.IntRange(1, 100), help="Divides the items and the customers.")
@click.option("--json", "as_json", is_flag=True)
def main(warehouses: int, terminals: int, rounds: int, seconds: float, shrink: int, as_json: bool) -> None:
    full = Scale(warehouses)
    scale = Scale(warehouses, full.items // shrink, full.customers // shrink)
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        scratch.chmod(0o755)
        cluster, proxy, address = stack.enter_context(serving(scratch))
        plain, relayed = (
            make_conninfo(each, options="-c search_path=plain") for each in (cluster.url(), address)
        )
        addresses = {PLAIN: plain, RELAYED: relayed, ENCRYPTED: address, RECORDED: address}
        tpcc_data.load(plain, f"CREATE SCHEMA plain; {tpcc_data.PLAIN_SCHEMA}", scale)
        tpcc_data.load(address, tpcc_data.SCHEMA, scale)
        processes = [stack.enter_context(ProcessPoolExecutor(1)) for _ in range(terminals)]

        def turn(way: str, seconds: float) -> Turn:
            before, began = cpu_seconds(cluster, proxy), time.perf_counter()
            running = [
                each.submit(work, addresses[way], scale, at, seconds) for at, each in enumerate(processes)
            ]
            counts, times = zip(*(each.result() for each in running), strict=True)
            taken, used = time.perf_counter() - began, dict.fromkeys(PARTS, 0.0) | {"terminals": sum(times)}
            for (part, _), spent in (cpu_seconds(cluster, proxy) - before).items():
                used[part] += spent
            return Turn(sum(counts), taken, used)

        turns: dict[str, list[Turn]] = {way: [] for way in addresses}
        order = Random(0)
        # The first round prepares the statements, and does not count.
        for _ in range(rounds + 1):
            for way in order.sample(list(addresses), len(addresses)):
                # A switch replaces the enclave's workers, so a short turn goes first.
                cluster.ask("record", log=str(scratch / "tpcc.log") if way == RECORDED else None)
                turn(way, seconds / 10)
                turns[way].append(turn(way, seconds))
        cluster.ask("record", log=None)
        with psycopg.connect(address) as connection:
            if broken := tpcc_consistency.broken(connection):
                sys.exit(f"error: the consistency conditions {broken} do not hold")
        for log in scratch.glob("tpcc*.log"):
            verify = [*_OPREPLAY, "log", "verify", str(log), "--signer", str(scratch / "key.pub")]
            subprocess.run(verify, stdout=subprocess.DEVNULL, check=True)
    results = summary({way: each[1:] for way, each in turns.items()})
    if as_json:
        print(json.dumps(results))
        return
    shares = results.pop("shares")
    print_table(["tables", *results[PLAIN]], [[way, *row.values()] for way, row in results.items()])
    for title, figure in shares.items():
        print(f"{title}: {figure}")


if __name__ == "__main__":
    main()
