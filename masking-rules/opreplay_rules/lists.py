"""A column's declared list of values, in the rule file or in a file of its own. It may hold secrets."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from opreplay_rules.options import Options, encode_value
from opreplay_rules.tables import CSV_KEYS, csv_options, in_terms_of_keys
from opreplay_runtime.errors import BadInput
from opreplay_runtime.textfiles import CsvOptions, read_list
from opreplay_runtime.types import Type
from opreplay_runtime.values import BadValue
from opreplay_runtime.wire import Writer

MOST_VALUES = 1_000_000
MOST_BYTES = 64 << 20

_KEYS_HINT = 'write it as in values = { file = "a.csv", decimal = ",", dates = "dmy", encoding = "cp1252" }'
_FORMS = (
    'write values = "names.txt", values = { file = "people.csv", column = "name" } or values = ["A", "B"]'
)


def read_values(options: Options, type_: Type) -> bytes:
    """The distinct values of the key `values`, encoded and sorted, each after its length."""
    given = options.table["values"]
    if isinstance(given, list):
        return _joined(_written(options, type_), options.place("values"))
    if not isinstance(given, str | dict):
        options.fail("values", "values must name a file, or be a list", _FORMS)
    table = options.child("values") if isinstance(given, dict) else replace(options, table={"file": given})
    table.only(("file", "column", *CSV_KEYS))
    if "file" not in table:
        options.fail("values", "values names no file", _FORMS)
    path = table.path(table.text("file"))
    if not path.is_file():
        options.fail("values", f"there is no file {path}", "a path starts from the rule file's folder")
    column = table.text("column") if "column" in table else None
    title = options.keys[-1].rpartition(".")[2].strip("*?") if options.keys else ""
    status = path.stat()
    version = (status.st_ino, status.st_size, status.st_ctime_ns)
    return _from_file(path, version, type_, column, csv_options(table), title)


# The rules are resolved many times in a run: for each label, and for each change that `rules preview` tries.
@functools.lru_cache(maxsize=32)
def _from_file(
    path: Path, _version: tuple[int, ...], type_: Type, column: str | None, csv: CsvOptions, title: str
) -> bytes:
    try:
        return _joined(read_list(path, type_, column, csv, title), str(path))
    except BadInput as error:
        raise in_terms_of_keys(error, _KEYS_HINT) from None


def _written(options: Options, type_: Type) -> Iterator[bytes]:
    for number, value in enumerate(options.items("values"), 1):
        try:
            yield encode_value(type_, value)
        except BadValue as error:
            options.fail("values", f"item {number} of values does not fit {type_}: it {error}")


def _joined(values: Iterable[bytes], place: str) -> bytes:
    distinct: set[bytes] = set()
    size = 0
    for value in values:
        size += len(value) * (value not in distinct)
        distinct.add(value)
        if len(distinct) > MOST_VALUES or size > MOST_BYTES:
            raise BadInput(
                f"{place}: the list has more than {MOST_VALUES:,} values or {MOST_BYTES >> 20} MiB",
                "declare an alphabet, or min and max, in its place",
            )
    if len(distinct) < 2:
        raise BadInput(f"{place}: the list has fewer than two values", "a file has one value on each line")
    writer = Writer()
    for value in sorted(distinct):
        writer.blob(value)
    return bytes(writer)
