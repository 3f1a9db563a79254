"""Runs the native hunter (solver/hunt), which searches for inputs that show one symptom."""

import contextlib
import os
from collections.abc import Callable, Sequence

from google.protobuf.message import Message

from opreplay_runtime.installed import installed
from opreplay_runtime.messages.hunt_pb2 import ArgumentSpace, Catch, Hunt, HuntQuestion
from opreplay_runtime.messages.oracle_pb2 import Batch, Opinions
from opreplay_runtime.messages.smt_pb2 import SmtAnswer, SmtQuery
from opreplay_runtime.messages.symptom_pb2 import ReleasedPath, Symptom
from opreplay_runtime.pack import Pack, Site
from opreplay_runtime.program import Answerer, Program, ProgramDied
from opreplay_solver.settings import SolverSettings
from opreplay_solver.smt_process import SmtProcess

_BRANCHES = ("branch", "switch", "result")


def hunt(
    settings: SolverSettings,
    symptom: Symptom,
    spaces: Sequence[ArgumentSpace],
    judge: Callable[[Batch], Opinions],
    path: ReleasedPath | None = None,
) -> Catch:
    """These arguments are all that the search is given. Raises ProgramDied if the operator kills it."""
    pack = settings.pack
    request = Hunt(
        pack=os.fsencode(pack.folder),
        runtime=os.fsencode(installed("lib/runtime.bc")),
        klee=os.fsencode(settings.klee or ""),
        seed=settings.seed,
        symptom=symptom,
        branch_sites=[number for number, site in enumerate(pack.sites) if site.kind in _BRANCHES],
        dead_end_sites=_dead_ends(pack, site_of(pack, symptom)),
        arguments=spaces,
        path=path,
        effort=settings.effort,
    )
    smt = SmtProcess(settings.most_memory, settings.most_query_seconds)
    with contextlib.closing(smt), Program([installed("bin/opreplay-hunter")]) as hunter:

        def answer(question: HuntQuestion) -> Message:
            return judge(question.judge) if question.HasField("judge") else _solve(smt, question.smt)

        return hunter.exchange(request, Catch, Answerer(HuntQuestion, answer))


def _solve(smt: SmtProcess, query: SmtQuery) -> SmtAnswer:
    """A query that kills the SMT solver costs only itself."""
    try:
        return smt.answer(query)
    except ProgramDied:
        return SmtAnswer(gave_up=SmtAnswer.GaveUp())


def site_of(pack: Pack, symptom: Symptom) -> Site | None:
    return pack.sites[symptom.site] if symptom.HasField("site") and symptom.site < len(pack.sites) else None


def _dead_ends(pack: Pack, wanted: Site | None) -> list[int]:
    """A check and its fault can be two sites, so all checks on the fault's line are kept."""
    return [
        number for number, site in enumerate(pack.sites) if site.kind == "check" and str(site) != str(wanted)
    ]
