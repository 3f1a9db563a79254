"""From bytes to numbered lines, whatever the encoding and the line ends. Pipes work too."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path

from opreplay_runtime.errors import BadInput

LONGEST_LINE = 16 << 20
LARGEST_WHOLE_FILE = 16 << 20
MARK = "\ufeff"
"""A byte-order mark, once it is decoded."""
END_OF_FILE = "\x1a"
"""Ctrl-Z, with which DOS programs and Windows' `copy` end a file."""

# What json.detect_encoding answers for a file that begins with a byte-order mark.
_MARKED = ("utf-8-sig", "utf-16", "utf-32")
_NOT_TEXT = (
    (b"PK\x03\x04", "a workbook or a zip archive"),
    (b"\xd0\xcf\x11\xe0", "a workbook"),
    (b"\x1f\x8b", "compressed"),
    (b"\x28\xb5\x2f\xfd", "compressed"),
)
# The decoder works ahead of the reader. It marks a bad byte, so that the error can name the right line.
_BAD_BYTE = "\udc80"
codecs.register_error("opreplay-mark", lambda error: (_BAD_BYTE, getattr(error, "end", 0)))
_LINE_END = re.compile(r"\r\n?")


def read_lines(path: Path, encoding: str | None = None) -> Iterator[tuple[int, str]]:
    """Yields each line's number and its text, with its line end. A byte-order mark overrides `encoding`."""
    try:
        with path.open("rb") as file:
            name = _encoding_of(path, file.peek(), encoding)
            text = io.TextIOWrapper(file, name, errors="opreplay-mark", newline="")
            foreign_marks = _foreign_marks(name)
            for number, line in enumerate(iter(lambda: text.readline(LONGEST_LINE), ""), 1):
                if len(line) == LONGEST_LINE:
                    raise BadInput(f"{path}:{number}: the line is longer than {LONGEST_LINE >> 20} MiB")
                if line.startswith(foreign_marks):
                    raise BadInput(
                        f"{path}:{number}: a file in another encoding was joined here", "save both as UTF-8"
                    )
                if _BAD_BYTE in line:
                    shown = name.removesuffix("-sig").upper()
                    raise BadInput(
                        f"{path}:{number}: the line is not valid {shown}", "save the file as UTF-8"
                    )
                if "\0" in line:
                    raise BadInput(f"{path}:{number}: the line has a NUL byte", "save the file as UTF-8 text")
                # Only the last line lacks a line end, so only it can lose anything here.
                if kept := line.rstrip(END_OF_FILE):
                    yield number, kept.removeprefix(MARK) if number == 1 else kept
    except UnicodeError:  # Some decoders refuse a whole file, as utf-16's does one with no byte-order mark.
        raise BadInput(f"{path} cannot be read as {encoding}", "leave the encoding out for Unicode") from None
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None


def read_text(path: Path, encoding: str | None = None, limit: int = LARGEST_WHOLE_FILE) -> str:
    """A whole file of at most `limit` characters, with every line end turned into a line feed."""
    text = io.StringIO()
    for _, line in read_lines(path, encoding):
        text.write(line)
        if text.tell() > limit:
            raise BadInput(f"{path} is longer than {limit:,} characters")
    return _LINE_END.sub("\n", text.getvalue())


def _foreign_marks(encoding: str) -> tuple[str, ...]:
    """How the mark of another encoding reads in this one, where that would not be an error anyway."""
    name = codecs.lookup(encoding).name
    if name.startswith(("utf-8", "utf-32")):
        return ()
    if name.startswith("utf-16"):
        # The other byte order's mark, and the start of UTF-8's in either order.
        return ("\ufffe", "\ubbef", "\uefbb")
    return (codecs.getincrementaldecoder(name)("opreplay-mark").decode(codecs.BOM_UTF8) or _BAD_BYTE,)


def _encoding_of(path: Path, start: bytes, stated: str | None) -> str:
    for magic, what in _NOT_TEXT:
        if start.startswith(magic):
            raise BadInput(f"{path} is {what}, not text", "unpack it, or save it as UTF-8 text or CSV")
    detected = json.detect_encoding(start)
    if not stated or detected in _MARKED:
        return detected
    try:
        "".encode(stated)
    except (LookupError, ValueError):
        raise BadInput(f'there is no encoding "{stated}"', "try utf-8, cp1252 or latin-1") from None
    return stated
