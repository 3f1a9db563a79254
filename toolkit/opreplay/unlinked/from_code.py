"""Finds a stand-in for an operator and an outcome that no published footprint has.

The search is given the packs, the seed, the outcome, and what some columns' rules ask without a secret.
Nothing here has seen a real call.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from opreplay.oracle import Purpose, open_oracles
from opreplay_rules.outline import NO_MASK, Mask, declared_domain, masks
from opreplay_rules.policy import Policy
from opreplay_runtime.messages.guess_pb2 import Ending
from opreplay_runtime.messages.hunt_pb2 import ArgumentSpace
from opreplay_runtime.messages.symptom_pb2 import Symptom
from opreplay_runtime.program import ProgramDied
from opreplay_solver.guesser import guess
from opreplay_solver.settings import SolverSettings


class Found(NamedTuple):
    entry: bytes
    """As an anonymized log holds it."""
    obeys_masks: bool


def find_stand_in(solver: SolverSettings, ending: Ending, policies: Sequence[Policy]) -> Found | None:
    """It obeys the masks if it can. If not it does without them, since it stands for no column's value."""
    masked = list(_attempts(policies))
    unmasked = [NO_MASK] * len(policies)
    if entry := _search(solver, ending, masked):
        return Found(entry, obeys_masks=True)
    if unmasked not in masked and (entry := _search(solver, ending, [unmasked])):
        return Found(entry, obeys_masks=False)
    return None


def _attempts(policies: Sequence[Policy]) -> Iterator[list[Mask]]:
    """Inside the declared domains, and then outside. In each, the masks give way to their fallbacks."""
    choices = [masks(policy) for policy in policies]
    made = []
    for inside, step in product((True, False), range(max(map(len, choices), default=1))):
        attempt = []
        for policy, own in zip(policies, choices, strict=True):
            mask = own[min(step, len(own) - 1)]
            space = declared_domain(policy) if inside else ArgumentSpace()
            space.MergeFrom(mask.space)
            attempt.append(Mask(mask.rule, space))
        if attempt not in made:
            made.append(attempt)
            yield attempt


def _search(solver: SolverSettings, ending: Ending, attempts: Sequence[Sequence[Mask]]) -> bytes:
    """A guess takes milliseconds and a hunt seconds, so every guess comes first."""
    methods: list[Callable[[SolverSettings, Ending, Sequence[Mask]], bytes]] = [guess, _hunt]
    for method, attempt in product(methods, attempts):
        with contextlib.suppress(ProgramDied):
            if entry := method(solver, ending, attempt):
                return entry
    return b""


def _hunt(solver: SolverSettings, ending: Ending, attempt: Sequence[Mask]) -> bytes:
    # The SMT solvers take a while to load, and most logs do without a hunt.
    from opreplay_solver.hunter import hunt

    references = [solver.reference.folder] if solver.reference and ending.disagree else []
    with open_oracles(references, solver.pack) as oracles, oracles.judge(Purpose.SEARCH) as judge:
        for symptom in _symptoms(ending):
            caught = hunt(solver, symptom, [mask.space for mask in attempt], judge)
            if caught.inputs and (entry := guess(solver, ending, attempt, caught.inputs)):
                return entry
    return b""


def _symptoms(ending: Ending) -> list[Symptom]:
    """What to hunt for, so that the inputs found may end in this way."""
    outcome = ending.outcome
    if outcome.fault:
        site = outcome.site if outcome.HasField("site") else None
        return [Symptom(op=ending.op, kind=Symptom.FAULT, code=outcome.fault, site=site, plain=outcome.plain)]
    if not ending.disagree:
        return [Symptom(op=ending.op, kind=Symptom.STATUS, code=outcome.status, plain=outcome.plain)]
    kinds = [Symptom.WRONG_STATUS] if outcome.status else [Symptom.WRONG_RESULT, Symptom.WRONG_STATUS]
    return [Symptom(op=ending.op, kind=kind, plain=outcome.plain) for kind in kinds]
