import json
from dataclasses import asdict
from pathlib import Path

import click

from opreplay.doctor import examine
from opreplay_runtime.errors import CheckFailed
from opreplay_runtime.pack import Pack
from opreplay_runtime.terminal import print_table, say


@click.command("doctor")
@click.option("--ops", metavar="PACK", type=click.Path(path_type=Path), help="The pack to try KLEE on.")
@click.option("--json", "as_json", is_flag=True, help="One JSON line for each tool.")
def command(ops: Path | None, as_json: bool) -> None:
    """Try the tools that opreplay needs. A missing optional one is no failure."""
    findings = examine(Pack.open(ops) if ops else None)
    if as_json:
        for finding in findings:
            click.echo(json.dumps(asdict(finding)))
    else:
        rows = [
            (
                each.tool,
                "ok" if each.ok else "MISSING" if each.required else "absent",
                each.needed_for,
                each.detail,
            )
            for each in findings
        ]
        print_table(("tool", "state", "needed for", "detail"), rows)
    for finding in findings:
        if finding.hint:
            say(f"hint: {finding.tool}: {finding.hint}")
    if missing := [each.tool for each in findings if each.required and not each.ok]:
        raise CheckFailed(f"opreplay needs {', '.join(missing)}")
