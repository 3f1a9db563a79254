"""A cluster keeps every pack that it has run with, because a log can be read only with its own."""

import contextlib
import os
import shutil

from opreplay_database.cluster import Cluster
from opreplay_runtime.errors import OpreplayError
from opreplay_runtime.pack import Pack

# As many digits of a digest as messages show.
_DIGITS_OF_NAME = 12


def keep_packs(cluster: Cluster, incoming: Pack) -> None:
    """Keeps this pack, and the one that it replaces, which an earlier release did not keep."""
    # A new cluster has no pack to replace, and a damaged one could serve no log.
    with contextlib.suppress(OpreplayError):
        _keep(cluster, Pack.open(cluster.folder / "lib/pack"))
    _keep(cluster, incoming)


def _keep(cluster: Cluster, pack: Pack) -> None:
    kept, draft = cluster.folder / "packs" / pack.digest[:_DIGITS_OF_NAME], cluster.folder / "pack.new"
    with contextlib.suppress(OpreplayError):
        if Pack.open(kept).digest == pack.digest:
            return
    for leftover in (draft, kept):
        shutil.rmtree(leftover, ignore_errors=True)
    shutil.copytree(pack.folder, draft)
    kept.parent.mkdir(exist_ok=True)
    # The owner may read the logs under another account than the one that started the cluster.
    for path in (kept.parent, draft, *draft.rglob("*")):
        path.chmod(0o755 if path.is_dir() or os.access(path, os.X_OK) else 0o644)
    draft.rename(kept)
