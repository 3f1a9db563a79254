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
    here, address, decisions = debuggee.place(), gdb.newest_frame().pc(), debuggee.read("decisions")
    with session.travelling():
        if decisions > _DECISIONS_RECORDED:
            session.run_to_decision(decisions - _DECISIONS_RECORDED, to_record=True)
        else:
            session.goto(session.position, keep_edits=True, to_record=True)
        quietly("set record full insn-number-max unlimited")
        quietly("record full")
        with debuggee.stopping_at(f"*{address}"), debuggee.stopping_at(f"*{debuggee.return_addresses()[-1]}"):
            while debuggee.place() != here:
                quietly("continue")
                if gdb.newest_frame().pc() != address:
                    raise Refused("the call did not come this way again; was a variable changed by hand?")


def back(session: Session, lines: int) -> None:
    with session.travelling():
        record(session)
        debuggee.step_back(lines)
