"""Mistakes in C++ are faults at the user's own line, in both libraries and for the engine."""

import re
from pathlib import Path

import pytest

from opreplay_engines.paths import Paths
from support.agreement import assert_exact
from support.native import call

SOURCE = Path(__file__).with_name("programs") / "bugs.cpp"


def marked_faults():
    name = None
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1):
        if start := re.match(r"op_status (\w+)", line):
            name = start[1]
        elif mark := re.search(r"; +// ([a-z-]+)$", line):
            yield pytest.param(name, mark[1], number, id=name)


@pytest.fixture(scope="module")
def pack(cxx_pack):
    return cxx_pack(SOURCE)


@pytest.fixture(scope="module")
def paths(pack):
    with Paths(pack) as opened:
        yield opened


def test_every_operator_is_marked(pack):
    assert {case.id for case in marked_faults()} == set(pack.operators)


@pytest.mark.parametrize(("name", "outcome", "line"), list(marked_faults()))
def test_fault(pack, paths, name, outcome, line):
    failed, passed = call(pack, name, 1), call(pack, name, 0)
    assert (passed.outcome, failed.outcome, failed.line) == ("ok", outcome, line)
    assert [call(pack, name, bad, library="debug.so") for bad in (1, 0)] == [failed, passed]
    assert_exact(paths, name, [[0], [1]])


def test_every_site_is_in_the_users_file(pack):
    assert {site.file for site in pack.sites} == {SOURCE.name}
