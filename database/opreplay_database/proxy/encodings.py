"""The client encodings that the proxy takes: UTF-8, and those with one byte for each character."""

from opreplay_database.client.refusal import Refused

CODECS = {
    "UTF8": "utf-8",
    "SQL_ASCII": "utf-8",
    "KOI8R": "koi8_r",
    "KOI8U": "koi8_u",
    **{f"LATIN{number}": f"latin{number}" for number in range(1, 11)},
    **{f"ISO_8859_{number}": f"iso8859_{number}" for number in range(5, 9)},
    **{f"WIN{number}": f"cp{number}" for number in (866, 874, *range(1250, 1259))},
}
"""Python's names by PostgreSQL's. For each, the two agree on every byte."""


def python_encoding(name: str) -> str:
    """Every encoding has ASCII, so a session with an unsupported one can be told so, and change it."""
    return CODECS.get(name, "ascii")


def require_encoding(name: str) -> None:
    if name not in CODECS:
        raise Refused(f"the proxy does not support the client encoding {name}", "set client_encoding to UTF8")


def decoded(data: bytes, codec: str) -> str:
    if b"\0" not in data:
        try:
            return data.decode(codec)
        except UnicodeError:
            pass
    # In an encoding of single bytes each is valid, but some stand for no character.
    sqlstate = "22021" if codec == "utf-8" or b"\0" in data else "22P05"
    raise Refused("a value is not valid in the connection's encoding", sqlstate=sqlstate)
