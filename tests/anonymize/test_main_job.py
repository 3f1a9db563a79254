"""The commands, from a file of calls to stand-ins."""

import base64
import itertools
import json
import os
import re
import stat
import struct

import pytest
import zstandard

from opreplay_enclave.log import open_log
from support.anonymizing import anonymized, bug_pack
from support.cli import opreplay
from support.logs import key_file, record_calls
from support.native import call

PREFIX = "prefix-intersect-upper-bound"
MASK_EIGHT = '[columns."t.phone"]\nrule = "partial"\nmask_first = 8\nmask = "X"\n'
SOURCE = r"""
op_status by_memcmp(op_text t, bool *out) { *out = t.len == 9 && memcmp(t.data, "OSDI-2023", 9) == 0; return OP_OK; }
op_status by_loop(op_text t, int32_t *out) {
    if (t.len != 9) return OP_OK;
    for (int i = 0; i < 9; i++) if (t.data[i] != "OSDI-2023"[i]) return OP_OK;
    *out = 1;
    return OP_OK;
}
op_status less(int64_t a, int64_t b, bool *out) { *out = a < b; return OP_OK; }
op_status is_pin(int64_t a, bool *out) { *out = a == 7345098123456; return OP_OK; }
#include <stdio.h>
long write(int, const void *, size_t);
op_status chatty(op_text t, int32_t *out) { fwrite(t.data, 1, t.len, stdout); write(1, t.data, t.len); write(2, t.data, t.len); return OP_OK; }
"""


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(SOURCE)


@pytest.mark.parametrize("flags", [[], ["--no-search"]])
def test_the_prefix_bug_survives_its_mask(tmp_path, flags):
    buggy, fixed = bug_pack(tmp_path, PREFIX), bug_pack(tmp_path, PREFIX, "fixed")
    line = {"op": "prefix_intersect", "args": ["555-1234[2-7]", "555-1234[4-5]"], "columns": ["t.phone"] * 2}
    (tmp_path / "calls.jsonl").write_text(json.dumps(line))
    (tmp_path / "rules.toml").write_text(MASK_EIGHT)
    both = ("--ops", buggy.folder, "--key", "key")
    opreplay("keygen", "-o", "key", cwd=tmp_path)
    opreplay("record", "calls.jsonl", *both, "-o", "log", cwd=tmp_path)
    opreplay(
        "anonymize",
        "log",
        *both,
        "--rules",
        "rules.toml",
        "-o",
        "out",
        "--report",
        "r.json",
        *flags,
        cwd=tmp_path,
    )
    args = json.loads(opreplay("show", "out", "--json", cwd=tmp_path).stdout)["args"]
    assert all(re.fullmatch(r"X{8}\[\w-\w\]", each) for each in args), args
    assert call(buggy, "prefix_intersect", *args).result != call(fixed, "prefix_intersect", *args).result
    (operator,) = json.loads((tmp_path / "r.json").read_text())["operators"]
    assert ("SMT" in operator["solved_by"]) == bool(flags)
    opreplay("run", "out", "--ops", buggy.folder, cwd=tmp_path)


@pytest.mark.parametrize("search", [True, False])
@pytest.mark.parametrize("rules", ["", '[columns."t.t"]\nrule = "partial"\nmask_first = 4'])
def test_a_match_with_a_constant_is_withheld(tmp_path, pack, rules, search):
    calls = [(op, [text]) for op in ("by_memcmp", "by_loop") for text in ("OSDI-2023", "SOSP-2021")]
    result = anonymized(tmp_path, pack, calls, rules, search=search)
    assert list(result.args) == [1, 3]
    assert result.reasons == {"too-few-candidates": 2}


def test_strict_writes_nothing_but_the_report(tmp_path, pack):
    record_calls(pack, [("by_memcmp", ["OSDI-2023"]), ("less", [1, 2])], tmp_path / "log")
    command = ("anonymize", "log", "--ops", pack.folder, "--key", key_file(tmp_path), "-o", "out")
    assert "1 withheld" in opreplay(*command, "--strict", "--report", "r.json", status=3, cwd=tmp_path).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["log", "owner.key", "owner.key.pub", "r.json"]
    done = opreplay(*command, cwd=tmp_path)
    assert ("1 withheld" in done.stderr, done.stdout) == (True, "")


def _readings(data):
    """The bytes, and whatever zstd frames in them hold."""
    yield data
    for frame in re.finditer(re.escape(zstandard.FRAME_HEADER), data):
        try:
            yield zstandard.ZstdDecompressor().decompressobj().decompress(data[frame.start() :])
        except zstandard.ZstdError:
            continue


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--no-search"]])
def test_no_file_and_no_message_holds_a_secret(tmp_path, pack, flags):
    texts, numbers = ["OSDI-2023", "Zq7 secret patient"], [7345098123456, 9182736450918]
    calls = [(op, [text]) for op in ("by_memcmp", "by_loop", "chatty") for text in texts]
    calls += [("is_pin", numbers[:1]), ("less", numbers)]
    work = tmp_path / "work"
    (work / "tmp").mkdir(parents=True)
    (tmp_path / "calls.jsonl").write_text(
        "\n".join(json.dumps({"op": op, "args": args}) for op, args in calls)
    )
    environment = os.environ | {"TMPDIR": str(work / "tmp"), "XDG_CACHE_HOME": str(work / "cache")}
    # strace sees every write, also those to files that are deleted again.
    # Only root can see into a process that has refused to be dumped, so that refusal is made to do nothing.
    traced = ["strace", "-f", "-qq", "-y", "-xx", "-s", "1000000", "-A", "-o", tmp_path / "writes"]
    traced += ["-e", "trace=write,pwrite64,writev,prctl", "-e", "inject=prctl:retval=0"]
    both = ("--ops", pack.folder, "--key", key_file(tmp_path))
    said = ""
    for command in (
        ("record", tmp_path / "calls.jsonl", *both, "-o", "log"),
        ("anonymize", "log", *both, "-o", "out", "--report", "report.html", *flags),
        ("anonymize", "log", *both, "-o", "out", "--report", "report.json", *flags),
        ("show", "out", "--json"),
    ):
        done = opreplay(*command, cwd=work, env=environment, launcher=traced)
        said += done.stdout + done.stderr
    writes = re.findall(
        r'^\d+ +\w+\(\d+<((?:\\x..)*)>[^"]*"((?:\\x..)*)"', (tmp_path / "writes").read_text(), re.M
    )
    decoded = [[bytes.fromhex(part.replace("\\x", "")) for part in write] for write in writes]
    to_files = [data for target, data in decoded if target.startswith(b"/") and target != b"/dev/null"]
    files = [path for path in work.rglob("*") if path.is_file()]
    assert len(files) >= 5
    assert any(b"Zq7" in data for _, data in decoded), "the check must be able to see a secret"
    secrets = [
        form
        for text in texts
        for form in (text.encode(), text.encode().hex().encode(), base64.b64encode(text.encode()))
    ]
    secrets += [form for number in numbers for form in (str(number).encode(), struct.pack("<q", number))]
    for data in [said.encode(), *to_files, *(path.read_bytes() for path in files)]:
        assert not [secret for reading in _readings(data) for secret in secrets if secret in reading]
    private = [path for path in files if "cache" in path.parts or path.stem == "report"]
    assert {stat.S_IMODE(path.stat().st_mode) for path in private} == {0o600}


def _flip_bit(data, chunks):
    at = chunks[1].offset + chunks[1].size - 20
    return data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]


def _reordered(order):
    def change(data, chunks):
        parts = [data[chunk.offset : after.offset] for chunk, after in itertools.pairwise(chunks)]
        return data[: chunks[0].offset] + b"".join(parts[at] for at in order) + data[chunks[-1].offset :]

    return change


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (_flip_bit, "changed"),
        (_reordered([0, 2]), "missing|dropped"),
        (_reordered([0, 1, 1, 2]), "repeated"),
        (_reordered([1, 0, 2]), "swapped|order"),
        (lambda data, chunks: data[: chunks[2].offset + 30], "was cut"),
    ],
)
def test_a_damaged_log_is_refused_by_cause(tmp_path, pack, change, cause):
    log = record_calls(pack, [("less", [n, 5]) for n in range(30)], tmp_path / "log", chunk_calls=10)
    log.path.write_bytes(change(log.path.read_bytes(), log.chain))
    done = opreplay(
        "anonymize",
        "log",
        "--ops",
        pack.folder,
        "--key",
        key_file(tmp_path),
        "-o",
        "out",
        status=1,
        cwd=tmp_path,
    )
    assert re.search(f"^error: .*({cause})", done.stderr)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["log", "owner.key", "owner.key.pub"]


def test_a_cut_log_yields_its_sealed_chunks_on_request(tmp_path, pack):
    log = record_calls(pack, [("less", [n, 5]) for n in range(30)], tmp_path / "log", chunk_calls=10)
    os.truncate(log.path, log.chunks[2].offset + 30)
    result = anonymized(tmp_path, pack, log.path, allow_cut=True)
    assert (list(result.args), "cut" in result.report.about) == (list(range(20)), True)


def test_a_wrong_key_or_pack_is_named_and_inputs_are_not_overwritten(tmp_path, pack):
    record_calls(pack, [("less", [1, 2])], tmp_path / "log")
    opreplay("keygen", "-o", "other.key", cwd=tmp_path)

    def refusal(ops, key, out, status):
        return opreplay(
            "anonymize", "log", "--ops", ops, "--key", key, "-o", out, status=status, cwd=tmp_path
        ).stderr

    key = key_file(tmp_path)
    assert "wrong key" in refusal(pack.folder, "other.key", "out", 1)
    assert "wrong pack" in refusal(bug_pack(tmp_path, PREFIX).folder, key, "out", 1)
    assert "would replace" in refusal(pack.folder, key, "log", 2)
    assert "would replace" in refusal(pack.folder, key, key, 2)
    assert open_log(tmp_path / "log").calls == 1
