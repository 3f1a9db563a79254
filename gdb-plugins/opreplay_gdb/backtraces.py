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
            frame = each.inferior_frame()
            if in_operator and (frame.name() or "").startswith("opr_enter_"):
                return
            library = gdb.solib_name(frame.pc())
            if (
                not in_operator
                or debuggee.is_source(frame)
                or (library and not library.endswith("/debug.so"))
            ):
                yield each


def install() -> None:
    gdb.frame_filters[_OperatorFrames.name] = _OperatorFrames()
