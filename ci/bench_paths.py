"""How fast `anonymize --unlinked` is, and how many of the real calls' branch outcomes its stand-ins take.

Speed is that of the whole command, with one job and a cold cache, against the floor of bench_anonymize.py.
Coverage is measured on the log of the 22 TPC-H queries. The logs are kept in FOLDER for the next run.
"""

import os
import resource
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import click

from bench_anonymize import FLOOR, OPREPLAY, RULES, Benchmark
from opreplay import api
from opreplay_enclave.keys import Key
from opreplay_enclave.log import Log
from opreplay_replay.anonymized import AnonymizedLog
from opreplay_runtime.messages.branches_pb2 import BranchesReply, BranchesRequest
from opreplay_runtime.pack import Pack
from opreplay_runtime.program import Program
from opreplay_runtime.terminal import print_table, say

BRANCHES = FLOOR.parents[1] / "branches/opreplay-branches"


class Seconds(NamedTuple):
    wall: float
    cpu: float
    """Of all the processes that were started, which a busy machine changes far less."""


def timed(work: Callable[[], object]) -> Seconds:
    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    wall_before, cpu_before = time.perf_counter(), cpu()
    work()
    return Seconds(time.perf_counter() - wall_before, cpu() - cpu_before)


def median(runs: list[Seconds]) -> Seconds:
    return Seconds(*map(statistics.median, zip(*runs, strict=True)))


def speed(bench: Benchmark, log: Log, rules: str, runs: int) -> dict[str, object]:
    cache, rule_file, out = (bench.folder / name for name in ("cache", "rules.toml", "out"))
    rule_file.write_text(RULES[rules])
    command: list[str | Path] = [OPREPLAY, "anonymize", log.path, "--unlinked", "-o", out, "--jobs=1"]
    command += [
        "--ops",
        bench.pack.folder,
        "--key",
        bench.folder / "key",
        "--rules",
        rule_file,
        "--cache",
        cache,
    ]
    # An installed opreplay has its Python compiled, so a first run that is not measured does that here.
    environment = {
        **os.environ,
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(bench.folder / "pyc"),
    }

    def run() -> None:
        subprocess.run(command, capture_output=True, check=True, env=environment)

    run()
    floors, commands = [], []
    for _ in range(runs):
        shutil.rmtree(cache, ignore_errors=True)
        floors.append(timed(lambda: bench.floor(log)))
        commands.append(timed(run))
    floor, unlinked = median(floors), median(commands)
    return {
        "rules": rules,
        "calls": log.calls,
        "stand-ins": len(AnonymizedLog(out)),
        "seconds": f"{unlinked.wall:.2f}",
        "times the floor": f"{unlinked.wall / floor.wall:.1f}",
        "CPU seconds": f"{unlinked.cpu:.2f}",
        "times the floor's": f"{unlinked.cpu / floor.cpu:.1f}",
    }


def coverage(folder: Path, rules: str | None, scratch: Path) -> dict[str, object]:
    """`folder` is as tpch_postgres.py leaves it."""
    pack, log, out = Pack.open(folder / "pack"), folder / "queries.log", scratch / "out"
    settings = api.Settings(cache=None)
    report = api.anonymize(
        log, out, ops=pack.folder, key=folder / "key", rules=rules, settings=settings, unlinked=True
    )
    api.bundle(out, scratch / "bundle", ops=pack.folder)
    request = BranchesRequest(
        key=Key.load(folder / "key").secret,
        pack=os.fsencode(pack.folder),
        log=os.fsencode(log),
        sites=[number for number, site in enumerate(pack.sites) if site.kind in ("branch", "switch")],
    )
    for _, entry in AnonymizedLog(out):
        request.stand_ins.add(op=entry.op, values=[argument.encoded for argument in entry.arguments])
    with Program([BRANCHES]) as program:
        reply = program.exchange(request, BranchesReply)

    def covered(name_of: Callable[[BranchesReply.Way], object]) -> str:
        real, shown = set(map(name_of, reply.of_log)), set(map(name_of, reply.of_stand_ins))
        return f"{len(real & shown)} of {len(real)}, {len(real & shown) / len(real):.1%}"

    return {
        "rules": rules or "hide",
        "calls": report.totals.selected,
        "footprints": report.totals.footprints,
        "stand-ins": report.totals.stand_ins,
        "from the code": sum(row.source == "code" for row in report.outcomes),
        "not represented": sum(row.source is None for row in report.outcomes),
        "branch outcomes": covered(lambda way: (way.site, way.value)),
        "counted by operator": covered(lambda way: (way.op, way.site, way.value)),
        "bundle, KiB": (scratch / "bundle").stat().st_size >> 10,
        "its stand-ins, KiB": out.stat().st_size >> 10,
    }


def show(rows: list[dict[str, object]]) -> None:
    print_table(list(rows[0]), [list(row.values()) for row in rows])


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path), default="build/bench")
@click.option(
    "--calls", default=(100_000, 1_000_000), multiple=True, show_default=True, help="Of a LIKE log."
)
@click.option("--runs", default=5, show_default=True, help="Of each command, for the median.")
@click.option("--tpch", type=click.Path(path_type=Path), help="A folder that tpch_postgres.py has made.")
@click.option("--only", type=click.Choice(["speed", "coverage"]))
def main(folder: Path, calls: tuple[int, ...], runs: int, tpch: Path | None, only: str | None) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if only != "coverage":
        # Each call of its `floor` must be one run, so that the two commands take turns.
        bench = Benchmark(folder.resolve(), 1)
        logs = [bench.log(["like"], each) for each in calls]
        show([speed(bench, log, rules, runs) for log in logs for rules in ("hide", "public pattern")])
    if only != "speed":
        tpch = tpch or folder / "tpch"
        if not tpch.exists():
            say("recording the TPC-H queries")
            subprocess.run([sys.executable, Path(__file__).with_name("tpch_postgres.py"), tpch], check=True)
        show([coverage(tpch, rules, folder) for rules in (None, "tpch")])


if __name__ == "__main__":
    main()
