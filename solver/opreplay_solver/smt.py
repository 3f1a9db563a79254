"""Answers one SMT query. Z3 is the solver; Bitwuzla takes floats, and what Z3 gives up on.

Every query gets a fresh context, because a reused one gives other models, and every limit counts work and not
time. So an answer depends on the query alone.
"""

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import z3

# The usual limits, in each solver's own measure of work: Z3 counts its steps, and Bitwuzla asks at
# intervals whether it should stop.
Z3_RESOURCE_LIMIT = 6_000_000
BITWUZLA_POLLS = 60_000
FULL_WORK_PERCENT = 100
_LARGEST_LIMIT = 2**32 - 1
# Z3 hardly counts the work of simplifying a circuit, which grows faster than the circuit does. A checksum of
# 50 bytes has 23,000 gates, and takes it a second whatever its limit.
_MOST_GATES_FOR_Z3 = 16_000


@dataclass(frozen=True)
class Price:
    """What one of a solver's steps costs in a footprint's budget, whose unit is about a nanosecond."""

    least: int
    gates_in_unit: float
    """A step is slower in a large circuit. It costs one unit more for each so many gates."""


_Z3_STEP = Price(250, 500)
_BITWUZLA_POLL = Price(30_000, 0.4)


@dataclass
class Account:
    """Counts what the solvers spend on one query."""

    gates: int = 0
    work_left: int | None = None
    spent: int = 0

    def steps_allowed(self, limit: int, price: Price) -> int:
        """If the budget is the lower limit, this is a step more than it pays for: giving up overspends."""
        if self.work_left is None:
            return limit
        return min(limit, max(self.work_left - self.spent, 0) // self._cost(price) + 1)

    def charge(self, steps: int, price: Price) -> None:
        self.spent += steps * self._cost(price)

    def is_overspent(self) -> bool:
        return self.work_left is not None and self.spent > self.work_left

    def _cost(self, price: Price) -> int:
        return price.least + int(self.gates / price.gates_in_unit)


@dataclass(frozen=True)
class Query:
    script: str
    """Declarations and assertions."""
    variables: dict[str, int]
    """The bit-vectors whose values are wanted, with their widths."""
    has_floats: bool = False
    want_core: bool = False
    work_percent: int = FULL_WORK_PERCENT
    """The share of the usual limits that the solvers may spend."""

    def limit(self, usual: int) -> int:
        # Z3 takes 0 to mean no limit at all, and keeps only the low 32 bits.
        return min(max(1, usual * self.work_percent // FULL_WORK_PERCENT), _LARGEST_LIMIT)


@dataclass(frozen=True)
class Solved:
    values: list[int]


@dataclass(frozen=True)
class Impossible:
    core: list[int]
    """The numbers of some assertions that cannot hold together, if they were asked for and can be told."""


@dataclass(frozen=True)
class GaveUp:
    pass


SmtResult = Solved | Impossible | GaveUp


def solve(query: Query, account: Account | None = None) -> SmtResult:
    account = account or Account()
    suits_z3 = not query.has_floats and account.gates <= _MOST_GATES_FOR_Z3
    answer = _by_z3(query, account) if suits_z3 else GaveUp()
    return (
        _by_bitwuzla(query, account) if isinstance(answer, GaveUp) and not account.is_overspent() else answer
    )


def _check(solver: "z3.Solver", query: Query, account: Account) -> "z3.CheckSatResult":
    def steps_of_context() -> int:
        return sum(int(value) for key, value in solver.statistics() if key == "rlimit count")

    before = steps_of_context()
    solver.set(rlimit=account.steps_allowed(query.limit(Z3_RESOURCE_LIMIT), _Z3_STEP))
    result = solver.check()
    # Z3 reports a lack of memory as one more way to give up. That would make a verdict depend on the machine.
    if "memory" in solver.reason_unknown():
        raise MemoryError
    account.charge(steps_of_context() - before, _Z3_STEP)
    return result


def _by_z3(query: Query, account: Account) -> SmtResult:
    import z3

    context = z3.Context()
    assertions = z3.parse_smt2_string(query.script, ctx=context)
    solver = z3.SolverFor("QF_BV", ctx=context)
    solver.add(assertions)
    result = _check(solver, query, account)
    if result == z3.sat:
        model = solver.model()
        variables = (z3.BitVec(name, width, context) for name, width in query.variables.items())
        return Solved([model.eval(variable, model_completion=True).as_long() for variable in variables])
    if result != z3.unsat:
        return GaveUp()
    if not query.want_core:
        return Impossible([])
    # Tracking slows every query down, so it is left until there is a core to find.
    solver = z3.SolverFor("QF_BV", ctx=context)
    solver.set("core.minimize", True)
    for number, assertion in enumerate(assertions):
        solver.assert_and_track(assertion, f"assertion {number}")
    core = solver.unsat_core() if _check(solver, query, account) == z3.unsat else []
    return Impossible(sorted(int(tracker.decl().name().split()[1]) for tracker in core))


def _by_bitwuzla(query: Query, account: Account) -> SmtResult:
    import bitwuzla

    options = bitwuzla.Options()
    options.set(bitwuzla.Option.PRODUCE_MODELS, True)
    options.set(bitwuzla.Option.PRODUCE_UNSAT_CORES, query.want_core)
    manager = bitwuzla.TermManager()
    parser = bitwuzla.Parser(manager, options)
    parser.parse(f"(set-logic QF_BVFP){query.script}", True, False)
    solver = parser.bitwuzla()
    polls, most_polls = itertools.count(), account.steps_allowed(query.limit(BITWUZLA_POLLS), _BITWUZLA_POLL)
    solver.configure_terminator(lambda: next(polls) > most_polls)
    result = solver.check_sat()
    account.charge(next(polls), _BITWUZLA_POLL)
    if result == bitwuzla.Result.SAT:
        declared = {term.symbol(): term for term in parser.get_declared_funs()}
        return Solved([int(solver.get_value(declared[name]).value(2), 2) for name in query.variables])
    if result != bitwuzla.Result.UNSAT:
        return GaveUp()
    core = {term.id() for term in solver.get_unsat_core()} if query.want_core else set()
    return Impossible([number for number, term in enumerate(solver.get_assertions()) if term.id() in core])
