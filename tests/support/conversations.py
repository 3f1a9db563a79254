"""What fuzzing the proxy starts from: sessions that use every message, and every type in both formats.

A seed separates its messages by a mark in place of their lengths, so that a mutation seldom spoils the framing.
"""

import contextlib
import re
import socket
import struct

from opreplay_database.client import connect, reading
from opreplay_database.client.style import Style
from opreplay_database.proxy import formats, messages, startup
from opreplay_database.proxy.messages import BINARY, TEXT, Bind, Execute, Parse, Target
from opreplay_database.proxy.startup import Startup
from opreplay_database.sql_types import SQL_TYPES
from opreplay_database.viewers import granting
from opreplay_database.viewers.passwords import set_password
from support.logs import KEY

LOGIN = Startup("fuzzer", {b"database": b"opreplay", b"options": b"-c statement_timeout=2s"})
_CLERK = Startup("clerk", LOGIN.settings).write()
STARTS = (
    _CLERK,
    startup.packet(startup.GSS_REQUEST) + startup.packet(startup.TLS_REQUEST) + _CLERK,
    startup.packet(startup.VERSION + 2, b"user\0clerk\0_pq_.x\0y\0replication\0off\0\0"),
    startup.packet(startup.CANCEL, bytes(8)),
)

_MARK = b"\xfe\xfd"
_TEXTS = {
    "bool": "true",
    "bytea": "\\x00ff",
    "date": "2024-02-29",
    "decimal": "-12.50",
    "float4": "1.5e3",
    "text": 'a "é"',
    "timestamp": "Jan 8 1999 04:05:06.7",
    "timestamptz": "2024-03-31 02:30:00+02",
    "uuid": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
}


def prepare(cluster):
    """The role may change the table's rows, but not the table."""
    set_password(cluster, KEY, LOGIN.role, b"right")
    with connect(cluster.folder, KEY) as owner:
        owner.execute(
            f"CREATE TABLE fuzzed (id int, {', '.join(f'c_{each} enc_{each}' for each in SQL_TYPES)})"
        )
        owner.execute(f"GRANT SELECT, INSERT, UPDATE, DELETE ON fuzzed TO {LOGIN.role}")
        owner.execute("INSERT INTO fuzzed (id, c_int4, c_text) VALUES (1, 7, 'seven'), (2, 8, 'eight')")
        granting.grant(cluster, KEY, owner.raw, LOGIN.role, ["fuzzed.*"])


def first_answer(proof):
    return messages.message(b"p", proof.mechanism + b"\0" + len(proof.first).to_bytes(4) + proof.first)


def forms_of(type_):
    """A value in text and in binary, and then an array of it in both."""
    text = _TEXTS.get(str(type_), "7")
    binary = formats.writer(type_, BINARY, Style())(reading.read(text, type_, Style()))
    quoted = re.sub(r'["\\]', r"\\\g<0>", text)
    header = struct.pack("!5i", 1, 1, formats.twin(type_).oid, 2, 1)
    return (
        text.encode(),
        binary,
        f'{{"{quoted}",NULL}}'.encode(),
        header + messages.values([binary, None])[2:],
    )


def _query(text):
    return messages.query(text.encode())


def _run(text, format_=TEXT, *values, types=()):
    bind = Bind(b"", b"s", [format_] * len(values), values, [format_])
    return [
        *(Parse(b"s", text.encode(), types).write(), Target(False, b"s").describe(), bind.write()),
        *(Target(True, b"").describe(), Execute(b"", 1).write(), messages.FLUSH, Execute(b"").write()),
        *(Target(False, b"s").close(), messages.SYNC),
    ]


def _copy(options, data, end=b"c"):
    pieces = [messages.message(b"d", piece) for piece in (data[:7], data[7:])]
    statement = f"COPY fuzzed (id, c_int4, c_text) FROM STDIN {options}"
    return [_query(statement), *pieces, messages.message(end, b"" if end == b"c" else b"no\0")]


def _sessions():
    for type_ in SQL_TYPES:
        forms, column = forms_of(type_), f"c_{type_}"
        for format_ in (TEXT, BINARY):
            insert = f"INSERT INTO fuzzed ({column}) VALUES ($1) RETURNING {column}, ARRAY[{column}]"
            search = f"SELECT fuzzed FROM fuzzed WHERE {column} = ANY($1)"
            declared = (formats.twin(type_).oid,) * format_
            yield _run(insert, format_, forms[format_], types=declared) + _run(
                search, format_, forms[2 + format_]
            )
    row = messages.values([(3).to_bytes(4), (9).to_bytes(4), b"nine"])
    yield _copy("", b"3\t9\tni\\x6ee\\n\n4\t\\N\t\n\\.\n")
    yield _copy("(FORMAT csv, HEADER, NULL 'x', DELIMITER ';')", b'id;a;b\r\n3;x;"a""\nb"\r\n')
    yield _copy("(FORMAT binary)", b"PGCOPY\n\xff\r\n\0" + bytes(8) + row + b"\xff\xff")
    yield _copy("", b"3\t9\tnine\n", end=b"f")
    yield [_query(f"COPY fuzzed TO STDOUT (FORMAT {each})") for each in ("text", "csv", "binary")]
    yield _run("COPY (SELECT c_text FROM fuzzed) TO STDOUT") + _run("COPY fuzzed (c_int4) FROM STDIN")
    cursor = "DECLARE c CURSOR FOR SELECT c_text || 'x', c_int4 + 1 FROM fuzzed WHERE c_text LIKE 's%'"
    yield [_query(f"{cursor}; FETCH 1 c"), Execute(b"c").write(), messages.SYNC, _query("DEALLOCATE ALL")]
    settings = "SET client_encoding = LATIN1; SET DateStyle = German; SET TimeZone = 'Asia/Tokyo'"
    yield [
        _query(settings),
        *_run("SELECT * FROM fuzzed WHERE c_date < $1 LIMIT $2", TEXT, b"1.2.2003", b"5"),
    ]
    yield [
        _query("ROLLBACK"),
        _query("SELECT 1; SELECT 1 / 0"),
        _query(""),
        messages.message(b"F", bytes(10)),
    ]


def seeds():
    """Nothing in them is committed, so the table stays small."""
    for requests in _sessions():
        yield _MARK.join(request[:1] + request[5:] for request in (_query("BEGIN"), *requests))


def framed(seed):
    return b"".join(messages.message(part[:1], part[1:]) for part in seed.split(_MARK) if part)


def talk(connected, data):
    """Sends all, and returns all that is answered until the other side hangs up."""
    answers = b""
    with contextlib.suppress(ConnectionError):
        connected.sendall(data + messages.message(b"X"))
        connected.shutdown(socket.SHUT_WR)
    with contextlib.suppress(ConnectionError):
        while more := connected.recv(1 << 16):
            answers += more
    return answers


def faults(answers):
    """The errors with which the proxy has admitted an unexpected exception, or has lost track of the server."""
    return re.findall(rb"\0M(the proxy has failed[^\0]*|the server has sent an answer to nothing)", answers)
