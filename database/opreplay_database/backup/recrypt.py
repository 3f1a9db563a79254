"""Moves every ciphertext in pg_dump's SQL to a new key.

A ciphertext is printed as hex wherever it is: in a column, an array, a row, a range, a default, a view, a
partition's bounds or a function's body. Whatever hex the old key authenticates is one, and nothing else is
touched.
"""

import re
from collections.abc import Callable, Iterable, Iterator

from opreplay_enclave.cipher import CIPHERTEXT_FORMAT, Cipher, describe
from opreplay_enclave.keys import Key
from opreplay_runtime.errors import BadInput, CheckFailed

# The shortest ciphertext has 36 bytes. COPY writes two control characters as \b and \f.
_HEX = re.compile(rb"(?:(?<![0-9a-f])|(?<=\\[bf]))%02x[0-9a-f]{70,}" % CIPHERTEXT_FORMAT, re.IGNORECASE)
_ROWS_BEGIN, _ROWS_END = b" FROM stdin;\n", b"\\.\n"


class Recrypter:
    def __init__(self, old: Key, new: Key) -> None:
        self._old, self._new = Cipher(old), Cipher(new)
        # PostgreSQL compares expressions by their bytes: a partition's check with its parent's, or an output
        # with a GROUP BY. So constants that were the same ciphertext must be the same again.
        self._constants: dict[bytes, bytes] = {}
        self.moved = 0
        self.unreadable = 0
        """Values with the form of a ciphertext that the old key does not open. They stay as they are."""

    def lines(self, lines: Iterable[bytes], advance: Callable[[int], None]) -> Iterator[bytes]:
        """`advance` is told of each row."""
        in_rows = False
        for line in lines:
            if in_rows and line == _ROWS_END:
                in_rows = False
            elif in_rows:
                advance(1)
            yield _HEX.sub(self._value if in_rows else self._constant, line)
            in_rows = in_rows or (line.startswith(b"COPY ") and line.endswith(_ROWS_BEGIN))

    def _constant(self, found: re.Match[bytes]) -> bytes:
        if found[0] not in self._constants:
            self._constants[found[0]] = self._value(found)
        return self._constants[found[0]]

    def _value(self, found: re.Match[bytes]) -> bytes:
        try:
            decrypted = self._old.decrypt(bytes.fromhex(found[0].decode()))
        except (ValueError, BadInput):
            return found[0]
        except CheckFailed:
            self.unreadable += _has_label(found[0])
            return found[0]
        self.moved += 1
        return self._new.encrypt(*decrypted).hex().encode()


def _has_label(digits: bytes) -> bool:
    """Tells a ciphertext from other hex, such as a hash, that begins like one by chance."""
    try:
        label = describe(bytes.fromhex(digits.decode())).label
    except (BadInput, CheckFailed):
        return False
    return bool(label) and label.isprintable()
