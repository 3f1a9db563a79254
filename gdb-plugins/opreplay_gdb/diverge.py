"""Finds where two packs part in one call, by stepping through both.

They are compared on arrival at each line that their sources share. They have parted once they arrive at
different lines, or a variable that both have differs. A call too long to step through is compared by its
decisions instead, which the helper does natively.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import gdb

from opreplay_gdb import debuggee
from opreplay_gdb.printers import escaped
from opreplay_gdb.session import Session

# gdb takes milliseconds for each step, so a longer call is compared by its decisions.
_MOST_STEPS = 300
_MOST_LINES_TOLD = 5

Line = tuple[str, int]


class Step(NamedTuple):
    line: Line
    text: str
    variables: dict[str, str]


def diverge(session: Session) -> None:
    found = session.helper.ask("differing", position=max(session.position, 0))
    position, other = found["position"], found["other"]
    print(found["summary"])
    if other is None:
        print("To find the line, open a bundle with --ops, or give --reference.")
        session.goto(position)
        return
    shared = {(file, line): (other_file, other_line) for file, line, other_file, other_line in found["lines"]}
    with session.travelling():
        theirs = list(_steps(session, position, other=True))
        mine = list(_steps(session, position, other=False))
        stop, reasons = _parting(mine, theirs, shared, other)
        if not reasons and _MOST_STEPS in (len(mine), len(theirs)) and found["decision"] is not None:
            print(f"Up to decision {found['decision']}, {other} decides alike on the lines that both have.")
            session.run_to_decision(found["decision"])
            return
        print(*reasons or ["They take the same lines to the end, with the same variables."], sep="\n")
        session.goto(position, keep_edits=True)
        for _ in range(stop):
            _step()


def _parting(
    mine: list[Step], theirs: list[Step], shared: dict[Line, Line], other: str
) -> tuple[int, list[str]]:
    """Which of `mine` to stop at, and why; no reasons if no difference was seen."""
    their_shared = set(shared.values())
    my_arrivals = [at for at, step in enumerate(mine) if step.line in shared] + [len(mine)]
    their_arrivals = [at for at, step in enumerate(theirs) if step.line in their_shared] + [len(theirs)]
    my_last = their_last = -1
    first_change: tuple[int, list[str]] | None = None
    for at, their_at in zip(my_arrivals, their_arrivals, strict=False):
        if _MOST_STEPS in (at, their_at):
            return 0, []
        differences = _differences(_step_at(mine, at), _step_at(theirs, their_at), shared, other)
        only_mine, only_theirs = mine[my_last + 1 : at], theirs[their_last + 1 : their_at]
        ran = [f"only this pack runs {_located(step)}" for step in only_mine[:_MOST_LINES_TOLD]]
        ran += [f"only {other} runs {_located(step)}" for step in only_theirs[:_MOST_LINES_TOLD]]
        # Stop at the first line that only this pack runs. If only the other has extra lines, stop where they
        # have had their effect. If neither has, stop at the shared line that went two ways.
        stop = max(0, min(my_last + 1 if ran else my_last, len(mine) - 1))
        if differences:
            return stop, [*ran, *differences]
        if ran and first_change is None:
            first_change = stop, ran
        my_last, their_last = at, their_at
    # Some differences, such as a leak, show in no variable. Then the first changed line is the best guess.
    return first_change or (len(mine) - 1, [])


def _step_at(steps: list[Step], at: int) -> Step | None:
    """None once the call has ended."""
    return steps[at] if at < len(steps) else None


def _differences(one: Step | None, another: Step | None, shared: dict[Line, Line], other: str) -> list[str]:
    if one is None and another is None:
        return []
    if one is None or another is None or shared[one.line] != another.line:
        mine, theirs = (f"comes to {_name(step.line)}" if step else "has ended" for step in (one, another))
        return [f"then this pack {mine}, and {other} {theirs}"]
    return [
        f"then {name} is {value} in this pack, and {another.variables[name]} in {other}"
        for name, value in one.variables.items()
        if another.variables.get(name, value) != value
    ]


def _steps(session: Session, position: int, *, other: bool) -> Iterator[Step]:
    session.goto(position, keep_edits=True, other=other)
    for _ in range(_MOST_STEPS):
        frame = gdb.newest_frame()
        place = frame.find_sal()
        source = Path(place.symtab.fullname())
        lines = source.read_bytes().splitlines() if source.is_file() else []
        text = escaped(b"".join(lines[place.line - 1 : place.line]).strip(), quotes=False)
        yield Step((str(Path(place.symtab.filename)), place.line), text, _variables(frame, place.line))
        if not _step():
            return


def _step() -> bool:
    """False once the call has ended."""
    while True:
        debuggee.quietly("step")
        if debuggee.source_frame() is None or debuggee.is_at("faulted"):
            return False
        if debuggee.is_source(gdb.newest_frame()):
            return True


def _variables(frame: Any, line: int) -> dict[str, str]:
    """Those that have been given a value. Addresses differ between any two builds, so they are left out."""
    variables: dict[str, str] = {}
    block = frame.block()
    while not block.is_static:
        for symbol in block:
            if not (symbol.is_argument or (symbol.is_variable and symbol.line < line)):
                continue
            name, value = symbol.name, symbol.value(frame)
            try:
                if value.type.strip_typedefs().code == gdb.TYPE_CODE_PTR and symbol.is_argument:
                    name, value = f"*{name}", value.dereference()
                variables.setdefault(name, re.sub(r"0x[0-9a-f]{6,}(?: <.*?>)?", "&", str(value)))
            except gdb.error:
                continue
        block = block.superblock
    return variables


def _name(line: Line) -> str:
    return escaped(f"{line[0]}:{line[1]}".encode(), quotes=False)


def _located(step: Step) -> str:
    return f"{_name(step.line)}: {step.text}"
