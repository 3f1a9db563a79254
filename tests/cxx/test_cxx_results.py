"""Correct C++ has no fault, gives what it gives when compiled plainly, and is followed by the engine."""

import ctypes
import random
import re
import subprocess
from pathlib import Path

import pytest

from opreplay_engines import toolchain
from opreplay_engines.paths import Paths
from opreplay_runtime.installed import installed
from support.agreement import assert_exact
from support.native import call

pytestmark = pytest.mark.slow

SOURCES = [Path(__file__).with_name("programs") / name for name in ("library.cpp", "exceptions.cpp")]
OPERATORS = [name for source in SOURCES for name in re.findall(r"TEXT_OPERATOR\((\w+)\)", source.read_text())]
_random = random.Random(1)
TEXTS = [
    *("a b12 bb a c"[:length] for length in range(13)),
    *("12", "21", "-7 apples", "99999999999", "hello", "sitting", "a" * 15, "b" * 16),
    *("".join(_random.choices("abcdefghijklmnopqrst    ", k=length)) for length in (40, 150, 150, 400)),
]
SAME_LENGTH = ["12", "21", "ab", "ba", "a ", "aa", "-1"]


class Text(ctypes.Structure):
    _fields_ = (("data", ctypes.c_char_p), ("len", ctypes.c_uint32))


class Buffer(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("len", ctypes.c_uint32), ("cap", ctypes.c_uint32))


@pytest.fixture(scope="module")
def plainly(tmp_path_factory):
    library = tmp_path_factory.mktemp("plain") / "plain.so"
    command = [toolchain.clang(), "--driver-mode=g++", "-std=c++20", "-shared", "-fPIC", "-o", library]
    subprocess.run([*command, "-I", installed("include"), *SOURCES], check=True)
    loaded = ctypes.CDLL(str(library))

    def result_of(name, text):
        room = ctypes.create_string_buffer(1 << 14)
        out = Buffer(ctypes.addressof(room), 0, len(room))
        assert loaded[name](Text(text.encode(), len(text)), ctypes.byref(out)) == 0
        return room.raw[: out.len].decode()

    return result_of


@pytest.fixture(scope="module")
def pack(cxx_pack):
    return cxx_pack(*SOURCES)


@pytest.fixture(scope="module")
def paths(pack):
    with Paths(pack) as opened:
        yield opened


@pytest.mark.parametrize("name", OPERATORS)
def test_result_is_that_of_plain_code(pack, plainly, name):
    for text in TEXTS:
        called = call(pack, name, text)
        assert (called.outcome, called.line, called.result) == ("ok", None, plainly(name, text)), text
        assert call(pack, name, text, library="debug.so") == called, text


@pytest.mark.parametrize("name", OPERATORS)
def test_the_engine_follows_exactly(paths, name):
    assert_exact(paths, name, [[text] for text in [*SAME_LENGTH, *TEXTS[:22]]])
