"""The main job from Python. Each function does what the command of its name does, and takes the same files.

Failures raise OpreplayError, with the cause and the hint that the command would print.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, overload

from opreplay.anonymize import Selection, Settings
from opreplay.anonymize import anonymize as _anonymize
from opreplay.build import build_pack
from opreplay.calls import read_calls
from opreplay.diagnose import Diagnosis, Inquiry
from opreplay.diagnose import diagnose as _diagnose
from opreplay.record import record as _record
from opreplay.report import Report
from opreplay.unlinked import PathReport, anonymize_unlinked
from opreplay_enclave.keys import Key, load_signer
from opreplay_engines.options import BuildOptions
from opreplay_replay.bundle import make_bundle
from opreplay_replay.workbench import runner
from opreplay_replay.workbench.replay import open_replay
from opreplay_rules import load_rules
from opreplay_runtime.errors import BadInput, CallsWithheld, CheckFailed, OpreplayError
from opreplay_runtime.files import spare_inputs
from opreplay_runtime.pack import Pack
from opreplay_runtime.values import Json

__all__ = [
    "BadInput",
    "CallsWithheld",
    "CheckFailed",
    "Diagnosis",
    "OpreplayError",
    "PathReport",
    "Replayed",
    "Report",
    "Selection",
    "Settings",
    "StandIn",
    "anonymize",
    "build",
    "bundle",
    "diagnose",
    "keygen",
    "record",
    "run",
    "show",
]

File = str | os.PathLike[str]


@dataclass(frozen=True)
class StandIn:
    call: int
    """The position in the recorded log; for a failure or a path, the number in the bundle."""
    op: str
    args: list[Json]
    outcome: str
    # The rest is set only for a failure.
    symptom: str | None = None
    level: str | None = None
    result: Json | None = None
    expected: Json | None = None
    """If an oracle disagreed: the right result, or {"status": NAME}."""
    statements: tuple[str, ...] = ()


@dataclass(frozen=True)
class Replayed:
    calls: int
    faults: int
    unlike_recorded: int
    verdicts: dict[str, int]
    """How many calls were "as-recorded", "fixed", "still-failing" and so on."""


def build(
    sources: Sequence[File],
    out: File,
    *,
    include_dirs: Sequence[File] = (),
    defines: Sequence[str] = (),
    includes: Sequence[File] = (),
    exports: Sequence[str] = (),
    sql: Sequence[File] = (),
) -> Path:
    """With no sources, the shipped operators. Returns the pack's folder.

    The keywords are the lists that `-I`, `-D`, `--include`, `--export` and `--sql` give.
    """
    for given in (include_dirs, defines, includes, exports, sql):
        if isinstance(given, str | os.PathLike):
            raise BadInput(f'"{given}" must be in a list')
    options = BuildOptions(
        tuple(map(Path, include_dirs)),
        tuple(defines),
        tuple(map(Path, includes)),
        tuple(exports),
        tuple(map(Path, sql)),
    )
    return build_pack([Path(source) for source in sources], Path(out), options).folder


def keygen(out: File) -> None:
    Key.generate().save(Path(out))


def record(calls: File, out: File, *, ops: File, key: File) -> int:
    """Records a JSON Lines file, and returns the number of calls."""
    spare_inputs(Path(out), Path(calls))
    pack = Pack.open(Path(ops))
    return _record(read_calls(Path(calls), pack), pack, Key.load(Path(key)), Path(out)).calls


def diagnose(
    logs: File | Sequence[File],
    out: File,
    *,
    ops: File,
    key: File,
    oracle: File | Sequence[File] = (),
    reveal: str = "shape",
    outcome: str | Sequence[str] = (),
    effort: float = 1,
    rules: File | None = None,
    settings: Settings | None = None,
) -> Diagnosis:
    """Returns the owner's summary, even if a symptom was not reproduced. `settings` has further options."""
    settings = settings or Settings()
    if rules:
        spare_inputs(Path(out), Path(rules))
        settings = replace(settings, rules=load_rules(os.fspath(rules)))
    inquiry = Inquiry(oracles=_names(oracle), reveal=reveal, effort=effort, outcomes=_names(outcome))
    paths = [Path(name) for name in _names(logs)]
    return _diagnose(paths, Pack.open(Path(ops)), Key.load(Path(key)), Path(out), settings, inquiry)


def _names(given: File | Sequence[File]) -> list[str]:
    return [os.fspath(given)] if isinstance(given, str | os.PathLike) else [os.fspath(each) for each in given]


@overload
def anonymize(
    log: File,
    out: File,
    *,
    ops: File,
    key: File,
    rules: File | None = None,
    reference: File | None = None,
    settings: Settings | None = None,
    unlinked: Literal[False] = False,
) -> Report: ...


@overload
def anonymize(
    log: File,
    out: File,
    *,
    ops: File,
    key: File,
    rules: File | None = None,
    reference: File | None = None,
    settings: Settings | None = None,
    unlinked: Literal[True],
) -> PathReport: ...


def anonymize(
    log: File,
    out: File,
    *,
    ops: File,
    key: File,
    rules: File | None = None,
    reference: File | None = None,
    settings: Settings | None = None,
    unlinked: bool = False,
) -> Report | PathReport:
    """Returns the owner's report. `settings` has the command's other options."""
    settings = settings or Settings()
    if rules:
        spare_inputs(Path(out), Path(rules))
        settings = replace(settings, rules=load_rules(os.fspath(rules)))
    if reference:
        settings = replace(settings, reference=Pack.open(Path(reference)))
    write = anonymize_unlinked if unlinked else _anonymize
    return write(Path(log), Pack.open(Path(ops)), Key.load(Path(key)), Path(out), settings)


def bundle(anonymized: File, out: File, *, ops: File, reference: File | None = None) -> int:
    """Returns the number of calls."""
    return make_bundle(
        Path(anonymized), Pack.open(Path(ops)), Path(out), Pack.open(Path(reference)) if reference else None
    )


def show(anonymized: File, *, signer: File | None = None) -> Iterator[StandIn]:
    """The calls of an anonymized log or a bundle. `signer` is the KEY.pub that must have signed it."""
    public_key = None if signer is None else load_signer(Path(signer))
    with open_replay(Path(anonymized), signer=public_key) as replay:
        for position, entry in replay.log:
            stand_in = StandIn(position, entry.op, entry.args, entry.recorded.outcome.name)
            if diagnosis := entry.diagnosis:
                stand_in = replace(
                    stand_in,
                    symptom=diagnosis.symptom,
                    level=diagnosis.level,
                    result=entry.recorded.result,
                    expected=diagnosis.expected,
                    statements=diagnosis.statements,
                )
            yield stand_in


def run(anonymized: File, *, ops: File | None = None, signer: File | None = None) -> Replayed:
    """Replays an anonymized log on a pack, or a bundle on its own pack. `signer` is as for `show`."""
    public_key = None if signer is None else load_signer(Path(signer))
    with (
        open_replay(Path(anonymized), Path(ops) if ops else None, signer=public_key) as replay,
        runner.Runner() as program,
    ):
        _, counts = program.groups(replay.running(runner.StandInSelection()))
    return Replayed(counts.calls, counts.faults, counts.unlike_recorded, counts.verdicts)
