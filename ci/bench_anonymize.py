"""How fast `anonymize` is, as whole commands with a cold cache and the default release check.

The baselines come from the same run. The per-call method follows and solves each call by itself: a warm KLEE
and then SMT, or SMT alone without KLEE. The floor verifies, decompresses and decrypts the log and runs each
call once, in one native process. The logs are made from TPC-H rows, and kept in FOLDER for the next run.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import click

from bench_engines import per_call_method, sample_calls
from opreplay.build import build_pack
from opreplay.calls import Call
from opreplay.record import record
from opreplay_enclave.keys import Key
from opreplay_enclave.log import Log, open_log
from opreplay_engines.klee import find_klee
from opreplay_runtime.errors import BadInput, CheckFailed
from opreplay_runtime.messages.floor_pb2 import FloorReply, FloorRequest
from opreplay_runtime.program import Program
from opreplay_runtime.terminal import print_table, say
from opreplay_runtime.values import encode
from peak_memory import run_measured
from tpch import family_calls

OPREPLAY = Path(sys.executable).with_name("opreplay")
FLOOR = (
    Path(__file__).parents[1] / f"build/llvm-{os.environ.get('OPREPLAY_LLVM', '16')}/ci/floor/opreplay-floor"
)
# How many calls the per-call method is timed on.
BASELINE_CALLS = 30
RULES = {
    "hide": "",
    "public pattern": '[columns]\n"*:pattern" = "public"',
    "public": '[columns]\n"lineitem.*" = "public"',
    "bucket": """[columns]
        "lineitem.l_quantity" = { rule = "bucket", size = 10 }
        "lineitem.l_*key" = { rule = "bucket", size = 1000 }
        "lineitem.l_extendedprice" = { rule = "bucket", size = 2000 }
        "lineitem.l_*date" = { rule = "truncate", unit = "year" }""",
    "partial": """[columns]
        "customer.c_phone" = { rule = "partial", keep_last = 4 }
        "customer.c_name" = { rule = "partial", keep_last = 2 }""",
}


@dataclass(frozen=True)
class Measured:
    seconds: float
    mebibytes: int
    totals: dict[str, int]


class Benchmark:
    def __init__(self, folder: Path, runs: int) -> None:
        self.folder, self.runs = folder, runs
        self.pack = build_pack([], folder / "pack")
        if not (folder / "key").exists():
            Key.generate().save(folder / "key")
        self.key = Key.load(folder / "key")

    def log(self, families: Sequence[str], count: int) -> Log:
        path = self.folder / f"{'-'.join(families)}-{count}-{self.pack.digest[:8]}.log"
        if not path.exists():
            say(f"recording {path.name}")
            shares = [len(range(at, count, len(families))) for at in range(len(families))]
            lines = chain.from_iterable(map(family_calls, families, shares))
            record(map(self._call, lines), self.pack, self.key, path)
        return open_log(path)

    def median(self, work: Callable[[], object]) -> float:
        seconds = []
        for _ in range(self.runs):
            started = time.perf_counter()
            work()
            seconds.append(time.perf_counter() - started)
        return statistics.median(seconds)

    def floor(self, log: Log) -> float:
        def once() -> None:
            with Program([FLOOR]) as program:
                request = FloorRequest(
                    key=self.key.secret, pack=os.fsencode(self.pack.folder), log=os.fsencode(log.path)
                )
                if program.exchange(request, FloorReply).as_recorded != log.calls:
                    raise CheckFailed(f"at the floor, not every call of {log.path} ended as recorded")

        return self.median(once)

    def anonymize(self, log: Log, rules: str, jobs: int = 1, *, warm: bool = False) -> Measured:
        """A warm run uses the cache that the run before it left."""
        cache, report, rule_file = (self.folder / name for name in ("cache", "report.json", "rules.toml"))
        rule_file.write_text(RULES[rules])
        command: list[str | Path] = [OPREPLAY, "anonymize", log.path, "-o", self.folder / "out"]
        command += ["--ops", self.pack.folder, "--key", self.folder / "key", "--rules", rule_file]
        command += ["--cache", cache, "--report", report, f"--jobs={jobs}"]
        runs = []
        for _ in range(self.runs):
            if not warm:
                shutil.rmtree(cache, ignore_errors=True)
            runs.append(run_measured(command))
        data = json.loads(report.read_text())
        solved = sum(
            n for row in data["operators"] for method, n in row["solved_by"].items() if method != "cache"
        )
        return Measured(
            statistics.median(each.seconds for each in runs),
            max(each.mebibytes for each in runs),
            data["totals"] | {"solved": solved},
        )

    def _call(self, line: dict[str, Any]) -> Call:
        operator = self.pack.operator(line["op"])
        values = tuple(
            encode(each.type, value) for each, value in zip(operator.arguments, line["args"], strict=True)
        )
        return Call(operator, values, line["columns"], 0)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path), default="build/bench")
@click.option(
    "--calls",
    default=2_000_000,
    show_default=True,
    help="Of numbers and dates; the other logs scale with it.",
)
@click.option("--runs", default=3, show_default=True, help="Of each command, for the median.")
def main(folder: Path, calls: int, runs: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    bench = Benchmark(folder.resolve(), runs)
    numeric = ("integers", "floats", "dates")
    numbers, few_numbers = bench.log(numeric, calls), bench.log(numeric, calls // 10)
    texts = bench.log(["texts"], calls // 4)
    like, few_like = bench.log(["like"], calls // 20), bench.log(["like"], calls // 200)
    try:
        klee = find_klee()
    except BadInput:
        klee = None
    method = "warm KLEE, then Z3" if klee else "Z3 alone, as there is no KLEE"
    baselines = {
        log: per_call_method(bench.pack, sample_calls(bench.pack, family, operator, BASELINE_CALLS), klee)
        for log, family, operator in (
            (numbers, "integers", "int4_lt"),
            (texts, "texts", "text_cmp"),
            (like, "like", "text_like"),
        )
    }
    floors = {log: bench.floor(log) for log in baselines}
    names = {numbers: "numbers and dates", texts: "texts", like: "Q13's LIKE"}
    print(
        f"per-call method ({method}):",
        ", ".join(f"{names[log]} {1e3 * each:.1f} ms" for log, each in baselines.items()),
    )

    workloads = [
        (numbers, "hide"),
        (numbers, "bucket"),
        (texts, "partial"),
        (like, "hide"),
        (like, "public pattern"),
    ]
    one_job = {(log, rules): bench.anonymize(log, rules) for log, rules in workloads}
    warm = bench.anonymize(*workloads[-1], warm=True)
    rows = [
        {
            "log": names[log],
            "rules": rules,
            "calls": log.calls,
            "released": run.totals["released"],
            "footprints": run.totals["footprints"],
            "seconds": f"{run.seconds:.2f}",
            "µs a call": f"{1e6 * run.seconds / log.calls:.2f}",
            "faster than per-call": round(baselines[log] * log.calls / run.seconds),
            "times the floor": f"{run.seconds / floors[log]:.1f}",
            "MiB": run.mebibytes,
        }
        for (log, rules), run in one_job.items()
    ]
    print_table(list(rows[0]), [list(row.values()) for row in rows])
    for log, rules, tenth in ((numbers, "hide", few_numbers), (like, "public pattern", few_like)):
        one, two = one_job[log, rules], bench.anonymize(log, rules, jobs=2)
        small = bench.anonymize(tenth, rules)
        print(
            f"{names[log]}: two jobs are {one.seconds / two.seconds:.2f} times as fast,"
            f" in {two.mebibytes} MiB;"
            f" ten times the log takes {one.seconds / small.seconds:.1f} times as long"
        )
    distinct = Benchmark(bench.folder, 1).anonymize(numbers, "public", jobs=2)
    print(
        f"{distinct.totals['footprints']:,} footprints: {distinct.seconds:.1f} s and {distinct.mebibytes} MiB"
    )
    print(f"LIKE with a warm cache: {warm.seconds:.2f} s, {warm.totals['solved']} footprints solved")
    seconds = bench.median(lambda: subprocess.run([OPREPLAY, "--help"], capture_output=True, check=True))
    print(f"--help: {1e3 * seconds:.0f} ms")


if __name__ == "__main__":
    main()
