"""The `proxy` command in a process of its own, and a client that speaks the protocol message by message."""

import contextlib
import socket
import struct
import subprocess
import sys

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from opreplay_database.proxy import messages, startup


@contextlib.contextmanager
def proxy(folder, key_file, *options, **popen):
    """Yields the address that it prints."""
    with proxy_process(folder, key_file, *options, **popen) as (_, address):
        yield address


@contextlib.contextmanager
def proxy_process(folder, key_file, *options, **popen):
    command = [sys.executable, "-m", "opreplay", "proxy", folder, "--key", key_file, *options]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True, **popen) as process:
        try:
            address = process.stdout.readline().strip()
            assert address, "the proxy has not started"
            yield process, address
        finally:
            process.terminate()


def who(address, **options):
    with psycopg.connect(address, **options) as connection:
        return connection.execute("SELECT session_user").fetchone()[0]


def refusal(address, **options):
    with pytest.raises(psycopg.OperationalError) as raised:
        who(address, **options)
    return str(raised.value).partition("FATAL:")[2].partition("Multiple connection")[0].strip()


def dial(address):
    options = conninfo_to_dict(address)
    if not options["host"].startswith("/"):
        return socket.create_connection((options["host"], options["port"]), timeout=60)
    connected = socket.socket(socket.AF_UNIX)
    connected.settimeout(60)
    connected.connect(f"{options['host']}/.s.PGSQL.{options['port']}")
    return connected


def fatal(connected):
    kind, body = startup.read_message(connected)
    assert kind == b"E"
    return messages.read_fields(body)[b"M"].decode()


class Wire:
    """A connection to a Unix socket that asks for no password."""

    def __init__(self, address):
        options = conninfo_to_dict(address)
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(60)
        self.socket.connect(f"{options['host']}/.s.PGSQL.{options.get('port', 5432)}")
        self._file = self.socket.makefile("rb")
        body = f"user\0{options['user']}\0database\0{options['dbname']}\0\0".encode()
        self.socket.sendall(struct.pack("!II", len(body) + 8, 3 << 16) + body)
        self.greeting = self.answers()

    def exchange(self, *requests, readies=1):
        self.socket.sendall(b"".join(requests))
        return [message for _ in range(readies) for message in self.answers()]

    def answers(self):
        """Up to the next ReadyForQuery, or the end of the connection."""
        found = []
        while header := self._file.read(5):
            found.append(messages.Message(header[:1], self._file.read(int.from_bytes(header[1:]) - 4)))
            if found[-1].kind == b"Z":
                break
        return found

    def close(self):
        self._file.close()
        self.socket.close()
