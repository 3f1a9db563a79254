"""A fuzzer whose seeds are all refused at the first check tests nothing."""

import pytest
import zstandard

from fuzz import workbench
from opreplay_replay.anonymized import AnonymizedLog
from opreplay_replay.anonymized.layout import END_MAGIC, MAGIC, PREAMBLE, TRAILER, section
from opreplay_runtime.errors import BadInput, CheckFailed


def read_log(seed, folder):
    """Puts a file around the seed, as fuzz/anonymized_log.cpp does, and reads it."""
    part, file = seed[:1], seed[1:]
    if part != workbench.WHOLE_FILE:
        chunk = file if part >= workbench.CHUNK else b"\0\0\1"
        if part >= workbench.CONTENT:
            chunk = file[:3] + zstandard.compress(file[3:])
        header = (
            file if part == workbench.HEADER else bytes([0, 0, 0, 0, part == workbench.CONTENT_OF_FAILURES])
        )
        start = PREAMBLE.pack(MAGIC, 2) + section(b"H", header)
        index = file if part == workbench.INDEX else bytes([len(start)]) + chunk[:3]
        start += section(b"C", chunk)
        file = start + section(b"I", index) + TRAILER.pack(len(start), END_MAGIC)
    (folder / "log").write_bytes(file)
    assert list(AnonymizedLog(folder / "log"))


def test_the_log_seeds_are_read_to_the_end(tmp_path):
    seeds = list(workbench.log_seeds(tmp_path))
    for seed in seeds[:-2]:
        read_log(seed, tmp_path)
    for seed in seeds[-2:]:  # Around a header or an index there is only an empty chunk.
        with pytest.raises(CheckFailed, match="chunk of calls 0 to 0, the chunk does not"):
            read_log(seed, tmp_path)


def test_the_bundle_seeds_are_opened(tmp_path):
    whole, manifest, climbing = workbench.bundle_seeds(tmp_path)
    workbench.open_bundle(whole, tmp_path)
    workbench.open_bundle(manifest, tmp_path)
    with pytest.raises(BadInput, match="name is not allowed"):
        workbench.open_bundle(climbing, tmp_path)
