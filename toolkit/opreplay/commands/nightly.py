from pathlib import Path

import click

from opreplay.nightly import Result, load_config, run_nightly
from opreplay_runtime.errors import CheckFailed
from opreplay_runtime.terminal import count, say


@click.command("nightly")
@click.argument("config", type=click.Path(path_type=Path))
@click.option("--scheduler", metavar="ADDRESS", help="Solve on this Dask cluster, not in local processes.")
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
@click.option("-q", "--quiet", is_flag=True, help="Say nothing unless a log fails, as cron likes it.")
def command(config: Path, scheduler: str | None, as_json: bool, quiet: bool) -> None:
    """Anonymize and bundle every finished log that is new, or whose rules have changed."""

    def tell(result: Result) -> None:
        if result.status == "failed":
            say(f"{result.log}: failed: {result.error}")
        elif result.status == "published" and not quiet:
            calls = f"{count(result.released, 'call')}, withheld {sum(result.withheld.values()):,}"
            say(f"{result.log}: published {calls}, in {result.seconds:.1f} s")
        elif not quiet:
            say(f"{result.log}: {result.status}")

    loaded = load_config(config, scheduler)
    summary = run_nightly(loaded, tell)
    if summary is None:
        say("another run is at work on these logs; nothing was done")
        return
    if not summary.logs and not quiet:
        say(f"no file in {loaded.logs} matches {loaded.pattern}")
    if as_json:
        click.echo(summary.as_json(), nl=False)
    if summary.failed:
        raise CheckFailed(f"{len(summary.failed):,} of {count(len(summary.logs), 'log')} failed")
