"""Keeps finished chunks, so that a run that was killed need not do them again."""

from typing import Protocol

from opreplay_enclave.log import Chunk
from opreplay_runtime.messages.tracer_pb2 import FinishedChunk

# A checkpoint without this mark is from a release that laid it out otherwise, so its chunk is done again.
_MARK = b"opreplay finished chunk 3\n"


class Checkpoints(Protocol):
    """Stores bytes for each chunk, and gives back exactly those or None."""

    def load(self, chunk: Chunk) -> bytes | None: ...
    def save(self, chunk: Chunk, finished: bytes) -> None: ...


def load_finished(checkpoints: Checkpoints, chunk: Chunk) -> FinishedChunk | None:
    saved = checkpoints.load(chunk)
    if saved is None or not saved.startswith(_MARK):
        return None
    return FinishedChunk.FromString(saved.removeprefix(_MARK))


def save_finished(checkpoints: Checkpoints, chunk: Chunk, finished: FinishedChunk) -> None:
    checkpoints.save(chunk, _MARK + finished.SerializeToString())
