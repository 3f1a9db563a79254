"""`opreplay sql`."""

import io
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import click
import psycopg

from opreplay.commands._csv import csv_options
from opreplay_database.client import Connection, connect, statements
from opreplay_database.client.connection import Cursor
from opreplay_database.client.refusal import Refused, server_error
from opreplay_database.client.spelling import csv_line
from opreplay_runtime.errors import CheckFailed, OpreplayError
from opreplay_runtime.terminal import count, print_table, printable, say
from opreplay_runtime.textfiles import CsvOptions, read_text

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("folder", metavar="DIR|ADDRESS")
@click.option("--key", type=_PATH, required=True, help="The owner's key.")
@click.option("-c", "text", metavar="SQL", help="Run this. Other users can see it in the list of processes.")
@click.option("-f", "file", type=_PATH, help="Run this file.")
@click.option(
    "--load", type=(str, _PATH), multiple=True, metavar="TABLE FILE", help="Add a CSV file's rows to a table."
)
@click.option("--csv", "form", flag_value="csv", help="Print results as CSV, exactly.")
@click.option(
    "--spreadsheet", "form", flag_value="spreadsheet", help="As CSV, with ' before what looks like a formula."
)
@click.option("--json", "form", flag_value="json", help="Print each row as a JSON object of strings.")
@click.option("--dry-run", is_flag=True, help="Print the SQL that would be sent.")
@click.option("--verbatim", is_flag=True, help="Send the SQL unchanged: the server sees every constant.")
@csv_options
def command(
    folder: str,
    key: Path,
    text: str | None,
    file: Path | None,
    load: tuple[tuple[str, Path], ...],
    form: str | None,
    dry_run: bool,
    verbatim: bool,
    csv_options: CsvOptions,
) -> None:
    """Run SQL with encrypted constants and decrypted results.

    ADDRESS is the libpq address of a server that exists already.
    With none of -c, -f and --load, it reads standard input. It stops at the first statement that fails.
    """
    if (text is not None) + (file is not None) + bool(load) > 1:
        raise click.UsageError("give only one of -c, -f and --load")
    if dry_run and (load or verbatim):
        raise click.UsageError("--dry-run goes with neither --load nor --verbatim")
    if text is None and not load and (file or not sys.stdin.isatty()):
        text = read_text(file or Path("/dev/stdin"), csv_options.encoding)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # results are data, whatever the locale
    try:
        with connect(folder, key) as connection:
            connection.raw.add_notice_handler(lambda note: say(f"{note.severity}: {note.message_primary}"))

            def run(script: str) -> None:
                if dry_run:
                    click.echo("".join(f"{each};\n" for each in connection.rewrite(script)), nl=False)
                    return
                for cursor in (
                    _verbatim(connection, script) if verbatim else _results(connection, script, file)
                ):
                    _print(connection, cursor, form)

            for table, path in load:
                rows, omitted = connection.load(table, path, csv_options)
                defaults = f", with defaults for {', '.join(omitted)}" if omitted else ""
                say(f"loaded {count(rows, 'row')} into {table}{defaults}")
            if text is not None:
                run(text)
            elif not load:
                _prompt(run)
    except psycopg.Error as error:
        raise server_error(error) from None


def _results(connection: Connection, script: str, file: Path | None) -> Iterator[Cursor]:
    parsed = connection.parse(script)
    for statement in parsed:
        where = f"{file}:{statement.line}" if file else f"line {statement.line}" if len(parsed) > 1 else ""
        try:
            yield connection.run(statement)
        except psycopg.Error as error:
            raise server_error(error, where) from None
        except Refused as refusal:
            raise CheckFailed(f"{where}: {refusal}" if where else str(refusal), refusal.hint) from None


def _verbatim(connection: Connection, script: str) -> Iterator[Cursor]:
    cursor = connection.raw.execute(script.encode(errors="surrogateescape"))
    yield cursor
    while cursor.nextset():
        yield cursor


def _print(connection: Connection, cursor: Cursor, form: str | None) -> None:
    if cursor.description is None:
        say(cursor.statusmessage or "")
        return
    names = [column.name for column in cursor.description]
    rows = connection.text_rows(cursor)
    if form == "json":
        keys = [name if name not in names[:at] else f"{name}_{at + 1}" for at, name in enumerate(names)]
        for row in rows:
            print(json.dumps(dict(zip(keys, row, strict=True))))
    elif form:
        for cells in chain[Sequence[str | None]]([names], rows):
            line = csv_line(cells, for_spreadsheet=form == "spreadsheet")
            print(printable(line, keep_lines=True) if sys.stdout.isatty() else line)
    else:
        print_table(names, ([cell or "" for cell in row] for row in rows))
        say(f"({count(cursor.rowcount, 'row')})")


def _prompt(run: Callable[[str], None]) -> None:
    """Keeps no history, since what is typed holds secrets."""
    say("End each statement with a semicolon, and leave with Ctrl-D.")
    script = ""
    while True:
        try:
            script += input("  -> " if script.strip() else "sql> ") + "\n"
            if statements.is_complete(script):
                whole, script = script, ""
                run(whole)
        except (OpreplayError, psycopg.Error) as raised:
            error = raised if isinstance(raised, OpreplayError) else server_error(raised)
            say(f"error: {error.cause}" + (f"\nhint: {error.hint}" if error.hint else ""))
        except KeyboardInterrupt:
            script = ""
            say("")
        except EOFError:
            if script.strip():
                say("warning: the last lines did not end with a semicolon, and were not run.")
            return
