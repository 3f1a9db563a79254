"""TPC-H tables from tpchgen-cli, and files of calls made from their rows.

.venv/bin/python ci/tpch.py 1000000 -o calls.jsonl [--family like ...]
"""

import csv
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from itertools import islice, pairwise
from pathlib import Path

import click

from opreplay_runtime.files import atomic_file
from opreplay_runtime.values import Json

Row = dict[str, str]
Labelled = tuple[Json, str]
"""A value and its label."""
PlainCall = tuple[str, *tuple[Labelled, ...]]


def generate(scale: float, folder: Path, tables: Sequence[str] = ()) -> None:
    """Writes TABLE.csv, with a header, for these tables or for all eight."""
    program = Path(sys.executable).with_name("tpchgen-cli")
    chosen = ["--tables", ",".join(tables)] if tables else []
    subprocess.run([program, "csv", "--quiet", "-s", str(scale), "-o", folder, *chosen], check=True)


def queries() -> dict[int, str]:
    """The 22 queries, by number."""
    parts = re.split(r"^-- Q(\d+).*\n", Path(__file__).with_name("tpch_queries.sql").read_text(), flags=re.M)
    return {int(number): text.strip() for number, text in zip(parts[1::2], parts[2::2], strict=True)}


_TABLES = {"l": "lineitem", "o": "orders", "c": "customer"}
ROWS_AT_SCALE_1 = {"lineitem": 5_900_000, "orders": 1_500_000, "customer": 150_000}
# Rounding the scale, and the random number of an order's lines, must not leave too few rows.
_SPARE_SCALE = 0.002


def _constant(value: Json, column: str, role: str = "constant") -> Labelled:
    return value, f"{_TABLES[column[0]]}.{column}:{role}"


def _cell(row: Row, column: str, convert: Callable[[str], Json] = str) -> Labelled:
    return convert(row[column]), f"{_TABLES[column[0]]}.{column}"


def _integers(row: Row, before: Row) -> Iterator[PlainCall]:
    quantity, other = (_cell(each, "l_quantity", int) for each in (row, before))
    part, supplier = _cell(row, "l_partkey", int), _cell(row, "l_suppkey", int)
    yield "int4_lt", quantity, _constant(24, "l_quantity")
    yield "int4_eq", part, _cell(before, "l_partkey", int)
    yield "int4_cmp", quantity, other
    yield "int4_add", quantity, other
    yield "int4_mul", quantity, supplier
    yield "int8_ge", _cell(row, "l_orderkey", int), part


def _amounts(type_: str, convert: Callable[[str], Json], row: Row, before: Row) -> Iterator[PlainCall]:
    price, other = (_cell(each, "l_extendedprice", convert) for each in (row, before))
    discount = _cell(row, "l_discount", convert)
    remaining = convert(str(1 - Decimal(row["l_discount"]))), "=lineitem.l_discount"
    yield f"{type_}_ge", discount, _constant(convert("0.05"), "l_discount")
    yield f"{type_}_lt", price, other
    yield f"{type_}_sub", _constant(convert("1"), "l_discount"), discount
    yield f"{type_}_mul", price, remaining
    yield f"{type_}_add", price, other
    yield f"{type_}_div", price, _cell(row, "l_quantity", convert)


def _dates(row: Row, before: Row) -> Iterator[PlainCall]:
    shipped, received = _cell(row, "l_shipdate"), _cell(row, "l_receiptdate")
    yield "date_le", shipped, _constant("1998-09-02", "l_shipdate")
    yield "date_lt", _cell(row, "l_commitdate"), received
    yield "date_cmp", shipped, _cell(before, "l_shipdate")
    yield "date_sub", received, shipped
    yield "date_extract_year", shipped


def _texts(row: Row, before: Row) -> Iterator[PlainCall]:
    yield "text_eq", _cell(row, "c_mktsegment"), _constant("BUILDING", "c_mktsegment")
    yield "text_cmp", _cell(row, "c_name"), _cell(before, "c_name")
    yield "text_lt", _cell(row, "c_address"), _cell(before, "c_address")
    yield "text_ne", _cell(row, "c_mktsegment"), _cell(before, "c_mktsegment")
    start, count = _constant(1, "c_phone", "position"), _constant(2, "c_phone", "position")
    yield "text_substring", _cell(row, "c_phone"), start, count


def _like(row: Row, before: Row) -> Iterator[PlainCall]:
    yield "text_like", _cell(row, "o_comment"), _constant("%special%requests%", "o_comment", "pattern")


# Each family's table, the number of calls that a row gives, and the calls.
FAMILIES: dict[str, tuple[str, int, Callable[[Row, Row], Iterator[PlainCall]]]] = {
    "integers": ("lineitem", 6, _integers),
    "floats": ("lineitem", 6, lambda row, before: _amounts("float8", float, row, before)),
    "decimals": ("lineitem", 6, lambda row, before: _amounts("decimal", str, row, before)),
    "dates": ("lineitem", 5, _dates),
    "texts": ("customer", 5, _texts),
    "like": ("orders", 1, _like),
}


def family_calls(family: str, count: int) -> Iterator[dict[str, object]]:
    """Calls as `record` reads them. The scale grows with `count`, so that no row is used twice."""
    table, per_row, calls_of = FAMILIES[family]
    with tempfile.TemporaryDirectory() as folder:
        generate(round(count / per_row / ROWS_AT_SCALE_1[table] + _SPARE_SCALE, 3), Path(folder), [table])
        with (Path(folder) / f"{table}.csv").open(newline="") as file:
            calls = (call for before, row in pairwise(csv.DictReader(file)) for call in calls_of(row, before))
            for name, *arguments in islice(calls, count):
                values, labels = zip(*arguments, strict=True)
                yield {"op": name, "args": values, "columns": labels}


def write_calls(path: Path, count: int, families: Sequence[str] = tuple(FAMILIES)) -> None:
    """Writes `count` calls: an equal share of each family, one family after another."""
    with atomic_file(path) as file:
        for at, family in enumerate(families):
            share = len(range(at, count, len(families)))
            file.writelines(f"{json.dumps(call)}\n".encode() for call in family_calls(family, share))


@click.command(help="Write COUNT calls made from TPC-H rows, as JSON Lines.")
@click.argument("count", type=click.IntRange(1))
@click.option("-o", "out", type=click.Path(path_type=Path), required=True)
@click.option("--family", "families", type=click.Choice(list(FAMILIES)), multiple=True, help="Default: all.")
def main(count: int, out: Path, families: tuple[str, ...]) -> None:
    write_calls(out, count, families or tuple(FAMILIES))


if __name__ == "__main__":
    main()
