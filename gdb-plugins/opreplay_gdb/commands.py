"""The `opreplay` commands. gdb shows their docstrings as help."""

import inspect
import json
import os
import re
import shlex
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import gdb

from opreplay_gdb import backtraces, debuggee, functions, printers, rewind
from opreplay_gdb.diverge import diverge
from opreplay_gdb.helper import Helper, Refused
from opreplay_gdb.session import Session

Action = Callable[[str], None]
Completer = Callable[[], Iterable[str]]

_RUNNING = ("step", "next", "finish", "until", "advance", "continue")
_REPEATED_BY_ENTER = ("opreplay next", "opreplay prev", "opreplay next-fault", "opreplay back")
_FILTERS = ("--op", "--column", "--outcome", "--path", "--failing", "--call", "--limit")
# NAME=VALUE, where the value may have spaces inside JSON's quotes or braces.
_ASSIGNMENT = re.compile(r'(?:"(?:\\.|[^"\\])*"|\{[^}]*\}|\S)+')

_actions: list[tuple[str, Action, Completer | None]] = []
_open: list[Session] = []
_program = ["opreplay"]
"""`opreplay debug` puts its own command here, since it need not be on PATH."""


def _command(name: str, completer: Completer | None = None) -> Callable[[Action], None]:
    return lambda action: _actions.append((name, action, completer))


def _session() -> Session:
    if not _open:
        raise Refused("no log is open\nhint: opreplay open OUT --ops PACK")
    return _open[0]


def _operators() -> Iterable[str]:
    return _open[0].operators if _open else ()


def _assignments() -> Iterable[str]:
    running = _open and debuggee.is_running()
    return [f"{name}=" for name in _open[0].operators[debuggee.operator()]] if running else ()


def _number(text: str, usage: str) -> int:
    if not re.fullmatch(r"\d[\d,_]{0,24}", text, re.ASCII):
        raise Refused(f"usage: opreplay {usage}")
    return int(re.sub("[,_]", "", text))


def _wants_all(text: str, command: str) -> bool:
    if text not in ("", "all"):
        raise Refused(f"usage: opreplay {command} [all]")
    return bool(text)


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise Refused(str(error).lower()) from None


def _start(arguments: list[str], call: int | None) -> None:
    helper = Helper(_program, arguments)
    if _open:
        _open.pop().close()
    _open.append(Session(helper))
    for warning in helper.about["warnings"]:
        print(f"warning: {printers.escaped(warning.encode(errors='surrogateescape'), quotes=False)}")
    _open[0].goto(helper.ask("find", which="start", position=-1) if call is None else call)


def _go(which: str) -> None:
    session = _session()
    session.goto(session.helper.ask("find", which=which, position=session.position))


def _print(ask: str, **arguments: object) -> None:
    print(*_session().helper.ask(ask, position=_session().position, **arguments), sep="\n")


@_command("open")
def _(text: str) -> None:
    """Open an anonymized log or a bundle, and stop in its first failing call.
    Usage: opreplay open OUT [--ops PACK] [--reference PACK] [--signer KEY.pub]
    `opreplay debug` does this by itself."""
    if not text:
        raise Refused("usage: opreplay open OUT [--ops PACK] [--reference PACK] [--signer KEY.pub]")
    _start(_words(text), None)


@_command("calls", lambda: [*_FILTERS, *_operators()])
def _(text: str) -> None:
    """List calls as they were recorded: those near this one, or those that the filters admit.
    Usage: opreplay calls [--op PATTERN] [--column PATTERN] [--outcome NAME] [--path NAME] [--failing]
                          [--call N[-M]] [--limit N]"""
    _print("calls", filters=_words(text))


@_command("goto")
def _(text: str) -> None:
    """Stop at the start of call N, without running the calls before it.
    Usage: opreplay goto [N]
    Without N, start this call again, with its recorded stand-in."""
    _session().goto(_number(text, "goto [N]") if text else _session().position)


@_command("next")
def _(text: str) -> None:
    """Stop at the start of the next call."""
    _go("next")


@_command("prev")
def _(text: str) -> None:
    """Stop at the start of the previous call."""
    _go("previous")


@_command("next-fault")
def _(text: str) -> None:
    """Go to the next call that was recorded with a fault or a wrong result.
    It stops at the fault; for a leak or a wrong result, at the start of the call."""
    with _session().travelling():
        _go("failing")
        _session().run_to_fault()


@_command("break", _operators)
def _(text: str) -> None:
    """Set a breakpoint at the start of an operator; `continue` then runs the following calls.
    Usage: opreplay break OPERATOR [if CONDITION]
    The condition may use the operator's arguments, $call(), $op() and $text()."""
    match = re.fullmatch(r"(\S+)(?:\s+if\b\s*(\S.*))?", text)
    if not match:
        raise Refused("usage: opreplay break OPERATOR [if CONDITION]")
    point = gdb.Breakpoint(**_session().helper.ask("start_of", op=match[1]))
    try:
        point.condition = match[2]
    except gdb.error:
        point.delete()
        raise


@_command("path", lambda: ["all"])
def _(text: str) -> None:
    """List this call's decisions with their source lines; => marks the next one.
    Usage: opreplay path [all]
    With `all`: however many there are, and the checks that passed too."""
    _print(
        "path",
        taken=debuggee.read("decisions") if debuggee.is_running() else 0,
        everything=_wants_all(text, "path"),
    )


@_command("decision")
def _(text: str) -> None:
    """Run this call to one of the decisions that `opreplay path` lists.
    Usage: opreplay decision N"""
    _session().run_to_decision(_number(text, "decision N"))


@_command("why", lambda: ["all"])
def _(text: str) -> None:
    """Say what the path requires of each argument, and which characters are masked, kept or forced.
    Usage: opreplay why [all]"""
    _print("why", everything=_wants_all(text, "why"))


@_command("diverge")
def _(text: str) -> None:
    """Run to the first place where this pack behaves differently from the other.
    The other is the bundle's pack if --ops replaced it, and otherwise the reference. If both end this call
    alike, the search goes on through the following calls."""
    diverge(_session())


@_command("try", _assignments)
def _(text: str) -> None:
    """Start this call again with other arguments. `opreplay goto` undoes the edits.
    Usage: opreplay try NAME=VALUE ...
    Values are written as in JSON; quotes may be left out where there is no space."""
    session = _session()
    session.helper.ask("edit", position=session.position, assignments=_ASSIGNMENT.findall(text) or [""])
    session.goto(session.position, keep_edits=True)


@_command("record")
def _(text: str) -> None:
    """Record this call from its start, for reverse-step, reverse-next and reverse-continue."""
    with _session().travelling():
        rewind.record(_session())


@_command("back")
def _(text: str) -> None:
    """Step backwards by N source lines. It records the call first if need be.
    Usage: opreplay back [N]"""
    rewind.back(_session(), _number(text or "1", "back [N]"))


def _guarded(action: Callable[[], None]) -> None:
    try:
        action()
    except (Refused, gdb.error) as error:
        raise gdb.GdbError(f"error: {error}") from None


def _register(name: str, action: Action, completer: Completer | None) -> None:
    class Command(gdb.Command):  # type: ignore[misc]
        __doc__ = inspect.getdoc(action)

        def invoke(self, text: str, from_terminal: bool) -> None:
            if name not in _REPEATED_BY_ENTER:
                self.dont_repeat()
            if text.strip() and "Usage:" not in str(self.__doc__):
                raise gdb.GdbError(f"usage: {name}")
            _guarded(lambda: action(text.strip()))

        def complete(self, text: str, word: str | None) -> Any:
            if completer is None:
                return gdb.COMPLETE_FILENAME if name.endswith("open") else gdb.COMPLETE_NONE
            # gdb's word starts after the last dash.
            typed = text.rpartition(" ")[2]
            known = len(typed) - len(word or "")
            return [choice[known:] for choice in completer() if choice.startswith(typed)]

    Command(name, gdb.COMMAND_RUNNING)


class _Prefix(gdb.Command):  # type: ignore[misc]
    """Move through the calls of an anonymized log, and explain them."""

    def invoke(self, text: str, from_terminal: bool) -> None:
        if text:
            raise gdb.GdbError(f'error: there is no command "opreplay {text}"\nhint: see `help opreplay`')
        gdb.execute("help opreplay")


class _Hook(gdb.Command):  # type: ignore[misc]
    """For opreplay's own use: before a command that runs the program, and when that has left the source."""

    def invoke(self, text: str, from_terminal: bool) -> None:
        for session in _open:
            if text == "left":
                _guarded(session.after_leaving_source)
            else:
                _guarded(partial(session.before_running, text))


def install() -> None:
    printers.install()
    functions.install()
    backtraces.install()
    _Prefix("opreplay", gdb.COMMAND_RUNNING, prefix=True)
    for name, action, completer in _actions:
        _register(f"opreplay {name}", action, completer)
    _Hook("maintenance opreplay-hook", gdb.COMMAND_MAINTENANCE)
    for name in _RUNNING:
        gdb.execute(f"define hook-{name}\nmaintenance opreplay-hook {name}\nend")
    if asked := os.environ.pop("OPREPLAY_DEBUG", ""):
        request = json.loads(asked)
        _program[:] = request["command"]
        try:
            _start(request["open"], request["call"])
        except (Refused, gdb.error) as error:
            gdb.write(f"error: {error}\n", gdb.STDERR)
            gdb.execute("quit 2")
