"""Turns the names that the owner gave into oracles."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from opreplay.oracle.interface import Oracle, Purpose
from opreplay.oracle.judge import Judge
from opreplay.oracle.other_pack import OtherPack
from opreplay.oracle.python_file import PythonFile
from opreplay_runtime.errors import BadInput, did_you_mean
from opreplay_runtime.pack import Pack

POSTGRES = "postgres"
_KINDS = f'an oracle is "{POSTGRES}", a Python file that ends in .py, or the folder of a pack'


class Oracles:
    """The oracles of one command, in the order in which they are asked."""

    def __init__(self, oracles: Sequence[Oracle], pack: Pack) -> None:
        self._oracles = oracles
        self._pack = pack
        self.operators = frozenset(op for oracle in oracles for op in oracle.operators)
        """The operators that some oracle can judge."""
        self.notes = [note for oracle in oracles for note in oracle.notes]
        """Sentences for the owner."""

    def judge(self, purpose: Purpose) -> Judge:
        """A judge with fresh processes of its own, to be used in a `with` block."""
        return Judge(self._oracles, self._pack, purpose)


def open_all(names: Sequence[str | os.PathLike[str]], pack: Pack, cleanup: contextlib.ExitStack) -> Oracles:
    oracles: list[Oracle] = []
    server = None
    for name in dict.fromkeys(os.fspath(each) for each in names):
        file = None
        if name != POSTGRES:
            oracle = _open_path(name, pack)
            oracles.append(oracle)
            if not isinstance(oracle, PythonFile) or not oracle.sql:
                continue
            file = oracle
        # Importing psycopg takes a while, and the other oracles do without it.
        from opreplay.oracle import postgres

        server = server or cleanup.enter_context(postgres.TwinServer())
        oracles.append(
            postgres.given_twins(name, file.sql, pack, server)
            if file
            else postgres.shipped_twins(name, pack, server)
        )
    return Oracles(oracles, pack)


def _open_path(name: str, pack: Pack) -> OtherPack | PythonFile:
    path = Path(name)
    if name and path.is_dir():
        return OtherPack(name, pack)
    if path.suffix.lower() == ".py":
        return PythonFile(name, pack)
    if path.exists():
        raise BadInput(f'"{name}" is not an oracle', _KINDS)
    raise BadInput(f'there is no oracle "{name}"', did_you_mean(name, [POSTGRES]) or _KINDS)
