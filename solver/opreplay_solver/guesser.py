"""Runs the native guesser (solver/guesser), which finds a stand-in for an outcome from the code alone."""

import os
from collections.abc import Sequence

from opreplay_rules.outline import Mask
from opreplay_runtime.installed import installed
from opreplay_runtime.messages.guess_pb2 import Ending, Guess, Guessed
from opreplay_runtime.messages.symptom_pb2 import MarkedInput
from opreplay_runtime.program import Program
from opreplay_solver.settings import SolverSettings


def guess(
    settings: SolverSettings, ending: Ending, masks: Sequence[Mask], candidates: Sequence[MarkedInput] = ()
) -> bytes:
    """The stand-in as an anonymized log holds it, or nothing. With `candidates`, only those are tried.

    These arguments are all that the search is given. Raises ProgramDied if the operator kills it.
    """
    request = Guess(
        pack=os.fsencode(settings.pack.folder),
        reference=os.fsencode(settings.reference.folder if settings.reference else ""),
        seed=settings.seed,
        ending=ending,
        arguments=[mask.space for mask in masks],
        rules=[mask.rule for mask in masks],
        candidates=candidates,
    )
    with Program([installed("bin/opreplay-guesser")]) as guesser:
        return guesser.exchange(request, Guessed).entry
