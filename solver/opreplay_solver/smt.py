"""Answers one SMT query. Z3 is the solver; Bitwuzla takes floats, and what Z3 gives up on.

Every query gets a fresh context, because a reused one gives other models, and every limit counts work and not
time. So an answer depends on the query alone.
"""

import itertools
from dataclasses import dataclass

# The usual limits, in each solver's own measure of work: Z3 counts its steps, and Bitwuzla asks at
# intervals whether it should stop.
Z3_RESOURCE_LIMIT = 6_000_000
BITWUZLA_POLLS = 60_000
FULL_WORK_PERCENT = 100
_LARGEST_LIMIT = 2**32 - 1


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


def solve(query: Query) -> SmtResult:
    answer = GaveUp() if query.has_floats else _by_z3(query)
    return _by_bitwuzla(query) if isinstance(answer, GaveUp) else answer


def _by_z3(query: Query) -> SmtResult:
    import z3

    context = z3.Context()
    assertions = z3.parse_smt2_string(query.script, ctx=context)
    solver = z3.SolverFor("QF_BV", ctx=context)
    solver.set(rlimit=query.limit(Z3_RESOURCE_LIMIT))
    solver.add(assertions)
    result = solver.check()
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
    solver.set(rlimit=query.limit(Z3_RESOURCE_LIMIT), **{"core.minimize": True})
    for number, assertion in enumerate(assertions):
        solver.assert_and_track(assertion, f"assertion {number}")
    core = solver.unsat_core() if solver.check() == z3.unsat else []
    return Impossible(sorted(int(tracker.decl().name().split()[1]) for tracker in core))


def _by_bitwuzla(query: Query) -> SmtResult:
    import bitwuzla

    options = bitwuzla.Options()
    options.set(bitwuzla.Option.PRODUCE_MODELS, True)
    options.set(bitwuzla.Option.PRODUCE_UNSAT_CORES, query.want_core)
    manager = bitwuzla.TermManager()
    parser = bitwuzla.Parser(manager, options)
    parser.parse(f"(set-logic QF_BVFP){query.script}", True, False)
    solver = parser.bitwuzla()
    polls, most_polls = itertools.count(), query.limit(BITWUZLA_POLLS)
    solver.configure_terminator(lambda: next(polls) > most_polls)
    result = solver.check_sat()
    if result == bitwuzla.Result.SAT:
        declared = {term.symbol(): term for term in parser.get_declared_funs()}
        return Solved([int(solver.get_value(declared[name]).value(2), 2) for name in query.variables])
    if result != bitwuzla.Result.UNSAT:
        return GaveUp()
    core = {term.id() for term in solver.get_unsat_core()} if query.want_core else set()
    return Impossible([number for number, term in enumerate(solver.get_assertions()) if term.id() in core])
