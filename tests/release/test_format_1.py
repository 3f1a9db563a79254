"""Files that version 0.1.0 wrote stay readable. If a test here fails, mend the reader and not the file."""

import json
import platform
import zipfile

import pytest

from opreplay.build import build_pack
from opreplay_database.client import connect
from opreplay_enclave.cipher import describe
from opreplay_enclave.keys import Key, load_signer
from opreplay_enclave.log import open_log
from opreplay_replay.anonymized import AnonymizedLog
from support.cli import ROOT, opreplay
from support.clusters import running
from support.logs import key_file, plain

FILES = ROOT / "tests/fixtures/format-1"
SIGNER = "a0ce20a101c5a8809912c9470f1242052b86d7a39bbb56ea8a53e9fccee16d7d"
KEY = Key.load(FILES / "owner.key")

CALLS = [
    (0, "midpoint", [10, 20], 15, "ok"),
    (1, "midpoint", [2000000000, 1900000000], None, "signed-integer-overflow"),
    (2, "has_extension", ["202-555-0143x101"], None, "ok"),
    (3, "every_type", [9007199254740993, 0.25, -1.5e300, "-1234.50", "1985-12-10", "2024-02-29T12:34:56.789012", True], -1.5e300, "ok"),
    (4, "copy_text", ["Zurich"], "Zurich", "ok"),
    (5, "copy_text", ["Zoë"], "Zoë", "ok"),
    (8, "copy_text", [{"hex": "ff00fe"}], {"hex": "ff00fe"}, "ok"),
    (9, "every_type", [-1, "NaN", -0.0, "0", "2000-01-01", "1969-12-31T23:59:59", False], None, "invalid-argument"),
    (10, "midpoint", [10, 20], 15, "ok"),
]  # fmt: skip
STAND_INS = [
    [3, 775],
    [170, 2147483478],
    ["202####zifqcxabt"],
    [9007199254740169, 0.25, 3218.0, "459.00", "1985-01-01", "2003-04-02T10:16:52", True],
    ["Europe"],
    ["FK2F"],
    ["ttv"],
    [-527, "NaN", 148.82, "2786", "2000-01-01", "2029-03-11T00:00:00", False],
    [3, 775],
]  # fmt: skip


@pytest.fixture(scope="module")
def rebuilt(tmp_path_factory):
    return build_pack([FILES / "operators.c"], tmp_path_factory.mktemp("format-1") / "pack")


def lines(*command):
    return [json.loads(line) for line in opreplay(*command, "--json").stdout.splitlines()]


def decrypted(log):
    return [
        (call.position, call.op, [plain(each, KEY) for each in call.arguments], call.result and plain(call.result, KEY), call.outcome.name)
        for call in log.read_calls()
    ]  # fmt: skip


def test_the_key():
    assert KEY.signer.hex() == load_signer(FILES / "owner.key.pub").hex() == SIGNER


def test_the_log_verifies_and_decrypts():
    said = opreplay("log", "verify", FILES / "calls.log", "--signer", FILES / "owner.key.pub").stdout
    assert "digest  ee3f5b5f5ffc0502d86bd276d82323f866df02a3db1f1590778f7696126f4d42" in said
    log = open_log(FILES / "calls.log", KEY)
    assert repr(decrypted(log)) == repr(CALLS)  # Unlike ==, this tells -0.0 from 0.0.
    assert [(erasure.who, erasure.chunks) for erasure in log.erasures] == [("owner", (3,))]
    calls = list(log.read_calls())
    assert calls[2].outcome.plain == 1
    assert [describe(each).label for each in calls[-1].arguments] == ["=t.a+t.b", "constant"]


def test_the_log_of_a_query():
    log = open_log(FILES / "queries.log", KEY)
    (query,) = log.queries
    assert query.text.startswith("SELECT avg(age) FROM staff WHERE pay > CAST('010c")
    assert {call.query for call in log.read_calls()} == {query.id}
    assert [call[1:4] for call in decrypted(log)] == [
        ("decimal_gt", ["4200.50", "1"], None),
        ("opreplay.hash", ["Zoë"], None),
        ("int4_to_int8", [36], 36),
        ("decimal_gt", ["-0.001", "1"], None),
        ("decimal_gt", ["100", "1"], None),
        ("opreplay.hash", ["Zoë"], None),
        ("text_eq", ["Zoë", "Zoë"], None),
        ("int4_sum_step", [36, 36], 72),
        ("opreplay.count", [72], 2),
        ("int4_avg_final", [72, 2], "36.0000000000000000"),
    ]  # fmt: skip


@pytest.mark.slow
def test_the_log_is_anonymized_under_the_rules(rebuilt, tmp_path):
    """A later version may choose other stand-ins, so this checks only what the rules fix."""
    owner = ["--ops", rebuilt.folder, "--key", key_file(tmp_path, KEY), "--rules", FILES / "rules.toml"]
    opreplay("anonymize", FILES / "calls.log", *owner, "--strict", "-o", tmp_path / "anon")
    calls = {call["call"]: call for call in lines("show", tmp_path / "anon")}
    assert [(at, call["op"], call["outcome"]) for at, call in calls.items()] == [
        (at, op, outcome) for at, op, _, _, outcome in CALLS
    ]
    assert calls[2]["args"][0].startswith("202####")
    count, rate, _, _, day, *_ = calls[3]["args"]
    assert (count // 1000, rate, day) == (9007199254740, 0.25, "1985-01-01")
    assert calls[4]["args"] == ["Europe"]
    assert calls[5]["args"] == STAND_INS[5]  # A pseudonym is the same in every log under one key.


@pytest.mark.parametrize("name", ["calls.anon", "calls.bundle"])
def test_the_stand_ins_are_shown(name):
    assert [
        (call["call"], call["op"], call["args"], call["outcome"]) for call in lines("show", FILES / name)
    ] == [(at, op, values, outcome) for (at, op, _, _, outcome), values in zip(CALLS, STAND_INS, strict=True)]


def test_the_anonymized_log_in_python():
    log = AnonymizedLog(FILES / "calls.anon")
    assert log.header.seed == 7
    assert log.header.pack.digest.startswith("99f1bb4d266e")
    assert log.header.reference.digest.startswith("3b9fd2ec7fa9")
    assert [list(call.entry.args) for call in log] == STAND_INS
    (phone,) = log.call(2).entry.arguments
    assert (phone.column, phone.rule, phone.marks[:7]) == ("t.phone", "partial", b"\2\2\2\3\3\3\3")
    overflow = log.call(1).entry
    assert (overflow.recorded.outcome.name, overflow.reference.outcome.name) == (
        "signed-integer-overflow",
        "ok",
    )


@pytest.mark.slow
@pytest.mark.parametrize("own_pack", [True, False], ids=["its own pack", "a rebuilt pack"])
def test_the_bundle_runs(rebuilt, own_pack):
    if own_pack and platform.machine() != "x86_64":
        pytest.xfail("its libraries are for x86-64")
    options = [] if own_pack else ["--ops", rebuilt.folder]
    done = opreplay("run", FILES / "calls.bundle", *options)
    assert "9 as recorded" in done.stderr
    assert "signed-integer-overflow at operators.c:5" in done.stdout
    assert 'copy_text("Europe") -> "Europe"' in done.stdout


def test_the_bundle_holds_the_log_and_the_source():
    with zipfile.ZipFile(FILES / "calls.bundle") as bundle:
        assert bundle.read("calls.anon") == (FILES / "calls.anon").read_bytes()
        assert bundle.read("pack/src/operators.c") == (FILES / "operators.c").read_bytes()


@pytest.mark.slow
def test_the_table_loads_into_a_cluster_and_decrypts(shipped_pack, tmp_path):
    folder, key = tmp_path / "db", key_file(tmp_path, KEY)
    with running(folder, shipped_pack, KEY), connect(folder, key) as db:
        db.execute(
            "CREATE TABLE staff (id int, age enc_int4, badge enc_int8, rate enc_float4, weight enc_float8,"
            " pay enc_decimal, name enc_text, born enc_date, seen enc_timestamp)"
        )
        with db.raw.cursor().copy("COPY staff FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write((FILES / "staff.csv").read_bytes())
        assert [
            ",".join(map(str, row)) for row in db.text_rows(db.execute("SELECT * FROM staff ORDER BY id"))
        ] == [
            "1,36,9007199254740993,0.25,61.5,4200.50,Zoë,1985-12-10,2024-02-29 12:34:56.789012",
            "2,-2147483648,-1,NaN,-Infinity,-0.001,,0001-01-01,1969-12-31 23:59:59",
            "3,36,None,None,None,100,Zoë,None,None",
        ]
        # The enclave decrypts them too.
        total = db.execute("SELECT sum(pay) FROM staff WHERE name = 'Zoë' AND age = 36")
        assert [list(row) for row in db.text_rows(total)] == [["4300.50"]]
