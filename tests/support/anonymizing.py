"""Records calls and anonymizes them, in one step."""

import itertools
from dataclasses import dataclass
from pathlib import Path

from opreplay.anonymize import Settings, anonymize
from opreplay.build import build_pack
from opreplay.report import Report
from opreplay_replay.anonymized import AnonymizedLog
from opreplay_rules import load_rules
from opreplay_runtime.installed import installed
from support.logs import KEY, record_calls

_NUMBERS = itertools.count()


@dataclass(frozen=True)
class Anonymized:
    path: Path
    report: Report
    args: dict
    """The stand-in of each released call, by position."""

    @property
    def reasons(self):
        return {str(reason): calls for reason, calls in self.report.withheld_by_reason.items()}


def anonymized(folder, pack, calls, rules="", *, chunk_calls=32768, traced_with=None, **settings):
    """`calls` are as for record_calls, or the path of a log; `rules` is the text of a rule file."""
    stem = folder / f"run{next(_NUMBERS)}"
    log = calls if isinstance(calls, Path) else stem.with_suffix(".log")
    if log is not calls:
        record_calls(pack, calls, log, chunk_calls=chunk_calls)
    stem.with_suffix(".toml").write_text(rules)
    settings = Settings(
        **{"rules": load_rules(stem.with_suffix(".toml")), "jobs": 1, "cache": None} | settings
    )
    out = stem.with_suffix(".anon")
    report = anonymize(log, traced_with or pack, KEY, out, settings)
    return Anonymized(out, report, {call.position: call.entry.args for call in AnonymizedLog(out)})


def bug_pack(folder, case, version="buggy"):
    return build_pack([installed(f"share/bugs/{case}/{version}.c")], folder / f"{case}-{version}")
