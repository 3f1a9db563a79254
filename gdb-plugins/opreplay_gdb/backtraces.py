"""Leaves the runtime and the replaying program out of backtraces. `bt -no-filters` shows them."""

from collections.abc import Iterator
from typing import Any

import gdb

from opreplay_gdb import debuggee


class _OperatorFrames:
    name = "opreplay"
    priority = 100
    enabled = True

    def filter(self, frames: Iterator[Any]) -> Iterator[Any]:
        in_operator = debuggee.source_frame() is not None
        for each in frames:
            name = each.inferior_frame().name() or ""
            if in_operator and name.startswith("opr_enter_"):
                return
            if not (in_operator and name.startswith("opr_")):
                yield each


def install() -> None:
    gdb.frame_filters[_OperatorFrames.name] = _OperatorFrames()
