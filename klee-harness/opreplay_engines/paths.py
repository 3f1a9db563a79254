"""What the path of one call implies about its arguments, for people and for solvers.

The call is traced natively and then followed by an engine, in the program opreplay-paths. Its requests are in
paths.proto.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from opreplay_runtime.installed import installed
from opreplay_runtime.messages import to_text
from opreplay_runtime.messages.paths_pb2 import (
    EquationsReply,
    EvaluateRequest,
    ExplainReply,
    FollowReply,
    FollowRequest,
    PathsReply,
    PathsRequest,
)
from opreplay_runtime.outcomes import Outcome
from opreplay_runtime.pack import Operator, Pack, Site
from opreplay_runtime.program import Program


@dataclass(frozen=True)
class Followed:
    outcome: Outcome
    result: bytes
    decisions: int
    engine: str
    """The engine that served the call; empty if none could."""
    problem: str
    """Why none could, as in "no model for pow". It holds no value. Some constraints may still be known."""
    site: Site | None
    """The call that has no model, or else the last decision before the problem."""


@dataclass(frozen=True)
class Constraint:
    text: str
    """As in `a[3] == '['`. It is ASCII but for the arguments' names."""
    site: Site | None
    positions: tuple[tuple[int, int], ...]
    """The arguments that it is about, each with the offset of a text's byte (else 0)."""
    pins: bool
    """Whether it is the one that leaves its only position one value, or a text's byte at most two."""
    decision: int
    """The same for the parts of one decision."""

    @property
    def is_cut(self) -> bool:
        """Whether it is too long for `text` to hold all of it."""
        return "..." in self.text


@dataclass(frozen=True)
class Explanation:
    followed: Followed
    constraints: list[Constraint]
    """In the order of the path, and at most 5,000: of a longer one, its start and its end."""
    left_out: int


@dataclass(frozen=True)
class ScriptVariable:
    name: str
    argument: int
    offset: int
    width: int


@dataclass(frozen=True)
class Formula:
    smtlib: str
    variables: list[ScriptVariable]
    result: list[tuple[str, int]]
    """The names and widths of the constants that the script makes equal to the parts of the result."""


@dataclass(frozen=True)
class Equation:
    """A decision that, one way or the other, makes these positions equal to constants."""

    site: Site | None
    values: dict[tuple[int, int], bytes]


@dataclass(frozen=True)
class DecisionCount:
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
        self._ask(PathsRequest(wait_until_ready=True))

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
        request = FollowRequest(op=operator.index, with_result=with_result, times=times)
        for index, (argument, value) in enumerate(zip(operator.arguments, arguments, strict=True)):
            request.arguments.add(name=argument.name, value=value, is_public=index in public)
        reply = self._ask(PathsRequest(follow=request)).follow
        outcome, problem = Outcome.of_message(reply.outcome), to_text(reply.problem)
        return Followed(outcome, reply.result, reply.decisions, reply.engine, problem, self._site_of(reply))

    def explain(
        self, operator: Operator, arguments: Sequence[bytes], public: Collection[int] = ()
    ) -> Explanation:
        followed = self.follow(operator, arguments, public)
        reply = self._ask(PathsRequest(explain=True)).explain
        constraints = [
            Constraint(
                to_text(each.text),
                self._site_of(each),
                tuple((place.argument, place.offset) for place in each.places),
                each.pins,
                each.decision,
            )
            for each in reply.constraints
        ]
        return Explanation(followed, constraints, reply.left_out)

    def formula(self) -> Formula:
        """Of the call that was followed last."""
        reply = self._ask(PathsRequest(formula=True)).formula
        variables = [
            ScriptVariable(f"v{number}", each.place.argument, each.place.offset, each.width)
            for number, each in enumerate(reply.variables)
        ]
        result = [(f"v{number}", width) for number, width in enumerate(reply.result_widths, len(variables))]
        return Formula(reply.smtlib, variables, result)

    def equations(self) -> list[Equation]:
        """Of the call that was followed last."""
        return [
            Equation(
                self._site_of(decision),
                {(each.place.argument, each.place.offset): each.value for each in decision.equalities},
            )
            for decision in self._ask(PathsRequest(equations=True)).equations.decisions
        ]

    def tallies(self) -> list[DecisionCount]:
        """Of the call that was followed last, whether or not an engine could follow it."""
        return [
            DecisionCount(self.pack.sites[way.site], way.value, way.times, way.first, way.last)
            for way in self._ask(PathsRequest(decisions=True)).decisions.ways
        ]

    def replace_formula(self, smtlib: str) -> None:
        """Reads a script over the last call's variables, in the place of its constraints."""
        self._ask(PathsRequest(replace_formula=smtlib))

    def evaluate(self, arguments: Sequence[bytes]) -> tuple[bool, bytes]:
        """Whether other arguments of the same lengths obey the last call's constraints, and their result."""
        reply = self._ask(PathsRequest(evaluate=EvaluateRequest(arguments=arguments))).evaluate
        return reply.obeys_constraints, reply.result

    def _ask(self, request: PathsRequest) -> PathsReply:
        return self._program.exchange(request, PathsReply)

    def _site_of(
        self, message: FollowReply | ExplainReply.ReadableConstraint | EquationsReply.EquatingDecision
    ) -> Site | None:
        known = message.HasField("site") and message.site < len(self.pack.sites)
        return self.pack.sites[message.site] if known else None
