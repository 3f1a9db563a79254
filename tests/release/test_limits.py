"""Input beyond each limit that the docs state is refused, within a cap on memory and on processor time."""

import hashlib
import json
import re
import resource
import struct
import zipfile
from pathlib import Path

import pytest
import zstandard
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from opreplay_enclave.log import open_log
from opreplay_replay.anonymized import write_log
from opreplay_replay.anonymized.layout import END_MAGIC, SECTION_HEAD, TRAILER, section
from opreplay_runtime.types import Type
from opreplay_runtime.wire import Writer
from support.cli import opreplay
from support.logs import KEY, key_file, record_calls
from support.stand_ins import NO_PACK, argument, chunk, serialize

pytestmark = pytest.mark.slow

MIB = 1 << 20
MEMORY, SECONDS = 200 * MIB, 10
OPERATORS = """
op_status length(op_text a, int32_t *out) { *out = a.len; return OP_OK; }
op_status spin(int32_t a, int32_t *out) { for (uint32_t i = 0; a > 1000; i++) *out = i & 1; return OP_OK; }
static int32_t down(int32_t a) { return a > 1000 ? 1 + down(a) : 0; }
op_status recurse(int32_t a, int32_t *out) { *out = down(a); return OP_OK; }
"""


def capped(*arguments, status=None):
    """The caps hold for each process that the command starts, too."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))

    return opreplay(*arguments, status=status, preexec_fn=cap)


def refusal(*arguments):
    done = capped(*arguments)
    assert done.returncode in (1, 2), done.stderr
    assert done.stderr.startswith("error: ") and len(done.stderr) < 1000, done.stderr[:2000]
    return done.stderr


def zeros(size):
    """A small zstd frame that really holds this many zeros."""
    compressor = zstandard.ZstdCompressor(level=1).compressobj(size=size)
    blocks = [compressor.compress(bytes(min(MIB, size - at))) for at in range(0, size, MIB)]
    return b"".join(blocks) + compressor.flush()


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of(OPERATORS)


@pytest.fixture
def owner(pack, tmp_path, monkeypatch):
    """The options that `record` and `anonymize` share. They write `out` in the current folder."""
    monkeypatch.chdir(tmp_path)
    return ["--ops", pack.folder, "--key", key_file(tmp_path), "-o", "out"]


def call(text="", label="t.a"):
    return json.dumps({"op": "length", "args": [text], "columns": [label]})


CALLS = {
    "text": (lambda: call("x" * (MIB + 1)), "longer than 1 MiB"),
    "text of wide characters": (lambda: call("é" * (MIB // 2 + 1)), "longer than 1 MiB"),
    "text in hex": (lambda: call({"hex": "ff" * (MIB + 1)}), "longer than 1 MiB"),
    "label": (lambda: call(label="t." + "a" * 4095), "4,?096"),
    "line": (lambda: " " * (16 * MIB) + call(), "longer than 16 MiB"),
    "nesting": (lambda: "[" * (8 * MIB), "nests too deeply"),
    "digits": (lambda: '{"op": "spin", "args": [' + "9" * (8 * MIB) + "]}", "too long a number"),
    "exponent": (lambda: '{"op": "spin", "args": [1e999999999]}', "not a whole number"),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_file_of_calls(owner, name):
    content, cause = CALLS[name]
    Path("calls").write_text(content())
    assert re.search(f"calls:1: .*{cause}", refusal("record", "calls", *owner))
    assert not Path("out").exists()


def test_the_longest_text_and_label_are_recorded(owner):
    Path("calls").write_text(call("x" * MIB, "t." + "a" * 4093))  # The result's label is one byte longer.
    assert "1 ok" in capped("record", "calls", *owner, status=0).stderr


def test_a_quoted_cell_that_never_ends(owner):
    Path("calls").write_text('a\n"' + ("x" * 1023 + "\n") * (20 << 10))
    assert "calls:2: a quote opens and never closes" in refusal("record", "calls", "--op", "length", *owner)


@pytest.mark.parametrize(
    "command",
    [
        "record /dev/zero --ops {pack} --key owner.key -o out",
        "record /dev/null --ops {pack} --key /dev/zero -o out",
        "rules check /dev/zero",
        "log verify /dev/zero",
        "show /dev/zero",
        "build /dev/zero -o out",
    ],
)
def test_an_endless_file(owner, pack, command):
    assert "/dev/zero" in refusal(*command.format(pack=pack.folder).split())


@pytest.mark.parametrize("name", ["a" * 256, "a/" * 2100 + "a"], ids=["part", "whole"])
@pytest.mark.parametrize("command", ["keygen -o", "build -o", "show", "log verify", "rules check", "db url"])
def test_a_name_beyond_the_file_system(owner, command, name):
    done = capped(*command.split(), name, status=2)
    assert done.stderr.startswith("error: ")


def test_the_longest_name_can_be_written(owner):
    Path("calls").write_text(call())
    capped("record", "calls", *owner[:-1], "é" * 127, status=0)
    assert open_log(Path("é" * 127)).calls == 1


@pytest.mark.parametrize(("op", "outcome"), [("spin", "hang"), ("recurse", "stack-overflow")])
def test_an_endless_path_is_cut_off_and_still_anonymized(owner, pack, op, outcome):
    record_calls(pack, [(op, [123456])], Path("log"))
    capped("anonymize", "log", *owner, "--jobs", 1, "--strict", status=0)
    assert json.loads(capped("show", "out", "--json", status=0).stdout)["outcome"] == outcome


RULES = {
    "size": (lambda: ("#" * 1023 + "\n") * (17 << 10), "is longer than"),
    "nested lists": (lambda: "include = " + "[" * MIB, "nested too deeply"),
    "nested tables": (lambda: "defaults = " + "{a = " * MIB, "nested too deeply"),
    "dotted key": (lambda: "a." * 100_000 + "a = 1", "nested too deeply"),
    "dotted heading": (lambda: "[" + "a." * 100_000 + "a]", "nested too deeply"),
    "digits": (lambda: "format = " + "9" * 100_000, "number is too long"),
    "includes itself": (lambda: 'include = ["rules"]', "circle"),
}


@pytest.mark.parametrize("name", RULES)
def test_a_rule_file(tmp_path, name):
    content, cause = RULES[name]
    (tmp_path / "rules").write_text(content())
    assert cause in refusal("rules", "check", tmp_path / "rules")


def includes(folder, depth, width):
    for level in range(depth):
        (folder / str(level)).write_text(f"include = {json.dumps([str(level + 1)] * width)}")
    (folder / str(depth)).write_text("[defaults]\nmin_candidates = 12\n")
    return folder / "0"


def test_includes_too_deep(tmp_path):
    assert "more than 8 deep" in refusal("rules", "check", includes(tmp_path, 9, 1))


def test_repeated_includes_do_not_multiply(tmp_path):
    capped("rules", "check", includes(tmp_path, 8, 20), status=0)


def signed_log(pack, path, body, summary, calls=1, body_size=None):
    """A log with one chunk, laid out as docs/formats.md says and signed with the right key."""
    header = record_calls(pack, [], path).path.read_bytes()[:244]
    head = struct.pack("<cQQIQQQ", b"C", 0, 0, calls, 0, 0, 0) + hashlib.sha256(header[:-64]).digest()
    for part, size in ((body, body_size), (summary, None)):
        head += struct.pack("<I", size or len(part)) + hashlib.sha256(part).digest()
    signature = Ed25519PrivateKey.from_private_bytes(KEY.derive("signer")).sign(hashlib.sha256(head).digest())
    path.write_bytes(header + head + signature + b"+" + body + summary)
    return path


NO_VALUES = bytes(4)
CHUNKS = {
    "body": (lambda: (b"", zeros(0), 1, 32 * MIB + 1), "more than 32 MiB"),
    "calls": (lambda: (zeros(0) + NO_VALUES, zeros(0), 32_769), "more calls than the format allows"),
    "records": (lambda: (zeros(13 * MIB // 2 + 1) + NO_VALUES, zeros(0)), "larger than the format allows"),
    "definitions": (lambda: (zeros(0) + NO_VALUES, zeros(4 * MIB + 1)), "larger than the format allows"),
    "bomb": (lambda: (zeros(2 * MEMORY) + NO_VALUES, zeros(0)), "larger than the format allows"),
}


@pytest.mark.parametrize("name", CHUNKS)
def test_a_signed_chunk(pack, tmp_path, name):
    parts, cause = CHUNKS[name]
    assert cause in refusal("log", "verify", signed_log(pack, tmp_path / "log", *parts()))


def one_call(content):
    return bytes([0, 0, 1]) + content


ANONYMIZED = {
    "bomb": (lambda: one_call(zeros(256 * MIB + 1)), "at most 256 MiB"),
    "stand-ins": (
        lambda: one_call(zstandard.compress(bytes(Writer().number(MIB + 1)) + bytes(MIB + 3))),
        "out of range",
    ),
    "text": (
        lambda: chunk([(0, serialize("f", [argument(Type.TEXT, bytes(MIB + 1))]))]),
        "does not fit its type",
    ),
}


@pytest.mark.parametrize("name", ANONYMIZED)
def test_an_anonymized_chunk(tmp_path, name):
    content, cause = ANONYMIZED[name]
    with write_log(tmp_path / "anon", NO_PACK) as add:
        add(content())
    assert re.search(f"is damaged.*{cause}", refusal("show", tmp_path / "anon"))


@pytest.mark.parametrize(
    ("size", "calls", "cause"),
    [(1 << 30, 1, "not where it should be"), (10, (1 << 22) + 1, "impossible range")],
    ids=["bytes", "calls"],
)
def test_an_anonymized_index(tmp_path, size, calls, cause):
    with write_log(tmp_path / "anon", NO_PACK):
        pass
    with (tmp_path / "anon").open("r+b") as file:
        file.seek(-TRAILER.size, 2)
        start = file.seek(TRAILER.unpack(file.read())[0])
        file.write(SECTION_HEAD.pack(b"C", size))
        end = file.seek(size + 4, 1)  # A hole, which takes no room.
        index = Writer().number(start).number(0).number(calls - 1).number(calls)
        file.write(section(b"I", bytes(index)) + TRAILER.pack(end, END_MAGIC))
    assert cause in refusal("show", tmp_path / "anon")


BUNDLES = {
    "files": ({f"pack/{number}": 0 for number in range(10_000)}, "more than 10,000 files"),
    "packs": ({"pack/large": 512 * MIB + 1}, "larger than 512 MiB"),
    "manifest": ({"reference/manifest.json": 32 * MIB + 1}, "manifest of more than 32 MiB"),
    "long name": ({"pack/" + "a" * 256: 0}, "name is not allowed"),
    "deep name": ({"pack" + "/a" * 13: 0}, "name is not allowed"),
}


@pytest.mark.parametrize("name", BUNDLES)
def test_a_bundle(tmp_path, name):
    sizes, cause = BUNDLES[name]
    with zipfile.ZipFile(tmp_path / "bundle", "w") as archive:
        archive.writestr("bundle.json", '{"format": 1}')
        for member, size in {"calls.anon": 0, "pack/manifest.json": 0, **sizes}.items():
            archive.writestr(member, b"")
            archive.getinfo(member).file_size = size  # Reading it would find damage instead.
    assert cause in refusal("show", tmp_path / "bundle")
