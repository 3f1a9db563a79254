from pathlib import Path
from typing import Literal

import click

from opreplay.anonymize import Selection, Settings, anonymize
from opreplay.anonymize.pipeline import StrictRefusal
from opreplay.anonymize.settings import usable_cores
from opreplay.commands._outputs import check_outputs
from opreplay.commands._selection_options import recorded_selection_options
from opreplay.report import Report, print_summary, write_report
from opreplay_enclave.keys import Key
from opreplay_rules import load_rules
from opreplay_runtime.files import cache_home
from opreplay_runtime.pack import Pack
from opreplay_runtime.progress import Meter, shown
from opreplay_runtime.terminal import say

_PATH = click.Path(path_type=Path)


@click.command("anonymize")
@click.argument("log", type=_PATH)
@click.option(
    "--ops", metavar="PACK", required=True, type=_PATH, help="The pack that the log was recorded with."
)
@click.option("--key", metavar="KEY", required=True, type=_PATH, help="The owner's key.")
@click.option("-o", "--output", metavar="OUT", required=True, type=_PATH, help="The anonymized log to write.")
@click.option(
    "--unlinked",
    is_flag=True,
    help="Write one stand-in for each path that a crowd of values took, with no position or count.",
)
@click.option(
    "--rules", metavar="FILE", help="A rule file, or a shipped set's name. Columns with no rule are hidden."
)
@click.option(
    "--reference",
    metavar="PACK",
    type=_PATH,
    help="Keep the calls on which this pack disagrees, disagreeing.",
)
@click.option(
    "--engine",
    type=click.Choice(["embedded", "klee"]),
    default="embedded",
    show_default=True,
    help="What collects path constraints.",
)
@click.option("--no-search", is_flag=True, help="Take every stand-in from an SMT query.")
@click.option(
    "--effort", metavar="N", type=float, default=1, help="Let each footprint cost N times the usual work."
)
@click.option(
    "--seed",
    metavar="N",
    type=click.IntRange(0, 2**64 - 1),
    default=0,
    help="Another seed gives other stand-ins.",
)
@click.option(
    "--jobs",
    metavar="N",
    type=click.IntRange(1, 1024),
    help="Parallel workers.  [default: one for each core]",
)
@click.option(
    "--cache", metavar="DIR", type=_PATH, help="Where verdicts are kept.  [default: ~/.cache/opreplay]"
)
@click.option("--no-cache", is_flag=True, help="Neither read nor write a cache.")
@click.option(
    "--report", "report_path", metavar="FILE", type=_PATH, help="The owner's report: .html, .json or .csv."
)
@click.option("--strict", is_flag=True, help="If any call is withheld, write nothing and exit with 3.")
@click.option(
    "--accept-pack",
    is_flag=True,
    help="Trace with a pack other than the recorded one. Its code sees every secret.",
)
@click.option("--allow-cut", is_flag=True, help="Take the sealed chunks of a log that was cut.")
@recorded_selection_options
def command(
    *,
    log: Path,
    ops: Path,
    key: Path,
    output: Path,
    unlinked: bool,
    rules: str | None,
    reference: Path | None,
    engine: Literal["embedded", "klee"],
    no_search: bool,
    effort: float,
    seed: int,
    jobs: int | None,
    cache: Path | None,
    no_cache: bool,
    report_path: Path | None,
    strict: bool,
    accept_pack: bool,
    allow_cut: bool,
    selection: Selection,
) -> None:
    """Replace the arguments in LOG by stand-ins that take the same paths and obey the rules."""
    check_outputs(output, report_path, [log, key, Path(rules or log)])
    settings = Settings(
        rules=load_rules(rules),
        reference=Pack.open(reference) if reference else None,
        engine=engine,
        search=not no_search,
        effort=effort,
        seed=seed,
        selection=selection,
        jobs=jobs or usable_cores(),
        cache=None if no_cache else cache or cache_home(),
        strict=strict,
        accept_pack=accept_pack,
        allow_cut=allow_cut,
    )
    if unlinked:
        _anonymize_unlinked(log, Pack.open(ops), Key.load(key), output, settings, report_path)
        return
    try:
        with shown(Meter()) as meter:
            report = anonymize(log, Pack.open(ops), Key.load(key), output, settings, meter=meter)
    except StrictRefusal as refusal:
        _tell(refusal.report, report_path)
        raise
    _tell(report, report_path)


def _tell(report: Report, path: Path | None) -> None:
    print_summary(report)
    _say_troubles(report.about)
    if path:
        write_report(report, path)


def _anonymize_unlinked(
    log: Path, pack: Pack, key: Key, output: Path, settings: Settings, report_path: Path | None
) -> None:
    # A run that writes calls need not wait for these to load.
    from opreplay.unlinked import PathReport, PathsWithheld, anonymize_unlinked
    from opreplay.unlinked import report as path_reports

    def tell(report: PathReport) -> None:
        path_reports.print_summary(report)
        _say_troubles(report.about)
        if report_path:
            path_reports.write_report(report, report_path)

    try:
        with shown(Meter()) as meter:
            report = anonymize_unlinked(log, pack, key, output, settings, meter=meter)
    except PathsWithheld as refusal:
        tell(refusal.report)
        raise
    tell(report)


def _say_troubles(about: dict[str, str]) -> None:
    if "cut" in about:
        say(f"note: {about['cut']}")
    if "cache" in about:
        say(f"note: the cache was {about['cache']}")
