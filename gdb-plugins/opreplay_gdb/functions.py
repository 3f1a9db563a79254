"""Convenience functions, for the conditions of breakpoints. gdb shows their docstrings as help."""

from typing import Any

import gdb

from opreplay_gdb import debuggee
from opreplay_gdb.helper import Refused
from opreplay_gdb.printers import text_bytes


class _Function(gdb.Function):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(type(self).__name__.lower())

    def invoke(self, *arguments: Any) -> Any:
        try:
            return self.value(*arguments)
        except Refused as refusal:
            raise gdb.GdbError(str(refusal)) from None
        except (TypeError, gdb.error):
            raise gdb.GdbError(f"see `help function {type(self).__name__.lower()}`") from None


class Call(_Function):
    """$call() is the position of the running call, as `opreplay calls` lists it.
    Example: break text.c:40 if $call() > 1000"""

    def value(self) -> int:
        return debuggee.read("position")


class Op(_Function):
    """$op() is the name of the running call's operator.
    Example: break compare_bytes if $_streq($op(), "text_lt")"""

    def value(self) -> Any:
        return _string(debuggee.operator().encode())


class Text(_Function):
    """$text(VALUE) is an op_text or an op_text_buf as a C string.
    Example: opreplay break text_like if $_regex($text(pattern), ".*_")"""

    def value(self, text: Any) -> Any:
        return _string(text_bytes(text))


def _string(data: bytes) -> Any:
    return gdb.Value(data + b"\0", gdb.lookup_type("char").array(len(data)))


def install() -> None:
    for function in (Call, Op, Text):
        function()
