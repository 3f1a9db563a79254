"""Stepping backwards within a call, by gdb's own recording."""

import gdb

from opreplay_gdb import debuggee
from opreplay_gdb.debuggee import quietly
from opreplay_gdb.helper import Refused
from opreplay_gdb.session import Session

# Recording is a thousand times slower than running, so of a long call only the last decisions are recorded.
_DECISIONS_RECORDED = 200


def record(session: Session) -> None:
    """Runs the call again up to where it is now, recording it."""
    if gdb.current_recording():
        return
    if debuggee.source_frame() is None:
        raise Refused("no operator is running\nhint: start one with `opreplay goto N`")
    here, address, decisions = _place(), gdb.newest_frame().pc(), debuggee.read("decisions")
    with session.travelling():
        if decisions > _DECISIONS_RECORDED:
            session.run_to_decision(decisions - _DECISIONS_RECORDED)
        else:
            session.goto(session.position, keep_edits=True)
        quietly("set record full insn-number-max unlimited")
        quietly("record full")
        with debuggee.stopping_at(f"*{address}"), debuggee.stopping_at(f"*{debuggee.return_address()}"):
            while _place() != here:
                quietly("continue")
                if gdb.newest_frame().pc() != address:
                    raise Refused("the call did not come this way again; was a variable changed by hand?")


def back(session: Session, lines: int) -> None:
    with session.travelling():
        record(session)
        # A fault stops in the runtime; the start of the faulting line counts as one line back.
        in_runtime = not debuggee.is_source(gdb.newest_frame())
        while not debuggee.is_source(gdb.newest_frame()) and _moves("reverse-stepi"):
            pass
        # One reverse-step may end in the middle of a line. So go one line too far, and step forwards.
        for _ in range(lines + 1 - in_runtime):
            line = _line()
            while _line() == line or not debuggee.is_source(gdb.newest_frame()):
                if not _moves("reverse-step"):
                    return
        quietly("step")


def _moves(command: str) -> bool:
    """False at the start of the recording."""
    before = _place()
    quietly(command)
    return _place() != before


def _line() -> tuple[int, int]:
    return gdb.newest_frame().find_sal().line, len(list(debuggee.source_frames()))


def _place() -> tuple[int, int, list[int]]:
    """No call is twice at one place: a loop takes a decision each time round."""
    frames = debuggee.source_frames()
    return debuggee.read("decisions"), gdb.newest_frame().pc(), [frame.pc() for frame in frames]
