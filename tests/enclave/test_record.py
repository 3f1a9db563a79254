import json
import random
import time

import pytest

from opreplay_enclave.cipher import describe
from opreplay_enclave.log import open_log
from opreplay_runtime.errors import BadInput
from support.cli import opreplay
from support.logs import key_file, plain, record_calls
from support.misbehaving import BLOCK, BLOCK_DEAF, EXIT, KILL, LEAK, LOOP, MISBEHAVE, OVERFLOW, SIGNAL

SOURCE = r"""
op_status add(int32_t a, int32_t b, int32_t *out) { *out = a + b; return OP_OK; }
op_status less(int32_t a, int32_t b, bool *out) { *out = a < b; return OP_OK; }
op_status echo(op_text a, op_text_buf *out) {
    memcpy(out->data, a.data, a.len);
    out->len = a.len;
    return OP_OK;
}
"""


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(SOURCE + MISBEHAVE)


def test_a_log_holds_each_call_with_its_result_labels_and_time(pack, tmp_path):
    began = time.time()
    calls = [
        ("add", [2, 3], ["t.b", "t.a+t.b:constant"]),
        ("less", [2, 3]),
        ("add", [1, 1], ["=t.x+t.z", None]),
    ]
    log = record_calls(pack, calls, tmp_path / "log")
    add, less, chained = log.read_calls()
    assert [plain(each) for each in (*add.arguments, add.result)] == [2, 3, 5]
    assert describe(add.result).label == "=t.a+t.b"
    assert describe(chained.result).label == "=constant+t.x+t.z"
    assert (less.position, less.op, less.outcome.plain, less.result) == (1, "less", 1, None)
    assert began <= add.time / 1e6 <= less.time / 1e6 <= time.time()
    assert (log.pack, log.finished, log.operators) == (pack.digest, True, ["add", "less"])


def test_both_ciphers_agree_on_texts_of_every_size(pack, tmp_path):
    noise = random.Random(1)
    texts = [{"hex": "ff" + noise.randbytes(size).hex()} for size in [*range(70), 511, 512, 4000, 2**20 - 1]]
    texts += ["", *["x" * 2**20] * 9]
    log = record_calls(pack, [("echo", [text]) for text in texts], tmp_path / "log")
    assert [plain(call.result) for call in log.read_calls()] == texts
    assert len(log.chunks) > 1


def test_the_enclave_goes_on_after_any_fault(pack, tmp_path):
    hows = [0, OVERFLOW, LEAK, LOOP, SIGNAL, 0, EXIT, KILL, 0]
    log = record_calls(pack, [("misbehave", [how]) for how in hows], tmp_path / "log")
    calls = list(log.read_calls())
    outcomes = ["ok", "overflow", "leak", "hang", "crash", "ok", "crash", "crash", "ok"]
    assert [call.outcome.name for call in calls] == outcomes
    assert [plain(call.arguments[0]) for call in calls] == hows
    assert [plain(call.result) for call in calls if call.result] == [0, LEAK, 0, 0]
    # Each process that took over from a dead one encrypts under a salt of its own.
    assert describe(calls[0].result).stream != describe(calls[-1].result).stream


@pytest.mark.slow
def test_a_call_that_blocks_is_a_hang(pack, tmp_path):
    log = record_calls(
        pack, [("misbehave", [how]) for how in (BLOCK, BLOCK_DEAF, 0)], tmp_path / "log", patience=1
    )
    assert [call.outcome.name for call in log.read_calls()] == ["hang", "hang", "ok"]


def test_the_command_records_json_and_csv_and_writes_no_plaintext(pack, tmp_path):
    options = ("--ops", pack.folder, "--key", key_file(tmp_path), "-o", tmp_path / "log")
    (tmp_path / "calls.csv").write_text("a\nOSDI-2023\n")
    opreplay("record", tmp_path / "calls.csv", "--op", "echo", "--columns", "t.note", *options)
    assert [label for _, label in open_log(tmp_path / "log").labels] == ["t.note", "=t.note"]
    assert b"OSDI" not in (tmp_path / "log").read_bytes()

    (tmp_path / "calls").write_text('{"op": "add", "args": [1, 2]}\n{"op": "misbehave", "args": [1]}\n')
    assert "2 calls" in opreplay("record", tmp_path / "calls", *options).stderr
    stats = json.loads(opreplay("log", "stats", tmp_path / "log", "--json").stdout)
    assert [(each["op"], each["outcome"]) for each in stats["operators"]] == [
        ("add", "ok"),
        ("misbehave", "overflow"),
    ]
    assert "misbehave  overflow" in opreplay("log", "stats", tmp_path / "log").stdout


def test_a_call_that_the_enclave_refuses_is_named(pack, tmp_path):
    with pytest.raises(BadInput, match=r"call 1: the label of its result.*4096 bytes"):
        record_calls(pack, [("add", [1, 2]), ("add", [1, 2], ["a" * 4096, None])], tmp_path / "log")


def test_bad_input_leaves_no_log_and_spares_the_key(pack, tmp_path):
    key, calls = key_file(tmp_path), tmp_path / "calls"
    calls.write_text('{"op": "add", "args": [1, 2]}\n{"op": "add", "args": [1, 2], "columns": ["a+b"]}\n')
    before = set(tmp_path.iterdir())
    options = ("record", calls, "--ops", pack.folder, "--key", key, "-o")
    assert "label" in opreplay(*options, tmp_path / "log", status=2).stderr
    assert "would replace" in opreplay(*options, key, status=2).stderr
    assert set(tmp_path.iterdir()) == before
