import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Literal, TextIO

import click

from opreplay.anonymize import Selection, Settings
from opreplay.anonymize.settings import usable_cores
from opreplay.commands._outputs import check_outputs
from opreplay.commands._selection_options import failure_selection_options
from opreplay.diagnose import LEVELS, Diagnosis, EqualsRealCall, Inquiry, diagnose
from opreplay.diagnose.report import as_data, write_report
from opreplay.diagnose.summary import real_call_lines, summary_lines
from opreplay_enclave.keys import Key
from opreplay_rules import load_rules
from opreplay_runtime.errors import BadInput
from opreplay_runtime.pack import Pack
from opreplay_runtime.progress import Meter, shown
from opreplay_runtime.terminal import printable

_PATH = click.Path(path_type=Path)
_REAL_CALLS_SHOWN = 10


@click.command("diagnose")
@click.argument("logs", metavar="LOG...", nargs=-1, required=True, type=_PATH)
@click.option(
    "--ops", metavar="PACK", required=True, type=_PATH, help="The pack that the logs were recorded with."
)
@click.option("--key", metavar="KEY", required=True, type=_PATH, help="The owner's key.")
@click.option("-o", "--output", metavar="BUNDLE", required=True, type=_PATH, help="The bundle to write.")
@click.option(
    "--oracle",
    "oracles",
    metavar="postgres|FILE.py|PACK",
    multiple=True,
    help="What knows the right answers. It sees every secret. May be repeated.",
)
@click.option(
    "--reveal",
    type=click.Choice(LEVELS),
    default="shape",
    show_default=True,
    help="The most that the search may be given about a real call.",
)
@click.option(
    "--effort", metavar="N", type=float, default=1, help="Let each search do N times the usual work."
)
@click.option("--rules", metavar="FILE", help="A rule file, or a shipped set's name.")
@click.option("--json", "as_json", is_flag=True, help="Print the summary as one JSON object.")
@click.option(
    "--report", "report_path", metavar="FILE", type=_PATH, help="The summary as .html, .json or .csv."
)
@click.option(
    "--show-real-calls",
    is_flag=True,
    help=f"Show up to {_REAL_CALLS_SHOWN} failing calls of each symptom, decrypted. Needs a terminal.",
)
@click.option(
    "--strict", is_flag=True, help="If a stand-in equals a real failing call, write nothing and exit with 3."
)
@click.option(
    "--accept-pack",
    is_flag=True,
    help="Run the calls again on a pack other than the recorded one. Its code sees every secret.",
)
@click.option("--allow-cut", is_flag=True, help="Take the sealed chunks of a log that was cut.")
@click.option(
    "--engine",
    type=click.Choice(["embedded", "klee"]),
    default="embedded",
    show_default=True,
    help="What collects path constraints.",
)
@click.option(
    "--seed", metavar="N", type=click.IntRange(0, 2**64 - 1), default=0, help="Another seed searches anew."
)
@click.option(
    "--jobs",
    metavar="N",
    type=click.IntRange(1, 1024),
    help="Parallel workers.  [default: one for each core]",
)
@failure_selection_options
def command(
    *,
    logs: tuple[Path, ...],
    ops: Path,
    key: Path,
    output: Path,
    oracles: tuple[str, ...],
    reveal: str,
    effort: float,
    rules: str | None,
    as_json: bool,
    report_path: Path | None,
    show_real_calls: bool,
    strict: bool,
    accept_pack: bool,
    allow_cut: bool,
    engine: Literal["embedded", "klee"],
    seed: int,
    jobs: int | None,
    selection: Selection,
) -> None:
    """Find the failing calls in each LOG, and write a bundle of stand-ins that fail in the same ways.

    Exits with 1 if some symptom was not reproduced.
    """
    check_outputs(output, report_path, [*logs, key, *map(Path, oracles), Path(rules or key)])
    terminal = _terminal(as_json) if show_real_calls else None
    inquiry = Inquiry(
        oracles=oracles,
        reveal=reveal,
        effort=effort,
        outcomes=selection.outcomes,
        real_calls=_REAL_CALLS_SHOWN if terminal else 0,
    )
    settings = Settings(
        rules=load_rules(rules),
        engine=engine,
        seed=seed,
        selection=replace(selection, outcomes=()),
        jobs=jobs or usable_cores(),
        strict=strict,
        accept_pack=accept_pack,
        allow_cut=allow_cut,
    )

    def tell(diagnosis: Diagnosis) -> None:
        lines = [json.dumps(as_data(diagnosis))] if as_json else summary_lines(diagnosis, output)
        for line in lines:
            click.echo(printable(line))
        for line in real_call_lines(diagnosis) if terminal else ():
            click.echo(printable(line), terminal)
        if report_path:
            write_report(diagnosis, report_path)

    try:
        with shown(Meter()) as meter:
            diagnosis = diagnose(logs, Pack.open(ops), Key.load(key), output, settings, inquiry, meter=meter)
    except EqualsRealCall as refusal:
        tell(refusal.diagnosis)
        raise
    tell(diagnosis)
    if not diagnosis.reproduced:
        sys.exit(1)


def _terminal(as_json: bool) -> TextIO:
    """A pipe or a file could keep the secrets, as a job's log does."""
    for stream in (sys.stderr,) if as_json else (sys.stdout, sys.stderr):
        if stream.isatty():
            return stream
    raise BadInput(
        "--show-real-calls prints secrets, so it writes only to a terminal",
        "run it in one, with no redirection",
    )
