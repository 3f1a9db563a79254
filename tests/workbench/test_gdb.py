"""Every command, printer and function of the plugin, in a real gdb. Line numbers are those of conftest.BUGGY."""

import os
import re
import shlex
import subprocess

import pytest

from opreplay_runtime.outcomes import FAULTS
from support.cli import OPREPLAY, opreplay
from support.debugger import batch_arguments, debug, debug_at_prompt, split_output
from support.stand_ins import chunk, stand_in, write_stand_ins

pytestmark = pytest.mark.slow
scripted_and_typed = pytest.mark.parametrize("debug", [debug, debug_at_prompt])


def line(output):
    """The last source line that gdb showed."""
    return int(re.findall(r"^(?:0x\w+\t)?(\d+)\t", output, re.MULTILINE)[-1])


def test_debug_stops_in_the_first_failing_call_or_the_chosen_one(sample):
    start, arguments, reopened = debug(
        sample.bundle, ["info args", f"opreplay open {shlex.quote(str(sample.bundle))}"]
    )
    assert "call 4: larger(3, 9)" in reopened
    assert "call 4: larger(3, 9) -> 3, but the reference gives 9" in start and line(start) == 10
    assert "a = 3\nb = 9\n" in arguments
    (start,) = debug(sample.log, [], "--ops", sample.buggy.folder, "--call", 6)
    assert 'tagged (code="Xbcdef"' in start and "malloc(24)" in start
    assert "next released call is 3" in opreplay("debug", sample.bundle, "--call", 2, status=2).stderr
    assert "--call N" in opreplay("debug", sample.bundle, 6, status=2).stderr


def test_moving_between_calls(sample):
    moves = [
        "goto 1",
        "next",
        "next",
        "prev",
        "prev",
        "goto 12",
        "next",
        "goto 0",
        "prev",
        "goto 11",
        "goto x",
    ]
    outputs = debug(sample.bundle, [f"opreplay {move}" for move in moves])[1:]
    assert [re.match(r"call \d+|error: .{20}", output)[0] for output in outputs[:-2]] == [
        *(f"call {position}" for position in (1, 3, 4, 3, 1, 12)),
        "error: there is no next cal",
        "call 0",
        "error: there is no previous",
    ]
    assert "has no call 11" in outputs[-2] and "usage: opreplay goto" in outputs[-1]


def test_goto_runs_nothing_before_its_call(sample, tmp_path):
    # Damage in the first chunk would end a debuggee that began there.
    log = write_stand_ins(
        tmp_path / "a", {0: sample.entries[8], 1_000_000: sample.entries[1]}, sample.buggy, chunk_size=1
    )
    first = chunk([(0, sample.entries[8])])
    log.write_bytes(log.read_bytes().replace(first, bytes(len(first))))
    outputs = debug(log, ["p $call()", "opreplay goto 0"], "--ops", sample.buggy.folder, "--call", 1_000_000)
    assert "scale (n=21, by=7" in outputs[0] and outputs[1] == "$1 = 1000000\n"
    assert "is damaged" in outputs[2]


def test_calls_lists_and_filters(sample):
    commands = ["opreplay calls", "opreplay calls --failing --limit 2", "opreplay calls --outcome nope"]
    _, near, failing, wrong = debug(sample.bundle, commands)
    assert "=> call 4: larger(3, 9)" in near and near.count("call ") == len(sample.entries)
    assert (
        re.findall(r"call \d+", failing) == ["call 4", "call 5", "call 7"]
        and "more with --call 7-" in failing
    )
    assert 'unknown outcome "nope"' in wrong


def test_next_fault_stops_in_the_faulting_line(sample):
    commands = ["opreplay next-fault", "p by", "bt", *["opreplay next-fault"] * 4]
    _, division, by, backtrace, leak, hang, wrong, none = debug(sample.bundle, commands)
    assert "call 5 faults: integer-divide-by-zero at ops.c:6" in division and line(division) == 6
    assert by == "$1 = 0\n" and backtrace.count("#") == 1
    assert "leak of 24 bytes at ops.c:16" in leak and line(leak) == 16
    assert "call 8 faults: hang" in hang and line(hang) in (24, 25)
    assert "call 10: count_up(4000) -> 0, but the reference gives 2000" in wrong
    assert "no later failing call" in none


@scripted_and_typed
def test_stepping_never_leaves_the_operators_source(sample, debug):
    outputs = debug(sample.bundle, [*["step"] * 4, "opreplay next", *["step"] * 12], "--call", 5)[1:]
    assert [line(output) for output in outputs if "\t" in output][:11] == [
        2,
        6,
        6,
        16,
        17,
        18,
        19,
        20,
        21,
        22,
        16,
    ]
    assert "the call has ended in a fault" in outputs[3]
    text = "".join(outputs)
    assert "call 6 ended: ok, result true" in text and "leak of memory allocated at ops.c:16" in text
    assert "opr_" not in text and "??" not in text
    assert "[call 6, tagged, before decision" in text


@scripted_and_typed
def test_breakpoints_with_conditions(sample, debug):
    commands = [
        "opreplay break scale if n == 21",
        'opreplay break tagged if $_regex($text(code), "XX.*")',
        'break ops.c:12 if $call() == 4 && $_streq($op(), "larger")',
        *["continue"] * 4,
        "opreplay break scael",
        "opreplay break scale if nothing",
        "info breakpoints",
    ]
    outputs = debug(sample.bundle, commands, "--call", 0)[4:]
    assert [re.search(r"^call (\d+):", output, re.MULTILINE)[1] for output in outputs[:4]] == [
        "1",
        "4",
        "5",
        "7",
    ]
    assert "call 0 ended: ok, result 4" in outputs[0] and FAULTS[6] in outputs[2]
    assert 'did you mean "scale"' in outputs[4] and 'No symbol "nothing"' in outputs[5]
    assert outputs[6].count("breakpoint     keep y") == 3


def test_path_marks_the_next_decision(sample):
    commands = ["opreplay path", "until 19", "opreplay path", "opreplay path all", "opreplay decision 99999"]
    _, before, _, after, everything, beyond = debug(sample.bundle, commands, "--call", 6)
    assert "call 6: the recorded path" in before
    assert re.search(r"=> .* ops.c:16.*\n +\d+  false +ops.c:18: if \(code.data\[4\] == '#'", before)
    assert "=>    end  ok" in after and "check passed" in everything and "check passed" not in after
    assert "no decision 99999" in beyond
    _, stopped, i = debug(sample.bundle, ["opreplay decision 30000", "p i"], "--call", 8)
    assert line(stopped) in (24, 25) and int(i.split()[-1]) > 10_000


def test_why_tells_the_mask_from_the_path(sample):
    _, why, _, compared = debug(
        sample.bundle, ["opreplay why", "opreplay goto 4", "opreplay why"], "--call", 7
    )
    assert 'code = "XXab#7z" (column t.code, rule partial)' in why
    for run in (
        r'\[0..1\] +"XX" +masked',
        r'\[2..3\] +"ab" +kept',
        r'\[4\] +"#" +forced by the path',
        r'\[5\] +"7" +limited by the path',
        r'\[6\] +"z" +free',
    ):
        assert re.search(run, why), why
    assert "requires code[4] == '#'  (ops.c:18)" in why
    assert re.search(r"between the arguments\n  requires (a <= b|b >= a)", compared)


def test_diverge_finds_the_call_the_line_and_the_variable(sample):
    commands = [
        "opreplay diverge",
        "opreplay next",
        "opreplay diverge",
        "opreplay goto 10",
        "opreplay diverge",
    ]
    _, wrong, _, crash, _, long = debug(sample.bundle, [*commands], "--call", 0)
    assert "call 4: this pack gives 3, and the reference 9" in wrong and line(wrong) == 11
    assert "best is 3 in this pack, and 9 in the reference" in wrong
    assert "only the reference runs ops.c:6: if (by == 0)" in crash and line(crash) == 6
    assert "only this pack runs ops.c:26" in long and line(long) == 26


def test_diverge_with_a_changed_pack(sample):
    start, found = debug(sample.bundle, ["opreplay diverge"], "--ops", sample.fixed.folder, "--call", 0)
    assert "warning: this is not the pack" in start
    assert "call 4: this pack gives 9, and the recorded pack 3" in found and "if (b > a)" in found
    _, found = debug(sample.log, ["opreplay diverge"], "--ops", sample.fixed.folder, "--call", 0)
    assert "call 4: larger(3, 9) -> 9; recorded: 3  [fixed]" in found


@scripted_and_typed
def test_try_reruns_with_edited_arguments(sample, debug):
    commands = [
        "opreplay try by=4",
        "opreplay try n=50",
        "finish",
        "opreplay goto 6",
        'opreplay try code="a b\\n#9"',
    ]
    commands += [
        "opreplay path",
        "opreplay goto",
        "opreplay try cod=1",
        "opreplay goto 0",
        "opreplay try n=1.5",
    ]
    outputs = debug(sample.bundle, commands, "--call", 5)
    assert "call 5, edited: scale(50, 4)" in outputs[2] and "call 5 ended: ok, result 25" in outputs[3]
    assert 'code="a b\\n#9"' in outputs[5] and "not the recorded path" in outputs[6]
    assert 'code="Xbcdef"' in outputs[7] and 'did you mean "code"' in outputs[8]
    assert "n is not a whole number" in outputs[10]


@scripted_and_typed
def test_stepping_backwards(sample, debug):
    commands = ["opreplay next-fault", "opreplay back", "opreplay back", "opreplay goto 6", "opreplay record"]
    commands += ["continue", "p *out", "opreplay back 3", "p *out", "reverse-continue"]
    outputs = debug(sample.bundle, commands)
    assert [line(outputs[at]) for at in (2, 6, 8, 10)] == [6, 22, 19, 16] and line(outputs[3]) in (2, 5)
    assert "The call ends here" in outputs[6]
    assert (outputs[7], outputs[9]) == ("$1 = true\n", "$2 = false\n")


def test_printers(sample):
    shown = [
        "t",
        "d",
        "ts",
        "x",
        "status",
        "*out",
        "(op_status) 77",
        "(op_date) 2000000000",
        "(op_timestamp) 0",
    ]
    commands = ["next 2", *(f"output {each}" for each in shown), "set var t.data = 8", "output t"]
    assert debug(sample.bundle, commands, "--call", 9)[2:] == [
        r'"a\x1b[2J\n\"é\u202e"',
        "2024-02-29 (8825)",
        "1999-12-31T23:59:59.500000 (-500000)",
        "-12345678901234567890.05",
        "OP_OVERFLOW",
        '"k" (1 of 1048576 bytes)',
        "77 (not an op_status)",
        "2000000000 days from 2000-01-01",
        "2000-01-01T00:00:00 (0)",
        "",
        "<12 bytes at 0x8, unreadable>",
    ]


def test_help_and_completion(sample):
    asked = ["opreplay next", "opreplay break s", "opreplay try ", "opreplay calls --f"]
    commands = [
        "help opreplay",
        "help function call",
        *(f"complete {text}" for text in asked),
        "opreplay nope",
    ]
    _, listing, function, *completed, unknown = debug(sample.bundle, commands)
    tested = "back break calls decision diverge goto next next-fault open path prev record try why"
    assert re.findall(r"^opreplay (\S+) --", listing, re.MULTILINE) == tested.split()
    assert "position of the running call" in function and "no command" in unknown
    assert [[each.split()[-1] for each in output.splitlines()] for output in completed] == [
        ["next", "next-fault"],
        ["scale", "shown"],
        ["a=", "b="],
        ["--failing"],
    ]


def test_the_plugin_can_be_sourced_by_hand(sample, tmp_path):
    plugin = opreplay("debug", "--plugin").stdout.strip()
    write_stand_ins(tmp_path / "my log", [stand_in(sample.buggy, "scale", 6, 3)], sample.buggy)
    opening = f"opreplay open 'my log' --ops '{sample.buggy.folder}'"
    commands = [
        f"source {plugin}",
        "opreplay next",
        "opreplay open nothing",
        opening,
        "continue",
        "opreplay goto 0",
    ]
    environment = {**os.environ, "PATH": f"{OPREPLAY.parent}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["gdb", *batch_arguments(commands)], capture_output=True, text=True, env=environment, cwd=tmp_path
    )
    _, _, early, missing, opened, ended, again = split_output(done.stdout)
    assert "no log is open" in early and "nothing does not exist" in missing
    assert "scale (n=6, by=3" in opened and "end of the log" in ended and "scale (n=6, by=3" in again


def test_why_folds_a_loop_into_one_line(build_sample, tmp_path):
    pack = build_sample("""#include "headers.h"
        op_status same(op_text a, op_text b, bool *out) {
            for (uint32_t i = 0; i < a.len; i++) if (a.data[i] != b.data[i + 1]) return OP_OK;
            return OP_INVALID_ARGUMENT;
        }""")
    log = write_stand_ins(tmp_path / "a", [stand_in(pack, "same", "abcde", "-abcd!")], pack)
    _, why = debug(log, ["opreplay why"], "--ops", pack.folder)
    assert why.endswith("  requires a[0..3] == b[1..4]  (ops.c:3)\n  requires a[4] != b[5]  (ops.c:3)\n")


def test_leaving_gdb_removes_the_unpacked_bundle(sample, tmp_path):
    opreplay("debug", sample.bundle, "--", "-nx", input="quit\n", env={**os.environ, "TMPDIR": str(tmp_path)})
    assert list(tmp_path.iterdir()) == []
