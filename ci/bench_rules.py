"""What each rule costs against `hide`: ci/bench_rules.py [CALLS]

One log for each type, of comparisons of 1,000 distinct values with a hidden constant. Times are of
anonymizing with one job and no cache, the best of three. A rule that keeps more makes more footprints.
"""

import random
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from opreplay.anonymize import Settings, anonymize
from opreplay.build import build_pack
from opreplay.calls import Call
from opreplay.record import record
from opreplay_enclave.keys import Key
from opreplay_rules import load_rules
from opreplay_runtime.terminal import print_table
from opreplay_runtime.values import encode

# For each operator: how to make a value from a number, and the rules to try.
WORKLOADS: dict[str, tuple[Callable[[int], object], list[str]]] = {
    "int4_lt": (
        lambda number: number * 97,
        ['"range", low = 0, high = 999', '"bucket", size = 1000', '"noise", ratio = 0.1', '"pseudonym"'],
    ),
    "date_lt": (lambda number: number, ['"truncate", unit = "month"']),
    "text_lt": (
        lambda number: f"4539 5787 {number % 97:04} {number:04}",
        ['"partial", keep_last = 2', '"format"', '"card"', '"email"', '"pseudonym"'],
    ),
}


def main(count: int, work: Path) -> None:
    pack, key = build_pack([], work / "pack"), Key.generate()
    chance = random.Random(0)
    rows = []
    for name, (value_of, rules) in WORKLOADS.items():
        operator = pack.operator(name)
        values = [encode(operator.arguments[0].type, value_of(number)) for number in range(0, 10_000, 10)]
        middle = values[len(values) // 2]
        calls = (Call(operator, (chance.choice(values), middle), ("t.a", "t.b"), 0) for _ in range(count))
        record(calls, pack, key, work / "log")
        times = []
        for rule in ['"hide"', *rules]:
            (work / "rules.toml").write_text(f'columns."t.a" = {{ rule = {rule} }}')
            settings = Settings(rules=load_rules(work / "rules.toml"), jobs=1, cache=None)
            runs = [anonymize(work / "log", pack, key, work / "out", settings).totals for _ in range(3)]
            times.append(min(totals.seconds for totals in runs))
            figures = (
                runs[0].released,
                runs[0].footprints,
                f"{times[-1]:.2f}",
                f"{times[-1] / times[0]:.1f}",
            )
            rows.append((name, rule.replace('"', ""), *figures))
    print_table(("operator", "rule", "released", "footprints", "seconds", "against hide"), rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000, Path(folder))
