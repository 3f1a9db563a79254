"""Fuzzes the proxy under atheris (`pip install atheris`). Inputs that crash it are saved in build/fuzz.

PYTHONPATH=tests .venv/bin/python -P tests/fuzz/proxy.py TARGET SECONDS

login      the startup and SCRAM, with an application and with a server
messages   the framing, and the reader of each message
values     parameters of every type, in text and binary, alone and in arrays
copy       the data of COPY FROM, which must be read alike wherever it is cut
session    whole sessions with COPY, against a cluster that it starts
"""

import contextlib
import functools
import os
import socket
import subprocess
import sys
import tempfile
import threading
from hashlib import sha256
from pathlib import Path
from types import SimpleNamespace

import atheris

with atheris.instrument_imports(include=["opreplay_database"]):
    from fuzz.workbench import BUILD
    from opreplay.build import build_pack
    from opreplay_database import scram
    from opreplay_database.client import reading
    from opreplay_database.client.catalog import Attribute
    from opreplay_database.client.refusal import Refused
    from opreplay_database.client.style import Style
    from opreplay_database.proxy import formats, messages, server_login, session, startup
    from opreplay_database.proxy.copying.incoming import Incoming
    from opreplay_database.proxy.copying.statements import Copy
    from opreplay_database.proxy.door import Door, Left
    from opreplay_database.proxy.messages import Bind, Execute, Fatal, Parse, Target
    from opreplay_database.proxy.peer import FROM_APPLICATION, HungUp, Peer
    from opreplay_database.proxy.startup import Startup
    from opreplay_database.proxy.upstream import Upstream
    from opreplay_database.sql_types import SQL_TYPES
    from opreplay_runtime.types import Type
    from support import conversations
    from support.clusters import running
    from support.logs import KEY

SALT = bytes(scram.SALT_SIZE)
KEYS = scram.Keys.of(b"right", SALT, scram.ITERATIONS)
VERIFIER = scram.Verifier(scram.ITERATIONS, SALT, KEYS.stored, KEYS.server)
COPIED = (Attribute("id", "plain", 23), Attribute("a", Type.INT4), Attribute("b", Type.TEXT))
STYLES = (
    Style(),
    Style("LATIN1", "Europe/Paris", "German, DMY", "sql_standard", "-2", "escape"),
    Style("SJIS"),
)


class Recording:
    """Stands for a socket on which these bytes arrive."""

    def __init__(self, data):
        self._data = data

    def recv(self, size):
        taken, self._data = self._data[:size], self._data[size:]
        return taken

    def sendall(self, *_):
        pass

    setblocking = setsockopt = close = sendall


class OpenDoor(Door):
    def _require_accepted(self, role, verifier):
        pass


def login_seeds():
    proof = scram.Proof(KEYS, None, [scram.MECHANISM])
    challenge = scram.Challenge(VERIFIER, None, proof.mechanism, proof.first)
    answer, signature = proof.answer(challenge.text)
    for start in conversations.STARTS:
        yield b"\0" + start + conversations.first_answer(proof) + messages.message(b"p", answer)
    steps = ((startup.SASL, scram.MECHANISM + b"\0\0"), (startup.SASL_CONTINUE, challenge.text))
    steps += ((startup.SASL_FINAL, signature), (startup.OK, b""))
    yield b"\1" + b"".join(startup.authentication(*step) for step in steps)
    yield b"\1" + startup.authentication(startup.MD5, b"salt") + startup.authentication(startup.OK)
    yield b"\1" + messages.write_fields(b"E", {b"C": b"28000", b"M": b"no"})


def login(data):
    def log_in(wanted, keys):
        assert (wanted.role, keys) == ("clerk", KEYS), "someone got in without the password"
        assert Startup.read(startup.VERSION, wanted.write()[8:])[:2] == wanted[:2]

    route = SimpleNamespace(owner="owner", password=b"right", options="", requires_binding=False)
    route.open = lambda: contextlib.nullcontext(Recording(b"")) if data[0] % 2 == 0 else Recording(data[1:])
    upstream = SimpleNamespace(key=KEY, route=route, verifier={"clerk": VERIFIER}.get, log_in=log_in)
    with contextlib.suppress(Fatal, Left):
        if data[:1] == b"\0":
            endpoint = SimpleNamespace(is_private=False, tls=None, requires_tls=False)
            OpenDoor(endpoint, upstream, Recording(data[1:])).log_in()
        elif data[:1] == b"\1":
            server_login.log_in(route, Startup("owner", {}), KEYS)


def read_messages(data):
    application = Peer(Recording(data), FROM_APPLICATION)
    with contextlib.suppress(Fatal, HungUp):
        application.receive()
        while message := application.next():
            kind, body = message
            if reader := {b"P": Parse, b"B": Bind, b"E": Execute}.get(kind):
                assert reader.read(reader.read(body).write()[5:]) == reader.read(body)
            elif kind == b"D":
                assert Target.read(body).describe()[5:] == body
            elif kind == b"Q":
                assert messages.query(messages.read_query(body))[5:] == body
            else:
                messages.write_fields(b"E", messages.read_fields(body))
                messages.write_columns(messages.read_columns(body))


def value_seeds():
    for number, type_ in enumerate(SQL_TYPES):
        for form, value in enumerate(conversations.forms_of(type_)):
            yield bytes([number, form]) + value


def read_values(data):
    """The first byte chooses the type. The second is the format, whether it is an array, and the style."""
    if len(data) < 2:
        return
    type_, format_, style = (
        SQL_TYPES[data[0] % len(SQL_TYPES)],
        data[1] % 2,
        STYLES[data[1] // 4 % len(STYLES)],
    )
    twin = formats.twin(type_)
    with contextlib.suppress(Refused):
        if data[1] & 2:
            texts = formats.read_array(twin.array_oid, data[2:], format_, style)
        else:
            texts = [formats.read_value(twin.oid, data[2:], format_, style)]
        for encoded in [reading.read(text, type_, style) for text in texts if text is not None]:
            with contextlib.suppress(Fatal):
                formats.writer(type_, format_, style)(encoded)


def copy_seeds():
    row = messages.values([(3).to_bytes(4), (9).to_bytes(4), b"nine"])
    yield b'\0\3\t""3\t9\tni\\x6ee\\n\n4\t\\N\t\n\\.\n'
    yield b'\1\1,""3,9,"a""\nb"\r\n4,,\r\n\\.\r\n'
    yield b"\1\2;'\\3;9;'a\\'b'\r"
    yield b"\2\5   PGCOPY\n\xff\r\n\0" + bytes(8) + row + b"\xff\xff"


def read_copy(data):
    """The first five bytes are the format, the size of the pieces, the delimiter, the quote and the escape."""
    if len(data) < 5:
        return
    format_, size, rows = ("text", "csv", "binary")[data[0] % 3], 1 + data[1] % 16, data[5:]
    marks = {"text": ["delimiter"], "csv": ["delimiter", "quote", "escape"], "binary": []}[format_]
    given = {"format": format_, **dict(zip(marks, data[2:5].decode("latin-1"), strict=False))}
    unsealed = SimpleNamespace(encrypt=lambda type_, label, encoded: encoded)

    def sent(pieces):
        with contextlib.suppress(Refused):
            incoming = Incoming(Copy("", given, "t", COPIED), unsealed, Style(), "utf-8", 15)
            parts = [part for piece in pieces for part in incoming.sealed(piece)]
            return b"".join([*parts, *incoming.sealed(b"", is_last=True)])

    assert sent([rows]) == sent(rows[at : at + size] for at in range(0, len(rows), size))


def converse(upstream, data):
    ours, theirs = socket.socketpair()
    wanted = conversations.LOGIN
    with ours, theirs, upstream.log_in(wanted, None) as server:
        answers = []
        talk = threading.Thread(
            target=lambda: answers.append(conversations.talk(theirs, conversations.framed(data)))
        )
        talk.start()
        session.serve(Peer(ours, FROM_APPLICATION), Peer(server), KEY, upstream.cluster().pack, None)
        ours.shutdown(socket.SHUT_RDWR)
        talk.join()
    assert not conversations.faults(*answers), conversations.faults(*answers)


def fuzz(target, seconds, folder):
    # With a fixed nonce, a seed can hold a whole login.
    scram._new_nonce = lambda: b"nonce"
    if target == "session":
        attempt, seeds = functools.partial(converse, Upstream(Path(folder), KEY)), conversations.seeds()
    else:
        attempt, seeds = {
            "login": (login, login_seeds()),
            "messages": (read_messages, map(conversations.framed, conversations.seeds())),
            "copy": (read_copy, copy_seeds()),
            "values": (read_values, value_seeds()),
        }[target]
    work = BUILD / f"proxy-{target}"
    (work / "corpus").mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        (work / "corpus" / sha256(seed).hexdigest()).write_bytes(seed)
    options = [
        f"-max_total_time={int(seconds)}",
        "-timeout=60",
        "-print_final_stats=1",
        f"-artifact_prefix={work}-",
    ]
    atheris.Setup([sys.argv[0], *options, os.fspath(work / "corpus")], attempt)
    atheris.Fuzz()


def main(target, seconds, folder=None):
    if target != "session" or folder:
        fuzz(target, seconds, folder)
    # libFuzzer ends its process without unwinding, so another one must stop the cluster.
    with tempfile.TemporaryDirectory() as scratch:
        pack = build_pack([], Path(scratch, "pack"))
        with running(Path(scratch, "db"), pack) as cluster:
            conversations.prepare(cluster)
            done = subprocess.run(
                [sys.executable, "-P", __file__, target, seconds, cluster.folder], check=False
            )
    sys.exit(done.returncode)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4) or sys.argv[1] not in ("login", "messages", "values", "copy", "session"):
        sys.exit(__doc__)
    main(*sys.argv[1:])
