"""What the path of one call implies about its arguments, for people and for solvers.

The call is traced natively and then followed by an engine, in the program opreplay-paths. Its requests:
F follows a call; X explains, S prints, R replaces and E evaluates the constraints of the last one;
Q lists its equations and C counts its decisions. N does nothing.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from opreplay_runtime.installed import installed
from opreplay_runtime.outcomes import Outcome
from opreplay_runtime.pack import Operator, Pack, Site
from opreplay_runtime.program import Program
from opreplay_runtime.wire import Reader, Writer


@dataclass(frozen=True)
class Followed:
    outcome: Outcome
    result: bytes
    decisions: int
    engine: str
    """The engine that served the call; empty if none could."""
    problem: str
    """Why none could, as in "no model for pow". It holds no value."""
    site: Site | None
    """The last decision before the problem."""


@dataclass(frozen=True)
class Constraint:
    text: str
    """As in `a[3] == '['`. It is ASCII but for the arguments' names."""
    site: Site | None
    positions: tuple[tuple[int, int], ...]
    """The arguments that it is about, each with the offset of a text's byte (else 0)."""
    pins: bool
    """Whether it is the one that leaves its only position one value, or a text's byte at most two."""


@dataclass(frozen=True)
class Explanation:
    followed: Followed
    constraints: list[Constraint]
    """In the order of the path, and at most 5,000."""
    left_out: int


@dataclass(frozen=True)
class Variable:
    name: str
    argument: int
    offset: int
    width: int


@dataclass(frozen=True)
class Formula:
    smtlib: str
    variables: list[Variable]
    result: list[tuple[str, int]]
    """The names and widths of the constants that the script makes equal to the parts of the result."""


@dataclass(frozen=True)
class Equation:
    """A decision that, one way or the other, makes these positions equal to constants."""

    site: Site | None
    values: dict[tuple[int, int], bytes]


@dataclass(frozen=True)
class Tally:
    """How often a call took one decision one way, and the ordinals of the first and last time."""

    site: Site
    value: int
    times: int
    first: int
    last: int


class Paths:
    """Follows calls of one pack's operators. Arguments are encoded values."""

    def __init__(self, pack: Pack, klee: Path | None = None) -> None:
        self.pack = pack
        self._program = Program([installed("bin/opreplay-paths"), pack.folder, *([klee] if klee else [])])
        self.pid = self._program.process.pid

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._program.close()

    def wait_until_ready(self) -> None:
        """For a benchmark that must not count this program's own start."""
        self._ask("N", Writer())

    def follow(
        self,
        operator: Operator,
        arguments: Sequence[bytes],
        public: Collection[int] = (),
        *,
        with_result: bool = False,
        times: int = 1,
    ) -> Followed:
        """The arguments whose indexes are in `public` are constants. A benchmark sets `times`."""
        request = Writer().number(operator.index)
        for index, (argument, value) in enumerate(zip(operator.arguments, arguments, strict=True)):
            request.text(argument.name).blob(value).byte(index in public)
        reply = self._ask("F", request.byte(with_result).number(times))
        outcome, result, decisions = Outcome.read(reply), reply.blob(), reply.number()
        return Followed(outcome, result, decisions, reply.text(), reply.text(), self._site(reply))

    def explain(
        self, operator: Operator, arguments: Sequence[bytes], public: Collection[int] = ()
    ) -> Explanation:
        followed = self.follow(operator, arguments, public)
        reply = self._ask("X", Writer())
        total, constraints = reply.number(), []
        for _ in range(reply.number()):
            text, site = reply.text(), self._site(reply)
            positions = tuple((reply.number(), reply.number()) for _ in range(reply.number()))
            constraints.append(Constraint(text, site, positions, bool(reply.byte())))
        return Explanation(followed, constraints, total - len(constraints))

    def formula(self) -> Formula:
        """Of the call that was followed last."""
        reply = self._ask("S", Writer())
        variables = [
            Variable(f"v{number}", reply.number(), reply.number(), reply.number())
            for number in range(reply.number())
        ]
        result = [(f"v{len(variables) + part}", reply.number()) for part in range(reply.number())]
        return Formula(reply.text(), variables, result)

    def equations(self) -> list[Equation]:
        """Of the call that was followed last."""
        reply, found = self._ask("Q", Writer()), []
        while not reply.done():
            site = self._site(reply)
            values = {}
            for _ in range(reply.number()):
                position = (reply.number(), reply.number())
                values[position] = reply.blob()
            found.append(Equation(site, values))
        return found

    def tallies(self) -> list[Tally]:
        """Of the call that was followed last, whether or not an engine could follow it."""
        reply, found = self._ask("C", Writer()), []
        while not reply.done():
            found.append(Tally(self.pack.sites[reply.number()], *(reply.number() for _ in range(4))))
        return found

    def replace_formula(self, smtlib: str) -> None:
        """Reads a script over the last call's variables, in the place of its constraints."""
        self._ask("R", Writer().raw(smtlib.encode()))

    def evaluate(self, arguments: Sequence[bytes]) -> tuple[bool, bytes]:
        """Whether other arguments of the same lengths obey the last call's constraints, and their result."""
        request = Writer()
        for value in arguments:
            request.blob(value)
        reply = self._ask("E", request)
        return bool(reply.byte()), reply.blob()

    def _ask(self, kind: str, request: Writer) -> Reader:
        return Reader(self._program.request(kind, bytes(request))[1])

    def _site(self, reply: Reader) -> Site | None:
        number = reply.number()
        return self.pack.sites[number - 1] if 0 < number <= len(self.pack.sites) else None
