"""`opreplay diagnose` as an owner types it."""

import csv
import json
import os
import pty
import re
import shutil
import struct
import subprocess
import zipfile

import pytest

from opreplay import api
from support.cli import OPREPLAY, opreplay
from support.diagnosing import verdicts, write_oracle
from support.logs import key_file, record_calls

pytestmark = pytest.mark.slow

TWO_BUGS = """
op_status fee(int64_t amount, op_text name, int64_t *out) {
    *out = amount / 100;
    if (amount % 100 == 50) *out += FIRST;
    if (name.len > 3 && name.data[2] == '7' && amount > 5000000) *out += SECOND;
    return OP_OK;
}
op_status share(int32_t a, int32_t b, int32_t *out) { *out = a / b; return OP_OK; }
op_status same(int32_t a, int32_t *out) { *out = a; return OP_OK; }
"""
NAME, AMOUNT = "Zq7 secret patient", 7345098123456
CALLS = [("fee", [123450, "Ann Lee"]), ("fee", [AMOUNT, NAME]), ("fee", [700, "Bo"]), ("same", [1])]


def read_or_end(terminal):
    """A terminal whose other side is closed gives an error, not an end of file."""
    try:
        return os.read(terminal, 4096)
    except OSError:
        return b""


def with_bugs(pack_of, first, second):
    return pack_of(TWO_BUGS.replace("FIRST", str(first)).replace("SECOND", str(second)))


@pytest.fixture(scope="module")
def pack(pack_of):
    return with_bugs(pack_of, 1, 1)


@pytest.fixture
def owner(pack, tmp_path, monkeypatch):
    """The command's first words, in a folder that has `log` and the oracle `right.py`."""
    monkeypatch.chdir(tmp_path)
    record_calls(pack, CALLS, tmp_path / "log")
    write_oracle(
        tmp_path, "def fee(amount, name): return int(amount / 100) if abs(amount) < 2**53 else NotImplemented"
    ).rename("right.py")
    return ["diagnose", "--ops", pack.folder, "--key", key_file(tmp_path), "-o", "out"]


def test_with_no_fault_and_no_oracle_it_says_how_to_give_one(owner, tmp_path):
    said = opreplay(*owner, "log").stdout
    assert "No fault was found in 4 calls." in said and "--oracle postgres" in said
    assert not (tmp_path / "out").exists()
    summary = json.loads(opreplay(*owner, "log", "--json").stdout)
    assert (summary["failing"], summary["symptoms"]) == (0, [])


def test_several_logs_count_together_and_each_once(owner, pack, tmp_path):
    record_calls(pack, [("share", [5, 0]), ("share", [6, 0]), ("fee", [250, ""])], tmp_path / "second")
    shutil.copy("second", "copy")
    summary = json.loads(opreplay(*owner, "log", "second", "copy", "--oracle", "right.py", "--json").stdout)
    found = [(each["op"], each["outcome"], each["calls"], each["level"]) for each in summary["symptoms"]]
    assert found == [("fee", "wrong-result", 3, "symptom"), ("share", "integer-divide-by-zero", 2, "symptom")]
    assert (summary["calls"], summary["failing"], summary["unjudged"]) == (7, 5, {"same": 1})
    assert "1 of 2 calls" not in opreplay(*owner, "log", "second", "--op", "share").stdout
    assert "the logs have no call" in opreplay(*owner, "log", "second", "--op", "shore", status=2).stderr


def test_a_second_round_finds_a_second_bug_and_a_third_finds_nothing(owner, pack_of):
    half, whole = with_bugs(pack_of, 0, 1), with_bugs(pack_of, 0, 0)
    judged = [*owner, "log", "--oracle", "right.py"]
    assert "--accept-pack" in opreplay(*judged, "--ops", half.folder, status=1).stderr
    said = opreplay(*judged, "--ops", half.folder, "--accept-pack").stdout
    assert 'fee(5000001, "aa7a")' in said and "1 of 4 calls failed" in said
    assert set(verdicts("out", whole)) == {"fixed"}
    said = opreplay(*judged, "--ops", whole.folder, "--accept-pack").stdout
    assert "No failure was found" in said and "out is from before" in said


def test_a_pack_that_lacks_an_operator_does_not_pass_in_silence(owner, pack_of):
    other = pack_of("op_status fee(int32_t a, int32_t *out) { return OP_OK; }")
    said = opreplay(*owner, "log", "--ops", other.folder, "--accept-pack").stdout
    assert "3 calls of fee went unchecked" in said and "1 call of same went unchecked" in said


def test_a_symptom_that_is_not_reproduced_leaves_the_others(owner, pack, tmp_path):
    record_calls(pack, [("same", [918273645]), ("share", [5, 0])], tmp_path / "second")
    oracle = write_oracle(tmp_path, "def same(a): return a - (a == 918273645)")
    said = opreplay(*owner, "second", "--oracle", oracle, "--effort", "0.1", status=1).stdout
    assert "as far as the level shape" in said and "hint: --reveal path" in said
    assert [each.op for each in api.show("out", signer=tmp_path / "owner.key.pub")] == ["share"]


def test_a_pack_that_judges_itself_gets_a_note(owner, pack):
    assert "agrees with every bug" in opreplay(*owner, "log", "--oracle", pack.folder).stdout


def test_a_public_argument_in_a_stand_in_is_not_called_a_coincidence(owner, pack, tmp_path):
    record_calls(pack, [("same", [918273645])], tmp_path / "second")
    (tmp_path / "rules").write_text('[columns]\n"t.a" = "public"')
    oracle = write_oracle(tmp_path, "def same(a): return a - (a == 918273645)")
    said = opreplay(*owner, "second", "--oracle", oracle, "--rules", "rules", "--effort", "0.1").stdout
    assert "level shape" in said and "its public arguments" in said and "not made from" not in said


def test_an_oracle_that_fails_is_counted(owner, tmp_path):
    oracle = write_oracle(tmp_path, "def fee(amount, name): return {700: 7}[amount]")
    said = opreplay(*owner, "log", "--oracle", oracle).stdout
    assert re.search(r"raised KeyError .*\(2 calls\)", said) and "fee (2 calls), same (1 call)" in said


def test_real_calls_go_to_a_terminal_and_nowhere_else(owner, tmp_path):
    command = [
        *owner,
        "log",
        "--oracle",
        "right.py",
        "--show-real-calls",
        "--report",
        "report.json",
        "--json",
    ]
    assert "only to a terminal" in opreplay(*command, status=2).stderr
    screen, device = pty.openpty()
    piped = subprocess.run(
        [OPREPLAY, *command],
        stdout=subprocess.PIPE,
        stderr=device,
        env=os.environ | {"TERM": "dumb"},
        check=True,
    ).stdout
    os.close(device)
    shown = b"".join(iter(lambda: read_or_end(screen), b"")).decode()
    os.close(screen)
    assert f'fee({AMOUNT}, "{NAME}") gives 73450981235, but should give 73450981234' in shown
    assert NAME.encode() not in piped + (tmp_path / "report.json").read_bytes()


def test_no_file_and_no_message_holds_a_secret(owner, pack_of, tmp_path):
    """strace also sees the files that are deleted again."""
    (tmp_path / "temporary").mkdir()
    tracing = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-qq",
        "-y",
        "-xx",
        "-s",
        "1000000",
        "-o",
        tmp_path / "writes",
    ]
    tracing += ["-e", "trace=write,pwrite64,writev,pwritev,prctl", "-e", "inject=prctl:retval=0"]
    silent = write_oracle(tmp_path, "def fee(a, name):\n    print(a, name)\n    raise ValueError(name)")
    oracles = ["--oracle", silent, "--oracle", with_bugs(pack_of, 0, 0).folder]
    environment = os.environ | {"TMPDIR": str(tmp_path / "temporary")}
    done = opreplay(*owner, "log", *oracles, "--report", "r.html", launcher=tracing, env=environment)

    writes = re.findall(
        r'^\d+ +\w+\(\d+<((?:\\x..)*)>[^"]*"((?:\\x..)*)"', (tmp_path / "writes").read_text(), re.M
    )
    decoded = [[bytes.fromhex(part.replace("\\x", "")) for part in write] for write in writes]
    assert any(target.startswith(b"pipe") and NAME.encode() in data for target, data in decoded)
    kept = [data for target, data in decoded if target.startswith(b"/") and target != b"/dev/null"]
    with zipfile.ZipFile("out") as bundle:
        kept += [bundle.read(name) for name in bundle.namelist()]
    kept += [(done.stdout + done.stderr).encode(), opreplay("show", "out", "--json").stdout.encode()]
    for secret in (NAME.encode(), str(AMOUNT).encode(), struct.pack("<q", AMOUNT)):
        assert not any(secret in data for data in kept)
    assert not any((tmp_path / "temporary").iterdir())


def test_a_label_stays_text_in_every_report(owner, pack, tmp_path):
    record_calls(pack, [("share", [5, 0], ["t.<b>x", "=t.a+t.b"])], tmp_path / "second")
    for name in ("r.html", "r.csv"):
        opreplay(*owner, "second", "--report", name)
        assert (tmp_path / name).stat().st_mode & 0o777 == 0o600
    assert "t.&lt;b&gt;x" in (tmp_path / "r.html").read_text()
    (row,) = csv.DictReader((tmp_path / "r.csv").read_text().splitlines())
    assert (row["op"], row["calls"], row["level"]) == ("share", "1", "symptom")


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["-o", "log"], "would replace log"),
        (["--oracle", "right.py", "-o", "right.py"], "would replace right.py"),
        (["-o", "no/out"], "there is no folder"),
        (["--report", "out"], "which kind of report"),
        (["--outcome", "ok"], "not an error status"),
        (["--oracle", "postgers"], 'did you mean "postgres"'),
    ],
)
def test_bad_input_is_refused_at_once(owner, more, cause):
    assert cause in opreplay(*owner, "log", *more, status=2).stderr
