"""How `show`, `run` and `debug` scale: ci/bench_workbench.py [CALLS]

Half of the calls compare integers, which share a few stand-ins; half are LIKEs, nearly each with its own
path. Times are of the whole command, the best of three.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from opreplay.anonymize import Settings, anonymize
from opreplay.build import build_pack
from opreplay.calls import Call
from opreplay.record import record
from opreplay_enclave.keys import Key
from opreplay_replay.anonymized import AnonymizedLog
from opreplay_rules import load_rules
from opreplay_runtime.pack import Pack
from opreplay_runtime.terminal import print_table
from opreplay_runtime.types import Type
from opreplay_runtime.values import encode


def calls(pack: Pack, count: int) -> Iterator[Call]:
    chance = random.Random(0)
    less, like = pack.operator("int4_lt"), pack.operator("text_like")
    for _ in range(count // 2):
        yield Call(less, tuple(encode(Type.INT4, chance.randrange(10**6)) for _ in "ab"), ("t.a", "t.b"), 0)
        note = bytes(chance.choices(b"abcdefghijklmnopqrs ", k=chance.randrange(20, 70)))
        yield Call(like, (note, b"%special%requests%"), ("t.note", "t.note:pattern"), 0)


def seconds(*arguments: object) -> float:
    times = []
    for _ in range(3):
        started = time.perf_counter()
        command = [sys.executable, "-m", "opreplay", *map(str, arguments)]
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - started)
    return min(times)


def main(count: int, work: Path) -> None:
    pack, key, out = build_pack([], work / "pack"), Key.generate(), work / "out"
    (work / "rules.toml").write_text('[columns."t.note:pattern"]\nrule = "public"\n')
    record(calls(pack, count), pack, key, work / "log")
    anonymize(work / "log", pack, key, out, Settings(rules=load_rules(work / "rules.toml"), cache=None))
    log = AnonymizedLog(out)

    started = time.perf_counter()
    for position, entry in log:
        json.dumps(
            {"call": position, "op": entry.op, "args": entry.args, "outcome": entry.recorded.outcome.name}
        )
    in_python = time.perf_counter() - started
    listing = seconds("show", out, "--json")
    first, last = (
        seconds("debug", out, "--ops", pack.folder, "--call", position, "--", "-batch")
        for position in (log.extents[0].first, log.extents[-1].last)
    )
    rows = [
        ("show --json", listing, f"{in_python / listing:.1f} times as fast as a loop in Python"),
        ("show", seconds("show", out), ""),
        ("run", seconds("run", out, "--ops", pack.folder), ""),
        ("debug, first call", first, ""),
        ("debug, last call", last, f"{last / first:.2f} times as long as the first"),
    ]
    print(f"{len(log):,} calls in {out.stat().st_size:,} bytes")
    print_table(
        ("command", "seconds", "ratio"), [(name, f"{taken:.2f}", ratio) for name, taken, ratio in rows]
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="opreplay-bench-") as folder:
        main(int(sys.argv[1]) if sys.argv[1:] else 1_200_000, Path(folder))
