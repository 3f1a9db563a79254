import shlex
import shutil
import sys
from pathlib import Path

import click

from opreplay.demo import OPERATOR, Example, run_demo
from opreplay.report import ArgumentRow, wording
from opreplay_replay.workbench.wording import call_in_words
from opreplay_runtime.terminal import console, printable


@click.command("demo")
@click.argument(
    "folder", metavar="[DIR]", default="opreplay-demo", type=click.Path(file_okay=False, path_type=Path)
)
def command(folder: Path) -> None:
    """Take a real bug from a secret input to a stand-in, and leave the files in DIR."""
    story = run_demo(folder)
    _section("1. The secret: two dialling prefixes, recorded encrypted", _example(story.secret))
    _section("2. The stand-in: same path, first 8 characters masked", _example(story.stand_in))
    revealed = [
        _revealed(row, value)
        for row, value in zip(story.report.arguments, story.stand_in.arguments, strict=True)
    ]
    _section(
        "3. What it reveals: lengths, comparisons, and the marked characters",
        [*(line for lines in revealed for line in lines), f"the owner's report: {story.report_file}"],
    )
    debug = shlex.join([_program(), "debug", str(story.anonymized), "--ops", str(story.pack), "--call", "0"])
    _section("4. Debug it, with no key", [debug])


def _section(title: str, lines: list[str]) -> None:
    console().print(title, style="bold")
    click.echo("".join(f"   {printable(line)}\n" for line in lines))


def _example(example: Example) -> list[str]:
    return [
        call_in_words(OPERATOR, example.arguments),
        f"gives {example.wrong}, which is wrong: it should be {example.right}",
    ]


def _revealed(row: ArgumentRow, value: str) -> list[str]:
    marks = "".join("^" if pinned else " " for pinned in row.positions.pinned)
    bits = wording.most_bits(row.path_bits, row.released)
    left = wording.candidates(row.fewest_candidates)
    return [f"{row.name}: {value}", f"   {marks} {bits} of {8 * len(value)} bits; {left} candidates left"]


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
