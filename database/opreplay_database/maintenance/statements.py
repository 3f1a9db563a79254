"""Recorded statements as lines that psql can run."""

from pglast import parse_sql
from pglast.parser import ParseError, scan

from opreplay_runtime.terminal import printable


def one_line(text: str) -> str:
    """The same SQL without comments, line breaks or control characters. It ends in a semicolon."""
    words: list[str] = []
    end = 0
    try:
        for token in scan(text):
            if token.name not in ("SQL_COMMENT", "C_COMMENT"):
                space = " " if words and token.start > end else ""
                end = token.end + 1
                words.append(space + _escaped(text[token.start : end]))
    except (ParseError, ValueError, AttributeError):
        words = []
    line = "".join(words).rstrip("; ")
    return f"{line};" if line else f"-- {printable(text)}"


def has_parameters(text: str) -> bool:
    try:
        return any(token.name == "PARAM" for token in scan(text))
    except ParseError:
        return False


def _escaped(token: str) -> str:
    if token.isprintable():
        return token
    value = parse_sql(f"SELECT {token}")[0].stmt.targetList[0].val
    quote, content = ('"', value.fields[0].sval) if hasattr(value, "fields") else ("'", value.val.sval)
    spelled = (c if c.isprintable() and c not in (quote, "\\") else f"\\+{ord(c):06X}" for c in content)
    return f"U&{quote}{''.join(spelled)}{quote}"
