"""How fast `diagnose` scans a log in which nothing failed, as whole commands with one job.

The baselines come from the same run: `log verify` for a scan for faults, and the floor of bench_anonymize.py
for the scans with an oracle. The log is that benchmark's, of numbers and dates from TPC-H rows.
"""

import statistics
from collections.abc import Sequence
from pathlib import Path

import click

from bench_anonymize import OPREPLAY, Benchmark
from opreplay_enclave.log import Log
from opreplay_runtime.terminal import print_table
from peak_memory import Usage, run_measured

FAMILIES = ("integers", "floats", "dates")


def scanning(bench: Benchmark, log: Log, oracle: Sequence[str | Path], jobs: int = 1) -> list[str | Path]:
    command: list[str | Path] = [OPREPLAY, "diagnose", log.path, "--ops", bench.pack.folder, *oracle]
    return [*command, "--key", bench.folder / "key", "-o", bench.folder / "bundle", f"--jobs={jobs}"]


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path), default="build/bench")
@click.option(
    "--calls", default=2_000_000, show_default=True, help="Memory is measured at ten times as many."
)
@click.option("--runs", default=5, show_default=True, help="Of each command, in turn, for the median.")
def main(folder: Path, calls: int, runs: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    bench = Benchmark(folder.resolve(), 1)
    log, large = bench.log(FAMILIES, calls), bench.log(FAMILIES, 10 * calls)
    oracles: dict[str, list[str | Path]] = {
        "for faults": [],
        "with a pack": ["--oracle", bench.pack.folder],
        "with PostgreSQL": ["--oracle", "postgres"],
    }
    verifying: list[str | Path] = [OPREPLAY, "log", "verify", log.path, "--signer", bench.folder / "key.pub"]
    floors, verifications = [], []
    scans: dict[str, list[Usage]] = {name: [] for name in oracles}
    for _ in range(runs):
        floors.append(bench.floor(log))
        verifications.append(run_measured(verifying, quiet=True).seconds)
        for name, oracle in oracles.items():
            scans[name].append(run_measured(scanning(bench, log, oracle), quiet=True))

    rows = []
    for name, oracle in oracles.items():
        seconds = statistics.median(each.seconds for each in scans[name])
        baseline, timed = ("the floor", floors) if oracle else ("log verify", verifications)
        at_ten_times = run_measured(scanning(bench, large, oracle, jobs=2), quiet=True)
        ratio = f"{seconds / statistics.median(timed):.2f} times {baseline}"
        rows.append([name, f"{seconds:.2f}", ratio, scans[name][0].mebibytes, at_ten_times.mebibytes])
    print_table(
        ["scan", "seconds", "against its baseline", "MiB", "MiB at ten times the log, two jobs"], rows
    )
    if (bench.folder / "bundle").exists():
        raise click.ClickException("a scan found a failure in the shipped operators")


if __name__ == "__main__":
    main()
