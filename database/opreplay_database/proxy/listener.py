"""Accepts connections on a private socket, and gives each a process of its own."""

import os
import socket
import socketserver
import struct
import tempfile
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from opreplay_database.cluster import DATABASE, OWNER, Cluster, socket_folder
from opreplay_database.proxy import messages, peer, session
from opreplay_database.proxy.peer import FROM_APPLICATION, Peer
from opreplay_database.viewers.viewer import Viewer
from opreplay_enclave.keys import Key
from opreplay_rules.ruleset import Rules

_CANCEL, _ENCRYPTIONS = 80877102, (80877103, 80877104)


def listen(cluster: Cluster, key: Key, rules: Rules, on_ready: Callable[[str], None]) -> None:
    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            _serve(self.request, cluster, key, rules)

    class Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
        max_children = 200

    with tempfile.TemporaryDirectory() as folder, Server(f"{folder}/.s.PGSQL.5432", Handler) as server:
        on_ready(f"postgresql://{OWNER}@/{DATABASE}?host={quote(folder)}&port=5432")
        server.serve_forever()


def _serve(accepted: Any, cluster: Cluster, key: Key, rules: Rules) -> None:
    while True:
        header = accepted.recv(8, socket.MSG_WAITALL)
        size, code = struct.unpack("!II", header)
        rest = accepted.recv(min(size, 10_000) - 8, socket.MSG_WAITALL) if size > 8 else b""
        if code not in _ENCRYPTIONS:
            break
        accepted.sendall(b"N")
    upstream = socket.socket(socket.AF_UNIX)
    upstream.connect(os.fspath(socket_folder(cluster.folder) / ".s.PGSQL.5432"))
    upstream.sendall(header + rest)
    if code == _CANCEL:
        upstream.recv(1)
        return
    application, server = Peer(accepted, FROM_APPLICATION), Peer(upstream)
    while (first := server.next()) is None:
        peer.wait((server, True))
    application.send(messages.message(*first))
    words = rest.decode().split("\0")
    startup = dict(zip(words[::2], words[1::2], strict=False))
    role = startup["user"]
    viewer = None if role == OWNER else Viewer(cluster, key, rules, role, startup.get("database") or role)
    session.serve(application, server, key, cluster.pack, viewer)
