"""The reader of the anonymized log, on whole, damaged and hostile files."""

import json
import random
import struct
from dataclasses import replace

import pytest
import zstandard

from opreplay_replay.anonymized import AnonymizedLog, Holds, write_log
from opreplay_replay.workbench.runner import Query, Runner, StandInSelection, list_calls
from opreplay_runtime.errors import BadInput, CheckFailed, OpreplayError
from opreplay_runtime.types import Type
from opreplay_runtime.values import decode, encode
from opreplay_runtime.wire import Writer
from support.stand_ins import NO_PACK, argument, chunk, diagnosis, serialize, write_stand_ins


def number(value):
    return serialize("f", [argument(Type.INT4, encode(Type.INT4, value))])


@pytest.fixture
def log(tmp_path):
    return write_stand_ins(tmp_path / "a.anon", {3 * n + 1: number(n) for n in range(7)}, chunk_size=3)


def read(path):
    return [(call.position, call.entry.args) for call in AnonymizedLog(path)]


def test_calls_keep_their_positions(log):
    assert read(log) == [(3 * n + 1, [n]) for n in range(7)]


def test_one_call_is_found_without_reading_other_chunks(log):
    content = bytearray(log.read_bytes())
    content[content.index(b"\x28\xb5\x2f\xfd") + 8] ^= 1
    log.write_bytes(content)
    opened = AnonymizedLog(log)
    assert opened.call(13).entry.args == [4]
    assert [opened.before(position) for position in (1, 11, 19, 99)] == [None, 10, 16, 19]
    listed = list_calls(Query(opened, StandInSelection(positions=[range(11, 17)])))
    assert [row["call"] for row in listed] == [13, 16]
    with pytest.raises(CheckFailed, match="chunk of calls 1 to 7 fails its checksum"):
        opened.call(1)
    with pytest.raises(BadInput, match="no call 14: it was withheld") as error:
        opened.call(14)
    assert error.value.hint == "the next released call is 16"


def test_every_changed_byte_is_noticed(log):
    whole = log.read_bytes()
    for at in range(len(whole)):
        log.write_bytes(whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :])
        expected = "not an anonymized" if at < 8 else "is format" if at < 12 else "damaged|cut short"
        with pytest.raises(OpreplayError, match=expected):
            read(log)


def test_a_cut_file_is_called_so(log):
    whole = log.read_bytes()
    for size in range(12, len(whole), 23):
        log.write_bytes(whole[:size])
        with pytest.raises(CheckFailed, match="cut short"):
            read(log)


def packed(content, extent=(0, 0, 1)):
    return bytes(extent) + zstandard.compress(content)


HOSTILE = {
    "short value": chunk([(0, serialize("f", [argument(Type.INT8, b"1")]))]),
    "bool of 2": chunk([(0, serialize("f", [argument(Type.BOOL, b"\2")]))]),
    "scale of 99": chunk([(0, serialize("f", [argument(Type.DECIMAL, bytes(16) + b"c")]))]),
    "unknown mark": chunk([(0, serialize("f", [argument(Type.TEXT, b"a", marks=b"\7")]))]),
    "nine arguments": chunk([(0, serialize("f", [argument(Type.BOOL, b"\1")] * 9))]),
    "name with a newline": chunk([(0, serialize("f\nshell id", []))]),
    "bytes left over": chunk([(0, number(1) + b"!")]),
    "entry out of range": packed(bytes(Writer().number(1).blob(number(1)).raw(b"\0\1"))),
    "position out of range": packed(bytes(Writer().number(1).blob(number(1)).raw(b"\5\0"))),
    "huge table": packed(bytes(Writer().number(1 << 40))),
    "claims 8 GiB": bytes([0, 0, 1]) + b"\x28\xb5\x2f\xfd\xe0" + struct.pack("<Q", 8 << 30) + b"\1\0\0",
    "not zstd": bytes([0, 0, 1]) + b"plain",
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_chunk_with_a_right_checksum_is_refused(tmp_path, name):
    with write_log(tmp_path / "a", NO_PACK) as add:
        add(HOSTILE[name])
    with pytest.raises(CheckFailed, match="is damaged"):
        read(tmp_path / "a")


WRONG_RESULT = diagnosis(expected=(0, b"\0"))
HOSTILE_FAILURES = {
    "ends too early": b"",
    "out of range": diagnosis(level=3, expected=(0, b"\0")),
    "does not show its symptom": diagnosis(expected=(0, b"\1")),
    "expects an unknown status": diagnosis(expected=(200, b"")),
    "expects a result that does not fit": diagnosis(expected=(0, b"\2")),
    "more than 65,536": diagnosis(expected=(0, b"\0"), statements=[""] * 65_537),
}


def log_of(path, holds, calls):
    with write_log(path, replace(NO_PACK, holds=holds)) as add:
        add(chunk(calls))
    return path


@pytest.mark.parametrize("cause", HOSTILE_FAILURES)
def test_a_hostile_failure_is_refused(tmp_path, cause):
    assert read(log_of(tmp_path / "a", Holds.FAILURES, [(0, number(1) + WRONG_RESULT)])) == [(0, [1])]
    with pytest.raises(CheckFailed, match=f"is damaged.*{cause}"):
        read(log_of(tmp_path / "a", Holds.FAILURES, [(0, number(1) + HOSTILE_FAILURES[cause])]))


@pytest.mark.parametrize(("holds", "rest"), [(Holds.FAILURES, WRONG_RESULT), (Holds.PATHS, b"")])
def test_only_calls_may_have_gaps(tmp_path, holds, rest):
    entry = number(1) + rest
    assert AnonymizedLog(log_of(tmp_path / "a", holds, [(0, entry), (1, entry)])).header.holds is holds
    for positions in ((0, 2), (1, 2)):
        with pytest.raises(CheckFailed, match="has gaps"):
            AnonymizedLog(log_of(tmp_path / "a", holds, [(position, entry) for position in positions]))


def test_the_writer_leaves_nothing_behind_when_it_fails(tmp_path):
    with pytest.raises(ValueError, match="order"), write_log(tmp_path / "a", NO_PACK) as add:
        add(chunk([(5, number(1))]))
        add(chunk([(5, number(1))]))
    assert list(tmp_path.iterdir()) == []


def samples(chance):
    for type_ in (Type.INT1, Type.INT2, Type.INT4, Type.INT8, Type.UINT8, Type.FLOAT4, Type.FLOAT8):
        size = len(encode(type_, 0))
        yield from ((type_, chance.randbytes(size)) for _ in range(500))
        yield from (
            (type_, low * (size - 1) + high) for low in (b"\0", b"\xff") for high in (b"\0", b"\x7f", b"\x80")
        )
    for value in (1e-5, 1e-4, 0.1, 100.0, 1e15, 9007199254740993.0, 1e16, 1e22, "Infinity", "-Infinity"):
        yield from ((type_, encode(type_, value)) for type_ in (Type.FLOAT4, Type.FLOAT8))
    days = [-730120, -730119, 2921939, 2921940, *(chance.randint(-800_000, 3_000_000) for _ in range(300))]
    for day in days:
        yield Type.DATE, encode(Type.DATE, day)
        for microseconds in (0, -1, 60_000_000, chance.randrange(86_400_000_000)):
            yield Type.TIMESTAMP, encode(Type.TIMESTAMP, day * 86_400_000_000 + microseconds)
    yield from ((Type.TIMESTAMP, encode(Type.TIMESTAMP, limit)) for limit in (-(2**63), 2**63 - 1))
    for digits in range(39):
        for scale in (0, 2, 38):
            coefficient = chance.randint(1 - 10**digits, 10**digits - 1)
            yield Type.DECIMAL, coefficient.to_bytes(16, "little", signed=True) + bytes([scale])
    pieces = [
        *(bytes([byte]) for byte in b'a"\\\n\0\x1b\x7f\x80\xc0\xed\xa0\xf4\x90\xff'),
        *map(str.encode, "é€😀"),
    ]
    yield from ((Type.TEXT, b"".join(chance.choices(pieces, k=chance.randrange(5)))) for _ in range(2000))
    yield from ((Type.BOOL, byte) for byte in (b"\0", b"\1"))


def test_native_json_is_byte_for_byte_pythons(tmp_path):
    values = list(samples(random.Random(1)))
    log = write_stand_ins(tmp_path / "a", [serialize("f", [argument(*value)]) for value in values])
    output = bytearray()
    with Runner() as runner:
        runner.stream(Query(AnonymizedLog(log)), output.extend, detailed=False)
    assert output.decode().splitlines() == [
        json.dumps({"call": at, "op": "f", "args": [decode(*value)], "outcome": "ok"})
        for at, value in enumerate(values)
    ]
