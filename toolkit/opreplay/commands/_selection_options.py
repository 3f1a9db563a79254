"""The options that select calls. A decorator adds them, and passes them on as one `selection`."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

import click

from opreplay.commands._values import moment
from opreplay_runtime.selection import BaseSelection, parse_outcome, parse_span

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


def _repeatable(flag: str, field: str, metavar: str, text: str, parse: Any = str) -> Decorator:
    return click.option(flag, field, metavar=metavar, multiple=True, type=parse, help=text)


_ONLY_OUTCOME = "Only this recorded outcome, such as ok, overflow or hang; or: fault, error, disagree."
_FAILING_OUTCOME = "Also count this error status as a failure, such as overflow; or: error."

_OF_ANY_LOG = (
    _repeatable("--op", "operators", "PATTERN", "Only calls of these operators; * and ? match."),
    _repeatable("--column", "columns", "PATTERN", "Only calls with an argument from these columns."),
    _repeatable("--call", "positions", "N[-M]", "Only the calls at these positions.", parse_span),
)

_OF_A_RECORDED_LOG = (
    click.option(
        "--since",
        metavar="TIME",
        type=moment,
        help="Only calls from this time on (ISO 8601; local unless it has a zone).",
    ),
    click.option("--until", metavar="TIME", type=moment, help="Only calls before this time."),
    _repeatable("--query", "queries", "ID", "Only the calls of this recorded query.", click.IntRange(1)),
)


def selection_options(
    kind: type[BaseSelection], more: Sequence[Decorator], outcome_help: str = _ONLY_OUTCOME
) -> Decorator:
    """`more` has an option for each field that `kind` adds to its base."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def selecting(**options: Any) -> Any:
            selection = kind(**{field.name: options.pop(field.name) for field in fields(kind)})
            return command(selection=selection, **options)

        decorated: Command = selecting
        outcome = _repeatable("--outcome", "outcomes", "NAME", outcome_help, parse_outcome)
        for option in reversed((*_OF_ANY_LOG, outcome, *more)):
            decorated = option(decorated)
        return decorated

    return decorate


def recorded_selection_options(command: Command, outcome_help: str = _ONLY_OUTCOME) -> Command:
    """For the owner's commands, which read a recorded log."""
    # Not at the top, because the DBA's commands must load without a solver or a cipher.
    from opreplay.anonymize import Selection

    return selection_options(Selection, _OF_A_RECORDED_LOG, outcome_help)(command)


def failure_selection_options(command: Command) -> Command:
    """For `diagnose`, where the outcomes are not a filter but further failures."""
    return recorded_selection_options(command, _FAILING_OUTCOME)
