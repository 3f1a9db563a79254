"""The options of a COPY statement."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from pglast import ast
from psycopg import sql

from opreplay_database.client.refusal import Refused

Given = dict[str, Any]
"""By its name, each option's text, its list of columns, ALL, or None if it stands alone."""
ALL = ...

_KNOWN = "format freeze delimiter null header quote escape force_quote force_not_null force_null encoding"
_ONLY_FOR_CSV = {"quote", "escape", "force_quote", "force_not_null", "force_null"}
_HEADERS = {"1": "true", "on": "true", "0": "false", "off": "false"}
# After a backslash these have a meaning of their own in the text format.
_NO_TEXT_DELIMITERS = "\\.abcdefghijklmnopqrstuvwxyz0123456789"


def given_options(nodes: Sequence[Any] | None) -> Given:
    given: Given = {}
    for node in nodes or ():
        if node.defname in given:
            raise Refused("an option of COPY is given twice", sqlstate="42601")
        match node.arg:
            case None:
                given[node.defname] = None
            case ast.A_Star():
                given[node.defname] = ALL
            case ast.Boolean(boolval=truth):
                given[node.defname] = "true" if truth else "false"
            case ast.Integer(ival=number):
                given[node.defname] = number
            case ast.String(sval=text) | ast.Float(fval=text):
                given[node.defname] = text
            case names:
                given[node.defname] = [each.sval for each in names]
    return given


def written(given: Given) -> str:
    def argument(value: Any) -> str:
        if isinstance(value, list):
            return column_list(value)
        return "" if value is None else "*" if value is ALL else sql.quote(value)

    options = (f"{sql.Identifier(name).as_string()} {argument(value)}" for name, value in given.items())
    return f" ({', '.join(options)})" if given else ""


def column_list(names: Sequence[str]) -> str:
    return f"({sql.SQL(', ').join(map(sql.Identifier, names)).as_string()})" if names else ""


@dataclass(frozen=True)
class Options:
    format: str
    delimiter: str
    null: str
    quote: str
    escape: str
    header: str
    """It is "true", "false" or "match"."""
    forced: dict[str, frozenset[int]]
    """The positions of the columns that each of the FORCE options names."""

    @classmethod
    def of(cls, given: Given, columns: Sequence[str], *, is_from: bool) -> Self:
        """Checks them as the server does, which does not get those of a COPY FROM that the proxy rewrites."""
        if given.keys() - _KNOWN.split():
            raise Refused("the proxy does not know an option of this COPY", sqlstate="42601")
        format_ = _text(given, "format", "text")
        if format_ not in ("text", "csv", "binary"):
            raise Refused("the format of COPY must be text, csv or binary", sqlstate="22023")
        header = "true" if given.get("header", "") is None else _text(given, "header", "false").lower()
        quote = _text(given, "quote", '"')
        options = cls(
            format_,
            _text(given, "delimiter", "," if format_ == "csv" else "\t"),
            _text(given, "null", "" if format_ == "csv" else "\\N"),
            quote,
            _text(given, "escape", quote),
            _HEADERS.get(header, header),
            {name: _positions(given, name, columns) for name in _ONLY_FOR_CSV if name.startswith("force")},
        )
        options._check(set(given), is_from)
        return options

    def _check(self, given: set[str], is_from: bool) -> None:
        is_csv, is_binary = self.format == "csv", self.format == "binary"
        marks = self.delimiter + (self.quote if is_csv else "")
        for is_wrong, cause, sqlstate in (
            (self.header not in ("true", "false", "match"), "HEADER must be a truth or MATCH", "42601"),
            (is_binary and given & {"delimiter", "null"}, "binary has no DELIMITER or NULL", "42601"),
            (is_binary and self.header != "false", "binary has no HEADER", "0A000"),
            (not is_csv and given & _ONLY_FOR_CSV, "QUOTE, ESCAPE and FORCE are only for CSV", "0A000"),
            (is_from and "force_quote" in given, "FORCE_QUOTE is only for COPY TO", "0A000"),
            (
                any(len(each.encode()) != 1 for each in (self.delimiter, self.quote, self.escape)),
                "DELIMITER, QUOTE and ESCAPE must each be one byte",
                "0A000",
            ),
            ({*"\r\n"} & {*marks, *self.escape, *self.null}, "an option has a line break", "22023"),
            (not is_csv and self.delimiter in _NO_TEXT_DELIMITERS, "that DELIMITER needs CSV", "22023"),
            (is_csv and self.delimiter == self.quote, "DELIMITER and QUOTE must differ", "22023"),
            ({*marks} & {*self.null}, "NULL must not have the DELIMITER or the QUOTE in it", "0A000"),
        ):
            if is_wrong:
                raise Refused(f"the options of COPY are wrong: {cause}", sqlstate=sqlstate)


def _text(given: Given, name: str, default: str) -> str:
    value = given.get(name, default)
    if not isinstance(value, str | int):
        raise Refused(f"the option {name.upper()} of COPY needs a text", sqlstate="42601")
    return str(value)


def _positions(given: Given, name: str, columns: Sequence[str]) -> frozenset[int]:
    named = given.get(name, [])
    if named is not ALL and not isinstance(named, list):
        raise Refused(f"the option {name.upper()} of COPY needs a list of columns", sqlstate="22023")
    if named is not ALL and set(named) - set(columns):
        raise Refused(f"the option {name.upper()} names a column that is not copied", sqlstate="42P10")
    return frozenset(at for at, column in enumerate(columns) if named is ALL or column in named)
