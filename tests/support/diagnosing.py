"""Records calls and diagnoses them, in one step."""

import itertools
import textwrap
from pathlib import Path

from opreplay import api
from opreplay.anonymize import Settings
from opreplay.diagnose import Inquiry, diagnose
from opreplay_rules import load_rules
from support.logs import KEY, record_calls

_NUMBERS = itertools.count()


def write_oracle(folder, source):
    path = folder / f"oracle{next(_NUMBERS)}.py"
    path.write_text("from opreplay.oracle import OperatorError\n" + textwrap.dedent(source))
    return path


def diagnosed(
    folder,
    pack,
    calls,
    *oracles,
    rules="",
    reveal="shape",
    outcomes=(),
    effort=1,
    chunk_calls=32768,
    **settings,
):
    """`calls` are as for record_calls, or the path of a log; `rules` is the text of a rule file."""
    stem = folder / f"run{next(_NUMBERS)}"
    log = calls if isinstance(calls, Path) else stem.with_suffix(".log")
    if log is not calls:
        record_calls(pack, calls, log, chunk_calls=chunk_calls)
    stem.with_suffix(".toml").write_text(rules)
    settings = Settings(**{"rules": load_rules(stem.with_suffix(".toml")), "jobs": 1} | settings)
    inquiry = Inquiry(oracles=oracles, reveal=reveal, outcomes=outcomes, effort=effort)
    return diagnose([log], pack, KEY, stem.with_suffix(".bundle"), settings, inquiry)


def stand_ins(diagnosis):
    """The arguments of each, as the DBA reads them from the bundle."""
    return [each.args for each in api.show(diagnosis.bundle)]


def verdicts(bundle, pack=None):
    counted = api.run(bundle, ops=pack and pack.folder).verdicts
    return {verdict: calls for verdict, calls in counted.items() if calls}


def symptoms(diagnosis):
    return [(each.op, each.outcome, each.calls, each.level) for each in diagnosis.symptoms]
