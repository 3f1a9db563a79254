import random
import socket

from opreplay_database.proxy import messages
from opreplay_database.proxy.peer import FROM_APPLICATION, Peer


def test_messages_come_whole_and_at_once_however_their_bytes_are_cut():
    rng = random.Random(0)
    for _ in range(200):
        sent = [(b"d", rng.randbytes(rng.choice([0, 1, 4, 5, 60, 3000]))) for _ in range(8)]
        ours, theirs = socket.socketpair()
        with ours, theirs:
            peer, got = Peer(ours, FROM_APPLICATION), []
            data = b"".join(messages.message(*each) for each in sent)
            while data:
                size = rng.choice([1, 2, 5, 70, 900])
                theirs.sendall(data[:size])
                data = data[size:]
                peer.receive()
                if rng.random() < 0.8 or not data:
                    got += iter(peer.next, None)
        assert got == sent
