"""A file of Python functions as an oracle. It never runs in this process: see python_host.py."""

import os
import sys
from pathlib import Path

from opreplay.oracle.interface import Purpose, Session
from opreplay.oracle.programs import ProgramSession
from opreplay_runtime.errors import BadInput, did_you_mean
from opreplay_runtime.messages.oracle_programs_pb2 import FileDescription, OracleFile
from opreplay_runtime.pack import Pack
from opreplay_runtime.program import Program

_HOST = (sys.executable, "-P", "-m", "opreplay.oracle.python_host")
_Patience = OracleFile.Patience
_CPU_PATIENCE = {
    Purpose.REAL_CALLS: _Patience(seconds=5, least_seconds=0.1),
    Purpose.SEARCH: _Patience(seconds=0.5, least_seconds=0.02),
}
# For a call that waits and uses no CPU. A busy machine makes every call wait a little.
_WALL_PATIENCE = {
    Purpose.REAL_CALLS: _Patience(seconds=15, least_seconds=1),
    Purpose.SEARCH: _Patience(seconds=3, least_seconds=0.5),
}


class PythonFile:
    def __init__(self, name: str, pack: Pack) -> None:
        self.name = name
        self._pack = pack
        self._file = _read(name, pack)
        with self._host() as host:
            found = host.exchange(self._opening(Purpose.REAL_CALLS, only_describe=True), FileDescription)
        if found.fault:
            raise BadInput(os.fsdecode(found.fault), os.fsdecode(found.hint))
        self.operators = frozenset(found.operators)
        self.sql = {op: found.sql[op] for op in sorted(found.sql) if op in pack.operators}
        """The SQL expressions that the file gives for operators."""
        strays = [("function", each) for each in found.other_functions]
        strays += [("SQL for", each) for each in sorted(found.sql) if each not in pack.operators]
        if not self.operators and not self.sql:
            raise BadInput(f"{name} has no function that names an operator of the pack", self._hint(strays))
        self.notes = [self._note(kind, stray) for kind, stray in strays]

    def start(self, purpose: Purpose) -> Session:
        def start_host() -> Program:
            host = self._host()
            host.exchange(self._opening(purpose), FileDescription)
            return host

        return ProgramSession(start_host)

    def _host(self) -> Program:
        # With one seed for hashes, an oracle that iterates over a set says the same on every run.
        return Program(
            _HOST, f"the oracle {self.name}", winds_up=True, env={**os.environ, "PYTHONHASHSEED": "0"}
        )

    def _opening(self, purpose: Purpose, *, only_describe: bool = False) -> OracleFile:
        opening = OracleFile(
            only_describe=only_describe, cpu=_CPU_PATIENCE[purpose], wall=_WALL_PATIENCE[purpose]
        )
        opening.MergeFrom(self._file)
        return opening

    def _note(self, kind: str, stray: str) -> str:
        guess = did_you_mean(stray, self._pack.operators)
        return f'In {self.name}, the {kind} "{stray}" names no operator{f"; {guess}" if guess else "."}'

    def _hint(self, strays: list[tuple[str, str]]) -> str:
        for _, stray in strays:
            if guess := did_you_mean(stray, self._pack.operators):
                return f'it has "{stray}"; {guess}'
        return f"name each function after its operator, such as {min(self._pack.operators)}"


def _read(name: str, pack: Pack) -> OracleFile:
    """The source is read once, so every judge runs the same one, even if the owner edits the file."""
    path = Path(name).resolve()
    try:
        source = path.read_bytes()
    except OSError as error:
        raise BadInput(f"cannot read {name}: {error.strerror}") from None
    signatures = {
        op: OracleFile.Signature(
            argument_types=[argument.type for argument in operator.arguments], result_type=operator.result
        )
        for op, operator in pack.operators.items()
    }
    return OracleFile(name=os.fsencode(name), path=os.fsencode(path), source=source, operators=signatures)
