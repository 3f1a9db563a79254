"""Messages are put together whatever the pieces in which they come."""

import socket

import pytest

from opreplay_database.proxy import messages
from opreplay_database.proxy.peer import Peer


@pytest.mark.parametrize("size", range(1, 40))
def test_messages_come_whole_from_pieces_of_any_size(size):
    sent = [(b"D", b"x" * 30), (b"S", b""), (b"D", b"y" * 7)]
    data = b"".join(messages.message(*each) for each in sent)
    ours, theirs = socket.socketpair()
    with ours, theirs:
        peer, found = Peer(ours), []
        for start in range(0, len(data), size):
            theirs.send(data[start : start + size])
            peer.receive()
            found += iter(peer.next, None)
    assert found == sent
