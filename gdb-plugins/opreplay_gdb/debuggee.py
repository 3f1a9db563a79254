"""Looks at the running program: the twin of replay-runner/runner/debuggee.cpp."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import gdb

from opreplay_gdb.helper import Refused


def is_running() -> bool:
    return bool(gdb.selected_inferior().pid)


def read(name: str) -> int:
    if not is_running():
        raise Refused("no call is running\nhint: start one with `opreplay goto N`")
    return int(gdb.parse_and_eval(f"(unsigned long long) opr_debuggee_{name}"))


def write(name: str, value: int) -> None:
    gdb.parse_and_eval(f"*(unsigned long long *) &opr_debuggee_{name} = {value}")


def operator() -> str:
    return str(gdb.Value(read("operator")).cast(gdb.lookup_type("char").pointer()).string())


def is_at(marker: str) -> bool:
    return is_running() and bool(gdb.newest_frame().name() == f"opr_debuggee_{marker}")


def is_source(frame: Any) -> bool:
    """Whether it is an operator's code. The runtime and the models have no line numbers."""
    table = frame.find_sal().symtab
    return table is not None and table.objfile.filename.endswith("/debug.so")


def source_frames() -> Iterator[Any]:
    """Innermost first."""
    frame = gdb.newest_frame() if is_running() else None
    while frame is not None and not (frame.name() or "").startswith("opr_enter_"):
        if is_source(frame):
            yield frame
        frame = frame.older()


def source_frame() -> Any:
    return next(source_frames(), None)


def return_addresses() -> list[int]:
    """Where the source returns to the runtime: from a callback, and last from the operator."""
    return [int(frame.older().pc()) for frame in source_frames() if not is_source(frame.older())]


def hidden_breakpoint(*spec: str, **location: str) -> Any:
    point = gdb.Breakpoint(*spec, internal=True, **location)
    point.silent = True
    return point


@contextlib.contextmanager
def stopping_at(*spec: str, **location: str) -> Iterator[Any]:
    point = hidden_breakpoint(*spec, **location)
    try:
        yield point
    finally:
        point.delete()


def continue_to(places: Iterable[int | str]) -> None:
    """To one of these addresses or symbols; or to the end of the call, if it comes to none."""
    if is_at("returned") or is_at("faulted"):
        return
    with contextlib.ExitStack() as stack:
        for each in [*places, "opr_debuggee_returned"]:
            stack.enter_context(stopping_at(f"*{each}"))
        quietly("continue")


def within_call(command: str) -> None:
    """A `next` or a `finish` over op_raise would otherwise run until the program exits."""
    with stopping_at("*opr_debuggee_returned"):
        quietly(command)


def pause_after(decisions: int) -> None:
    write("pause_at", decisions)
    continue_to(["opr_debuggee_paused"])
    write("pause_at", 0)


def quietly(command: str) -> str:
    return str(gdb.execute(command, to_string=True))


def place() -> tuple[int, int, list[int]]:
    """No call is twice at one place: a loop takes a decision each time round."""
    return read("decisions"), gdb.newest_frame().pc(), [frame.pc() for frame in source_frames()]


def step_back(lines: int) -> None:
    """Through gdb's recording. From the runtime, the start of the operator's line is one line back."""
    in_runtime = not is_source(gdb.newest_frame())
    while not is_source(gdb.newest_frame()) and _reverse("stepi"):
        pass
    # One reverse-step may end in the middle of a line. So go one line too far, and step forwards.
    for _ in range(lines + 1 - in_runtime):
        line = gdb.newest_frame().find_sal().line
        while gdb.newest_frame().find_sal().line == line or not is_source(gdb.newest_frame()):
            if not _reverse("step"):
                return
    quietly("step")


def _reverse(command: str) -> bool:
    """False at the start of the recording."""
    before = place()
    quietly(f"reverse-{command}")
    return place() != before
