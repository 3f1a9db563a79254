"""Runs to where two packs part in one call. The helper finds the place (workbench/diverging)."""

from typing import Any

import gdb

from opreplay_gdb import debuggee
from opreplay_gdb.session import Session


def diverge(session: Session) -> None:
    found = session.helper.ask("differing", position=max(session.position, 0))
    print(*found["words"], sep="\n")
    with session.travelling():
        session.goto(found["position"], keep_edits=True)
        if found["stop"] is not None:
            _run_to(session, **found["stop"])
            if debuggee.source_frame() is None:
                print("gdb did not come to that line, so this is the start of the call.")
                session.goto(session.position, keep_edits=True)
        elif found["decision"] is not None:
            session.run_to_decision(found["decision"])


def _run_to(session: Session, decisions: int, entries: int, file: str, line: int, is_revisit: bool) -> None:
    """The arguments are those of a `Stop`."""
    addresses = _addresses_of(file, line)
    if not addresses:
        return
    session.start_again()
    if decisions > 0:
        debuggee.pause_after(decisions)
    for _ in range(entries):
        debuggee.continue_to({_function_at(address).start for address in addresses})
    if entries == 0 and _is_on(debuggee.source_frame(), addresses):
        session.leave_runtime()
        if not is_revisit or debuggee.source_frame() is None:
            return
        debuggee.within_call("next")
    if gdb.newest_frame().pc() not in addresses:
        debuggee.continue_to(addresses)


def _addresses_of(file: str, line: int) -> set[int]:
    """Where the pieces of a line's code begin, but not a function's prologue."""
    places = gdb.decode_line(f"'{file}':{line}")[1] or ()
    return {
        int(entry.pc)
        for place in places
        for entry in place.symtab.linetable()
        if entry.line == line and _function_at(entry.pc).start != entry.pc
    }


def _function_at(address: int) -> Any:
    block = gdb.block_for_pc(address)
    while block.function is None and block.superblock is not None:
        block = block.superblock
    return block


def _is_on(frame: Any, addresses: set[int]) -> bool:
    return frame is not None and frame.find_sal().pc in addresses
