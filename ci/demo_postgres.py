"""From a wrong SQL total to a stand-in under gdb, with no fix in hand. It shows each command that it runs.

.venv/bin/python ci/demo_postgres.py FOLDER
"""

import random
import shlex
import shutil
import subprocess
import sys
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

import click

from opreplay_runtime.installed import installed

MARK = ".opreplay-demo"
ROWS = 20_000
# The demo plants this bug in a copy of the shipped operators.
RIGHT_ROUNDING, WRONG_ROUNDING = "(size_of(a) + unit / 2)", "(size_of(a) + (unit - 1) / 2)"
TABLE = "CREATE TABLE sales (day enc_date, amount enc_decimal)"
QUERY = "SELECT sum(round(amount, 2)) AS total FROM sales WHERE day BETWEEN '2026-03-01' AND '2026-03-31'"


def step(story: str) -> None:
    click.secho(f"\n{story}", bold=True)


def opreplay(folder: Path, line: str, *, quiet: bool = False) -> None:
    click.secho(f"$ opreplay {line}", dim=True)
    command = f"{shlex.quote(sys.executable)} -m opreplay {line}"
    done = subprocess.run(
        ["sh", "-c", command], cwd=folder, stdin=subprocess.DEVNULL, capture_output=quiet, check=False
    )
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
    (folder / MARK).touch()
    shutil.copytree(installed("share/operators"), folder / "operators")
    source = folder / "operators/decimal.c"
    source.write_text(source.read_text().replace(RIGHT_ROUNDING, WRONG_ROUNDING))


def write_sales(path: Path) -> Decimal:
    """Makes up the sales of March, and returns their right total."""
    generator = random.Random(4)
    amounts = [Decimal(generator.randrange(10**9)).scaleb(-6) for _ in range(ROWS)]
    rows = (f"2026-03-{1 + row % 31:02},{amount:f}\n" for row, amount in enumerate(amounts))
    path.write_text("day,amount\n" + "".join(rows))
    return sum((amount.quantize(Decimal("0.01"), ROUND_HALF_UP) for amount in amounts), Decimal(0))


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path))
def main(folder: Path) -> None:
    prepare(folder)
    total = write_sales(folder / "sales.csv")
    step(f"The owner keeps {ROWS:,} sales in an encrypted PostgreSQL, which records its operator calls.")
    opreplay(folder, "build operators/*.c -o pack", quiet=True)
    opreplay(folder, "keygen -o key", quiet=True)
    opreplay(folder, "db start db --key key --ops pack --record march.log", quiet=True)
    try:
        opreplay(folder, f'sql db --key key -c "{TABLE}"', quiet=True)
        opreplay(folder, "sql db --key key --load sales sales.csv", quiet=True)
        step(f"The March total is off: the books say {total}.")
        opreplay(folder, f'sql db --key key -c "{QUERY}"')
    finally:
        opreplay(folder, "db stop db", quiet=True)

    step("Nobody has a fix. A private, plain PostgreSQL says what each call should have given.")
    opreplay(folder, "diagnose march.log --ops pack --key key --oracle postgres -o march.bundle")
    step("The DBA, who has no key, gets one file, and stops in the operator.")
    opreplay(folder, "show march.bundle --signer key.pub")
    opreplay(folder, "debug march.bundle --signer key.pub -- -nx -batch -ex 'info args'")
    step("To go on from there:")
    program = Path(sys.executable).with_name("opreplay")
    click.echo(shlex.join([str(program), "debug", str(folder / "march.bundle")]))


if __name__ == "__main__":
    main()
