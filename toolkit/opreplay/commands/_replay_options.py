"""The arguments that `show`, `run`, `debug` and gdb's `opreplay calls` have in common."""

import functools
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from opreplay_replay.workbench.runner import EVERYTHING, Selection
from opreplay_runtime.outcomes import SELECTABLE
from opreplay_runtime.selection import parse_span as span

Command = Callable[..., Any]
PATH = click.Path(path_type=Path)

log_argument = click.argument("log", metavar="OUT", type=PATH)
ops_option = click.option("--ops", metavar="PACK", type=PATH, help="The pack. A bundle has its own.")
reference_option = click.option(
    "--reference", metavar="PACK", type=PATH, help="A pack that gives the right results."
)


_FILTERS = (
    click.option("--op", "operators", metavar="PATTERN", multiple=True, help="Only these operators."),
    click.option(
        "--column", "columns", metavar="PATTERN", multiple=True, help="Only calls on these columns."
    ),
    click.option(
        "--outcome",
        "outcomes",
        metavar="NAME",
        multiple=True,
        type=click.Choice(SELECTABLE, case_sensitive=False),
        help="Only this recorded outcome, such as ok, overflow or hang; or any error, or any fault.",
    ),
    click.option(
        "--path", "paths", metavar="NAME", multiple=True, help="Only this path, as `show` names it."
    ),
    click.option("--failing", is_flag=True, help="Only calls recorded with a fault or a wrong result."),
    click.option(
        "--call", "positions", metavar="N[-M]", multiple=True, type=span, help="Only these positions."
    ),
    click.option("--limit", metavar="N", type=click.IntRange(1), default=EVERYTHING, help="At most N calls."),
)


def selection_options(command: Command) -> Command:
    """Adds the filters, and passes them on as one `selection`."""

    @functools.wraps(command)
    def selecting(**options: Any) -> Any:
        selection = Selection(**{field.name: options.pop(field.name) for field in fields(Selection)})
        return command(selection=selection, **options)

    decorated: Command = selecting
    for option in reversed(_FILTERS):
        decorated = option(decorated)
    return decorated
