"""Decrypts the ciphertexts in the text of a row, an array or a range, and quotes them as PostgreSQL would.

    (1,0107...)   becomes   (1,"Ann Lee")

An anonymous row's text does not say what types its fields have. So a field is decrypted if it is an authentic
ciphertext, and is taken apart only if one lies inside it.
"""

import re
from collections.abc import Callable

from opreplay_database.client.sealer import Hidden

Opener = Callable[[str], str]
"""Gives the spelled plaintext of a ciphertext in hex, and any other text as it is. It may raise Hidden."""

# A ciphertext begins with its format, and its salt, counter and tag alone take 64 digits.
_CIPHERTEXT = re.compile(r"(?<![0-9a-f])01[0-9a-f]{68,}")
_ROW_FIELD = re.compile(r'"(?:[^"\\]|""|\\.)*"|[^",]+', re.S)
_ARRAY_ELEMENT = re.compile(r'"(?:[^"\\]|\\.)*"|[^",{}]+', re.S)
_RANGE = re.compile(r'[\[(](?:"(?:[^"\\]|""|\\.)*"|[^"\])])*[\])]', re.S)
_ARRAY = re.compile(r"((?:\[-?\d+:-?\d+\])+=)?(\{.*\})", re.S)
_QUOTED_IN_ARRAY = re.compile(r'[{}",\\\s]|\A\Z|\Anull\Z', re.I | re.A)
_QUOTED_IN_ROW = re.compile(r'[()",\\\s]|\A\Z', re.A)
_QUOTED_IN_RANGE = re.compile(r'[()\[\]",\\\s]|\A\Z', re.A)


def opened(text: str, open_: Opener) -> str:
    """Anything that holds no ciphertext comes back as it is."""
    if not _CIPHERTEXT.search(text):
        return text
    if _CIPHERTEXT.fullmatch(text):
        return open_(text)
    # An array quotes any element that has a comma, so this is a multirange.
    if text.startswith(("{[", "{(")) and re.match(r"\{[\[(][^,})]*,", text):
        return _RANGE.sub(lambda found: opened(found[0], open_), text)
    if array := _ARRAY.fullmatch(text):
        return (array[1] or "") + _ARRAY_ELEMENT.sub(lambda found: _element(found[0], open_), array[2])
    if text[0] in "([" and text[-1] in ")]":
        quoted = _QUOTED_IN_ROW if text[0] + text[-1] == "()" else _QUOTED_IN_RANGE
        fields = _ROW_FIELD.sub(lambda found: _field(found[0], open_, quoted), text[1:-1])
        return text[0] + fields + text[-1]
    return text


def array_element(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"' if _QUOTED_IN_ARRAY.search(text) else text


def _element(written: str, open_: Opener) -> str:
    value = re.sub(r"\\(.)", r"\1", written[1:-1], flags=re.S) if written.startswith('"') else written
    try:
        result = opened(value, open_)
    except Hidden:
        return "NULL"
    return written if result == value else array_element(result)


def _field(written: str, open_: Opener, quoted: re.Pattern[str]) -> str:
    value = re.sub(r'["\\](.)', r"\1", written[1:-1], flags=re.S) if written.startswith('"') else written
    try:
        result = opened(value, open_)
    except Hidden:
        return ""
    if result == value:
        return written
    return '"' + re.sub(r'["\\]', r"\g<0>\g<0>", result) + '"' if quoted.search(result) else result
