import shutil

import pytest

from opreplay_enclave.keys import Key
from opreplay_enclave.log import open_log
from opreplay_runtime.errors import BadInput, CheckFailed
from support.cli import opreplay
from support.logs import KEY, key_file, plain, record_calls

HEAD_SIZE = 214
CALLS = [("twice", [number]) for number in range(12)]


@pytest.fixture(scope="module")
def pack(pack_of):
    return pack_of("op_status twice(int32_t a, int32_t *out) { *out = 2 * a; return OP_OK; }")


@pytest.fixture(scope="module")
def log(pack, tmp_path_factory):
    return record_calls(pack, CALLS, tmp_path_factory.mktemp("log") / "log", chunk_calls=4)


def pieces(log):
    """The header, then each chunk."""
    data = log.path.read_bytes()
    return [data[: log.chain[0].offset], *(data[each.offset : each.offset + each.size] for each in log.chain)]


def test_a_whole_log_verifies(log, tmp_path):
    key_file(tmp_path)
    done = opreplay("log", "verify", log.path, "--signer", tmp_path / "owner.key.pub")
    assert "12 calls in 3 chunks" in done.stdout
    assert [(chunk.first, chunk.calls) for chunk in log.chunks] == [(0, 4), (4, 4), (8, 4)]


@pytest.mark.parametrize(
    ("order", "cause"),
    [
        ([0, 1, 3, 4], "chunk 1 was dropped"),
        ([0, 1, 2, 4], "chunk 2 was dropped"),
        ([0, 1, 2, 2, 3, 4], "chunk 1 is repeated"),
        ([0, 1, 2, 3, 4, 4], "chunk 3 is repeated"),
        ([0, 1, 3, 2, 4], "chunks 1 and 2 are swapped"),
        ([0, 1, 2, 3], "was cut"),
        ([0], "was cut"),
    ],
)
def test_each_kind_of_rearranging_is_named(log, tmp_path, order, cause):
    (tmp_path / "log").write_bytes(b"".join(pieces(log)[at] for at in order))
    assert cause in opreplay("log", "verify", tmp_path / "log", status=1).stderr


def test_a_chunk_of_another_log_is_named(log, pack, tmp_path):
    ours, theirs = pieces(log), pieces(record_calls(pack, CALLS, tmp_path / "other", chunk_calls=4))
    (tmp_path / "log").write_bytes(b"".join([*ours[:2], theirs[2], *ours[3:]]))
    with pytest.raises(CheckFailed, match="chunk 1 was replaced by a chunk of another log"):
        open_log(tmp_path / "log")


@pytest.mark.slow
def test_a_changed_bit_anywhere_is_found(log, tmp_path):
    data = log.path.read_bytes()
    edges = [
        at for chunk in log.chain for at in (chunk.offset + HEAD_SIZE - 1, chunk.offset + chunk.size - 1)
    ]
    for at in [*range(12), *range(12, len(data), 11), *edges]:
        changed = bytearray(data)
        changed[at] ^= 1 << at % 8
        (tmp_path / "log").write_bytes(changed)
        with pytest.raises(CheckFailed, match="was changed"):
            open_log(tmp_path / "log").tally()


@pytest.mark.parametrize("kept", [1, HEAD_SIZE, HEAD_SIZE + 9])
def test_a_cut_log_yields_its_sealed_chunks(log, tmp_path, kept):
    (tmp_path / "log").write_bytes(log.path.read_bytes()[: log.chunks[2].offset + kept])
    cut = open_log(tmp_path / "log", allow_cut=True)
    assert not cut.finished
    assert [plain(call.result) for call in cut.read_calls()] == list(range(0, 16, 2))


def test_a_wrong_key_signer_or_pack_is_named(log, pack_of, tmp_path):
    with pytest.raises(CheckFailed, match="wrong key"):
        open_log(log.path, Key.generate())
    key_file(tmp_path, Key.generate())
    done = opreplay("log", "verify", log.path, "--signer", tmp_path / "owner.key.pub", status=1)
    assert "wrong signer" in done.stderr
    with pytest.raises(CheckFailed, match="wrong pack"):
        log.require_pack(pack_of("op_status twice(int32_t a, int32_t *out) { *out = a; return OP_OK; }"))


def test_other_files_are_told_from_damaged_logs(log, tmp_path):
    data = log.path.read_bytes()
    for content, kind, cause in (
        (b"", BadInput, "not an authenticated log"),
        (b"{}" * 200, BadInput, "not an authenticated log"),
        (data[:8] + b"\3\0\0\0" + bytes(300), BadInput, "is format 3; this build reads up to 1"),
        (data[:100], CheckFailed, "cut inside its header"),
        (data + b"\n", CheckFailed, "stray bytes"),
    ):
        (tmp_path / "log").write_bytes(content)
        with pytest.raises(kind, match=cause):
            open_log(tmp_path / "log")


def test_pruning_keeps_positions_and_needs_its_signed_record(log, tmp_path):
    path = tmp_path / "log"
    shutil.copy(log.path, path)
    with pytest.raises(CheckFailed, match="wrong key"):
        open_log(path).prune([1], Key.generate(), "eve")
    open_log(path).prune([1], KEY, "ann")
    pruned = open_log(path, KEY)
    assert [(erasure.who, erasure.chunks) for erasure in pruned.erasures] == [("ann", (1,))]
    assert [call.position for call in pruned.read_calls()] == [0, 1, 2, 3, 8, 9, 10, 11]
    assert pieces(log)[2][HEAD_SIZE:] not in path.read_bytes()
    path.write_bytes(b"".join(pieces(pruned)[:-1]))
    with pytest.raises(CheckFailed, match="chunk 1 was erased without a signed record"):
        open_log(path)
