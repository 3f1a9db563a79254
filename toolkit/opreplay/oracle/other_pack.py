"""Another build of the operators as an oracle, such as the last release. toolkit/oracle/ runs it."""

from pathlib import Path

from opreplay.oracle.interface import Purpose, Session
from opreplay.oracle.programs import ProgramSession
from opreplay_database.twins import Signature
from opreplay_runtime.errors import BadInput
from opreplay_runtime.installed import installed
from opreplay_runtime.pack import Pack
from opreplay_runtime.program import Program


class OtherPack:
    def __init__(self, name: str, pack: Pack) -> None:
        other = Pack.open(Path(name))
        self.name = name
        self.notes: list[str] = []
        self._command = [installed("bin/opreplay-pack-oracle"), other.folder]
        judged = set()
        for op in sorted(pack.operators.keys() & other.operators.keys()):
            ours, theirs = Signature.of(pack.operators[op]), Signature.of(other.operators[op])
            if ours == theirs:
                judged.add(op)
            else:
                self.notes.append(f"{name} does not judge {op}: there it is {theirs}, and here {ours}.")
        if not judged:
            raise BadInput(
                f"the oracle {name} has no operator with the name and types of one in the pack",
                "give another build of the same operators",
            )
        self.operators = frozenset(judged)

    def start(self, purpose: Purpose) -> Session:
        return ProgramSession(lambda: Program(self._command))
