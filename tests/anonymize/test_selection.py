import json
from datetime import UTC, datetime

import pytest

from opreplay_replay.anonymized import AnonymizedLog
from support.cli import opreplay
from support.logs import key_file, record_calls

SOURCE = """
op_status add(int32_t a, int32_t b, int32_t *out) { *out = a + b; return OP_OK; }
op_status add_checked(int32_t a, int32_t b, int32_t *out) { return __builtin_add_overflow(a, b, out) ? OP_OVERFLOW : OP_OK; }
op_status half(int32_t a, int32_t *out) { *out = a / 2; return OP_OK; }
"""
BIG = 2_000_000_000
CALLS = [
    ("add", [1, 2], ["t.x", "t.y:constant"]),
    ("add", [BIG, BIG], ["t.x", "u.z"]),
    ("add_checked", [BIG, BIG], ["=t.y+u.z", "u.z"]),
    ("half", [-7], ["u.z"]),
    ("half", [8], ["u.z"]),
]


@pytest.fixture(scope="module")
def select(tmp_path_factory, pack_of):
    folder, pack = tmp_path_factory.mktemp("selection"), pack_of(SOURCE)
    log = record_calls(pack, CALLS, folder / "log", chunk_calls=2)
    names = {"REFERENCE": pack_of(SOURCE.replace("a / 2", "a >> 1")).folder}
    names["THIRD"] = datetime.fromtimestamp(list(log.read_calls())[2].time / 1e6, UTC).isoformat()

    def run(flags, status=0):
        flags = [names.get(flag, flag) for flag in flags.split()]
        done = opreplay(
            "anonymize",
            log.path,
            "--ops",
            pack.folder,
            "--key",
            key_file(folder),
            "-o",
            folder / "out",
            *flags,
            status=status,
        )
        return done.stderr if status else [call.position for call in AnonymizedLog(folder / "out")]

    run.output = folder / "out"
    return run


@pytest.mark.parametrize(
    ("flags", "positions"),
    [
        ("--op add* --column T.Y", [0, 2]),
        ("--op HALF --outcome OK", [3, 4]),
        ("--outcome fault --outcome error", [1, 2]),
        ("--outcome disagree --reference REFERENCE", [3]),
        ("--call 0 --call 3- --outcome ok", [0, 3, 4]),
        ("--since THIRD", [2, 3, 4]),
        ("--since 0001-01-01 --until THIRD --call 1-9", [1]),
    ],
)
def test_selects(select, flags, positions):
    assert select(flags) == positions


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--op halve", 'did you mean "half"'),
        ("--column v.w", "no column"),
        ("--outcome disagree", "needs a reference"),
        ("--call 5-2", "a range such as"),
    ],
)
def test_a_selection_that_can_match_nothing_is_refused(select, flags, message):
    assert message in select(flags, status=2)


@pytest.mark.parametrize(
    "flags",
    [
        "--op ADD",
        "--op Add_* --op h?lf",
        "--op [H]alf",
        "--column T.Y",
        "--column u.*",
        "--outcome Fault --call -3",
    ],
)
def test_show_selects_what_anonymize_selects(select, flags):
    selected = select(flags)
    everything = select("")
    assert 0 < len(selected) < len(everything)
    shown = opreplay("show", select.output, "--json", *flags.split()).stdout
    assert [json.loads(line)["call"] for line in shown.splitlines()] == selected
