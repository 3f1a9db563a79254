"""Which logs a clone replays, and their index."""

import itertools
import os
from collections.abc import Sequence
from pathlib import Path

from opreplay_database.cluster import Cluster
from opreplay_enclave.log import Log, open_log
from opreplay_runtime.errors import CheckFailed
from opreplay_runtime.installed import installed
from opreplay_runtime.messages.indexer_pb2 import IndexReply, IndexRequest
from opreplay_runtime.program import Program


def open_logs(cluster: Cluster, paths: Sequence[Path]) -> list[Log]:
    """Each named log, and those that it was rotated into: q.log brings q.2.log, q.3.log and so on."""
    signer = bytes.fromhex(cluster.signer)
    logs: dict[bytes, Log] = {}
    for path in paths:
        named = open_log(path, signer=signer)
        first = next(iter(logs.values()), named)
        # Two packs may answer one call differently.
        if named.pack != first.pack:
            raise CheckFailed(
                f"{first.path} and {path} were recorded with different packs", "name one of them"
            )
        names = (path.with_name(f"{path.stem}.{number}{path.suffix}") for number in itertools.count(2))
        later = (open_log(name, signer=signer) for name in itertools.takewhile(Path.exists, names))
        for log in (named, *later):
            if log.pack == named.pack:
                logs.setdefault(log.digest, log)
    return list(logs.values())


def write_index(logs: Sequence[Log], folder: Path) -> int:
    """Verifies every call on the way. The folder must be empty. Returns the number of calls."""
    request = IndexRequest(folder=os.fsencode(folder))
    for log in logs:
        request.logs.add(path=os.fsencode(log.path), digest=log.digest)
    with Program([installed("bin/opreplay-indexer")]) as indexer:
        return indexer.exchange(request, IndexReply).calls
