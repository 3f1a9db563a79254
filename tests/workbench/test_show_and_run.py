import functools
import json
import os
import resource
import subprocess
from dataclasses import replace

import pytest

from opreplay_replay.anonymized import AnonymizedLog
from opreplay_runtime.outcomes import STATUSES, Outcome
from opreplay_runtime.types import Type
from support.cli import OPREPLAY, opreplay
from support.stand_ins import RETURNED_TRUE, argument, serialize, stand_in, write_stand_ins


def rows(*arguments, status=0):
    return [json.loads(line) for line in opreplay(*arguments, "--json", status=status).stdout.splitlines()]


def verdicts(*arguments, status):
    return {row["call"]: row["verdict"] for row in rows("run", *arguments, status=status)}


def test_show_json_has_the_four_keys(sample):
    lines = opreplay("show", sample.log, "--json").stdout.splitlines()
    assert len(lines) == len(sample.entries)
    assert lines[4] == '{"call": 5, "op": "scale", "args": [8, 0], "outcome": "integer-divide-by-zero"}'


def test_show_puts_faults_first_and_counts_each_path(sample):
    groups = rows("show", sample.bundle, "--groups")
    assert [(group["op"], group["outcome"], group["calls"], group["call"]) for group in groups[:6]] == [
        ("count_up", "hang", 1, 8),
        ("scale", "integer-divide-by-zero", 1, 5),
        ("tagged", "leak", 1, 7),
        ("count_up", "ok", 1, 10),
        ("larger", "ok", 1, 4),
        ("larger", "ok", 1, 3),
    ]
    assert [group["calls"] for group in groups if group["call"] == 0] == [3]
    table = opreplay("show", sample.bundle).stdout
    assert "leak of 24 bytes at ops.c:16" in table
    assert "(3, 9) -> 3, but the reference gives 9" in table
    assert r"a\u001b[2J\n\"é\u202e" in table


def test_rare_paths_share_a_row(tmp_path):
    paths = [1, 2, 2, 3, 3, 3, 4, 5]
    entries = [
        serialize("f", [argument(Type.UINT1, bytes([path]))], replace(RETURNED_TRUE, path=path))
        for path in paths
    ]
    log = write_stand_ins(tmp_path / "a", entries, chunk_size=2)
    groups = rows("show", log, "--groups", "--paths", 2)
    assert [(each["calls"], each["paths"], each["args"]) for each in groups] == [
        (3, 1, [3]),
        (2, 1, [2]),
        (3, 3, [1]),
    ]
    assert [row["call"] for row in rows("show", log, "--path", groups[1]["path"])] == [1, 2]


def test_every_status_has_the_same_name_natively(tmp_path):
    ended = [
        replace(RETURNED_TRUE, outcome=Outcome(status), result=None) for status in range(1, len(STATUSES))
    ]
    log = write_stand_ins(tmp_path / "a", [serialize("f", [], each) for each in ended])
    assert tuple(row["outcome"] for row in rows("show", log)) == STATUSES[1:]


@pytest.mark.parametrize(
    ("filters", "calls"),
    [
        (["--op", "s*e", "--op", "larger"], [0, 1, 3, 4, 5, 12]),
        (["--column", "T.CODE"], [6, 7]),
        (["--outcome", "leak", "--outcome", "hang"], [7, 8]),
        (["--outcome", "fault"], [5, 7, 8]),
        (["--failing"], [4, 5, 7, 8, 10]),
        (["--call", "2-6", "--op", "larger"], [3, 4]),
        (["--call", "8-", "--limit", "2"], [8, 9]),
        (["--call", "10-", "--call", "1", "--call", "4-5"], [1, 4, 5, 10, 12]),
        (["--call", "2"], []),
    ],
)
def test_filters(sample, filters, calls):
    assert [row["call"] for row in rows("show", sample.log, *filters)] == calls


def test_a_column_has_its_constants_and_what_is_computed_from_it(tmp_path):
    labels = ["t.a", "t.a:constant", "=t.a+t.b", "=s.c+t.a", "=t.ab+t.b", "t.b"]
    entries = [serialize("f", [argument(Type.BOOL, b"\1", label)]) for label in labels]
    log = write_stand_ins(tmp_path / "a", entries)
    assert [row["call"] for row in rows("show", log, "--column", "t.a")] == [0, 1, 2, 3]
    assert "0 calls of 6 match" in opreplay("show", log, "--column", "a").stderr


def test_a_closed_pipe_is_no_error_message(tmp_path):
    log = write_stand_ins(tmp_path / "a", [serialize("f", [])] * 50_000)
    done = subprocess.run(["sh", "-c", '"$0" show "$1" --json | head -1', OPREPLAY, log], capture_output=True)
    assert (done.stdout.count(b"\n"), done.stderr) == (1, b"")


def test_the_recorded_pack_behaves_as_recorded_crashes_included(sample):
    done = opreplay("run", sample.log, "--ops", sample.buggy.folder, "--reference", sample.fixed.folder)
    assert "call 4: larger(3, 9) -> 3, but the reference gives 9  [as-recorded]" in done.stdout
    assert "call 5: scale(8, 0) -> integer-divide-by-zero at ops.c:6" in done.stdout
    assert done.stdout.splitlines()[-1].split() == ["tagged", "ops.c:16", "24", "1", "2", "12,000,000"]
    assert done.stderr == "11 calls: 11 as recorded; 3 faults; 2 in disagreement with the reference\n"


def test_another_path_to_the_same_result_is_a_divergence(sample, tmp_path):
    entry = AnonymizedLog(sample.log).call(0).entry
    forged = serialize(entry.op, entry.arguments, replace(entry.recorded, path=1), Type.INT4)
    log = write_stand_ins(tmp_path / "a", [sample.entries[1], forged], sample.buggy)
    assert verdicts(log, "--ops", sample.buggy.folder, status=1) == {0: "as-recorded", 1: "diverged"}
    # Another build numbers its decisions differently.
    log = write_stand_ins(tmp_path / "b", [forged], replace(sample.buggy, build="other"))
    assert "paths are not compared" in opreplay("run", log, "--ops", sample.buggy.folder).stderr


def test_another_pack_is_named_and_each_call_classed(sample, build_sample):
    changed = build_sample(
        sample.source.replace("b < a", "b > a")
        .replace("*out = doubled / by;", "*out = doubled / by + (n == 21);")
        .replace("op_status shown", "op_status renamed")
    )
    done = opreplay("run", sample.bundle, "--ops", changed.folder, status=1)
    assert "is not the pack that" in done.stderr and "on a pack other than the recorded one" in done.stderr
    found = verdicts(sample.log, "--ops", changed.folder, status=1)
    assert [found[call] for call in (0, 1, 4, 5, 9)] == [
        "as-recorded",
        "newly-failing",
        "fixed",
        "still-failing",
        "missing",
    ]
    assert verdicts(sample.log, "--ops", changed.folder, "--verdict", "fixed", status=1) == {4: "fixed"}


def test_a_changed_result_is_seen_without_a_reference(sample, tmp_path):
    log = write_stand_ins(tmp_path / "a", [stand_in(sample.buggy, "larger", 3, 9)], sample.buggy)
    done = opreplay("run", log, "--ops", sample.fixed.folder, status=1)
    assert done.stdout == "call 0: larger(3, 9) -> 9; recorded: 3  [changed]\n"


def test_run_survives_an_operator_that_ends_its_process(pack_of, tmp_path):
    calm = pack_of("op_status f(int32_t n, int32_t *out) { *out = n; return OP_OK; }")
    wild = pack_of("""#include <signal.h>
        #include <unistd.h>
        op_status f(int32_t n, int32_t *out) {
            if (n == 1) _exit(0);
            if (n == 3) raise(SIGKILL);
            if (n == 4) raise(SIGSEGV);
            *out = n;
            return OP_OK;
        }""")
    log = write_stand_ins(tmp_path / "a", [stand_in(calm, "f", n) for n in range(6)], calm)
    found = rows("run", log, "--ops", wild.folder, status=1)
    assert [row.get("result", row["outcome"]) for row in found] == [0, "crash", 2, "crash", "crash", 5]
    assert found[3]["detail"] == "killed by signal 9"


def test_results_larger_than_the_shared_memory_all_come_back(pack_of, tmp_path):
    pack = pack_of("""op_status f(uint8_t c, op_text_buf *out) {
        memset(out->data, 'a' + c, out->len = out->cap); return OP_OK; }""")
    log = write_stand_ins(tmp_path / "a", [stand_in(pack, "f", n) for n in range(24)], pack)
    assert "24 as recorded" in opreplay("run", log, "--ops", pack.folder).stderr


@pytest.mark.slow
def test_sanitizers_confirm_each_fault_at_its_line(sample):
    done = opreplay("run", sample.bundle, "--sanitize")
    assert "10 calls: 10 as recorded; 2 faults" in done.stderr
    assert "ops.c:6:20: runtime error: division by zero" in done.stdout
    assert "Direct leak of 24 byte(s)" in done.stdout and "in tagged ops.c:16" in done.stdout


@pytest.mark.slow
def test_address_sanitizer_sees_a_read_past_a_text(pack_of, tmp_path):
    pack = pack_of(
        "op_status f(op_text t, uint8_t *out) { OP_ASSERT(t.len != 1); *out = t.data[t.len]; return 0; }"
    )
    log = write_stand_ins(tmp_path / "a", [stand_in(pack, "f", text) for text in ("abc", "", "a")], pack)
    found = rows("run", log, "--ops", pack.folder, "--sanitize")
    assert [row["outcome"] for row in found] == ["crash", "crash", "assertion-failed"]
    assert found[0]["detail"] == "heap-buffer-overflow"


@pytest.mark.slow
def test_a_fault_that_the_sanitizers_do_not_see_is_neither_diverged_nor_fixed(pack_of, tmp_path):
    source = """#include <stdio.h>
        op_status f(int32_t n, int32_t *out) {
            char b[8] = "ab";
            int unset;
            if (n == 1) *out = unset;
            if (n == 2) sprintf(b, "%s!", b);
            if (n == 3) memcpy(b, b + 1, n);
            return OP_OK;
        }"""
    pack = pack_of(source)
    log = write_stand_ins(tmp_path / "a", [stand_in(pack, "f", n) for n in range(4)], pack)
    done = opreplay("run", log, "--ops", pack.folder, "--sanitize")
    assert "left out 2 calls whose recorded fault the sanitizers do not see" in done.stderr
    assert "2 calls: 2 as recorded; 1 fault" in done.stderr and "memcpy-param-overlap" in done.stdout
    changed = rows("run", log, "--ops", pack_of(source + "/* Not mended. */").folder, "--sanitize")
    assert [row["verdict"] for row in changed] == ["as-recorded", "still-failing"]


@pytest.mark.parametrize("command", ["show", "run", "debug"])
def test_wrong_files_get_a_clear_error(command, sample, tmp_path):
    (tmp_path / "text").write_text("hello, world\n")
    assert "is not an anonymized log" in opreplay(command, tmp_path / "text", status=2).stderr
    assert "does not exist" in opreplay(command, tmp_path / "none", status=2).stderr
    if command != "show":
        assert "--ops PACK" in opreplay(command, sample.log, status=2).stderr


def test_a_temporary_folder_without_room_is_named(sample, tmp_path):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    done = opreplay("run", sample.bundle, env=environment, preexec_fn=little_room, status=2)
    assert done.stderr.startswith(f"error: {tmp_path}/") and done.stderr.endswith(": File too large\n")
    assert list(tmp_path.iterdir()) == []


def test_a_limit_on_the_size_of_files_is_named(sample, tmp_path):
    (tmp_path / "one.c").write_text(
        '#include "operator.h"\nop_status one(int32_t a, int32_t *out) { return 0; }'
    )
    environment = {**os.environ, "TMPDIR": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    build, out = ["build", tmp_path / "one.c", "-o", tmp_path / "out"], tmp_path / "out"
    for command, size, cause in [
        (["bundle", sample.log, "--ops", sample.buggy.folder, "-o", out], 0, f"temporary folder, {tmp_path}"),
        (["rules", "preview", "--column", "t.a", "5"], 0, f"temporary folder, {tmp_path}"),
        (build, 0, f"cannot build {out}"),
        (build, 20_000, f"cannot build {out}"),
    ]:
        limit = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))
        said = opreplay(*command, env=environment, preexec_fn=limit, status=2).stderr
        assert f"{cause}: File too large" in said and "ulimit -f" in said
