"""Oracles: black boxes that know an operator's right answer. See docs/oracles.md.

    with open_oracles(["postgres", "mine.py"], pack) as oracles, oracles.judge(Purpose.SEARCH) as judge:
        opinions = judge(batch)

Users' oracle files import this package for `OperatorError`, so the rest loads only when it is needed.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from opreplay.oracle.interface import OperatorError, Purpose

if TYPE_CHECKING:
    from opreplay.oracle.opening import Oracles
    from opreplay_runtime.pack import Pack

__all__ = ["OperatorError", "Purpose", "open_oracles"]


@contextlib.contextmanager
def open_oracles(names: Sequence[str | os.PathLike[str]], pack: Pack) -> Iterator[Oracles]:
    """Each name is "postgres", a Python file or a pack's folder. Raises BadInput if one cannot be used."""
    from opreplay.oracle.opening import open_all

    with contextlib.ExitStack() as cleanup:
        yield open_all(names, pack, cleanup)
