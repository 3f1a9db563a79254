"""Calls a pack's library in this process."""

import ctypes
from dataclasses import dataclass
from functools import cache

from opreplay_runtime.outcomes import Outcome
from opreplay_runtime.values import decode, encode


class _Bytes(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("len", ctypes.c_uint32))

    def __bytes__(self):
        return ctypes.string_at(self.data, self.len) if self.len else b""


class _Trace(ctypes.Structure):
    _fields_ = (
        ("status", ctypes.c_uint8),
        ("fault", ctypes.c_uint8),
        ("unchecked", ctypes.c_uint8),
        ("site", ctypes.c_uint32),
        ("leaked", ctypes.c_uint64),
        ("result", _Bytes),
        ("decisions", ctypes.c_uint64),
        ("bits", _Bytes),
        ("pins", _Bytes),
    )


class _Interface(ctypes.Structure):
    _fields_ = (
        ("abi_version", ctypes.c_uint32),
        ("digest", ctypes.c_char_p),
        ("build", ctypes.c_char_p),
        ("operator_count", ctypes.c_uint32),
        ("operators", ctypes.c_void_p),
        ("call", ctypes.PYFUNCTYPE(ctypes.POINTER(_Trace), ctypes.c_uint32, ctypes.POINTER(_Bytes))),
    )


@dataclass(frozen=True)
class Called:
    outcome: str
    result: object
    path: tuple
    line: int | None
    leaked: int


@cache
def _interface(path):
    return _Interface.in_dll(ctypes.CDLL(str(path)), "opr_pack")


def call(pack, name, *values, library="operators.so"):
    """Takes and returns values as JSON spells them."""
    operator = pack.operator(name)
    encoded = [
        encode(argument.type, value) for argument, value in zip(operator.arguments, values, strict=True)
    ]
    arguments = (_Bytes * len(encoded))(
        *((ctypes.cast(each, ctypes.c_void_p), len(each)) for each in encoded)
    )
    trace = _interface(pack.folder / library).call(operator.index, arguments).contents
    outcome = Outcome(trace.status, trace.fault)
    result = decode(operator.result, bytes(trace.result)) if outcome.has_result else None
    line = pack.sites[trace.site].line if trace.site < len(pack.sites) else None
    return Called(
        outcome.name, result, (trace.decisions, bytes(trace.bits), bytes(trace.pins)), line, trace.leaked
    )
