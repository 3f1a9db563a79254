"""TPC-C's tables and their first rows, by clause 4.3 of its specification."""

import string
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

import psycopg
from psycopg import sql

SCHEMA = Path(__file__).with_name("tpcc_schema.sql").read_text()
PLAIN_SCHEMA = SCHEMA.replace("enc_text", "varchar").replace("enc_", "")
DISTRICTS = range(1, 11)
LOADED_AT = "2026-01-01 00:00:00"

_SYLLABLES = ("BAR", "OUGHT", "ABLE", "PRI", "PRES", "ESE", "ANTI", "CALLY", "ATION", "EING")
# The specification lets this offset of its skewed numbers be any constant.
_SKEW_OFFSET = 123

Row = tuple[object, ...]


class Scale(NamedTuple):
    """The defaults are the specification's. Tests take fewer items and customers."""

    warehouses: int
    items: int = 100_000
    customers: int = 3000
    """In each district, which also has as many orders."""

    @property
    def last_names(self) -> int:
        return self.customers // 3


class Dice(Random):
    def skewed(self, spread: int, low: int, high: int) -> int:
        """The specification's NURand."""
        mixed = self.randint(0, spread) | self.randint(low, high)
        return (mixed + _SKEW_OFFSET) % (high - low + 1) + low

    def text(self, shortest: int, longest: int, alphabet: str = string.ascii_letters + string.digits) -> str:
        return "".join(self.choices(alphabet, k=self.randint(shortest, longest)))

    def amount(self, low: int, high: int, places: int = 2) -> str:
        """The bounds count in its last place."""
        return f"{self.randint(low, high) / 10**places:.{places}f}"

    def address(self) -> Row:
        lines = (self.text(10, 20) for _ in range(3))
        return (*lines, self.text(2, 2, string.ascii_uppercase), self.text(4, 4, string.digits) + "11111")

    def description(self) -> str:
        text = self.text(26, 50)
        at = self.randrange(len(text) - 8)
        return f"{text[:at]}ORIGINAL{text[at + 8 :]}" if self.random() < 0.1 else text


def last_name(number: int) -> str:
    return "".join(_SYLLABLES[int(digit)] for digit in f"{number:03}")


def load(address: str, schema: str, scale: Scale) -> None:
    """The rows are the same each time."""
    dice = Dice(0)
    with psycopg.connect(address, autocommit=True) as connection:

        def copy(table: str, rows: Iterator[Row] | list[Row]) -> None:
            with connection.cursor().copy(
                sql.SQL("COPY {} FROM STDIN").format(sql.Identifier(table))
            ) as sink:
                for row in rows:
                    sink.write_row(row)

        connection.execute(schema.encode())
        copy("item", _items(dice, scale))
        for warehouse in range(1, scale.warehouses + 1):
            copy("stock", _stock(dice, scale, warehouse))
            for table, rows in _warehouse(dice, scale, warehouse):
                copy(table, rows)
        connection.execute("VACUUM ANALYZE")


def _items(dice: Dice, scale: Scale) -> Iterator[Row]:
    for item in range(1, scale.items + 1):
        yield item, dice.randint(1, 10_000), dice.text(14, 24), dice.amount(100, 10_000), dice.description()


def _stock(dice: Dice, scale: Scale, warehouse: int) -> Iterator[Row]:
    for item in range(1, scale.items + 1):
        notes = (dice.text(24, 24) for _ in DISTRICTS)
        yield warehouse, item, dice.randint(10, 100), *notes, 0, 0, 0, dice.description()


def _warehouse(dice: Dice, scale: Scale, warehouse: int) -> Iterator[tuple[str, list[Row]]]:
    def place(*key: int) -> Row:
        return *key, dice.text(6, 10), *dice.address(), dice.amount(0, 2000, 4)

    # Each customer has paid 10.00.
    paid = 10 * scale.customers
    yield "warehouse", [(*place(warehouse), paid * len(DISTRICTS))]
    for district in DISTRICTS:
        key, customers = (warehouse, district), range(1, scale.customers + 1)
        yield "district", [(*place(*key), paid, scale.customers + 1)]
        yield "customer", [(*key, each, *_customer(dice, scale, each)) for each in customers]
        yield "history", [(*key, each, *key, LOADED_AT, 10, dice.text(12, 24)) for each in customers]
        yield from _orders(dice, scale, warehouse, district)


def _customer(dice: Dice, scale: Scale, number: int) -> Row:
    name = number - 1 if number <= scale.last_names else dice.skewed(255, 0, scale.last_names - 1)
    person = dice.text(8, 16), "OE", last_name(name), *dice.address(), dice.text(16, 16, string.digits)
    credit = "BC" if dice.random() < 0.1 else "GC"
    return *person, LOADED_AT, credit, 50_000, dice.amount(0, 5000, 4), -10, 10, 1, 0, dice.text(300, 500)


def _orders(dice: Dice, scale: Scale, warehouse: int, district: int) -> Iterator[tuple[str, list[Row]]]:
    orders: list[Row] = []
    lines: list[Row] = []
    waiting: list[Row] = []
    for number, customer in enumerate(dice.sample(range(1, scale.customers + 1), scale.customers), 1):
        key, count = (warehouse, district, number), dice.randint(5, 15)
        is_delivered = number <= scale.customers * 7 // 10
        orders.append((*key, customer, LOADED_AT, dice.randint(1, 10) if is_delivered else None, count, True))
        for line in range(1, count + 1):
            delivery, amount = (LOADED_AT, "0") if is_delivered else (None, dice.amount(1, 999_999))
            item = dice.randint(1, scale.items)
            lines.append((*key, line, item, warehouse, delivery, 5, amount, dice.text(24, 24)))
        if not is_delivered:
            waiting.append(key)
    yield from (("orders", orders), ("order_line", lines), ("new_order", waiting))
