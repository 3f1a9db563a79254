"""Substitution tables, written in the rule file or in a CSV file. Their values may be secrets."""

import re
from collections.abc import Iterator

from opreplay_rules.options import Options, encode_value
from opreplay_runtime.errors import BadInput
from opreplay_runtime.textfiles import Column, CsvOptions, read_table
from opreplay_runtime.types import Type
from opreplay_runtime.values import BadValue

LARGEST_TABLE = 1_000_000
CSV_KEYS = ("delimiter", "decimal", "dates", "header", "encoding")

_CSV_HINT = 'write it as in csv = { header = true, delimiter = ";", decimal = ",", encoding = "cp1252" }'
# The readers of tables name the options of a command, which a rule file spells as keys.
_OPTIONS_AS_KEYS = {
    "--header or --no-header": "header = true or header = false",
    "--decimal": 'decimal = "." or decimal = ","',
    "--dates": 'dates = "dmy" or dates = "mdy"',
    "--delimiter": "the key delimiter",
    "--encoding": "the key encoding",
}
_OPTION = re.compile(f"(?<= )(?:{'|'.join(_OPTIONS_AS_KEYS)})")


def read_substitutions(options: Options, type_: Type) -> dict[bytes, bytes]:
    if ("table" in options) == ("file" in options):
        options.fail(
            "rule", "substitute needs either table or file", 'for example, table = { Boston = "USA" }'
        )
    key = "table" if "table" in options else "file"
    table: dict[bytes, bytes] = {}
    for place, value, replacement in (_written if key == "table" else _from_csv)(options, type_):
        if table.setdefault(_canonical(type_, value), replacement) != replacement:
            raise BadInput(f"{place}: a value is listed twice, with different replacements")
        if len(table) > LARGEST_TABLE:
            options.fail(key, f"the table has more than {LARGEST_TABLE:,} values")
    if not table:
        options.fail(key, "the table is empty", 'to replace every value by one, use rule = "constant"')
    if all(value == _canonical(type_, replacement) for value, replacement in table.items()):
        options.fail(key, "the table replaces each value by itself, which hides nothing")
    return table


def _canonical(type_: Type, value: bytes) -> bytes:
    if not type_.is_decimal:
        return value
    coefficient, scale = int.from_bytes(value[:16], "little", signed=True), value[16]
    while scale and coefficient % 10 == 0:
        coefficient, scale = coefficient // 10, scale - 1
    return coefficient.to_bytes(16, "little", signed=True) + bytes([scale])


def _written(options: Options, type_: Type) -> Iterator[tuple[str, bytes, bytes]]:
    table, place = options.table["table"], options.place("table")
    if not isinstance(table, dict):
        options.fail("table", "table must hold pairs", 'for example, table = { Boston = "USA" }')
    for number, (value, replacement) in enumerate(table.items(), 1):
        try:
            yield place, encode_value(type_, value), encode_value(type_, replacement)
        except BadValue as error:
            options.fail("table", f"pair {number} of the table does not fit {type_}: a value {error}")


def _from_csv(options: Options, type_: Type) -> Iterator[tuple[str, bytes, bytes]]:
    path = options.path(options.text("file"))
    if not path.is_file():
        options.fail("file", f"there is no file {path}", "a path starts from the rule file's folder")
    columns = [
        Column("value", type_, aliases=("from", "original", "old")),
        Column("replacement", type_, aliases=("to", "substitute", "new")),
    ]
    csv = options.child("csv")
    csv.only(CSV_KEYS)
    try:
        for line, (value, replacement) in read_table(path, columns, csv_options(csv)).rows:
            assert value is not None and replacement is not None
            yield f"{path}:{line}", value, replacement
    except BadInput as error:
        raise in_terms_of_keys(error, _CSV_HINT) from None


def in_terms_of_keys(error: BadInput, example: str) -> BadInput:
    """If an option would mend the error, names the rule file's key for it, with an example of its place."""
    cause, hint = (
        _OPTION.sub(lambda found: _OPTIONS_AS_KEYS[found[0]], text) for text in (error.cause, error.hint)
    )
    if (cause, hint) == (error.cause, error.hint) and "UTF-8" not in hint:
        return error
    return BadInput(cause, f"{hint}; {example}".removeprefix("; "))


def csv_options(csv: Options) -> CsvOptions:
    return CsvOptions(
        delimiter=csv.text("delimiter", "") or None,
        decimal=csv.choice("decimal", (".", ",")) if "decimal" in csv else None,
        dates=csv.choice("dates", ("dmy", "mdy")) if "dates" in csv else None,
        header=csv.flag("header") if "header" in csv else None,
        encoding=csv.text("encoding", "") or None,
    )
