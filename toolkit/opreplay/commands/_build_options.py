"""The options of every command that builds sources."""

import functools
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from opreplay_engines.options import BuildOptions

_PATH = click.Path(path_type=Path)
_OPTIONS = (
    ("-I", "include_dirs", "DIR", _PATH, "Search this folder for headers."),
    ("-D", "defines", "NAME[=VALUE]", str, "Define a macro."),
    ("--include", "includes", "FILE", _PATH, "Read this header before each source."),
    (
        "--export",
        "exports",
        "FUNCTION",
        str,
        "Make a plain function an operator; also 'FUNCTION(ROLE, ...) -> ROLE'.",
    ),
    ("--sql", "sql", "FILE", _PATH, "Make operators of the C functions in an extension's script."),
)


def build_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command gets them as one argument, `options`."""

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        options = BuildOptions(**{field.name: given.pop(field.name) for field in fields(BuildOptions)})
        command(options=options, **given)

    for flag, name, metavar, kind, meaning in reversed(_OPTIONS):
        click.option(flag, name, metavar=metavar, type=kind, multiple=True, help=meaning)(with_options)
    return with_options
