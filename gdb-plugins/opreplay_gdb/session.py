"""Moves between the calls of one log, and keeps each stop inside an operator's source.

Going to a call starts the debuggee afresh at that call, so nothing before it is run, and no function is
ever called in a process that an operator may have damaged.
"""

import contextlib
import os
import re
from collections.abc import Iterator
from typing import Any

import gdb

from opreplay_gdb import debuggee
from opreplay_gdb.debuggee import quietly
from opreplay_gdb.helper import Helper, Refused

# gdb's recording cannot follow AVX instructions, which the C library would choose for memcpy and the like.
# Only a recorded call runs without them, since they change the last digit of pow (runner/math_results.hpp).
_WITHOUT_AVX = "glibc.cpu.hwcaps=" + ",".join(
    f"-{name}"
    for name in (
        "AVX",
        "AVX2",
        "AVX512F",
        "AVX512VL",
        "AVX512BW",
        "AVX_Fast_Unaligned_Load",
        "FMA",
        "FMA4",
        "BMI2",
    )
)
_SETTINGS = (
    "set confirm off",
    "set breakpoint pending on",
    "set print frame-arguments all",
    "set print inferior-events off",
    "set print thread-events off",
    "set startup-with-shell off",
    "set debuginfod enabled off",
    "set debug-file-directory",  # With the C library's line numbers, `step` would enter it.
    "set environment LD_BIND_NOW=1",
)


class Session:
    def __init__(self, helper: Helper) -> None:
        self.helper = helper
        self.operators: dict[str, Any] = helper.about["operators"]
        self.position = -1
        """Of the call at the last stop."""
        self._described = False
        self._travelling = False
        self._exits: list[Any] = []
        for setting in _SETTINGS:
            with contextlib.suppress(gdb.error):  # Not every gdb has debuginfod.
                quietly(setting)
        quietly(f"file {_escaped(helper.about['debuggee'])}")
        quietly(f"set environment OPREPLAY_PLAN={_one_line(helper.about['plan'])}")
        self._faults = debuggee.hidden_breakpoint("*opr_debuggee_faulted")
        gdb.events.stop.connect(self._stopped)

    def close(self) -> None:
        gdb.events.stop.disconnect(self._stopped)
        self._forget_exits()
        self._faults.delete()
        if debuggee.is_running():
            quietly("kill")
        self.helper.close()

    @contextlib.contextmanager
    def travelling(self) -> Iterator[None]:
        """Inside, stops print nothing and the user's breakpoints are off. It ends by saying where we are."""
        if self._travelling:
            yield
            return
        users = [point for point in gdb.breakpoints() if point.enabled and point.visible]
        for point in users:
            point.enabled = False
        self._travelling = True
        self._forget_exits()
        quietly("set suppress-cli-notifications on")
        try:
            yield
        finally:
            quietly("set suppress-cli-notifications off")
            self._travelling = False
            for point in users:
                if point.is_valid():
                    point.enabled = True
        self.show(with_frame=True)

    def goto(self, position: int, *, keep_edits: bool = False, to_record: bool = False) -> None:
        plan = self.helper.ask("plan", position=position, keep_edits=keep_edits, to_record=to_record)
        with self.travelling():
            self._start(position, plan, to_record)
            with debuggee.stopping_at(source=plan["source"], function=plan["function"]):
                debuggee.continue_to(())
            if debuggee.source_frame() is None and not debuggee.is_at("faulted"):
                print(f"The call ends before it reaches {plan['function']}.")

    def start_again(self, *, to_record: bool = False) -> None:
        """Stops before any of this call has run, since an adapter may call other functions first."""
        plan = self.helper.ask("plan", position=self.position, keep_edits=True, to_record=to_record)
        self._start(self.position, plan, to_record)

    def run_to_decision(self, number: int, *, to_record: bool = False) -> None:
        with self.travelling():
            self.start_again(to_record=to_record)
            debuggee.pause_after(number + 1)
            if not debuggee.is_at("paused") or debuggee.source_frame() is None:
                self.goto(self.position, keep_edits=True)
                raise Refused(f"the operator takes no decision {number} in call {self.position}")
            self.leave_runtime()
            if debuggee.source_frame() is None:
                # The decision ends the call, so the last place in the source is the frame that waits for it.
                self.start_again(to_record=to_record)
                debuggee.pause_after(number + 1)

    def run_to_fault(self) -> None:
        """To this call's fault; to its start if it has none."""
        with self.travelling():
            with debuggee.stopping_at(f"*{debuggee.return_addresses()[-1]}"):
                quietly("continue")
            if debuggee.source_frame() is None:
                self.goto(self.position, keep_edits=True)

    def before_running(self, command: str) -> None:
        """Catches a step that leaves the operator's source, before gdb shows a place in the runtime.

        At a prompt, gdb runs a command's hookpost while the program is still running. So what comes after
        the step hangs on breakpoints instead, at the addresses to which the source returns.
        """
        if self._travelling:
            return
        self._forget_exits()
        if command == "continue" and not gdb.current_recording():
            return
        if debuggee.is_at("faulted"):
            raise Refused("the call has ended in a fault\nhint: `opreplay back`, or `opreplay next`")
        addresses = debuggee.return_addresses()
        exits: set[int | str] = set(addresses[-1:] if command == "continue" else addresses)
        if addresses and not gdb.current_recording():
            exits.add("opr_debuggee_returned")  # op_raise leaves the source without returning.
        for place in exits:
            self._exits.append(debuggee.hidden_breakpoint(f"*{place}"))
            self._exits[-1].commands = "maintenance opreplay-hook left"

    def after_leaving_source(self) -> None:
        with self.travelling():
            if debuggee.source_frame() is not None:
                self.leave_runtime()
                if debuggee.is_at("returned"):
                    self._go_on()
            elif gdb.current_recording():
                debuggee.step_back(1)
                print("The call ends here. Go back, or on with `opreplay next`.")
            else:
                self._go_on()

    def show(self, *, with_frame: bool) -> None:
        """The context: which call this is, and how far it has come."""
        if not debuggee.is_running():
            return
        frame, faulted = debuggee.source_frame(), debuggee.is_at("faulted")
        if frame is None and not faulted:
            return
        position = debuggee.read("position")
        if position != self.position:
            self.position, self._described = position, False
            debuggee.write("watched", position)
        if not self._described:
            print(self.helper.ask("describe", position=position))
        elif not faulted:
            print(f"[call {position}, {debuggee.operator()}, before decision {debuggee.read('decisions')}]")
        self._described = True
        if faulted:
            fault = self.helper.ask("fault", fault=debuggee.read("fault"), site=debuggee.read("site"))
            print(f"call {position} faults: {fault}")
        if frame is not None and (with_frame or frame != gdb.newest_frame()):
            frame.select()
            gdb.execute("frame")

    def leave_runtime(self) -> None:
        """Back to the source; or to the end of the call, since op_raise does not come back."""
        while debuggee.source_frame() is not None and not debuggee.is_source(gdb.newest_frame()):
            if debuggee.is_at("faulted"):
                return
            gdb.newest_frame().select()
            debuggee.within_call("finish")

    def _start(self, position: int, plan: dict[str, str], to_record: bool) -> None:
        gdb.set_parameter("directories", _escaped(plan["sources"]))
        tunables = _WITHOUT_AVX if to_record else os.environ.get("GLIBC_TUNABLES", "")
        quietly(f"set environment GLIBC_TUNABLES={_one_line(tunables)}")
        with debuggee.stopping_at("*opr_debuggee_ready"):
            quietly("run")
        if not debuggee.is_running():
            raise Refused("the program that replays calls did not start")
        self.position, self._described = position, False
        debuggee.write("watched", position)

    def _stopped(self, event: object) -> None:
        if not self._travelling and not any(point.hit_count for point in self._exits):
            with contextlib.suppress(Refused):
                self.show(with_frame=False)

    def _go_on(self) -> None:
        """From the end of one call to the start of the next."""
        if not debuggee.is_at("returned"):
            with debuggee.stopping_at("*opr_debuggee_returned"):
                quietly("continue")
        if debuggee.is_at("returned"):
            try:
                self.goto(self.helper.ask("find", which="next", position=self.position))
            except Refused as refusal:
                print(refusal)
                quietly("kill")

    def _forget_exits(self) -> None:
        while self._exits:
            self._exits.pop().delete()


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise Refused(f"gdb cannot use the path {text!a}")
    return text


def _escaped(path: str) -> str:
    return re.sub(r"([\\\s'\"])", r"\\\1", _one_line(path))
