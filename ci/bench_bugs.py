"""How many known bugs `diagnose` reproduces, and how fast, beside libFuzzer.

Both get the buggy source, and the fixed one only as a black box. `diagnose` also gets a log of the trigger
and a benign call, and is timed as a whole command with its default options. libFuzzer runs under ASan and
UBSan with value profiles, is timed without its compilation, and counts any finding as the bug.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import click

from black_box import compile_c, entry_source, write_oracle
from opreplay import api
from opreplay.build import build_pack
from opreplay_replay.workbench.wording import call_in_words
from opreplay_runtime.installed import installed
from opreplay_runtime.pack import Operator, Pack
from opreplay_runtime.terminal import print_table

OPREPLAY = Path(sys.executable).with_name("opreplay")
SECONDS = 10

# Numbers come first in libFuzzer's input. Each text but the last then has a byte for its length.
_FUZZ_TARGET = """
#include <math.h>
#include <stdlib.h>
int right(const uint8_t **values, const uint32_t *sizes, uint8_t *result, uint32_t *size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t left) {{
    static const uint32_t fixed_sizes[] = {{{sizes}}};
    static const bool is_truth[] = {{{truths}}};
    enum {{ ARITY = sizeof fixed_sizes / sizeof *fixed_sizes }};
    static uint8_t results[2][OP_TEXT_MAX];
    uint32_t sizes[ARITY], result_sizes[2], texts = 0, needed = 0;
    const uint8_t *values[ARITY];
    for (int i = 0; i < ARITY; i++) needed += fixed_sizes[i];
    for (int i = 0; i < ARITY; i++) texts += fixed_sizes[i] == 0;
    if (left < needed) return -1;
    for (int of_texts = 0; of_texts < 2; of_texts++)
        for (int i = 0; i < ARITY; i++) {{
            if ((fixed_sizes[i] == 0) != of_texts) continue;
            sizes[i] = of_texts ? left : fixed_sizes[i];
            if (of_texts && --texts > 0 && left > 0) sizes[i] = *data++ % left--;
            uint8_t *copy = memcpy(malloc(sizes[i]), data, sizes[i]);
            if (is_truth[i]) *copy &= 1;
            values[i] = copy;
            data += sizes[i];
            left -= sizes[i];
        }}
    int status = buggy(values, sizes, results[0], &result_sizes[0]);
    if (status != right(values, sizes, results[1], &result_sizes[1])) abort();
    bool same = result_sizes[0] == result_sizes[1] && !memcmp(results[0], results[1], result_sizes[0]);
    if (status == 0 && !same && !({both_nan})) abort();
    for (int i = 0; i < ARITY; i++) free((void *)values[i]);
    return 0;
}}
"""


def time_libfuzzer(buggy: Path, operator: Operator, folder: Path) -> float | None:
    """None if it finds nothing. The folder has the black box."""
    types = [argument.type for argument in operator.arguments]
    is_nan = [f"isnan(*({operator.result.c_type} *)results[{which}])" for which in (0, 1)]
    target = _FUZZ_TARGET.format(
        sizes=", ".join(str(type_.size) for type_ in types),
        truths=", ".join(str(int(type_.is_truth)) for type_ in types),
        both_nan=" && ".join(is_nan) if operator.result.is_float else "false",
    )
    checks = ("-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all")
    compile_c(
        entry_source(buggy, operator, "buggy") + target, *checks, folder / "right.so", "-o", folder / "fuzz"
    )
    options = ["-seed=1", "-use_value_profile=1", "-timeout=1", f"-max_total_time={SECONDS}", "-symbolize=0"]
    started = time.perf_counter()
    done = subprocess.run([folder / "fuzz", *options], cwd=folder, capture_output=True, check=False)
    return time.perf_counter() - started if done.returncode else None


def time_diagnose(
    case: dict[str, Any], pack: Pack, oracle: Path, folder: Path
) -> tuple[float, dict[str, Any]]:
    columns = [f"t.{argument.name}" for argument in pack.operator(case["function"]).arguments]
    calls = [
        {"op": case["function"], "args": case[key], "columns": columns}
        for key in ("benign", "trigger")
        if key in case
    ]
    (folder / "calls.jsonl").write_text("".join(json.dumps(call) + "\n" for call in calls))
    api.keygen(folder / "key")
    api.record(folder / "calls.jsonl", folder / "log", ops=pack.folder, key=folder / "key")
    command: list[str | Path] = [OPREPLAY, "diagnose", "log", "--ops", pack.folder, "--key", "key"]
    command += ["--oracle", oracle, "-o", "bundle", "--json"]
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=False)
    return time.perf_counter() - started, json.loads(done.stdout)


def measure(case_folder: Path, folder: Path, *, with_libfuzzer: bool) -> dict[str, str]:
    case = json.loads((case_folder / "case.json").read_text())
    pack = build_pack([case_folder / "buggy.c"], folder / "pack")
    operator = pack.operator(case["function"])
    oracle = write_oracle(case_folder / "fixed.c", operator, folder)
    seconds, summary = time_diagnose(case, pack, oracle, folder)
    symptom: dict[str, Any] = next(iter(summary["symptoms"]), {"level": "", "outcome": "none found"})
    fuzzed = time_libfuzzer(case_folder / "buggy.c", operator, folder) if with_libfuzzer else None
    return {
        "bug": case_folder.name,
        "symptom": symptom["outcome"],
        "level": symptom["level"] or "-",
        "diagnose, s": f"{seconds:.2f}",
        "libFuzzer, s": f"{fuzzed:.2f}" if fuzzed else "-",
        "first stand-in": call_in_words("", symptom["stand_ins"][0]["args"]) if symptom["level"] else "",
    }


@click.command(help=__doc__)
@click.argument("cases", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--no-libfuzzer", is_flag=True, help="Run only diagnose.")
def main(cases: tuple[Path, ...], no_libfuzzer: bool) -> None:
    rows = []
    for case in cases or sorted(path.parent for path in installed("share/bugs").glob("*/case.json")):
        with tempfile.TemporaryDirectory() as folder:
            rows.append(measure(case, Path(folder), with_libfuzzer=not no_libfuzzer))
    print_table(list(rows[0]), [list(row.values()) for row in rows])
    for tool, column, time_column in (
        ("diagnose", "level", "diagnose, s"),
        ("libFuzzer", "libFuzzer, s", "libFuzzer, s"),
    ):
        times = [float(row[time_column]) for row in rows if row[column] != "-"]
        in_time = [seconds for seconds in times if seconds < SECONDS]
        print(f"{tool}: {len(in_time)} of {len(rows)} within {SECONDS} s, in {sum(in_time):.1f} s together")


if __name__ == "__main__":
    main()
