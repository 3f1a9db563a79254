import shlex
import shutil
import sys
from pathlib import Path

import click

from opreplay.demo import SALES, run_demo
from opreplay.diagnose import wording
from opreplay_runtime.terminal import console, printable


@click.command("demo")
@click.argument(
    "folder", metavar="[DIR]", default="opreplay-demo", type=click.Path(file_okay=False, path_type=Path)
)
def command(folder: Path) -> None:
    """Take a wrong total from a log of secrets to a stand-in for gdb, and leave the files in DIR."""
    story = run_demo(folder)
    (symptom,) = story.diagnosis.symptoms
    _section(
        "1. The March total is off, and nobody has a fix",
        [
            f"{SALES:,} calls were recorded, encrypted. None crashed.",
            f"A few lines of Python say what is right: {story.oracle}",
        ],
    )
    _section(
        "2. `opreplay diagnose` finds the calls, which only the owner may see",
        [f"{wording.what_failed(symptom)}, such as", wording.example(symptom.op, symptom.real_calls[0])],
    )
    _section(
        "3. The DBA gets stand-ins that were found from the code alone",
        [
            *(wording.example(symptom.op, each) for each in symptom.stand_ins),
            f"the owner's report: {story.report}",
        ],
    )
    _section("4. Debug one, with no key", [shlex.join([_program(), "debug", str(story.bundle)])])


def _section(title: str, lines: list[str]) -> None:
    console().print(title, style="bold")
    click.echo("".join(f"   {printable(line)}\n" for line in lines))


def _program() -> str:
    """How this command is reached from here."""
    own, found = Path(sys.executable).with_name("opreplay"), shutil.which("opreplay")
    if not own.exists() or (found and own.samefile(found)):
        return "opreplay"
    return str(
        own.relative_to(Path.cwd())
        if own.parent.is_relative_to(Path.cwd()) and own.parent != Path.cwd()
        else own
    )
