"""Which chunks a pruning erases, and whether logs are all there."""

import contextlib
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from opreplay_enclave.log import Chunk, Log
from opreplay_runtime.errors import BadInput, CheckFailed
from opreplay_runtime.files import locked


@contextlib.contextmanager
def pruning(path: Path) -> Iterator[Path]:
    """Pruning replaces the file. So it yields the file behind any link, and two prunings take turns."""
    real = path.resolve()
    with locked(real.parent):
        yield real


def chunks_to_erase(
    log: Log, numbers: Sequence[int], before_call: int | None, before_time: int | None
) -> list[Chunk]:
    """Only whole chunks can go, so one that reaches the point stays. Times are microseconds since 1970."""
    for number in numbers:
        if number >= len(log.chain) or not log.chain[number].calls:
            raise BadInput(
                f"{log.path} has no chunk {number} that holds calls", "`opreplay log chunks` lists them"
            )
    return [
        chunk
        for chunk in log.chunks
        if chunk.number in numbers
        or (before_call is not None and chunk.first + chunk.calls <= before_call)
        or (before_time is not None and chunk.end < before_time)
    ]


def has_digest(log: Log, digest: bytes) -> bool:
    """Pruning adds to the chain, so a digest that was the log's latest is still in it."""
    return any(chunk.digest == digest for chunk in log.chain)


def require_succession(logs: Sequence[Log]) -> None:
    """Each log must continue the one before it, unless it began with a start of the enclave."""
    for earlier, later in pairwise(logs):
        if later.signer != earlier.signer:
            raise CheckFailed(f"{earlier.path} and {later.path} have different signers")
        if any(later.follows) and not has_digest(earlier, later.follows):
            raise CheckFailed(
                f"{later.path} does not follow {earlier.path}",
                "a log between them is missing, or they are not named in the order of recording",
            )


def require_digest(logs: Sequence[Log], saved: bytes) -> None:
    if not any(has_digest(log, saved) for log in logs):
        raise CheckFailed(
            f"{logs[-1].path} does not reach the saved digest {saved.hex()[:16]}",
            "it was rolled back or replaced, or a later log is missing",
        )
