"""The options of every command that reads a CSV file."""

import functools
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import click

from opreplay_runtime.textfiles import CsvOptions

_OPTIONS = (
    click.option("--delimiter", metavar="CHAR", help="CSV: the character between cells, or `tab`."),
    click.option("--decimal", type=click.Choice([".", ","]), help="CSV: the decimal mark."),
    click.option("--dates", type=click.Choice(["dmy", "mdy"]), help="CSV: the order in 01/02/2024."),
    click.option("--header/--no-header", default=None, help="CSV: whether the first row is a header."),
    click.option("--null", metavar="TEXT", help="CSV: the unquoted cell that means NULL."),
    click.option("--encoding", metavar="NAME", help="The file's encoding, if it is not Unicode."),
)


def csv_options(function: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes them to the command as one argument, `csv_options`."""

    @functools.wraps(function)
    def gather(**arguments: Any) -> None:
        given = {field.name: arguments.pop(field.name) for field in fields(CsvOptions)}
        if given["delimiter"] in ("tab", "\\t"):
            given["delimiter"] = "\t"
        function(csv_options=CsvOptions(**given), **arguments)

    decorated: Callable[..., None] = gather
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
