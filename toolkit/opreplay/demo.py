"""The main job on one real bug: two dialling prefixes whose intersection comes out too wide."""

from dataclasses import dataclass
from pathlib import Path

from opreplay.anonymize import Settings, anonymize
from opreplay.build import build_pack
from opreplay.calls import Call
from opreplay.record import record
from opreplay.report import Report, write_report
from opreplay_enclave.keys import Key
from opreplay_replay.anonymized import AnonymizedLog
from opreplay_replay.workbench.runner import trace
from opreplay_rules import load_rules
from opreplay_runtime.errors import BadInput, CheckFailed
from opreplay_runtime.installed import installed
from opreplay_runtime.pack import Pack
from opreplay_runtime.values import Json

OPERATOR = "prefix_intersect"
_SECRETS = (b"555-1234[2-7]", b"555-1234[4-5]")
_RULES = (
    '# The rules of the opreplay demo.\n[columns."t.phone"]\nrule = "partial"\nmask_first = 8\nmask = "X"\n'
)


@dataclass(frozen=True)
class Example:
    arguments: list[str]
    wrong: Json | None
    right: Json | None


@dataclass(frozen=True)
class Story:
    secret: Example
    stand_in: Example
    report: Report
    report_file: Path
    anonymized: Path
    pack: Path


def run_demo(folder: Path) -> Story:
    """The fixed operator only shows the right answers: anonymizing does not use it."""
    rules, key_file = folder / "rules.toml", folder / "owner.key"
    if (
        folder.exists()
        and any(folder.iterdir())
        and not (rules.is_file() and rules.read_bytes() == _RULES.encode())
    ):
        raise BadInput(f"{folder} has other files in it", "name an empty or new folder")
    folder.mkdir(parents=True, exist_ok=True)
    rules.write_text(_RULES)
    if not key_file.exists():
        Key.generate().save(key_file)
    key = Key.load(key_file)
    case = installed("share/bugs/prefix-intersect-upper-bound")
    buggy, fixed = (build_pack([case / f"{name}.c"], folder / name) for name in ("buggy", "fixed"))

    log, out, report_file = folder / "calls.log", folder / "calls.anon", folder / "report.html"
    record([Call(buggy.operator(OPERATOR), _SECRETS, ("t.phone", "t.phone"), 0)], buggy, key, log)
    report = anonymize(
        log, buggy, key, out, Settings(rules=load_rules(rules), jobs=1, cache=None, strict=True)
    )
    write_report(report, report_file)

    stand_in = _example(buggy, fixed, [each.encoded for each in AnonymizedLog(out).call(0).entry.arguments])
    if stand_in.wrong == stand_in.right:
        raise CheckFailed("the stand-in does not show the bug")
    return Story(_example(buggy, fixed, list(_SECRETS)), stand_in, report, report_file, out, folder / "buggy")


def _example(buggy: Pack, fixed: Pack, arguments: list[bytes]) -> Example:
    wrong, right = (
        trace(pack, pack.operator(OPERATOR), arguments).behaviour.result for pack in (buggy, fixed)
    )
    return Example([each.decode() for each in arguments], wrong, right)
