"""LEB128 numbers and length-prefixed bytes: the twin of common/wire.hpp."""

from typing import NoReturn, Self

from opreplay_runtime.errors import BadInput


class Writer:
    def __init__(self) -> None:
        self._out = bytearray()

    def __bytes__(self) -> bytes:
        return bytes(self._out)

    def byte(self, value: int) -> Self:
        self._out.append(value)
        return self

    def number(self, value: int) -> Self:
        while value >= 0x80:
            self._out.append(value & 0x7F | 0x80)
            value >>= 7
        return self.byte(value)

    def raw(self, data: bytes) -> Self:
        self._out += data
        return self

    def blob(self, data: bytes) -> Self:
        return self.number(len(data)).raw(data)

    def text(self, value: object) -> Self:
        return self.blob(str(value).encode("utf-8", "surrogateescape"))


class Reader:
    """Safe on hostile input: reading past the end raises BadInput, which names `what` is being read."""

    def __init__(self, data: bytes, what: str = "message") -> None:
        self._data = data
        self._at = 0
        self._what = what

    def done(self) -> bool:
        return self._at == len(self._data)

    def rest(self) -> bytes:
        return self.raw(len(self._data) - self._at)

    def raw(self, size: int) -> bytes:
        if size > len(self._data) - self._at:
            self.fail("ends too early")
        self._at += size
        return self._data[self._at - size : self._at]

    def byte(self) -> int:
        return self.raw(1)[0]

    def number(self) -> int:
        value = 0
        for shift in range(0, 64, 7):
            byte = self.byte()
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        return self.fail("holds a number that is too long")

    def blob(self) -> bytes:
        return self.raw(self.number())

    def text(self) -> str:
        return self.blob().decode("utf-8", "surrogateescape")

    def fail(self, how: str) -> NoReturn:
        raise BadInput(f"the {self._what} {how}")
