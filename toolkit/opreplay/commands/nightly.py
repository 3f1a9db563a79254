from pathlib import Path

import click

from opreplay.nightly import Result, load_config, run_nightly
from opreplay_runtime.errors import CheckFailed
from opreplay_runtime.terminal import count, say


@click.command("nightly")
@click.argument("config", type=click.Path(path_type=Path))
@click.option("--scheduler", metavar="ADDRESS", help="Solve on this Dask cluster, not in local processes.")
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
@click.option("-q", "--quiet", is_flag=True, help="Tell only of what needs attention, as cron likes it.")
def command(config: Path, scheduler: str | None, as_json: bool, quiet: bool) -> None:
    """Publish the failures, paths or calls of each finished log that is new, or whose rules have changed."""
    loaded = load_config(config, scheduler)
    if not quiet:
        for warning in loaded.warnings:
            say(f"warning: {warning}")

    def tell(result: Result) -> None:
        if result.status == "failed":
            say(f"{result.log}: failed: {result.error}")
        elif result.status == "published" and not quiet:
            say(f"{result.log}: published {_what(result, loaded.publish)}, in {result.seconds:.1f} s")
            for symptom in result.symptoms:
                is_lost = loaded.publish != "calls" and not symptom.level
                say(f"  {symptom.name}: {count(symptom.calls, 'call')}{', not reproduced' * is_lost}")
            for note in result.notes:
                say(f"  note: {note}")
        elif not quiet:
            say(f"{result.log}: {result.status}")

    summary = run_nightly(loaded, tell, show_progress=not quiet)
    if summary is None:
        say("another run is at work on these logs; nothing was done")
        return
    if not summary.logs and not quiet:
        say(f"no file in {loaded.logs} matches {loaded.pattern}")
    for name in summary.taken_back:
        say(f"removed the earlier {name}, which held calls in their order")
    for name in summary.stray_calls:
        say(f"warning: {loaded.bundles / name} holds calls in their order and can be tied to rows; remove it")
    for name in summary.new_symptoms:
        say(f"new since the last run: {name}")
    if as_json:
        click.echo(summary.as_json(), nl=False)
    if summary.failed:
        raise CheckFailed(f"{len(summary.failed):,} of {count(len(summary.logs), 'log')} failed")


def _what(result: Result, publish: str) -> str:
    if publish == "calls":
        return f"{count(result.released, 'call')}, withheld {sum(result.withheld.values()):,}"
    reproduced = count(sum(bool(symptom.level) for symptom in result.symptoms), "symptom")
    paths = f"{count(result.paths, 'path')} and " if publish == "paths" else ""
    return f"{paths}{reproduced} of {count(result.calls, 'call')}"
