"""An extension twice: as a pack, and loaded into a real PostgreSQL."""

import contextlib
import re
import subprocess
import tempfile
from pathlib import Path

import psycopg
from psycopg import pq, sql

from opreplay.build import build_pack
from opreplay_database.installation import program
from opreplay_engines.adapters.sql.names import operator_names
from opreplay_engines.adapters.sql.script import read_scripts
from opreplay_engines.adapters.sql.server import Server
from opreplay_engines.options import BuildOptions
from opreplay_engines.toolchain import clang
from opreplay_runtime.statuses import STATUS_ROWS
from opreplay_runtime.values import decode, encode
from support.cli import ROOT
from support.native import call
from support.plain_postgres import plain_postgres

FOLDER = ROOT / "tests" / "extensions"
_SQLSTATES = {row.name: row.sqlstate for row in STATUS_ROWS}


def extension_pack(sources, scripts, out):
    return build_pack(sources, out, BuildOptions(sql=tuple(scripts)))


def declared(scripts):
    """The function behind each operator's name."""
    functions = read_scripts(Path(), scripts, Server.installed().version).functions
    return operator_names([each for each in functions if each.language == "c"])


@contextlib.contextmanager
def loaded(sources, scripts):
    """Yields a connection to a server that has the extension."""
    with tempfile.TemporaryDirectory() as folder, plain_postgres(program("initdb").parent) as address:
        Path(folder).chmod(0o755)  # The server may run as another user.
        flags = ["-shared", "-fPIC", "-fwrapv", "-D_GNU_SOURCE", f"-I{Server.installed().headers}"]
        subprocess.run([clang(), *flags, *sources, "-o", f"{folder}/library.so"], check=True)
        with psycopg.connect(address, autocommit=True, options="-c TimeZone=UTC") as connection:
            for script in scripts:
                text = re.sub(r"(?m)^\\echo.*", "", script.read_text())
                connection.execute(text.replace("MODULE_PATHNAME", f"{folder}/library.so"))
            yield connection


def pack_answer(pack, name, values):
    """("ok", the result), ("null", None), ("error", the SQLSTATE) or (a fault, its line)."""
    called = call(pack, name, *values)
    if called.outcome in ("ok", "null"):
        return called.outcome, called.result
    return (
        ("error", _SQLSTATES[called.outcome])
        if called.outcome in _SQLSTATES
        else (called.outcome, called.line)
    )


def server_answer(connection, function, operator, values):
    """The same from the server, where `function` is the operator's SqlFunction."""
    types = [argument.type for argument in operator.arguments]
    passed = [_sent(*each) for each in zip(function.argument_types, types, values, strict=True)]
    casts = [f"${at}::{_quoted(each)}" for at, each in enumerate(function.argument_types, 1)]
    query = f"SELECT {_quoted(function)}({', '.join(casts)})".encode()
    format_ = _format(function.result, operator.result)
    done = connection.pgconn.exec_params(
        query, [each for each, _ in passed], None, [each for _, each in passed], format_
    )
    if done.status != pq.ExecStatus.TUPLES_OK:
        return "error", done.error_field(pq.DiagnosticField.SQLSTATE).decode()
    if (result := done.get_value(0, 0)) is None:
        return "null", None
    if operator.result.is_decimal:
        return "ok", result.decode()
    return "ok", decode(operator.result, result if operator.result.is_bytes else result[::-1])


def _quoted(named):
    words = ["pg_catalog", named] if isinstance(named, str) else [named.schema, named.name]
    return sql.Identifier(*words).as_string()


def _format(sql_type, type_):
    is_spelled = type_.is_decimal or (type_.varies_in_length and sql_type not in ("bytea", "text"))
    return pq.Format.TEXT if is_spelled else pq.Format.BINARY


def _sent(sql_type, type_, value):
    """The server's binary form of a number is ours, with the bytes in the other order."""
    if type_.is_decimal:
        return value.encode(), pq.Format.TEXT
    encoded = encode(type_, value)
    return encoded if type_.is_bytes else encoded[::-1], _format(sql_type, type_)
