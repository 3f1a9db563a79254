"""A quick round of what tests/fuzz/proxy.py does at length, against the real command."""

from random import Random

import pytest

from opreplay_database import scram
from opreplay_database.proxy import messages
from support import conversations
from support.logs import key_file
from support.proxies import dial, proxy, who

ODD_BYTES = (b"\0", b"\xff" * 4, b"\x7f\xff\xff\xff", b"\x80\0", b"'", b"\\", b",", b"9" * 30, b"\xc3")


def mutated(random, data):
    for _ in range(random.randint(1, 3)):
        at, size = random.randrange(len(data) + 1), random.choice((0, 1, 1, 2, 4))
        other = random.randrange(len(data) + 1)
        new = random.choice((random.randbytes(size), random.choice(ODD_BYTES), data[other : other + 20]))
        data = data[:at] + new + data[at + size :]
    return data


@pytest.fixture(scope="module", autouse=True)
def table(cluster):
    conversations.prepare(cluster)


@pytest.fixture
def started(cluster, tmp_path):
    """Starts a proxy that must write nothing to its standard error."""
    with (tmp_path / "errors").open("w") as errors:
        yield lambda *options: proxy(cluster.folder, key_file(cluster.folder.parent), *options, stderr=errors)
    assert (tmp_path / "errors").read_text() == ""


def answers(address, data):
    with dial(address) as connected:
        answered = conversations.talk(connected, data)
    assert not conversations.faults(answered), data
    return answered


def test_no_mutated_login_gets_in(started):
    random, proof = Random(1), scram.Proof(b"wrong", None, [scram.MECHANISM])
    last = proof.answer(b"r=%sx,s=AAAA,i=1" % proof.first.partition(b"r=")[2])[0]
    rest = conversations.first_answer(proof) + messages.message(b"p", last)
    with started("--listen", "127.0.0.1:0") as address:
        for _ in range(100):
            sent = mutated(random, random.choice(conversations.STARTS) + rest)
            assert b"R\0\0\0\x08\0\0\0\0" not in answers(address, sent)
        assert who(address, user=conversations.LOGIN.role, password="right")


def test_mutated_sessions_end_cleanly(started):
    random, seeds, login = Random(1), list(conversations.seeds()), conversations.LOGIN.write()
    with started() as address:
        assert b"(,7," in answers(address, login + conversations.framed(seeds[0]))
        for seed in seeds:
            answers(address, login + conversations.framed(mutated(random, seed)))
            answers(address, login + mutated(random, conversations.framed(seed)))
        assert who(address) == "owner"
