"""Compiles operators with no instrumenter, so that they call the C library itself."""

import ctypes
import subprocess

from opreplay_engines.toolchain import LANGUAGE_FLAGS, clang
from opreplay_runtime.installed import installed
from opreplay_runtime.types import Type
from opreplay_runtime.values import decode, encode

_ROOM = 1 << 16
_NUMBERS = {Type.INT4: ctypes.c_int32, Type.INT8: ctypes.c_int64, Type.FLOAT8: ctypes.c_double}


class _Text(ctypes.Structure):
    _fields_ = (("data", ctypes.c_char_p), ("len", ctypes.c_uint32))


class _Buffer(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("len", ctypes.c_uint32), ("cap", ctypes.c_uint32))


class PlainBuild:
    """Of a pack with one source file, whose operators all return a text."""

    def __init__(self, pack, folder):
        self.pack = pack
        flags = ["-w", "-shared", "-fno-builtin", *LANGUAGE_FLAGS, "-I", installed("include")]
        subprocess.run(
            [clang(), *flags, pack.sources / "ops.c", "-lm", "-o", folder / "plain.so"], check=True
        )
        self._library = ctypes.CDLL(str(folder / "plain.so"))

    def call(self, name, *values):
        """Takes and returns values as JSON spells them."""
        arguments = []
        for argument, value in zip(self.pack.operator(name).arguments, values, strict=True):
            encoded = encode(argument.type, value)
            is_text = argument.type is Type.TEXT
            arguments.append(
                _Text(encoded, len(encoded)) if is_text else _NUMBERS[argument.type].from_buffer_copy(encoded)
            )
        room = ctypes.create_string_buffer(_ROOM)
        result = _Buffer(ctypes.addressof(room), 0, _ROOM)
        assert self._library[name](*arguments, ctypes.byref(result)) == 0
        return decode(Type.TEXT, room.raw[: result.len])
