"""From a wrong SQL result to its stand-in under gdb. It shows each command that it runs.

.venv/bin/python ci/demo_postgres.py FOLDER
"""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click

from opreplay_runtime.installed import installed

BUG = "share/bugs/prefix-intersect-upper-bound"
MARK = ".opreplay-demo"
TABLE = """\
CREATE TABLE routes (id int, ours enc_text, theirs enc_text);
INSERT INTO routes VALUES (1, '555-1234[2-7]', '555-1234[4-5]');
"""
QUERY = "SELECT ours, theirs, prefix_intersect(ours, theirs) FROM routes"
RULES = """\
[columns."routes.*"]
rule = "partial"
mask_first = 8
"""


def step(story: str) -> None:
    click.secho(f"\n{story}", bold=True)


def opreplay(folder: Path, line: str, *, quiet: bool = False) -> None:
    click.secho(f"$ opreplay {line}", dim=True)
    command = [sys.executable, "-m", "opreplay", *shlex.split(line)]
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=quiet, check=False)
    if done.returncode != 0:
        sys.exit(f"{(done.stderr or b'').decode()}error: that command failed")


def prepare(folder: Path) -> None:
    if (folder / MARK).exists():
        if (folder / "db/cluster.json").exists():
            opreplay(folder, "db stop db", quiet=True)
        shutil.rmtree(folder)
    if folder.exists():
        raise click.UsageError(f"{folder} exists, and is not from an earlier demo")
    folder.mkdir(parents=True)
    for name, text in ((MARK, ""), ("table.sql", TABLE), ("rules.toml", RULES)):
        (folder / name).write_text(text)
    for name in ("buggy.c", "fixed.c"):
        shutil.copy(installed(BUG) / name, folder)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path))
def main(folder: Path) -> None:
    prepare(folder)
    step("The owner starts an encrypted PostgreSQL with an operator that intersects dialling prefixes.")
    for line in ("build buggy.c -o pack", "build fixed.c -o fixed", "keygen -o key"):
        opreplay(folder, line, quiet=True)
    opreplay(folder, "db start db --key key --ops pack --record query.log", quiet=True)
    try:
        opreplay(folder, "sql db --key key -f table.sql", quiet=True)
        step("The result is wrong: [2-7] and [4-5] have only [4-5] in common.")
        opreplay(folder, f'sql db --key key -c "{QUERY}"')
    finally:
        opreplay(folder, "db stop db", quiet=True)

    step("The owner hides the phone numbers, and gives the DBA one file.")
    inputs = "--ops pack --reference fixed --key key --rules rules.toml --no-cache"
    opreplay(folder, f"anonymize query.log {inputs} -o query.anon", quiet=True)
    opreplay(folder, "bundle query.anon --ops pack -o query.bundle", quiet=True)
    step("The DBA, who has no key, sees stand-ins that go wrong in the same way, and stops in the operator.")
    opreplay(folder, "show query.bundle --json")
    opreplay(folder, "debug query.bundle --call 0 -- -nx -batch -ex 'info args'")
    step("To go on from there:")
    program = Path(sys.executable).with_name("opreplay")
    click.echo(shlex.join([str(program), "debug", str(folder / "query.bundle"), "--call", "0"]))


if __name__ == "__main__":
    main()
